"""The Gaussian jet's columns, which the paper's features fill and its theoretical metric models.

With S scales there are 10·S derivatives, the intensity, and 7·S invariants: 52 columns for S = 3.
"""

from collections.abc import Sequence

import numpy as np

# (m, n) of J = σ^(m+n)·∂xᵐ∂yⁿ(G * I); x runs along a row, from anterior to posterior.
ORDERS = tuple((total - n, n) for total in range(4) for n in range(total + 1))
INVARIANTS = (
    "gradient_magnitude",
    "hessian_eigenvalue_high",
    "hessian_eigenvalue_low",
    "hessian_trace",
    "hessian_determinant",
    "hessian_norm",
    "hessian_eigenvalue_gap",
)


def derivative_names(scales: Sequence[float]) -> list[str]:
    return [f"J{'x' * m}{'y' * n}@{scale:g}" for scale in scales for m, n in ORDERS]


def all_names(scales: Sequence[float]) -> list[str]:
    invariants = [f"{name}@{scale:g}" for scale in scales for name in INVARIANTS]
    return [*derivative_names(scales), "intensity", *invariants]


def column_count(scales: int) -> int:
    return scales * (len(ORDERS) + len(INVARIANTS)) + 1


def fill_invariants(columns: np.ndarray) -> None:
    """Complete `columns`, of shape (all columns, ...), whose derivatives are already in place."""
    scales = len(columns) // (len(ORDERS) + len(INVARIANTS))
    for scale in range(scales):
        x, y, xx, xy, yy = columns[scale * len(ORDERS) + 1 :][:5]
        first = scales * len(ORDERS) + 1 + scale * len(INVARIANTS)
        gradient, high, low, trace, determinant, norm, gap = columns[first:][: len(INVARIANTS)]
        np.sqrt(x * x + y * y, out=gradient)
        np.add(xx, yy, out=trace)
        shear = xy * xy
        np.subtract(xx * yy, shear, out=determinant)
        np.sqrt(np.square(xx - yy) + 4 * shear, out=gap)
        np.multiply(trace + gap, 0.5, out=high)
        np.subtract(high, gap, out=low)
        np.sqrt(high * high + low * low, out=norm)
