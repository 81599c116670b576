"""A wall that nobody can see has no grade, whatever hides it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from aortaknn import analyse
from aortaknn.io import Radiograph, SheetRow, load_film, read_sheet
from aortaknn.io.landmarks import write_landmarks
from aortaknn.scoring import CELLS, score_film
from aortaknn.simulate import simulate_film

CASES = Path(__file__).parents[1] / "io" / "cases"
FRONT = [name for name in CELLS if name.endswith("anterior")]


@pytest.fixture(scope="module")
def film():
    return simulate_film(1, 0).film


@pytest.fixture
def grey(film):
    """Its pixels in 8 bits."""
    return (255 * (film.pixels - film.pixels.min()) / np.ptp(film.pixels)).astype("u1")


@pytest.fixture
def loaded(film, tmp_path):
    def load(pixels, suffix="png", **columns):
        Image.fromarray(pixels).save(image := f"{tmp_path}/film.{suffix}")
        write_landmarks(corners := f"{tmp_path}/corners.csv", film.landmarks)
        return load_film(SheetRow("a", image, landmarks=corners, spacing_mm=film.spacing_mm, **columns))

    return load


def box(film, along_mm, ahead_mm):
    """The upright box round a part of the band."""
    places = film.frame.to_image(np.linspace(*along_mm)[:, None], np.array(ahead_mm))
    return tuple(slice(max(int(side.min()), 0), int(side.max())) for side in places)


def missing(score):
    return [name for name, grade in score.cells.items() if grade is None]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("paint", ["black", "white", "as the tissue"])
def test_a_box_of_any_grey_hides_the_wall_under_it(film, grey, loaded, paint, suffix):
    covered = box(film, film.frame.level_edges_mm[2:4], (16, 32))
    grey[covered] = {"black": 0, "white": 255, "as the tissue": np.median(grey[covered])}[paint]
    score = score_film(loaded(grey, suffix), film.mask)
    assert score.cells == score_film(film, film.mask).cells | {"L3_anterior": None}
    assert (
        score.reason == "more than half of the aorta's wall is under a border or a painted box at L3_anterior"
    )
    assert (score.aac24, score.aac8, score.category) == (None, None, None)


def test_boxes_that_overlap_hide_walls_inside_a_given_region_too(film, grey, loaded, tmp_path):
    edges = film.frame.level_edges_mm
    grey[box(film, edges[1:3], (-5, 40))] = grey[box(film, edges[[1, 3]], (17, 60))] = 0
    Image.fromarray(np.ones_like(grey)).save(region := f"{tmp_path}/region.png")
    score = score_film(loaded(grey, region=region), film.mask)
    assert missing(score) == ["L2_anterior", "L2_posterior", "L3_anterior"]


@pytest.mark.parametrize("cause", ["border", "padding"])
def test_a_collimated_front_wall_is_missing_and_the_back_wall_is_not(film, cause):
    exposed = film.frame.to_frame(*np.indices(film.pixels.shape))[1] < 18
    if cause == "border":
        exposed[:] = np.arange(exposed.shape[1]) > film.frame.to_image(film.frame.level_edges_mm[2], 18)[1]
        image = Radiograph(film.pixels * exposed)
    else:
        image = Radiograph(film.pixels, valid=exposed)
    found = analyse(image, spacing_mm=film.spacing_mm, corners=film.landmarks)
    assert {"L2_anterior", "L3_anterior"} <= set(missing(found)) <= set(FRONT)
    assert (found.aac24, found.status) == (None, "check") and "cut_off" in found.flags
    assert "border" in found.reason


def test_a_front_wall_off_the_image_is_missing(film):
    left = int(film.frame.to_image(film.frame.level_edges_mm[2], 18)[1])
    found = analyse(film.pixels[:, left:], spacing_mm=film.spacing_mm, corners=film.landmarks - [left, 0])
    assert {"L2_anterior", "L3_anterior"} <= set(missing(found)) <= set(FRONT)
    assert found.reason.endswith(f"wall is outside the image at {', '.join(missing(found))}")


def test_a_box_too_small_to_hide_a_cell_is_flagged(film, grey):
    grey[box(film, (50, 62), (10, 26))] = 0
    found = analyse(grey, spacing_mm=film.spacing_mm, corners=film.landmarks)
    assert found.aac24 is not None and "cut_off" in found.flags


def test_a_blank_film_has_no_grades(film):
    found = analyse(np.zeros_like(film.pixels), spacing_mm=film.spacing_mm, corners=film.landmarks)
    assert missing(found) == list(CELLS) and {"blank", "cut_off"} <= set(found.flags)


@pytest.mark.parametrize("clipped", [30, 60, 90])
def test_tissue_clipped_to_black_stays_readable(film, grey, loaded, clipped):
    black = int(np.percentile(grey[film.region], clipped))
    assert missing(score_film(loaded(grey.clip(black) - black), film.mask)) == []


def test_the_flat_blocks_of_a_coarse_jpeg_are_no_boxes(grey, loaded):
    blocks = (grey[::32, ::32] // 16).repeat(32, axis=0).repeat(32, axis=1)
    blocks[0, 0] = 255
    assert not loaded(blocks[: grey.shape[0], : grey.shape[1]]).hidden.any()


def test_black_in_which_calcium_shows_is_no_box(film, grey, loaded):
    covered = box(film, film.frame.level_edges_mm[2:4], (0, 32))
    grey[covered] = 0
    assert missing(score_film(loaded(grey), film.mask)) == ["L3_anterior", "L3_posterior"]
    grey[covered][20:40, 20:24] = 200
    assert missing(score_film(loaded(grey), film.mask)) == []


def test_a_dxa_scan_is_graded():
    scan = load_film(read_sheet(CASES / "dxa-black-abdomen/samples.csv")[0])
    cells = score_film(scan, scan.pixels > 140).cells
    assert None not in cells.values() and cells["L4_anterior"] == 1


@pytest.mark.parametrize("has_corners", [False, True])
def test_a_real_film_whose_front_wall_is_off_it(real_data, has_corners):
    folder = real_data / "spines"
    found = analyse(folder / "images/N25.jpg", corners=folder / "landmarks/N25.csv" if has_corners else None)
    assert {"L2_anterior", "L3_anterior"} <= set(missing(found)) <= set(FRONT)
