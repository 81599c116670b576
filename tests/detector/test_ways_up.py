"""A film that is stored on its side, upside down or in negative gives what the upright one does."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest
from PIL import Image

from aortaknn import InputError, analyse, predict, read_radiograph
from aortaknn._base.tables import read_table
from aortaknn.detector.spine import find_spine, votes
from aortaknn.io import Radiograph, ReadOptions, read_sheet
from aortaknn.io.quality import pixel_digest
from aortaknn.io.raw import read_row
from aortaknn.simulate import simulate_film, write_film
from aortaknn.training.films import film_of

pytestmark = pytest.mark.usefixtures("remembered_maps")


@pytest.fixture(scope="module")
def film():
    return simulate_film(1, 5).film


@pytest.fixture(scope="module")
def upright(film):
    return analyse(film.pixels)


@pytest.fixture
def dataset(tmp_path):
    write_film(tmp_path, 1, seed=5)
    return pydicom.dcmread(tmp_path / "images/sim0001.dcm")


@pytest.fixture
def looks(monkeypatch):
    """Grows by one at each run of the network."""
    made, run = [], votes._run_network
    monkeypatch.setattr(votes, "_run_network", lambda plane: made.append(plane.shape) or run(plane))
    return made


def slow(*cases):
    return [pytest.param(*case, marks=pytest.mark.slow) for case in cases]


def stored(pixels, turns, is_negative=False):
    return np.rot90(4095 - pixels if is_negative else pixels, turns)


def stored_points(points, turns, shape):
    for _ in range(turns):
        points, shape = np.stack([points[..., 1], shape[1] - 1 - points[..., 0]], axis=-1), shape[::-1]
    return points


def store(dataset, turns, orientation, is_negative=False):
    dataset.set_pixel_data(stored(dataset.pixel_array, turns, is_negative).copy(), "MONOCHROME2", 12)
    dataset.PatientOrientation = orientation
    return dataset


def assert_alike(found, upright, turns, is_negative):
    row = found.as_row()
    assert (row["turned_degrees"], row["inverted"]) == (90 * turns, "yes" if is_negative else "no")
    assert (found.cells, found.flags) == (upright.cells, upright.flags) and found.aac24 > 0
    expected = stored_points(upright.corners, turns, upright.mask.shape)
    np.testing.assert_allclose(found.corners, expected, atol=0.05)
    np.testing.assert_allclose(found.probability, stored(upright.probability, turns), atol=0.05)
    assert (found.mask != stored(upright.mask, turns)).sum() <= 0.01 * upright.mask.sum()
    for one, same in zip(found.prediction.explanations, upright.prediction.explanations, strict=True):
        assert found.score.labels[one.deposit.peak] == one.deposit.number
        assert np.abs(one.patch.astype(int) - same.patch).mean() < 1
    # The overlays differ only in the words that say what was done.
    assert (np.abs(np.asarray(found.overlay(), int) - upright.overlay()).max(axis=2) > 30).mean() < 0.01


@pytest.mark.parametrize(
    ("turns", "is_negative"),
    [(1, True), *slow((0, True), (2, False), (3, False))],
)
def test_the_finder_tries_the_other_ways(film, upright, turns, is_negative):
    assert_alike(analyse(stored(film.pixels, turns, is_negative)), upright, turns, is_negative)


@pytest.mark.parametrize(("turns", "is_negative"), [(3, True), *slow((0, True), (1, False), (2, True))])
def test_given_corners_may_lie_any_way_up(film, turns, is_negative):
    pixels, corners, (down, across) = film.pixels[::2], film.landmarks / (1, 2), film.spacing_mm
    spacing = 2 * down, across  # not square, so that it has to turn too
    found = analyse(
        stored(pixels, turns, is_negative),
        corners=stored_points(corners, turns, pixels.shape),
        spacing_mm=spacing[::-1] if turns % 2 else spacing,
    )
    assert_alike(found, analyse(pixels, corners=corners, spacing_mm=spacing), turns, is_negative)


@pytest.mark.parametrize("is_negative", [False, True])
def test_swapped_x_and_y_are_not_taken_for_a_film_on_its_side(film, is_negative):
    square = np.pad(
        film.pixels, [(0, max(film.pixels.shape) - side) for side in film.pixels.shape], "reflect"
    )
    with pytest.raises(InputError, match=r"x .* and y .* swapped"):
        analyse(stored(square, 0, is_negative), corners=film.landmarks[..., ::-1])


@pytest.mark.slow
def test_the_papers_features_see_the_film_upright_too(film, model):
    corners = stored_points(film.landmarks, 1, film.pixels.shape)
    fallback = replace(model, detectors=dict([*model.detectors.items()][-1:]))
    found, expected = (
        analyse(pixels, model=fallback, corners=given, spacing_mm=film.spacing_mm)
        for pixels, given in [(stored(film.pixels, 1), corners), (film.pixels, film.landmarks)]
    )
    assert found.prediction.feature_set != model.asked_for
    np.testing.assert_allclose(found.probability, stored(expected.probability, 1), atol=1e-3)


def test_a_film_on_a_page_has_the_same_corners(film, upright):
    page = np.pad(stored(film.pixels, 3), ((90, 200), (300, 500)), constant_values=4095)
    expected = stored_points(upright.corners, 3, film.pixels.shape) + np.array([300, 90])
    np.testing.assert_allclose(find_spine(Radiograph(page)).landmarks, expected, atol=0.05)


@pytest.mark.parametrize(
    ("turns", "orientation"), [(1, ["F", "A"]), *slow((2, ["A", "H"]), (3, ["HP", "PF"]))]
)
def test_a_header_that_speaks_saves_the_search(dataset, looks, turns, orientation):
    assert dataset.PatientOrientation == ["P", "F"]
    expected, usual = analyse(dataset), len(looks)
    assert_alike(analyse(store(dataset, turns, orientation)), expected, turns, False)
    assert len(looks) == 2 * usual


@pytest.mark.slow
@pytest.mark.parametrize(("turns", "orientation"), [(0, ["H", "A"]), (2, ["P", "F"])])
def test_the_image_outranks_a_wrong_header(dataset, turns, orientation):
    expected = analyse(dataset)
    assert_alike(analyse(store(dataset, turns, orientation)), expected, turns, False)


def test_a_header_with_the_right_way_up_and_the_wrong_side_is_flagged(dataset):
    assert "side" in analyse(store(dataset, 1, ["F", "P"])).flags


def test_a_plain_upright_film_is_tried_no_other_way(film, looks):
    find_spine(Radiograph(film.pixels, film.spacing_mm))
    assert len(looks) == 2 + 5  # facing left and right, and then closely


def test_predicts_files_are_in_the_images_own_pixels_and_serve_for_training(dataset, tmp_path):
    expected = analyse(dataset)
    store(dataset, 1, ["F", "A"], is_negative=True).save_as(tmp_path / "film.dcm")
    predict(None, tmp_path / "film.dcm", out := tmp_path / "out")
    row = read_table(out / "tables/scores.csv").iloc[0]
    assert (row.aac24, row.status, row.turned_degrees, row.inverted) == (expected.aac24, "ok", 90, "yes")
    mask, deposits = np.array(Image.open(out / "masks/film.png")) > 0, read_table(out / "tables/deposits.csv")
    assert mask[deposits.row, deposits.column].all()
    assert read_radiograph(out / "maps/film.tif").pixels.shape == mask.shape == dataset.pixel_array.shape

    (tmp_path / "sheet.csv").write_text(
        "id,image,mask,landmarks\nfilm,film.dcm,out/masks/film.png,out/landmarks/film.csv"
    )
    options = ReadOptions()
    taught = film_of(read_row(read_sheet(tmp_path / "sheet.csv")[0], options), options)
    assert (taught.mask != expected.mask).sum() <= 0.01 * expected.mask.sum()
    np.testing.assert_allclose(np.ptp(taught.pixels - expected.film.pixels), 0)


def test_a_turned_copy_is_known_for_the_same_image(film, upright):
    assert pixel_digest(analyse(stored(film.pixels, 2)).film) == pixel_digest(upright.film)


@pytest.mark.slow
def test_a_frontal_film_has_no_spine_in_any_way(real_data):
    for number, path in enumerate(sorted((real_data / "spines/frontal").iterdir())[:4]):
        assert find_spine(Radiograph(stored(read_radiograph(path).pixels, number, number % 2))) is None
