"""From a folder of films to a table, with the bundled model and the spine finder."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from aortaknn import InputError, load_model, predict, read_radiograph
from aortaknn._base.tables import read_table
from aortaknn.cli import main
from aortaknn.io import SheetRow, load_film
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.gathering import Gathering


def as_png(source, path):
    """Which has no pixel size."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(read_radiograph(source).pixels.astype(np.uint16)).save(path)


@pytest.mark.slow
def test_a_folder_is_scored_with_nothing_else_given(cohort, tmp_path, capsys):
    films, out = tmp_path / "films", tmp_path / "films/scored"
    as_png(cohort / "images/sim0003.dcm", films / "site b/visit 1.png")
    shutil.copy(cohort / "images/sim0001.dcm", films / "IM0001")
    Image.fromarray(np.random.default_rng(0).integers(256, size=(500, 400), dtype=np.uint8)).save(
        films / "noise.png"
    )
    (films / "notes.docx").write_text("no image")
    assert main(["predict", str(films), "--out", str(out)]) == 1
    said = capsys.readouterr().err
    assert "1 failed" in said and "notes.docx" in said and str(out / "tables/scores.csv") in said

    scores = read_table(out / "tables/scores.csv").set_index("id")
    assert list(scores.index) == ["IM0001", "noise", "site b/visit 1"]
    assert list(scores.loc["noise", ["status", "flags"]]) == ["failed", "no_spine"]
    for id, name, source in (
        ("IM0001", "sim0001", "PixelSpacing"),
        ("site b/visit 1", "sim0003", "estimated"),
    ):
        row, token = scores.loc[id], Path(scores.loc[id, "map"]).stem
        truth = load_film(
            SheetRow(
                name,
                *(f"{cohort}/{part}" for part in (f"images/{name}.dcm", f"masks/{name}.png")),
                landmarks=f"{cohort}/landmarks/{name}.csv",
            )
        )
        found = load_film(
            SheetRow(name, f"{cohort}/images/{name}.dcm", landmarks=f"{out}/landmarks/{token}.csv")
        )
        assert (row["landmarks_source"], row["spacing_source"]) == ("found", source)
        assert row["spacing_mm"] == pytest.approx(truth.spacing_mm[0], rel=0.15)
        assert np.linalg.norm(found.landmarks - truth.landmarks, axis=-1).mean() * truth.spacing_mm[0] < 4
        assert abs(row["aac24"] - load_model().predict(truth).score.aac24) <= 2  # with the true corners
        assert row["aac24_low"] <= row["aac24"] <= row["aac24_high"]
        mask, probability = (
            np.asarray(Image.open(out / f"masks/{token}.png")),
            tifffile.imread(out / row["map"]),
        )
        assert set(np.unique(mask)) == {0, 255} and (probability[mask > 0] >= row["threshold"]).all()
        assert (mask > 0).sum() * row["spacing_mm"] ** 2 == pytest.approx(row["area_mm2"], rel=1e-3)

    assert predict(None, films, out).skipped == ["IM0001", "site b/visit 1"]  # its own pictures are no films


def test_the_written_corners_give_the_same_map_and_given_ones_win(model, sheet, tmp_path):
    (found,) = predict(model, sheet(2, landmarks=""), tmp_path / "a").scores
    (given,) = predict(model, sheet(2, landmarks="a/landmarks/sim0002.csv"), tmp_path / "b").scores
    assert (found["landmarks_source"], given["landmarks_source"]) == ("found", "given")
    assert (tmp_path / "a" / found["map"]).read_bytes() == (tmp_path / "b" / given["map"]).read_bytes()


def test_the_finder_runs_for_any_model_unless_it_is_turned_off(model, cohort, tmp_path):
    old, image = Path(__file__).parents[1] / "released/63a6251/model.npz", cohort / "images/sim0001.dcm"
    assert predict(old, image, tmp_path / "a").scores[0]["landmarks_source"] == "found"
    assert (
        "needs landmarks" in predict(model, image, tmp_path / "b", find_landmarks=False).failures["sim0001"]
    )


def test_a_misspelt_model_is_not_replaced_by_the_bundled_one(cohort, tmp_path, capsys):
    assert main(["predict", "modle", str(cohort / "images/sim0001.dcm"), "--out", str(tmp_path / "out")]) == 1
    assert "no such model" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_ids_come_from_the_paths_within_a_folder(tmp_path):
    long = "/".join(["1.2.840." * 6 + "1"] * 3)
    for name in ("a.png", "A.jpg", "b/a.dcm", "b/.hidden.png", "DICOMDIR", "sheet.csv", f"{long}.dcm"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    found = Gathering(ResultsFolder(tmp_path / "out")).of([tmp_path])
    shortened, *ids = (task.row.id for task in found.tasks.values())
    assert ids == ["A.jpg", "a.png", "b/a"] and len(shortened) < 40
    assert found.warnings == [f"Files left out because they are no images: 2, such as {tmp_path}/DICOMDIR."]
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no image"):
        predict(None, tmp_path / "empty", tmp_path / "out")


def test_edited_corners_are_used_and_stay_used(model, cohort, tmp_path):
    image = Path(shutil.copy(cohort / "images/sim0001.dcm", tmp_path))
    corners, whole = tmp_path / "landmarks/sim0001.csv", image.read_bytes()
    predict(model, image, tmp_path)
    read_table(corners).eval("y = y + 3").to_csv(corners, index=False)
    edited = corners.read_bytes()
    assert predict(model, image, tmp_path).scores[0]["landmarks_source"] == "given"
    assert predict(model, image, tmp_path).skipped and corners.read_bytes() == edited
    image.write_bytes(whole[:5000])  # as while it is being copied
    assert predict(model, image, tmp_path).failures
    image.write_bytes(whole)
    assert predict(model, image, tmp_path).scores[0]["landmarks_source"] == "given"


def test_the_bundled_model_may_be_named(cohort, tmp_path):
    assert main(["predict", "bundled", str(cohort / "images/sim0001.dcm"), "--out", str(tmp_path)]) == 0


def test_odd_names_and_slips_spoil_no_table(model, tmp_path):
    films, out = tmp_path / "films", tmp_path / "out"
    films.mkdir()
    for name in (os.fsdecode(b"lat\xe9.jpg"), "a.jpg", "A.jpg"):
        (films / name).touch()
    assert len(predict(model, [films, tmp_path / "flims"], out).failures) == 4
    assert len(read_table(out / "tables/scores.csv")) == 3


def test_a_film_keeps_its_id_and_its_result_when_its_folder_changes(model, cohort, tmp_path):
    films, out = tmp_path / "work", tmp_path  # results have a folder of that name too
    as_png(cohort / "images/sim0001.dcm", films / "p.png")
    predict(model, tmp_path, out)
    (films / "p.jpg").touch()
    outcome = predict(model, tmp_path, out)
    assert (outcome.skipped, list(outcome.failures)) == (["work/p"], ["work/p.jpg"])
    (tmp_path / "sheet.csv").write_text("id,image\nwork/p,work/p.png\n")
    (films / "p.png").unlink()
    assert "was kept" in predict(model, tmp_path / "sheet.csv", out).failures["work/p"]
    as_png(cohort / "images/sim0002.dcm", films / "p.png")
    assert "was replaced" in " ".join(predict(model, tmp_path / "sheet.csv", out).warnings)
