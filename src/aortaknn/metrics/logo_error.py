"""Eq. 4, the weighted leave-one-group-out error of kNN, exactly."""

import numpy as np


def rank_weights(total: int, k: int) -> np.ndarray:
    """w_n = P(1 ≤ Binomial(U, n/U) ≤ k) for n = 1..k, with U = `total` points."""
    ranks = np.arange(1, k + 1)
    chance = np.minimum(ranks / total, 1 - 1e-16)[:, None]
    log_binomials = np.cumsum(np.log((total - ranks + 1) / ranks))
    return np.exp(log_binomials + ranks * np.log(chance) + (total - ranks) * np.log1p(-chance)).sum(axis=1)


def logo_error(labels: np.ndarray, neighbor_labels: np.ndarray, total: int) -> float:
    """The w-weighted share of neighbours with another label, averaged over the classes present.

    `neighbor_labels` is (points, k), nearest first, from other groups; `total` is how many were searched.
    """
    weights = rank_weights(total, neighbor_labels.shape[1])
    wrong = ((neighbor_labels != labels[:, None]) * weights).sum(axis=1) / weights.sum()
    return float(np.mean([wrong[labels == label].mean() for label in np.unique(labels)]))
