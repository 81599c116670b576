import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from aortaknn._base.errors import InputError
from aortaknn.film import Film
from aortaknn.scoring import CELLS, score_film

BACK, FRONT = 5, 23
STREAKS = [
    (10, 20, BACK),
    (50, 70, BACK),
    (85, 115, BACK),
    (122, 158, BACK),
    (90, 98, FRONT),
    (125, 145, FRONT),
]
GRADES = [0, 1, 0, 2, 1, 3, 2, 3]


def scored(film, **options):
    return score_film(film, film.mask, **options)


def test_a_worked_example(draw):
    score = scored(draw(STREAKS))
    row = json.loads(json.dumps(score.as_row(), allow_nan=False))
    assert [row[cell] for cell in CELLS] == GRADES
    assert (row["aac24"], row["category"], row["reason"]) == (12, "high", None)
    assert row["aac8"] == 4 + 1  # 96 mm behind is over three heights, 28 mm in front is under one
    assert row["aac24_continuous"] == pytest.approx(3 * 124 / 40, abs=0.01)  # 124 mm, on levels of 40 mm
    measures = [row[name] for name in ("deposits", "total_length_mm", "area_mm2", "largest_deposit_mm2")]
    assert measures == pytest.approx([6, 124, 248, 72])
    assert row["area_share"] == pytest.approx(248 / (160 * 47))
    assert [(d.level, d.wall[0], round(d.length_mm)) for d in score.deposits] == [
        ("L1", "p", 10), ("L2", "p", 20), ("L3", "a", 8), ("L3", "p", 30), ("L4", "a", 20), ("L4", "p", 36),
    ]  # fmt: skip
    assert [score.labels[deposit.peak] for deposit in score.deposits] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "storage",
    [
        {"mirrored": True},
        {"spacing": (0.17, 0.17)},
        {"spacing": (0.7, 0.25)},
        {"degrees": 25},
        {"degrees": -20},
    ],
)
def test_the_way_a_film_is_stored_does_not_matter(draw, storage):
    score = scored(draw(STREAKS, **storage))
    assert (list(score.cells.values()), score.aac8) == (GRADES, 5)
    assert score.as_row()["total_length_mm"] == pytest.approx(124, rel=0.04)
    assert score.as_row()["area_mm2"] == pytest.approx(248, rel=0.06)


def test_an_aorta_10_mm_further_forward(draw):
    """Both walls then lie ahead of the usual line, which would merge them."""
    score = scored(draw([(start, stop, ahead + 10) for start, stop, ahead in STREAKS]))
    assert list(score.cells.values()) == GRADES
    assert score.line.middle_mm == pytest.approx(24, abs=1)


def test_no_calcium_is_zero(draw):
    row = scored(draw([])).as_row()
    assert (row["aac24"], row["aac8"], row["category"], row["area_mm2"], row["deposits"]) == (
        0,
        0,
        "low",
        0,
        0,
    )


def test_a_level_outside_the_image_is_missing_not_zero(draw):
    assert scored(draw(STREAKS[1:], top_mm=-18)).aac24 == 11
    score = scored(draw(STREAKS[1:], top_mm=-22))
    assert list(score.cells.values()) == [None, None, *GRADES[2:]]
    assert (score.aac24, score.aac8, score.category) == (None, None, None)
    assert (
        score.reason == "more than half of the aorta's wall is outside the image at L1_anterior, L1_posterior"
    )


def test_a_level_outside_the_region_is_missing_too(draw):
    film = draw(STREAKS)
    film.region[round(155 / 0.5) :] = False
    assert (
        scored(film).reason
        == "more than half of the aorta's wall is outside the region at L4_anterior, L4_posterior"
    )


@pytest.mark.parametrize(
    ("nearest", "furthest", "lost"),
    [(-3, 34, None), (2, 18, None), (17, 35, None), (-3, 12, "anterior"), (22, 44, "posterior")],
)
def test_a_region_loses_only_a_wall_that_it_cannot_hold(draw, nearest, furthest, lost):
    film = draw([])
    ahead = film.frame.to_frame(*np.indices(film.region.shape))[1]
    score = scored(replace(film, region=film.region & (ahead > nearest) & (ahead < furthest)))
    assert score.cells == {name: None if name[3:] == lost else 0 for name in CELLS}


def test_without_landmarks_or_pixel_size(draw):
    film = draw(STREAKS, degrees=25)
    row = scored(replace(film, landmarks=None)).as_row()
    assert (row["aac24"], row["L4_posterior"], row["reason"]) == (None, None, "no landmarks")
    assert row["total_length_mm"] == pytest.approx(124, rel=0.04)
    row = scored(replace(film, spacing_mm=None)).as_row()
    assert (row["aac24"], row["reason"], row["deposits"]) == (None, "no pixel size", 6)
    assert row["area_mm2"] is row["total_length_mm"] is row["min_deposit_mm2"] is None
    for lacking in ("landmarks", "spacing_mm"):
        assert scored(replace(draw([]), **{lacking: None})).deposits == ()


def test_minimum_size_cutoffs_and_peak(draw):
    film = draw([(10, 12, BACK), (50, 70, BACK)])
    assert [scored(film, min_deposit_mm2=size).aac24 for size in (4, 4.1)] == [3, 2]
    categories = [scored(film, category_cutoffs=cutoffs).category for cutoffs in ((4, 6), (3, 6), (1, 3))]
    assert categories == ["low", "moderate", "high"]
    probability, corner = film.mask * 0.6, tuple(np.argwhere(film.mask)[-1])
    probability[corner] = 0.9
    assert scored(film, probability=probability).deposits[1].peak == corner


def test_bad_input_is_named(draw):
    film = draw([])
    with pytest.raises(InputError, match="probability >= threshold"):
        score_film(film, film.pixels)
    with pytest.raises(InputError, match="two rising scores"):
        scored(film, category_cutoffs=(6, 2))


def test_true_masks_of_real_films_give_their_known_scores(real_data):
    folder = real_data / "lateral"
    samples, known = (
        list(csv.DictReader((folder / name).read_text().splitlines()))
        for name in ("samples.csv", "aac24.csv")
    )
    errors = []
    for row, truth in zip(samples, known, strict=True):
        mask, region = (np.asarray(Image.open(folder / row[kind])) > 0 for kind in ("mask", "region"))
        corners = np.loadtxt(folder / row["landmarks"], delimiter=",", skiprows=1, usecols=(2, 3))
        film = Film(row["id"], mask, (float(row["spacing_mm"]),) * 2, region, mask, corners.reshape(4, 4, 2))
        score = scored(film)
        if row["id"] == "N39":
            assert score.reason == "more than half of the aorta's wall is outside the image at L4_anterior"
        else:
            errors.append(abs(score.aac24 - int(truth["aac24"])))
    assert len(errors) == 13 and sum(error <= 1 for error in errors) >= 12
