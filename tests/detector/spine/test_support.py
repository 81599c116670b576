import numpy as np
import pytest

from aortaknn.detector.spine import corner_support
from aortaknn.io import Radiograph
from aortaknn.simulate.trunk import simulate_trunk

SPOILT_IMAGES = {
    "mirrored": np.fliplr,
    "upside down": np.flipud,
    "negative": np.negative,
    "blank": np.zeros_like,
    "noise": lambda pixels: np.random.default_rng(0).random(pixels.shape, dtype=np.float32),
}
SPOILT_CORNERS = {
    "shrunk": lambda landmarks: 0.75 * landmarks,
    "outside": lambda landmarks: landmarks + 5000,
    "all in one place": np.ones_like,
}


@pytest.mark.parametrize("axes", [(), (0,), (1,)])
def test_true_corners_are_supported_however_the_film_is_stored(film, axes):
    landmarks = film.landmarks.copy()
    for axis in axes:
        landmarks[..., 1 - axis] = film.pixels.shape[axis] - 1 - landmarks[..., 1 - axis]
    support = corner_support(Radiograph(np.flip(film.pixels, axes)), landmarks)
    assert support.on_vertebrae and support.levels_agree


@pytest.mark.parametrize("name", SPOILT_IMAGES)
def test_a_changed_image_does_not_support_its_old_corners(film, name):
    assert not corner_support(Radiograph(SPOILT_IMAGES[name](film.pixels)), film.landmarks).on_vertebrae


@pytest.mark.parametrize("name", SPOILT_CORNERS)
def test_wrong_corners_are_not_supported(film, name):
    assert not corner_support(Radiograph(film.pixels), SPOILT_CORNERS[name](film.landmarks)).on_vertebrae


def test_one_stray_corner_is_singled_out(film):
    landmarks = film.landmarks.copy()
    landmarks[2, 1, 0] -= 20 / film.spacing_mm[1]
    support = corner_support(Radiograph(film.pixels), landmarks)
    assert not support.on_vertebrae
    assert support.misses_mm[2, 1] == support.misses_mm.max() == pytest.approx(20, abs=4)


@pytest.mark.parametrize("names", [("T12", "L1", "L2", "L3"), ("L2", "L3", "L4", "L5")])
def test_corners_one_level_off_are_on_vertebrae_but_the_wrong_ones(names):
    trunk = simulate_trunk(1, 0)
    support = corner_support(Radiograph(trunk.pixels), np.array([trunk.corners[name] for name in names]))
    assert support.on_vertebrae and not support.levels_agree
