import numpy as np
import pytest

from aortaknn import InputError
from aortaknn.detector.features import ScaleSpace
from aortaknn.metrics import fit_metric
from aortaknn.metrics.brownian import brownian_covariance, linear_covariance


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ((2, 1, 0), (2, 1, 0), 0.03978874),
        ((2, 1, 0), (4, 1, 0), 0.03183099),
        ((2, 2, 0), (2, 0, 2), 0.00994718),
        ((2, 1, 0), (8, 3, 0), -0.02643404),
        ((4, 0, 0), (2, 2, 0), -0.01591549),
        ((2, 1, 0), (2, 0, 1), 0),
    ],
)
def test_known_covariances(first, second, expected):
    assert brownian_covariance(first, second, 100) == pytest.approx(expected, abs=1e-8)
    assert brownian_covariance(second, first, 100) == pytest.approx(expected, abs=1e-8)


def test_a_difference_of_blurs_does_not_depend_on_the_outer_scale():
    blurs = (2, 0, 0), (4, 0, 0)
    for outer in (50, 5000):
        covariance = np.array([[brownian_covariance(a, b, outer) for a in blurs] for b in blurs])
        assert [1, -1] @ covariance @ [1, -1] == pytest.approx(0.0355144, abs=1e-7)


def test_the_covariance_is_that_of_simulated_brownian_images():
    random, side, scales = np.random.default_rng(0), 512, (1.5, 2.5, 4)
    frequency = 2 * np.pi * np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    frequency[0, 0] = np.inf
    samples = []
    for _ in range(8):
        image = np.fft.irfft2(np.fft.rfft2(random.standard_normal((side, side))) / frequency)
        planes = ScaleSpace(image, tuple((scale, scale) for scale in scales)).dense()
        samples.append(planes[:30, 24:-24:2, 24:-24:2].reshape(30, -1))
    # A finite image has no outer scale to match, so the blurs are taken relative to the widest.
    contrasts = np.eye(30)
    contrasts[[0, 10], 20] = -1
    contrasts = np.delete(contrasts, 20, axis=0)
    measured = np.cov(contrasts @ np.hstack(samples))
    expected = contrasts @ linear_covariance(scales)[:30, :30] @ contrasts.T
    spread = np.sqrt(np.diag(expected))
    assert np.abs((measured - expected) / np.outer(spread, spread)).max() < 0.04


def test_the_metric_whitens_that_covariance_and_reads_no_data():
    scales = [0.5, 1, 2]
    components = fit_metric("theoretical", np.full((2, 30), np.nan), scales=scales).components
    whitened = components.T @ linear_covariance(scales)[:30, :30] @ components
    np.testing.assert_allclose(whitened, np.eye(30), atol=1e-6)


def test_other_columns_are_refused():
    with pytest.raises(InputError, match="30 or 52"):
        fit_metric("theoretical", np.zeros((5, 7)), scales=[1, 2, 4])
