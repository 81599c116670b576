import numpy as np
import pytest

from aortaknn.film import VERTEBRAE, SpineFrame, anterior_side
from aortaknn.simulate.trunk import simulate_trunk


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_trunk_has_an_adult_spine_from_t1_to_the_sacrum(number):
    trunk = simulate_trunk(number, 0, spacing_mm=2.0)
    corners = np.array(list(trunk.corners.values()))
    assert len(corners) == 18 and (np.diff(corners[..., 1].mean(axis=1)) > 0).all()
    assert trunk.pixels.min() == 0 and trunk.pixels.max() == 1
    landmarks = np.array([trunk.corners[name] for name in VERTEBRAE])
    assert anterior_side(landmarks) == "left"
    assert 120 < SpineFrame(landmarks, trunk.spacing_mm).level_edges_mm[-1] < 200


def test_the_seed_decides_the_patient_and_the_pixel_size_does_not():
    first, again, other, coarse = (simulate_trunk(1, *rest) for rest in ((0, 2), (0, 2), (1, 2), (0, 4)))
    np.testing.assert_array_equal(first.pixels, again.pixels)
    np.testing.assert_allclose(first.corners["L1"], 2 * coarse.corners["L1"])
    assert not np.allclose(first.corners["L1"], other.corners["L1"])
