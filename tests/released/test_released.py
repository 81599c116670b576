"""The names that the last release's manual shows still work, and so does all that any release stored.

Each folder is named for the commit that wrote it.
"""

import importlib
import inspect
import json
import shutil
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

from aortaknn import evaluate, load_model, predict
from aortaknn._base.storage import json_array, read_arrays, read_json, write_arrays, write_json
from aortaknn.cli import main
from aortaknn.detector import save_model
from aortaknn.pipeline.configuring import configured
from aortaknn.review.folder import ReviewFolder
from aortaknn.review.publishing import publish
from aortaknn.settings import read_config, stated

FIRST, LATEST = (Path(__file__).parent / name for name in ("63a6251", "8f11e6b"))
SHARED_READING = Path(__file__).parent / "52c4e81/reading.json"  # of LATEST's film b, edited by two readers
each_release = pytest.mark.parametrize("release", [FIRST, LATEST], ids=lambda path: path.name)
REVIEWED = [
    "aac24",
    "L1_anterior",
    "L3_posterior",
    "area_mm2",
    "reviewed",
    "reviewed_by",
    "reviewed_at",
    "review_note",
]
FLAGS = {
    "check": ["--config", "--configfile", "--draw"],
    "init": ["--images", "--masks", "--regions", "--landmarks"],
    "predict": ["--out", "--spacing-mm", "--anterior"],
}


def test_names_and_their_arguments():
    for name, parameters in json.loads((LATEST / "names.json").read_text()).items():
        module, _, path = name.partition(":")
        found = reduce(getattr, path.split("."), importlib.import_module(module))
        assert not parameters or list(inspect.signature(found).parameters)[: len(parameters)] == parameters, (
            name
        )


def test_flags(capsys):
    for command, flags in FLAGS.items():
        with pytest.raises(SystemExit):
            main([command, "--help"])
        assert set(flags) <= set(capsys.readouterr().out.split())


@each_release
def test_a_config_file_means_what_it_meant(release, tmp_path):
    """It spells out every default, and those of a model's settings counted as not given."""
    written, settings = read_config(release / "config.yaml"), configured({}, [release / "config.yaml"])
    left_to_the_model = {
        "channel",
        "region_behind_mm",
        "region_ahead_mm",
        "min_deposit_mm2",
        "category_cutoffs",
    }
    assert {key for key in written if settings[key] != written[key]} - {"find_landmarks"} == left_to_the_model
    assert stated(settings) == {} and settings["find_landmarks"]
    (edited := tmp_path / "config.yaml").write_text(
        (release / "config.yaml").read_text().replace("mm2: 1", "mm2: 4")
    )
    assert stated(configured({"region_ahead_mm": 34}, [edited])) == {
        "region_ahead_mm": 34,
        "min_deposit_mm2": 4,
    }


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_model_of_format_1_gives_the_map_and_scores_that_it_gave(tmp_path, saved_again):
    model = FIRST / "model.npz"
    if saved_again:
        save_model(tmp_path / "model.npz", load_model(model))
        model = tmp_path / "model.npz"
    predict(model, FIRST / "samples.csv", tmp_path / "out")
    moved = np.abs(tifffile.imread(tmp_path / "out/maps/film.tif") - tifffile.imread(FIRST / "map.tif"))
    assert moved.mean() < 1e-5  # another processor may round a near tie between neighbours the other way
    now, then = pd.read_csv(tmp_path / "out/tables/scores.csv"), pd.read_csv(FIRST / "scores.csv")
    pd.testing.assert_frame_equal(now[list(then)], then, check_dtype=False, rtol=0.01)


def test_a_model_of_format_2_gives_its_scores_and_no_longer_names_its_training_films(tmp_path):
    outcome, then = (
        predict(LATEST / "model.npz", LATEST / "samples.csv", tmp_path),
        pd.read_csv(LATEST / "scores.csv"),
    )
    assert [row["aac24"] for row in outcome.scores] == list(then["aac24"])
    assert set(then) <= set(pd.read_csv(tmp_path / "tables/scores.csv"))
    ids = {str(id).encode() for id in read_arrays(LATEST / "model.npz")["learnt.patch_films"]}
    kept = [read_arrays(path)["learnt.patch_films"] for path in tmp_path.glob("work/models/*")]
    assert ids and outcome.explanations and not ids & {str(id).encode() for id in kept[0]}
    assert not any(id in (tmp_path / "tables/explanations.csv").read_bytes() for id in ids)


