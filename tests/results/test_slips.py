"""No slip in a call of `predict` loses a result, and a film keeps what it was once given."""

import random
import shutil
from dataclasses import replace

import pytest

from aortaknn import InputError, predict
from aortaknn._base.tables import read_table
from aortaknn.detector import Model
from aortaknn.review.folder import ReviewFolder
from aortaknn.review.publishing import publish


def files(folder):
    kept = (
        path for path in folder.rglob("*") if path.is_file() and not {"models", "outdated"} & set(path.parts)
    )
    return {path.relative_to(folder): path.read_bytes() for path in kept}


@pytest.mark.parametrize(
    "cells",
    [{"landmarks": "typo.csv"}, {"spacing_mm": "0.2.1"}, {"image": "disk/gone.dcm"}, {"region": "1.csv"}],
)
def test_an_input_that_cannot_be_read_now_is_an_error_and_its_result_stays(model, sheet, tmp_path, cells):
    predict(model, sheet(1), tmp_path / "out")
    before = files(tmp_path / "out")
    assert (
        "earlier result was kept" in predict(model, sheet(1, **cells), tmp_path / "out").failures["sim0001"]
    )
    after = files(tmp_path / "out")
    changed = {path.name: after.get(path) for path in before | after if before.get(path) != after.get(path)}
    assert changed.keys() == {"films.json", "report.json", "report.html"}  # which tell of the error
    assert b"earlier result was kept" in changed["report.html"]


def test_a_result_that_a_failure_outdates_is_set_aside(model, sheet, tmp_path):
    predict(model, sheet(1), out := tmp_path / "out")
    earlier = (out / "maps/sim0001.tif").read_bytes()
    assert "kept in" in predict(model, sheet(1, landmarks=""), out, find_landmarks=False).warnings[-1]
    assert not list(out.glob("maps/*")) and next(out.glob("outdated/*/maps/*")).read_bytes() == earlier


def test_a_film_keeps_its_id_corners_and_pixel_size_when_it_is_given_bare(model, sheet, tmp_path):
    (given,) = predict(
        model, sheet(1, id="named", spacing_mm=0.3, visit="first"), out := tmp_path / "out"
    ).scores
    for other in tmp_path.glob("images/sim000[2-6].dcm"):
        other.unlink()
    (tmp_path / "short.csv").write_text("id,image,visit\nnamed,images/sim0001.dcm,first")
    for bare in ("images", "images/sim0001.dcm", "short.csv"):
        outcome = predict(model, tmp_path / bare, out)
        assert (outcome.skipped, outcome.scores) == (["named"], [given])
        assert list(read_table(out / "tables/scores.csv")["visit"]) == ["first"]
    (found,) = predict(model, sheet(1, id="named", landmarks=""), out).scores  # an empty cell takes them back
    assert (found["landmarks_source"], found["spacing_source"]) == ("found", "sheet")


@pytest.mark.slow
def test_random_slips_and_then_the_right_run(model, sheet, tmp_path, monkeypatch):
    def missing_disk():
        (tmp_path / "images").rename(tmp_path / "unmounted")
        assert len(predict(model, sheet_file, out).failures) == 2
        (tmp_path / "unmounted").rename(tmp_path / "images")

    def interruption():
        def interrupt(*_):
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(*chance.choice([(Model, "predict"), (shutil, "copyfile")]), interrupt)
            predict(replace(model, min_deposit_mm2=chance.uniform(2, 9)), sheet_file, out)

    def another_film_under_its_id():
        with pytest.raises(InputError):
            predict(model, sheet(3, id="sim0001"), out)

    slips = [
        *(missing_disk, interruption, interruption, another_film_under_its_id),
        lambda: predict(model, sheet(2, 1, landmarks="typo.csv"), out),
        lambda: predict(model, sheet(1, spacing_mm=0.35), out),
        lambda: predict(replace(model, min_deposit_mm2=30), sheet_file, out),
        lambda: predict(model, tmp_path / "images/sim0001.dcm", out, find_landmarks=False),
    ]
    sheet_file, out, chance = sheet(1, 2, spacing_mm=""), tmp_path / "out", random.Random(0)
    predict(model, sheet_file, out)
    folder = ReviewFolder(out, "A. Reader")
    folder.edit("sim0001", folder.view("sim0001")["revision"], {"action": "reject"})
    assert publish(folder.results) == ""
    (out / "maps/mine.tif").write_text("mine")
    predict(model, sheet_file, out)
    expected = files(out)
    for slip in chance.sample(slips, len(slips)):
        slip()
        scores = read_table(out / "tables/scores.csv")
        assert scores["aac24"].notna().all() and scores["reviewed"][0] == "corrected"
    predict(model, sheet_file, out)
    assert files(out) == expected


def test_a_cohort_that_moves_with_its_corners_or_gains_a_link_is_followed(model, sheet, tmp_path):
    predict(model, sheet(1), out := tmp_path / "out")
    (moved := tmp_path / "moved/images").mkdir(parents=True)
    (tmp_path / "images/sim0001.dcm").rename(moved / "sim0001.dcm")
    (tmp_path / "landmarks").rename(tmp_path / "moved/landmarks")
    assert predict(model, moved, out).skipped == ["sim0001"]
    (moved / "a link.dcm").symlink_to(moved / "sim0001.dcm")
    outcome = predict(model, moved, out)
    assert [row["id"] for row in outcome.scores] == ["sim0001"] and list(outcome.left_out) == [
        str(moved / "a link.dcm")
    ]
    assert "stays" not in outcome.warnings[0]


def test_another_image_at_a_films_path_sets_its_result_aside_and_says_so_once(model, sheet, tmp_path):
    predict(model, sheet(1), out := tmp_path / "out")
    earlier = (out / "maps/sim0001.tif").read_bytes()
    with (tmp_path / "images/sim0001.dcm").open("r+b") as image:
        image.seek(-100, 2)
        image.write(bytes(100))
    first, second = ("".join(predict(model, sheet(1), out).warnings) for _ in range(2))
    assert "was replaced" in first and "was replaced" not in second
    assert next(out.glob("outdated/*/maps/*")).read_bytes() == earlier
