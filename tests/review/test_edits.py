"""Each edit gives the mask and corners that it should, and the score that Python gives for them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy import ndimage
from skimage.draw import polygon2mask
from skimage.morphology import flood

from aortaknn import InputError, load_model, predict, read_radiograph
from aortaknn._base.runtime import generator
from aortaknn._base.tables import read_table
from aortaknn.film import SpineFrame, anterior_side
from aortaknn.io import load_film, read_sheet
from aortaknn.results.bitmaps import outline, pack, stroke, unpack
from aortaknn.review import corners
from aortaknn.review.folder import ReviewFolder
from aortaknn.scoring import CELLS
from aortaknn.simulate.skeleton import stack_vertebrae

BITMAPS = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12))


def largest(film):
    return max(film["deposits"], key=lambda deposit: deposit["length_mm"])


def true_vertebrae(seed):
    """T12 to L5, in millimetres."""
    spine = stack_vertebrae(generator(seed, "spine"))
    return np.array([spine[level].corners() for level in range(-1, 5)])


def test_accepting_changes_no_score(desk):
    before = desk.row()
    assert (before["reviewed"], before["aac24_automatic"]) == (None, before["aac24"])
    desk.edit("accept")
    after = desk.row()
    assert {name for name in before if before[name] != after[name]} - {"status"} == {
        *("reviewed", "reviewed_by", "reviewed_at")
    }
    assert (after["reviewed"], after["reviewed_by"], after["status"]) == ("accepted", "A. Reader", "ok")
    assert abs(pd.Timestamp(after["reviewed_at"]) - pd.Timestamp.now("UTC")) < pd.Timedelta(minutes=5)
    assert np.array_equal(desk.assert_scored_as_python_does().mask, desk.automatic_mask())


def test_a_rejected_deposit_leaves_every_table_and_comes_back(desk):
    tables = {path: path.read_bytes() for path in (desk.out / "tables").iterdir()}
    before, peak = desk.row(), largest(desk.film())["peak"]
    view = desk.edit("reject", points=[peak])
    kept = desk.automatic_mask() & ~flood(desk.automatic_mask(), tuple(peak[::-1]))
    assert np.array_equal(desk.assert_scored_as_python_does().mask, kept)
    row = desk.row()
    assert row["aac24"] < row["aac24_automatic"] == before["aac24"]
    assert (row["reviewed"], row["status"], row["aac24_low"]) == ("corrected", "check", None)
    assert [one["peak"] for one in view["film"]["deposits"] if one["number"] is None] == [peak]
    deposits, explained = (
        read_table(desk.out / f"tables/{name}.csv").query("id == 'sim0001'")[["deposit", "column", "row"]]
        for name in ("deposits", "explanations")
    )
    assert list(deposits["deposit"]) == list(range(1, int(before["deposits"])))
    assert len(explained) == len(explained.merge(deposits)) > 0
    desk.edit("restore", points=[peak])
    assert tables == {path: path.read_bytes() for path in tables}
    assert not list((desk.out / "reviewed").rglob("*.csv"))


def test_paint_and_the_eraser_and_undoing_them(desk):
    film = desk.film()
    frame, shape = SpineFrame(np.array(film["corners"]), film["spacing"]), (film["height"], film["width"])
    line = np.stack(frame.to_image([5, 30], 40)[::-1], axis=-1)  # beyond a study's own band
    desk.edit("paint", points=line.tolist(), radius=3)
    painted = desk.automatic_mask() | stroke(line, 3, shape)
    assert np.array_equal(desk.assert_scored_as_python_does().mask, painted)
    desk.edit("erase", points=[line.mean(axis=0).tolist()], radius=8)
    cut = desk.assert_scored_as_python_does().mask
    assert np.array_equal(cut, painted & ~stroke(line.mean(axis=0)[None], 8, shape))
    desk.edit("undo")
    assert np.array_equal(desk.exported().mask, painted)
    desk.edit("start_again")
    assert desk.row()["reviewed"] is None
    desk.edit("undo")
    assert np.array_equal(desk.exported().mask, painted)
    desk.edit("undo")
    assert desk.row()["reviewed"] is None
    with pytest.raises(InputError, match="nothing to undo"):
        desk.edit("undo")


def test_a_moved_corner_maps_the_film_again_and_what_was_taken_out_stays_out(desk):
    film, model = desk.film(), load_model()
    rejected, erased = (
        one["peak"] for one in sorted(film["deposits"], key=lambda one: one["length_mm"])[-2:]
    )
    desk.edit("reject", points=[rejected])
    desk.edit(
        "erase",
        points=np.argwhere(flood(desk.automatic_mask(), tuple(erased[::-1])))[::5, ::-1].tolist(),
        radius=3,
    )
    kept, moved = desk.exported().mask, np.add(film["corners"][1][0], (-9, 7))
    desk.edit("move_corner", level="L2", corner="anterior_superior", points=[moved.tolist()])
    exported = desk.assert_scored_as_python_does()
    assert np.allclose(exported.landmarks[1, 0], moved)

    row = next(row for row in read_sheet(desk.out / "reviewed/samples.csv"))
    located = load_film(replace(row, mask=None, region=None), model.read_options)
    again = model.predict(located).score.labels > 0
    assert not np.array_equal(again, desk.automatic_mask())
    assert np.array_equal(exported.region, located.region)
    assert not (exported.mask & ~again).any() and exported.mask[kept & again].all()
    assert not exported.mask[desk.automatic_mask() & ~kept].any()
    deposits = ndimage.label(again, np.ones((3, 3)))[0]
    taken_out = set(deposits[desk.automatic_mask() & ~kept]) - set(deposits[kept]) - {0}
    assert taken_out and taken_out.isdisjoint(deposits[exported.mask])  # no rim is left of the new outlines
    assert (
        again & ~desk.automatic_mask() & flood(again, tuple(rejected[::-1]))
    ).any()  # though there was one
    assert desk.row()["landmarks_source"] == "corrected"


def test_a_film_with_padding_is_located_as_load_film_does(desk):
    dataset = pydicom.dcmread(desk.home / "images/sim0001.dcm")
    pixels = dataset.pixel_array
    pixels[:400, :150] = 7
    dataset.PixelData = pixels.tobytes()
    dataset.add_new("PixelPaddingValue", "US", 7)
    dataset.save_as(desk.home / "images/sim0001.dcm")
    desk.predict()
    scan = desk.folder.scan("sim0001")
    film = scan.film(scan.automatic)
    expected = load_film(read_sheet(desk.home / "films.csv")[0], load_model().read_options)
    assert np.array_equal(film.pixels, expected.pixels) and (film.pixels != 7).all()
    assert np.array_equal(film.region, expected.region)


def test_levels_move_by_one_and_back(desk):
    before = np.array(desk.film()["corners"])
    desk.edit("mark_level", level="L3")
    film = desk.edit("shift_levels", toward="foot")["film"]
    assert np.array_equal(film["corners"][:3], before[1:]) and film["unreadable"] == ["L2"]
    spine, mm = stack_vertebrae(generator(5, "simulate", 1, "spine")), film["spacing"][0]
    assert np.linalg.norm(np.multiply(film["corners"][3], mm) - spine[4].corners(), axis=1).mean() < 3
    desk.assert_scored_as_python_does()
    assert np.array_equal(desk.edit("shift_levels", toward="head")["film"]["corners"], before)


def test_an_unreadable_level_has_no_grade_and_is_not_taught_as_clear(desk):
    desk.edit("mark_level", level="L2")
    row, film = desk.row(), desk.assert_scored_as_python_does()
    assert [name for name in CELLS if row[name] is None] == ["L2_anterior", "L2_posterior"]
    assert (row["aac24"], row["reason"]) == (None, "the reader marked L2 as unreadable")
    along, edges = film.frame.to_frame(*np.nonzero(film.region))[0], film.frame.level_edges_mm
    assert set(np.digitize(along, edges[1:-1])) == {0, 2, 3}
    for level in ("L1", "L3", "L4"):
        desk.edit("mark_level", level=level)
    assert desk.row()["status"] == "failed" and not (desk.out / "reviewed/samples.csv").exists()


def test_a_failed_film_is_scored_once_its_spine_is_placed(desk):
    assert desk.row("sim0004")["status"] == "failed"
    true = pd.read_csv(desk.home / "landmarks/sim0004.csv")[["x", "y"]].to_numpy().reshape(4, 4, 2)
    desk.edit("place_spine", "sim0004", points=true[[0, 2, 3, 3], [0, 0, 1, 3]].tolist())
    desk.edit("accept", "sim0004")
    assert desk.assert_scored_as_python_does("sim0004").mask.any()
    row = desk.row("sim0004")
    assert (row["status"], row["flags"], row["reviewed"]) == ("ok", None, "corrected")
    assert row["aac24_automatic"] is None and row["model"] == desk.row()["model"]


@pytest.mark.slow
def test_a_bare_picture_keeps_its_found_corners_and_its_estimated_pixel_size(desk):
    pixels = read_radiograph(desk.home / "images/sim0001.dcm").pixels
    Image.fromarray(pixels.astype(np.uint16)).save(desk.home / "sim0001.png")
    desk.out = desk.home / "bare"
    predict(None, desk.home / "sim0001.png", desk.out)
    desk.folder, before = ReviewFolder(desk.out, "A. Reader"), desk.row()
    desk.edit("accept")
    assert np.array_equal(desk.assert_scored_as_python_does().mask, desk.automatic_mask())
    assert desk.row()["area_mm2"] == before["area_mm2"] and before["spacing_source"] == "estimated"
    desk.edit("shift_levels", toward="head")
    desk.assert_scored_as_python_does()


NONSENSE = [
    ({"action": "rejcet"}, "Did you mean 'reject'"),
    ({"action": "reject", "points": [[0, 0]]}, "no such deposit"),
    ({"action": "paint", "points": [[0, 0]], "radius": 2}, "only inside the outlined band"),
    ({"action": "paint", "points": [[0, float("nan")]], "radius": 2}, "points on or near"),
    ({"action": "paint", "points": "x", "radius": 2}, "points on or near"),
    ({"action": "paint", "points": [[0, 0]], "radius": 10**9}, "radius"),
    ({"action": "erase", "points": [[0, 0]], "radius": 2}, "no calcium there"),
    ({"action": "mark_level", "level": ["L9"]}, "Unknown level"),
    ({"action": "place_spine", "points": [[5, 5]] * 4}, "left as they were"),
    (
        {"action": "move_corner", "level": "L1", "corner": "anterior_superior", "points": [[300, 700]]},
        "L1",
    ),
    ({"action": "shift_levels", "toward": "head", "id": "sim0004"}, "Place the spine first"),
    ({"action": "grade", "cells": {"L1_anterior": 4}}, "from 0 to 3"),
    ({"action": "grade", "cells": {"L1_anterior": True}}, "from 0 to 3"),
    ({"action": "grade", "cells": {"L5_anterior": 1}}, "from 0 to 3"),
    ({"action": "move_line", "handle": "top", "points": [[5, 5]], "id": "sim0004"}, "Place the spine first"),
    ({"action": "note", "text": "x" * 1001}, "at most 1000"),
]


def test_an_edit_that_makes_no_sense_is_explained_and_not_kept(desk):
    for edit, why in NONSENSE:
        with pytest.raises(InputError, match=why):
            desk.edit(**edit)
    assert not list((desk.out / "reviewed").rglob("*.json"))


@given(BITMAPS)
def test_a_bitmap_survives_packing(image):
    assert np.array_equal(unpack(pack(image), image.shape), image)


@given(BITMAPS)
def test_an_outline_encloses_exactly_its_pixels(image):
    enclosed = np.zeros((20, 20), dtype=bool)
    for ring in outline(image, 3, 5).replace("Z", "").split("M")[1:]:
        enclosed ^= polygon2mask(
            enclosed.shape, [list(map(float, at.split(",")))[::-1] for at in ring.split()]
        )
    assert np.array_equal(np.argwhere(enclosed), np.argwhere(image) + np.array([3, 5]))


@given(st.lists(st.tuples(st.integers(0, 39), st.integers(0, 39)), min_size=1, max_size=4), st.integers(0, 6))
def test_a_stroke_is_what_lies_within_the_radius_of_its_path(points, radius):
    path = np.concatenate(
        [np.linspace(a, b, 200) for a, b in zip(points, [*points[1:], points[-1]], strict=True)]
    )
    pixels = np.indices((40, 40))[::-1].reshape(2, -1).T
    distance = np.linalg.norm(pixels[:, None] - path, axis=2).min(axis=1).reshape(40, 40)
    brushed = stroke(np.array(points, dtype=float), radius, (40, 40))
    assert brushed[distance <= max(radius - 1, 0)].all() and not brushed[distance > radius + 1.5].any()


@pytest.mark.parametrize("turn", [(1, 1), (-1, 1), (1, -1)], ids=["left", "right", "upside down"])
def test_four_clicks_and_a_guessed_neighbour_are_near_the_true_corners(turn):
    placed, guessed = [], []
    for seed in range(20):
        true = true_vertebrae(seed) * turn
        lumbar = true[1:5]
        spine = corners.placed(lumbar[[0, 2, 3, 3], [0, 0, 1, 3]])
        assert anterior_side(spine) == anterior_side(lumbar)
        placed.append(np.linalg.norm(spine - lumbar, axis=2)[:, :2].mean())
        for toward_head, expected in ((True, true[:4]), (False, true[2:])):
            guessed.append(
                np.linalg.norm(corners.shifted(lumbar, toward_head, []) - expected, axis=2).sum() / 4
            )
            assert np.array_equal(corners.shifted(lumbar, toward_head, list(true)), expected)
    assert np.mean(placed) < 1.5 and np.mean(guessed) < 5  # mm
