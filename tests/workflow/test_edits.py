"""After any edits, one run leaves what a run in an empty folder leaves, and nothing else.

That each setting reaches its jobs is tested on the plan. With --slow, real runs follow many edits at once.
"""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

from aortaknn.io import read_radiograph
from aortaknn.settings import read_config, resolve


def setting(**values):
    def edit(study):
        config = study.path / "config.yaml"
        config.write_text(yaml.safe_dump(read_config(config) | values))

    return edit


def cells(id, **values):
    def change(sheet):
        for column, value in values.items():
            sheet.loc[sheet["id"] == id, column] = value
        return sheet

    return lambda study: study.edit_sheet(change)


def without(id):
    return lambda study: study.edit_sheet(lambda sheet: sheet[sheet["id"] != id])


def added(id, number, annotated, patient):
    name = f"sim{number:04d}"
    row = {"id": id, "patient": patient, "image": f"images/{name}.dcm", "landmarks": f"landmarks/{name}.csv"}
    row["mask"] = f"masks/{name}.png" if annotated else ""
    return lambda study: study.edit_sheet(lambda sheet: pd.concat([sheet, pd.DataFrame([row])]))


def split(study):
    def change(sheet):
        side = np.where(sheet["patient"] == "a", "test", "train")
        return sheet.assign(split=np.where(sheet["mask"] == "", "", side))

    study.edit_sheet(change)


def older_mask(study):
    path = study.films / "masks/sim0003.png"
    Image.fromarray(np.roll(np.asarray(Image.open(path)), 9, axis=0)).save(path)
    os.utime(path, (0, 0))


