from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from aortaknn.detector.features import FEATURE_SETS, ScaleSpace
from aortaknn.metrics.jet import ORDERS

SCALES = (1.5, 2, 4)
SIGMAS = tuple((scale, scale) for scale in SCALES)
NAMES = FEATURE_SETS["all"].names(SCALES)


def at_centre(polynomial, sigmas=SIGMAS):
    y, x = np.mgrid[-30:31, -30:31].astype(float)
    features = ScaleSpace(polynomial(x, y), sigmas).at(np.array([30]), np.array([30]))[0]
    return dict(zip(NAMES, features, strict=True))


def test_there_are_52_named_columns_of_which_the_derivatives_come_first():
    assert len(set(NAMES)) == 52
    assert FEATURE_SETS["derivatives"].names(SCALES) == NAMES[:30]


@pytest.mark.parametrize(("m", "n"), ORDERS)
def test_derivatives_of_a_monomial(m, n):
    features = at_centre(lambda x, y: x**m * y**n)
    for scale in SCALES:
        for i, j in ORDERS:
            if i + j >= m + n:  # smoothing adds to the lower orders
                expected = scale ** (m + n) * factorial(m) * factorial(n) * ((i, j) == (m, n))
                found = features[f"J{'x' * i}{'y' * j}@{scale:g}"]
                assert found == pytest.approx(expected, abs=1e-5 * scale ** (m + n) * 10)


def test_smoothing_adds_the_variance_to_a_square():
    assert at_centre(lambda x, y: x**2)["J@4"] == pytest.approx(16, rel=1e-4)


def test_each_axis_is_normalised_by_its_own_sigma():
    features = at_centre(lambda x, y: x + y, ((2, 3),) * 3)
    assert (features["Jy@2"], features["Jx@2"]) == pytest.approx((2, 3), rel=1e-5)


def test_invariants_of_a_quadratic():
    features = at_centre(lambda x, y: 7 + 3 * x + 4 * y + x**2 + 3 * x * y - 2 * y**2)
    hessian = 2**2 * np.array([[2, 3], [3, -4]])
    low, high = np.linalg.eigvalsh(hessian)
    expected = {
        "intensity": 7,
        "gradient_magnitude@2": 2 * 5,
        "hessian_eigenvalue_high@2": high,
        "hessian_eigenvalue_low@2": low,
        "hessian_trace@2": np.trace(hessian),
        "hessian_determinant@2": np.linalg.det(hessian),
        "hessian_norm@2": np.linalg.norm(hessian),
        "hessian_eigenvalue_gap@2": high - low,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_a_constant_image_has_no_derivatives():
    features = at_centre(lambda x, y: 4000 + 0 * x)
    assert max(abs(value) for name, value in features.items() if name[:2] in ("Jx", "Jy")) < 1e-3


def test_derivatives_equal_scipys_up_to_the_edges():
    image = np.random.default_rng(0).standard_normal((70, 45))
    expected = [
        scale ** (m + n) * ndimage.gaussian_filter(image, scale, order=(n, m), truncate=10)
        for scale in SCALES
        for m, n in ORDERS
    ]
    for found, plane in zip(ScaleSpace(image, SIGMAS).dense(), expected, strict=False):
        assert np.abs(found - plane).max() < 0.01 * plane.std()


@given(st.integers(1, 80), st.integers(1, 80), st.booleans(), st.integers(0, 99))
def test_points_tiles_and_the_whole_image_agree(height, width, mirrored, seed):
    random = np.random.default_rng(seed)
    image = random.normal(5, 2, (height, width))
    rows, columns = random.integers(height, size=9), random.integers(width, size=9)
    whole = ScaleSpace((image[:, ::-1] if mirrored else image) / 2 - 2.5, SIGMAS).dense()
    expected = (whole[..., ::-1] if mirrored else whole)[:, rows, columns].T
    space = ScaleSpace(image, SIGMAS, mean=5, spread=2, mirrored=mirrored)
    np.testing.assert_allclose(space.at(rows, columns), expected, atol=2e-5)
    np.testing.assert_allclose(space.in_tile(rows, columns), expected, atol=2e-5)
