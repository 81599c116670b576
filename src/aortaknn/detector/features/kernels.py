"""Sampled Gaussian derivative kernels."""

from functools import lru_cache
from math import ceil, factorial

import numpy as np

REACH = 5.0  # kernels end at this many σ, where the third derivative has 0.03% of its peak left
_NARROWEST = 0.5  # pixels: a narrower Gaussian is not resolved by the grid


@lru_cache(maxsize=64)
def derivative_kernels(sigma: float) -> np.ndarray:
    """Correlation kernels for σᵐ·∂ᵐG, m = 0..3, as the rows of a (4, 2·radius + 1) array.

    A Gaussian's m-th derivative is the Gaussian times a Hermite polynomial. Here the polynomials are
    made orthogonal on the pixel grid itself, so that kernel m gives exactly 0 on lower powers and m!
    on xᵐ. Merely truncated kernels do not, and leak the grey level into the second derivative.
    """
    width = max(sigma, _NARROWEST)
    radius = ceil(REACH * width)
    x = np.arange(-radius, radius + 1) / width
    gaussian = np.exp(-(x**2) / 2)
    kernels: list[np.ndarray] = []
    polynomials: list[np.ndarray] = []
    for order in range(4):
        polynomial = x**order
        for lower in polynomials:
            polynomial = polynomial - lower * (gaussian @ (lower * polynomial)) / (gaussian @ lower**2)
        polynomials.append(polynomial)
        kernel = gaussian * polynomial
        kernels.append(kernel * factorial(order) / (kernel @ x**order) * (sigma / width) ** order)
    return np.array(kernels, dtype=np.float32)


@lru_cache(maxsize=64)
def banded_kernels(sigma: float, size: int) -> np.ndarray:
    """(4, size, size + 2·radius) matrices that filter `size` samples in one matrix product."""
    kernels = derivative_kernels(sigma)
    taps = kernels.shape[1]
    bands = np.zeros((4, size, size + taps - 1), dtype=np.float32)
    for row in range(size):
        bands[:, row, row : row + taps] = kernels
    return bands
