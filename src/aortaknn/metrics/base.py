"""A metric is a linear map: with M = L·Lᵀ, Eq. 1 is the Euclidean distance between x·L and y·L."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aortaknn._base.runtime import serial_blas

# Of the correlation matrix's largest eigenvalue. Real ones go down to 1e-5; float32 rounding is below 1e-12.
RANK_CUT = 1e-6
_ROUNDING_STEPS = 16  # a column that spans no more of its type's smallest steps is constant


@dataclass(frozen=True, eq=False)
class Training:
    """All that any metric may be fitted to."""

    points: np.ndarray
    labels: np.ndarray | None
    groups: np.ndarray | None
    scales: Sequence[float] | None
    k: int
    seed: int


@dataclass(frozen=True)
class Checkpoint:
    step: int
    error: float  # Eq. 4, on training groups kept out of the gradient
    chosen: bool


@dataclass(frozen=True, eq=False)
class Metric:
    components: np.ndarray  # L, of shape (columns, rank)
    history: tuple[Checkpoint, ...] = ()

    def transform(self, points: np.ndarray) -> np.ndarray:
        with serial_blas():
            return np.asarray(points, dtype=np.float64) @ self.components


def inverse_deviation(points: np.ndarray) -> np.ndarray:
    """1/σ of each column; 0 for a constant one, which tells no points apart."""
    deviation = points.std(axis=0, dtype=np.float64)
    return np.divide(
        1, deviation, out=np.zeros_like(deviation), where=varies(points.min(axis=0), points.max(axis=0))
    )


def varies(least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whether columns with these extremes differ by more than rounding, which scaling would magnify."""
    step = np.finfo(most.dtype).eps if most.dtype.kind == "f" else 0
    return most > least + _ROUNDING_STEPS * step * np.abs(least)


def principal_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(variances, axes) of the standardised columns, largest first, without the null space.

    The axes include the standardisation: `points @ axes` has those variances.
    """
    scaling = inverse_deviation(points)
    standard = (points - points.mean(axis=0, dtype=np.float64)) * (scaling / np.sqrt(len(points)))
    if not standard.any():
        return np.ones(1), np.zeros((points.shape[1], 1))
    if len(points) >= points.shape[1]:
        variances, axes = np.linalg.eigh(standard.T @ standard)
    else:
        _, singular, rows = np.linalg.svd(standard, full_matrices=False)
        variances, axes = singular[::-1] ** 2, rows[::-1].T
    kept = np.flatnonzero(variances > RANK_CUT * variances[-1])[::-1]
    return variances[kept], scaling[:, None] * axes[:, kept]


def whitening(covariance: np.ndarray) -> np.ndarray:
    """L for the pseudo-inverse of `covariance`, cut on the correlation matrix so that units do not matter."""
    scaling = 1 / np.sqrt(np.diag(covariance))
    variances, axes = np.linalg.eigh(covariance * np.outer(scaling, scaling))
    kept = np.flatnonzero(variances > RANK_CUT * variances[-1])[::-1]
    return scaling[:, None] * axes[:, kept] / np.sqrt(variances[kept])


def rank_weights(total: int, k: int) -> np.ndarray:
    """w_n = P(1 ≤ Binomial(U, n/U) ≤ k) for n = 1..k, with U = `total` points."""
    ranks = np.arange(1, k + 1)
    chance = np.minimum(ranks / total, 1 - 1e-16)[:, None]
    log_binomials = np.cumsum(np.log((total - ranks + 1) / ranks))
    return np.exp(log_binomials + ranks * np.log(chance) + (total - ranks) * np.log1p(-chance)).sum(axis=1)


def logo_error(labels: np.ndarray, neighbor_labels: np.ndarray, total: int) -> float:
    """Eq. 4, exactly: the w-weighted share of neighbours with another label, averaged over the classes.

    `neighbor_labels` is (points, k), nearest first, from other groups; `total` is how many were searched.
    """
    weights = rank_weights(total, neighbor_labels.shape[1])
    wrong = ((neighbor_labels != labels[:, None]) * weights).sum(axis=1) / weights.sum()
    return float(np.mean([wrong[labels == label].mean() for label in np.unique(labels)]))