def colour_image(study):
    """With channels that differ, in place of an annotated film's DICOM."""
    film = read_radiograph(study.films / "images/sim0001.dcm")
    grey = (film.pixels / 16).astype(np.uint8)
    Image.fromarray(np.dstack([grey, np.roll(grey, 1, axis=0), grey // 2])).save(study.films / "colour.png")
    cells("007", image="colour.png", spacing_mm=str(film.spacing_mm[0]))(study)


def moved_landmarks(study):
    path = study.films / "landmarks/sim0007.csv"
    pd.read_csv(path).eval("y = y + 12").to_csv(path, index=False)


def other_sheet(study):
    pd.read_csv(study.films / "samples.csv", dtype=str, keep_default_na=False)[1:].to_csv(
        study.films / "other.csv", index=False
    )
    setting(samples="my films/other.csv")(study)


def readings(total):
    def edit(study):
        (study.path / "grades.csv").write_text(f"id,aac24\n007,{total}\n7,0\nNA,0\nMüller 1,9\n")
        setting(readings="grades.csv")(study)

    return edit


def deleted(name):
    return lambda study: shutil.rmtree(study.path / name, ignore_errors=True)


def unknown_size(study):
    added("bad cell", 7, False, "new")(study)
    cells("bad cell", spacing_mm="unknown")(study)


OTHER_VALUES = {
    **{
        "samples": "my films/samples.csv",
        "readings": "grades.csv",
        "data_note": "Other",
        "simulated_images": 4,
    },
    **{"seed": 1, "channel": "red", "calcium_label": "1", "region_label": "1", "region_behind_mm": 1},
    **{
        "region_ahead_mm": 34,
        "find_landmarks": False,
        "scales": [1],
        "scale_unit": "px",
        "points_per_image": 99,
    },
    **{"feature_sets": "derivatives", "metrics": "euclidean", "votes": "hiknn", "neighbors": 9, "folds": 2},
    **{
        "max_reference_points": 999,
        "detector": {"neighbors": 9},
        "min_deposit_mm2": 2,
        "category_cutoffs": [1, 3],
    },
    **{"hubness_data": "sets", "hubness_neighbors": 4, "hubness_distance": "cosine", "hubness_folds": 3},
    **{"hubness_repeats": 2, "hubness_score": "macro_f1", "by": "modality"},
}


def test_every_setting_reaches_a_job_and_the_ledger_knows_each_job_that_it_reaches(fresh):
    # `missing` reaches jobs only as the readings do: without it, a table with its codes is refused.
    assert set(OTHER_VALUES) | {"config_format", "outdir", "model", "missing"} == set(resolve({}))
    (fresh.path / "config.yaml").write_text("simulated_images: 3\nfeature_sets: all")
    (fresh.path / "grades.csv").write_text("id,aac24\nsim0001,3\nsim0002,0")
    (fresh.path / "sets").mkdir()
    np.savez(fresh.path / "sets/wine", X=np.eye(4), y=np.arange(4) % 2)
    usual = fresh.plan("all", "baselines", "hubness").jobs
    for key, value in OTHER_VALUES.items():
        jobs = fresh.plan("all", "baselines", "hubness", **{key: value}).jobs
        changed = {
            name for name in jobs if jobs[name][1] != usual.get(name, jobs[name])[1] or name not in usual
        }
        assert [name for name in changed if not jobs[name][0].startswith(("record_", "write_report"))], key
        assert not [name for name in changed & set(usual) if jobs[name][2] == usual[name][2]], key


# One run follows each step.
SEQUENCES = {
    "training": [
        [
            *(moved_landmarks, older_mask, unknown_size, added("new", 5, False, "a"), cells("7", mask="")),
            *(
                *map(without, ("<b>x</b>", "a$(b)")),
                cells("Müller 1", patient="third"),
                deleted("my results/work/paper"),
            ),
            setting(
                metrics=["euclidean"],
                votes=["knn", "hiknn"],
                folds=2,
                min_deposit_mm2=6,
                data_note="Other words",
            ),
        ],
        [
            *(colour_image, added("of a training patient", 7, False, "a$(b)"), added("more", 6, True, "a")),
            *(without("../x"), without("new"), split, other_sheet, deleted(".snakemake")),
            setting(channel="green", scale_unit="px", seed=3, points_per_image=400, region_ahead_mm=30),
        ],
    ],
    "applying": [
        [*map(without, ("<b>x</b>", "a$(b)")), setting(model="bundled", min_deposit_mm2=3), readings(12)],
        [without("../x"), unknown_size, cells("7", visit="second")],
    ],
}


KEY_FILES = "private/key.csv", "private/register.json", "work/receipts/key.json"


def results(study):
    """Every file's bytes; and the logs' names, since a log holds its job's seconds."""
    logs = {str(path.relative_to(study.out)): b"" for path in study.out.glob("logs/**/*")}
    return study.outputs() | logs


def assert_as_if_fresh(study, folder, *targets):
    empty = study.copy(folder)
    for name in (empty.out, empty.path / ".snakemake", empty.path / "data"):
        shutil.rmtree(name, ignore_errors=True)
    study.run(*targets)
    empty.run(*targets)
    ours, theirs = results(study), results(empty)
    # The key still has the films that are now in outdated/, so that `remove` can find their patients.
    assert set(theirs.get(KEY_FILES[0], b"").splitlines()) <= set(ours.get(KEY_FILES[0], b"").splitlines())
    assert {name for name in ours | theirs if ours.get(name) != theirs.get(name)} <= set(KEY_FILES)
    shutil.rmtree(folder)


@pytest.mark.slow
@pytest.mark.parametrize("name", SEQUENCES)
def test_a_sequence_of_edits(rerun, tmp_path, name):
    for step in SEQUENCES[name]:
        for edit in step:
            edit(rerun)
        assert_as_if_fresh(rerun, tmp_path / "empty")


@pytest.mark.slow
def test_the_simulated_cohort_and_outdir(fresh, tmp_path):
    setting(samples=None, simulated_images=2, metrics=["euclidean"])(fresh)
    fresh.run("paper")
    setting(seed=1)(fresh)
    fresh.run(
        "data/simulated/images/sim0001.dcm", "--config", "outdir=elsewhere"
    )  # which replaces a film under the first
    setting(seed=0)(fresh)
    assert_as_if_fresh(fresh, tmp_path / "empty", "paper")


@pytest.mark.slow
def test_the_hubness_settings(fresh, tmp_path):
    for folder, names in (("sets", "ab"), ("fewer", "a")):
        (fresh.path / folder).mkdir()
        for name in names:
            points = np.random.default_rng(ord(name)).normal(size=(90, 4))
            np.savez(fresh.path / folder / name, X=points, y=points[:, 0] > 0)
    target = "my results/hubness/wins.csv"
    setting(hubness_data="sets", hubness_folds=2, hubness_repeats=1)(fresh)
    fresh.run(target)
    changes = {
        "neighbors": 4,
        "distance": "cosine",
        "folds": 3,
        "repeats": 2,
        "score": "macro_f1",
        "data": "fewer",
    }
    setting(**{f"hubness_{key}": value for key, value in changes.items()})(fresh)
    assert_as_if_fresh(fresh, tmp_path / "empty", target)
