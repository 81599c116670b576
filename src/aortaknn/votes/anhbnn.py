"""Augmented naive hubness-Bayesian kNN (Tomašev and Mladenić): hidden naive Bayes on co-occurrences."""

import numpy as np

from aortaknn.errors import InputError
from aortaknn.runtime import in_threads
from aortaknn.votes.base import ProductVote, at_least
from aortaknn.votes.nhbnn import EPSILON, class_chances, listing_chances
from aortaknn.votes.training import Training

_ENTROPY_OFFSET = 0.1  # η: a point that only one class lists has no entropy
_QUERIES_AT_ONCE = 1024
# No factor above 0 is below e^−60, so twice that for each factor outweighs any finite log-odds.
_ZERO_COST = 120.0


class ANHBNN(ProductVote):
    """Each neighbour's factor is conditioned on the query's other neighbours, its hidden parent.

    A point listed at most `threshold` times uses its class's average and is no parent. `backoff` > 0
    (try 5) shrinks pair estimates towards NHBNN's, so that one unseen pair no longer rules a class out.
    """

    def __init__(self, training: Training, *, threshold: int = 0, backoff: float = 0.0) -> None:
        super().__init__(training)
        self._backoff = at_least("backoff", backoff, 0)
        if training.k < 2 and not backoff:
            raise InputError(
                "anhbnn learns from pairs of neighbours, so it needs k ≥ 2, or a backoff above 0."
            )
        self._regular = training.occurrences > at_least("threshold", threshold, 0)
        self._labels, self._class_sizes = training.labels, training.class_sizes
        self._rare_logs = np.log(
            class_chances(training, training.class_to_class + np.diag(self._class_sizes))
        )

        # R_c(t, i) = (J_c(t, i) + pseudocounts[t, c]) / (M_c(i) + strength)
        counts = training.with_self
        self._strength = self._backoff or EPSILON
        self._pseudocounts = (
            backoff * training.k * listing_chances(training) if backoff else np.full(counts.shape, EPSILON)
        )
        self._parent_weights = _parent_weights(training) * (True if backoff else counts > 0)
        whole = np.arange(self._class_sizes.max() + 1)
        self._x_log_x = whole * np.log2(np.maximum(whole, 1))

        from aortaknn.votes.pair_kernels import invert_lists  # Numba is slow to import

        self._starts = np.concatenate([[0], counts.cumsum()])
        self._listers = np.empty(self._starts[-1], dtype=np.uint32)
        lists = np.ascontiguousarray(training.lists)
        invert_lists(lists, training.labels, training.classes, self._starts[:-1].copy(), self._listers)

    def _log_scores(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        logs, zeros = self._factors(indices)
        return np.where(zeros > 0, -np.inf, logs)

    def _log_odds(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        # Certain answers lie beyond all others, ordered by their count of zeros and then by the rest.
        logs, zeros = self._factors(indices)
        logs -= _ZERO_COST * (indices.shape[1] + 1) * zeros
        logs[zeros.all(axis=1)] = np.log(self._priors)
        return logs[:, 1] - logs[:, 0]

    def _factors(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each query and class: ln of the prior times the factors above 0, and how many are 0."""
        from aortaknn.votes.pair_kernels import add_hidden_parent_factors

        logs = np.tile(np.log(self._priors), (len(indices), 1))
        zeros = np.zeros(logs.shape, dtype=np.int64)

        def score(start: int) -> None:
            block = slice(start, start + _QUERIES_AT_ONCE)
            lists = np.ascontiguousarray(indices[block])
            regular = self._regular[lists]
            rows, places = np.nonzero(~regular)
            np.add.at(logs[block], rows, self._rare_logs[self._labels[lists[rows, places]]])
            add_hidden_parent_factors(
                lists,
                regular,
                self._starts,
                self._listers,
                self._class_sizes,
                self._x_log_x,
                self._parent_weights,
                self._pseudocounts,
                self._strength,
                self._backoff > 0,
                logs[block],
                zeros[block],
            )

        in_threads(score, range(0, len(indices), _QUERIES_AT_ONCE))
        return logs, zeros


def _parent_weights(training: Training) -> np.ndarray:
    """1 / (SI_c(i) · (H(i) + η)): a parent counts for more if class c lists it often and others do not."""
    shares = training.by_class / np.maximum(training.occurrences, 1)[:, None]
    entropy = -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1, keepdims=True)
    surprise = np.log2(training.class_sizes / np.maximum(training.with_self, 1))
    return 1 / np.where(surprise > 0, surprise * (entropy + _ENTROPY_OFFSET), np.log2(training.size))