def as_a_studys(folder):
    """The same results, laid out as that release's workflow kept them."""
    index = read_json(folder / "work/predicted.json")
    for id in index["ids"]:
        record = read_json(folder / f"work/predicted/{id}.json")
        written = [checksum for checksums in record["claims"].values() for checksum in checksums]
        summary = {"result": record["result"], "written": written, "settings": {}}
        write_arrays(folder / f"work/mapped/{id}.npz", {"summary": json_array(summary)})
    write_json(folder / "work/own_columns.json", index["columns"])
    for name in ("predicted.json", "summaries.json"):
        (folder / "work" / name).unlink()
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]
    write_json(
        folder / "provenance/outputs.json", {"files": [name for name in names if "reviewed" not in name]}
    )


@pytest.mark.parametrize("use", ["predict", "review", "review of a study"])
def test_a_reviewed_folder_opens_whole(tmp_path, use):
    def table(root, name="scores"):
        return pd.read_csv(root / f"scored/tables/{name}.csv")

    shutil.copytree(LATEST, tmp_path, dirs_exist_ok=True)
    if use == "predict":
        assert predict(None, tmp_path / "samples.csv", tmp_path / "scored").redone["a"] == ["aortaknn's code"]
    else:
        if use == "review of a study":
            as_a_studys(tmp_path / "scored")
        folder = ReviewFolder(tmp_path / "scored", "First reader")
        assert publish(folder.results) == "" and all(entry["done"] for entry in folder.films())
    pd.testing.assert_frame_equal(
        table(tmp_path)[[*REVIEWED, "patient", "visit"]], table(LATEST)[[*REVIEWED, "patient", "visit"]]
    )
    assert table(tmp_path)[["aac24_low", "aac24_high"]].isna().all(axis=None)  # its range was no interval
    deposits = (table(root, "deposits").drop(columns="data") for root in (tmp_path, LATEST))
    pd.testing.assert_frame_equal(*deposits)  # `data` names what the latest model was trained on
    for path in (LATEST / "scored/reviewed").rglob("[!.]*.*"):
        assert (tmp_path / path.relative_to(LATEST)).read_bytes() == path.read_bytes()
    (tmp_path / "grades.csv").write_text("id,aac24\na,1\nb,2")
    assert len(evaluate(tmp_path / "scored", tmp_path / "grades.csv").agreement)


@pytest.mark.parametrize(
    ("stored", "owner"),
    [(LATEST / "scored/reviewed/corrections/b.json", "First reader"), (SHARED_READING, "Second reader")],
    ids=["format 1", "format 2"],
)
def test_a_shared_reading_becomes_its_last_editors_and_keeps_its_steps(tmp_path, stored, owner):
    def accept(reader):
        folder = ReviewFolder(tmp_path / "scored", reader)
        folder.edit("b", folder.view("b")["revision"], {"action": "accept"})
        assert publish(folder.results) == ""
        return folder

    shutil.copytree(LATEST, tmp_path, dirs_exist_ok=True)
    shutil.copy(stored, path := tmp_path / "scored/reviewed/corrections/b.json")
    then = read_json(stored)
    total = (then.get("grades") or then["score"])["aac24"]
    accept("Third reader")
    assert path.read_bytes() == stored.read_bytes()
    table = pd.read_csv(tmp_path / "scored/tables/readings.csv").query("id == 'b'").set_index("reader")
    assert list(table.index) == [owner, "Third reader"]
    assert table.loc[owner, ["aac24", "blind"]].tolist() == [total, "no"]

    folder, now = accept(owner.upper()), read_json(path)
    assert (now["format"], now["steps"][:-1], now["annotation"]) == (3, then["steps"], then["annotation"])
    assert (now["grades"]["reader"], now["grades"]["aac24"], now["note"]) == (owner, total, then["note"])
    write_json(path, now | {"format": 4})
    with pytest.raises(ValueError, match=r"b\.json has format 4.*Upgrade"):
        folder.view("b")
