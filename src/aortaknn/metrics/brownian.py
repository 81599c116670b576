"""The theoretical metric: the inverse covariance of the features on a Brownian image."""

from collections.abc import Sequence
from math import factorial, log, pi

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import generator
from aortaknn.metrics.base import Metric, Training, whitening
from aortaknn.metrics.jet import ORDERS, column_count, fill_invariants

Filter = tuple[float, int, int]  # σ, order in x, order in y

_OUTER_SCALE = 25  # times the largest σ: about the size of a region
_INTENSITY_SCALE = 0.25  # times the smallest σ: a pixel, as a filter of order 0
_JETS = 40_000


def brownian_covariance(first: Filter, second: Filter, outer_scale: float) -> float:
    """Covariance of two scale-normalised derivatives of an image with power spectrum 1/|ω|².

    Eq. 2 holds within one scale and above order 0. Integrating the spectrum gives the rest.
    """
    (s1, m1, n1), (s2, m2, n2) = first, second
    m, n = m1 + m2, n1 + n2
    if m % 2 or n % 2:
        return 0.0
    order, mean_square = m + n, (s1**2 + s2**2) / 2
    if order == 0:
        return log(outer_scale**2 / mean_square) / (4 * pi)
    sign = (-1) ** (order // 2 + m2 + n2)
    equation_2 = (
        factorial(m) * factorial(n) / (2 * pi * 2**order * order * factorial(m // 2) * factorial(n // 2))
    )
    return sign * equation_2 * s1 ** (m1 + n1) * s2 ** (m2 + n2) / mean_square ** (order / 2)


def linear_covariance(scales: Sequence[float]) -> np.ndarray:
    """Covariance of the derivatives and, last, the intensity."""
    filters = [(scale, m, n) for scale in scales for m, n in ORDERS]
    filters.append((_INTENSITY_SCALE * min(scales), 0, 0))
    outer = _OUTER_SCALE * max(scales)
    return np.array([[brownian_covariance(a, b, outer) for b in filters] for a in filters])


def theoretical(training: Training) -> Metric:
    """M is the pseudo-inverse of the features' covariance on a Brownian image [1]_. It reads no data.

    Parameters
    ----------
    training : Training
        Only its scales, seed and number of columns are read.

    Returns
    -------
    Metric

    Raises
    ------
    InputError
        Without scales, or if the columns cannot be those of the `derivatives` or `all` features.

    Notes
    -----
    The paper's Eq. 2 holds within one scale and above order 0. Integrating the spectrum 1/|ω|² gives the
    rest. With m = m₁ + m₂, n = n₁ + n₂, N = m + n and a = (σ₁² + σ₂²)/2, the covariance of two derivatives
    is 0 if m or n is odd, and otherwise::

        Eq2 · σ₁^(m₁+n₁) · σ₂^(m₂+n₂) / a^(N/2)    for N > 0
        ln(S² / a) / 4π                            for N = 0

    The outer scale S is 25 times the largest σ. Intensity counts as order 0 at a quarter of the smallest σ.
    The non-linear columns' covariance comes from 40,000 seeded Gaussian jets.

    References
    ----------
    .. [1] Chen C, Chernoff K, Karemore G, Lo P, Nielsen M, Lauze F. Novel classification using adaptive
       metric k-NN. 1st IEEE Workshop on Kernels and Distances for Computer Vision (ICCV), 2011.
    """
    scales, width = training.scales, training.points.shape[1]
    if scales is None or width not in (len(scales) * len(ORDERS), column_count(len(scales))):
        raise InputError(
            "The theoretical metric models aortaknn's own Gaussian derivative features. It needs their "
            "`scales`, and the columns of `derivatives` or `all` in order (30 or 52 for three scales); it "
            f"was given {width} columns and scales={scales}. For other data use 'empirical' or 'optimized'."
        )
    linear = linear_covariance(scales)
    if width < len(linear):
        return Metric(whitening(linear[:width, :width]))
    variances, axes = np.linalg.eigh(linear)
    noise = generator(training.seed, "brownian jets").standard_normal((len(linear), _JETS))
    columns = np.empty((width, _JETS))
    columns[: len(linear)] = (axes * np.sqrt(variances.clip(0))) @ axes.T @ noise
    fill_invariants(columns)
    return Metric(whitening(np.cov(columns)))
