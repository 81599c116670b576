"""Augmented naive hubness-Bayesian kNN (Tomašev and Mladenić): hidden naive Bayes on co-occurrences."""

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import in_threads
from aortaknn.votes.base import ProductVote, at_least
from aortaknn.votes.nhbnn import EPSILON, class_chances, listing_chances
from aortaknn.votes.training import Training

_ENTROPY_OFFSET = 0.1  # η: a point that only one class lists has no entropy
_QUERIES_AT_ONCE = 1024
# No factor above 0 is below e^−60, so twice that for each factor outweighs any finite log-odds.
_ZERO_COST = 120.0


class ANHBNN(ProductVote):
    """NHBNN with each neighbour's factor conditioned on the query's other neighbours, its parents [1]_.

    Parameters
    ----------
    training : Training
        The labels and the points' own lists. Its docstring defines the symbols.
    threshold : int
        θ: a point listed at most this often is rare-listed. It uses its class's average and is no parent.
    backoff : float
        β, our addition; try 5. It shrinks pair estimates towards NHBNN's. Without it k must be at least 2.

    Notes
    -----
    J_c(t, i) counts the points of class c whose list, with the point itself added, holds both t and i.
    MI(t, i) is the mutual information of "t is listed" and "i is listed" given the class, and H(i) the
    entropy of the classes that list i. With ε = 10⁻⁵ and η = 0.1, class c scores π_c·Π F_c(t)::

        F_c(t)    = Σ_i W_c(t, i)·R_c(t, i) / Σ_i W_c(t, i)
        R_c(t, i) = (J_c(t, i) + ε) / (M_c(i) + ε)
        W_c(t, i) = (MI(t, i) + ε) / (log(n_c / max(M_c(i), 1))·(H(i) + η))

    The parents i are the other regular neighbours with M_c(i) > 0, and F is 0 if there is none. Where W's
    denominator is 0, log n replaces it. A rare-listed t has::

        F_c(t)    = (T(y_t, c) + [y_t = c]·n_c + ε) / ((k + 1)·n_c·n_{y_t} + Cε)

    One unseen pair thus costs a class a factor near ε, which hurts at small k. The back-off sets
    R = (J + β·k·P_c(t)) / (M_c(i) + β) with `NHBNN`'s P, admits every other regular neighbour as a parent,
    and gives F = k·P_c(t) if there is none.

    Pair counts are never stored. Each query gets its k × k block of them from inverted lists, so memory
    grows with n·k. The first fit after installation compiles for some seconds.

    Departures from the poster [1]_:

    - It has H(X_i) inside the sum over j that normalises a weight, where it would cancel. We use H(X_j).
    - It divides the counts in H by n_c, but those ratios do not sum to 1, so we divide by N(i). We add η
      because a point that one class lists has H = 0.
    - It never defines I_P. We use hidden naive Bayes's weight: the conditional mutual information, summed
      over the classes.
    - It shows no self counts or smoothing. We have both, as the authors' library does, or one neighbour
      that shares no list with the others would send a class to 0.
    - It has 1/k in the orphan estimate. We have 1/(k + 1), since lists include the point itself. That is
      the same for every class, and cancels.
    - It does not say whether an orphan can be a parent. Here it cannot, since no other point lists it.

    References
    ----------
    .. [1] Tomašev N, Mladenić D. Hub co-occurrence modeling for robust high-dimensional kNN
       classification. ECML PKDD, Prague, 2013.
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
