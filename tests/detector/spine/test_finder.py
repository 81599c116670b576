import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from aortaknn.detector.spine import CONFIDENT, LEVELS_CONFIDENT, find_spine
from aortaknn.io import Radiograph
from aortaknn.simulate import simulate_film
from aortaknn.simulate.trunk import simulate_trunk

NEAR_MM = 3.0


def error_mm(found, true, spacing_mm):
    return np.linalg.norm((found - true) * spacing_mm[::-1], axis=-1).mean()


@pytest.fixture(scope="module")
def spine(film):
    return find_spine(Radiograph(film.pixels))


@pytest.mark.parametrize("number", [2, 3, 4])
def test_simulated_films_are_found_with_no_pixel_size(number):
    film = simulate_film(number, 0).film
    spine = find_spine(Radiograph(film.pixels))
    assert error_mm(spine.landmarks, film.landmarks, film.spacing_mm) < NEAR_MM
    assert spine.anterior == film.anterior
    assert spine.confidence >= CONFIDENT and spine.level_confidence >= LEVELS_CONFIDENT
    assert spine.estimated_spacing_mm == pytest.approx(film.spacing_mm, rel=0.15)


def test_a_whole_spine_is_counted_from_the_sacrum():
    trunk = simulate_trunk(1, 0)
    spine = find_spine(Radiograph(trunk.pixels))
    assert list(spine.corners) == ["T12", "L1", "L2", "L3", "L4", "L5"]
    for name, corners in spine.corners.items():
        assert error_mm(corners, trunk.corners[name], trunk.spacing_mm) < NEAR_MM


def test_a_vertebra_that_is_cut_off_is_left_out():
    trunk = simulate_trunk(1, 0)
    top = round(trunk.corners["T12"][:, 1].mean())
    assert list(find_spine(Radiograph(trunk.pixels[top:])).corners) == ["L1", "L2", "L3", "L4", "L5"]


def test_a_chest_is_not_taken_for_a_lumbar_spine():
    trunk = simulate_trunk(1, 0)
    spine = find_spine(Radiograph(trunk.pixels[: round(trunk.corners["L1"][:, 1].max())]))
    assert spine is None or spine.level_confidence < LEVELS_CONFIDENT


def test_a_mirror_mirrors_the_corners(film, spine):
    mirrored = find_spine(Radiograph(np.fliplr(film.pixels)))
    assert mirrored.anterior != spine.anterior
    expected = spine.landmarks * (-1, 1) + (film.pixels.shape[1] - 1, 0)
    np.testing.assert_allclose(mirrored.landmarks, expected, atol=0.01)


def test_the_same_film_gives_the_same_corners(film, spine):
    np.testing.assert_array_equal(find_spine(Radiograph(film.pixels)).landmarks, spine.landmarks)


def test_one_number_is_a_square_pixel(film):
    one, two = (find_spine(Radiograph(film.pixels), spacing_mm=size) for size in (0.3, (0.3, 0.3)))
    assert np.array_equal(one.landmarks, two.landmarks)


def test_grey_units_do_not_matter(film, spine):
    rescaled = find_spine(Radiograph(film.pixels / 4096 - 3))
    np.testing.assert_allclose(rescaled.landmarks, spine.landmarks, atol=0.05)


@pytest.mark.parametrize("zoom", [(0.3, 0.3), (3, 3), (0.5, 1)])
def test_any_size_and_shape_of_pixel(film, spine, zoom):
    rows, columns = np.round(np.multiply(film.pixels.shape, zoom)).astype(int).tolist()
    pixels = np.asarray(Image.fromarray(film.pixels).resize((columns, rows), Image.Resampling.BILINEAR))
    spacing_mm = tuple(np.divide(film.spacing_mm, zoom))
    resampled = find_spine(Radiograph(pixels), spacing_mm=spacing_mm)
    assert error_mm(resampled.landmarks, (spine.landmarks + 0.5) * zoom[::-1] - 0.5, spacing_mm) < 1
    assert resampled.estimated_spacing_mm == pytest.approx(spacing_mm, rel=0.15)


@pytest.mark.parametrize("factor", [0.5, 2, 1000])
def test_a_wrong_pixel_size_is_not_believed(film, factor):
    spine = find_spine(Radiograph(film.pixels, tuple(np.multiply(film.spacing_mm, factor))))
    assert error_mm(spine.landmarks, film.landmarks, film.spacing_mm) < NEAR_MM
    assert spine.estimated_spacing_mm == pytest.approx(film.spacing_mm, rel=0.15)


def test_declared_padding_is_ignored(film):
    pixels = np.pad(film.pixels, 150, constant_values=1e6)
    spine = find_spine(Radiograph(pixels, valid=pixels < 1e6))
    assert error_mm(spine.landmarks, film.landmarks + 150, film.spacing_mm) < NEAR_MM


@pytest.mark.parametrize("spoil", [np.flipud, np.negative])
def test_a_film_upside_down_or_in_negative_is_found_as_surely(film, spine, spoil):
    found = find_spine(Radiograph(spoil(film.pixels)))
    assert found.confidence == pytest.approx(spine.confidence, abs=1e-3)
    assert found.inverted == (spoil is np.negative) and found.anterior == spine.anterior


@pytest.mark.slow
def test_a_whole_spine_on_its_side_is_found_with_no_pixel_size():
    trunk = simulate_trunk(1, 0)
    corners = find_spine(Radiograph(trunk.pixels.T)).corners["L3"][:, ::-1]
    assert error_mm(corners, trunk.corners["L3"], trunk.spacing_mm) < NEAR_MM


@pytest.mark.parametrize("shape", [(600, 300), (1, 1), (3000, 2), (2, 3000)])
def test_noise_has_no_spine(shape):
    assert find_spine(Radiograph(np.random.default_rng(0).random(shape, dtype=np.float32))) is None


def test_a_blank_has_no_spine():
    assert find_spine(Radiograph(np.full((600, 300), 7, dtype=np.float32))) is None


def test_finding_needs_no_training_framework():
    code = "import sys, aortaknn.detector.spine; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
