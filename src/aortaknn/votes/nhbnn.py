"""Naive hubness-Bayesian kNN."""

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.votes.base import ProductVote, at_least
from aortaknn.votes.training import Training

EPSILON = 1e-5


class NHBNN(ProductVote):
    """Naive Bayes on the events "this point is listed".

    Class c scores π_c·Π P_c(t), with P_c = (M_c + s) / (k·n_c + n·s) and s = 1/(2C). A rare-listed t mixes
    its P with its class's average.

    Parameters
    ----------
    training : Training
        The labels and the points' own lists. Its docstring defines the symbols.
    threshold : int
        θ: a point listed at most this often is rare-listed.
    own_weight : float
        The share of a rare-listed point's own counts in that mixture, from 0 to 1.
    """

    def __init__(self, training: Training, *, threshold: int = 2, own_weight: float = 0.4) -> None:
        super().__init__(training)
        if at_least("own_weight", own_weight, 0) > 1:
            raise InputError(f"own_weight must be between 0 and 1, not {own_weight!r}.")
        rare = training.occurrences <= at_least("threshold", threshold, 0)
        factors = listing_chances(training)
        own, shared = factors[rare], class_chances(training, training.class_to_class)[training.labels[rare]]
        factors[rare] = own_weight * _shares(own) + (1 - own_weight) * _shares(shared)
        self._log_factors = np.log(np.ascontiguousarray(factors.T))

    def _log_scores(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        sums = [logs[indices].sum(axis=1) for logs in self._log_factors]
        return np.log(self._priors) + np.stack(sums, axis=1)


def listing_chances(training: Training) -> np.ndarray:
    """P_c(i): the smoothed chance that a place in a list of class c holds point i."""
    smoothing = 1 / (2 * training.classes)
    return (training.with_self + smoothing) / (training.k * training.class_sizes + training.size * smoothing)


def class_chances(training: Training, class_to_class: np.ndarray) -> np.ndarray:
    """That chance averaged over the points of each class a, of shape (a, c)."""
    places = (training.k + 1.0) * np.outer(training.class_sizes, training.class_sizes)
    return (class_to_class + EPSILON) / (places + training.classes * EPSILON)


def _shares(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=1, keepdims=True)
