import os
import shutil
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from aortaknn._base import versions
from aortaknn.studies.adaptive_metrics.protocol import FoldResult

CLOSING = dict.fromkeys(("record_provenance", "record_inputs", "record_mapped_inputs", "write_report"), 1)


def test_a_second_run_does_nothing(rerun):
    assert rerun.pending() == {}


def test_a_setting_redoes_only_what_reads_it(rerun):
    assert rerun.pending(metrics="euclidean") == {"run_fold": 2, "summarize_paper": 1} | CLOSING
    assert rerun.pending(neighbors=9) == {"run_fold": 2, "summarize_paper": 1} | CLOSING
    cutoffs = rerun.pending(category_cutoffs=[3, 7])
    assert "summarize_scores" in cutoffs and not {"run_fold", "fit_detector", "extract_examples"} & set(
        cutoffs
    )


def test_an_unlabelled_film_replaced_by_an_older_file_is_mapped_again(rerun):
    image = rerun.films / "images/sim0007.dcm"
    shutil.copy(rerun.films / "images/sim0001.dcm", image)
    os.utime(image, (0, 0))
    assert rerun.pending() == {"map_film": 1, "summarize_scores": 1} | CLOSING


@pytest.mark.parametrize(
    "change",
    [
        lambda sheet: pd.concat([sheet, sheet[:1].assign(id="added")]),
        lambda sheet: sheet.assign(spacing_mm=["0.3"] + [""] * 6),
    ],
    ids=["an added film", "a changed row"],
)
def test_the_other_films_features_are_kept(rerun, change):
    rerun.edit_sheet(change)
    pending = rerun.pending()
    assert (pending["extract_examples"], pending["run_fold"]) == (1, 2)


@pytest.mark.parametrize(
    ("edited", "redone", "kept"),
    [
        ("review", set(), {"summarize_paper", "write_report"}),
        ("results", {"summarize_paper", "write_report"}, {"run_fold", "fit_detector", "map_film"}),
        ("io", {"extract_examples", "run_fold", "map_film"}, set()),
    ],
)
def test_a_package_redoes_the_steps_that_it_decides(rerun, monkeypatch, edited, redone, kept):
    usual = versions.source_digest
    monkeypatch.setattr(versions, "source_digest", lambda place: usual(place) + "x" * (place.name == edited))
    pending = set(rerun.pending())
    assert pending >= redone and not pending & kept


@pytest.mark.parametrize(("library", "maps"), [("tqdm", None), ("flask", None), ("numpy", 7)])
def test_only_a_library_that_decides_the_maps_redoes_them(rerun, monkeypatch, library, maps):
    monkeypatch.setattr(versions, "_installed", lambda name: "99" if name == library else version(name))
    plan = rerun.plan()
    assert plan.due.get("map_film") == maps and "record_provenance" in plan.due
    assert ("Changed since the last run: numpy." in plan.said) == bool(maps)


@pytest.mark.parametrize(("name", "rule"), [("overlays/7.png", "map_film"), ("model.npz", "keep_model")])
def test_a_deleted_result_is_made_again(rerun, name, rule):
    (rerun.out / name).unlink()
    assert rerun.pending()[rule] == 1


def test_results_without_snakemakes_records_are_all_made_again(rerun):
    shutil.rmtree(rerun.path / ".snakemake")
    assert rerun.pending()["extract_examples"] == 6


@pytest.mark.slow
def test_nothing_fitted_in_a_fold_sees_its_held_out_patient(finished, rerun):
    # Both films are of the patient "a".
    mask = rerun.films / "masks/sim0001.png"
    Image.fromarray(np.roll(np.asarray(Image.open(mask)), 25, axis=0)).save(mask)
    image = rerun.films / "images/sim0002.dcm"
    content = image.read_bytes()
    image.write_bytes(content[:-400_000] + content[-200_000:] * 2)
    folds = sorted(path.name for path in (finished.out / "work/detectors").iterdir())
    targets = [f"work/{kind}/{fold}" for kind in ("paper/all", "detectors") for fold in folds]
    assert rerun.pending()["extract_examples"] == 2
    rerun.run(*(f"{rerun.out.name}/{target}" for target in targets))

    for fold in folds:
        before, after = (FoldResult.load(study.out / "work/paper/all" / fold) for study in (finished, rerun))
        held_out = before.films[0]["patient"] == "a"
        for metric in ("normalized", "empirical", "optimized"):
            assert np.array_equal(before.components[metric], after.components[metric]) == held_out
        assert before.films != after.films
        detectors = {(study.out / "work/detectors" / fold).read_bytes() for study in (finished, rerun)}
        assert (len(detectors) == 1) == held_out
