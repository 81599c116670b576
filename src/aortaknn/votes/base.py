"""What every vote offers, and the two ways of combining neighbours: by sum and by product."""

from abc import ABC, abstractmethod
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError
from aortaknn.hubness.occurrences import checked_lists
from aortaknn.votes.training import Training


class Vote(ABC):
    """Turns queries' neighbour lists, as `NeighborIndex.query` gives them, into class scores.

    Parameters
    ----------
    training : Training
        The labels and the points' own lists. Its docstring defines the symbols.
    """

    needs_lists: ClassVar[bool] = True  # whether fitting reads the training points' own lists

    def __init__(self, training: Training) -> None:
        self._size, self._priors = training.size, training.priors
        self._present, self.n_classes = training.present, training.n_classes
        self.k = training.k if self.needs_lists else None

    def log_scores(self, distances: ArrayLike, indices: ArrayLike) -> np.ndarray:
        """Give the natural logarithm of each class's score.

        Parameters
        ----------
        distances, indices : (m, k) arrays
            The queries' neighbours, from `NeighborIndex.query`, at the k of the training lists.

        Returns
        -------
        (m, classes) array
            Up to a constant in each row. It may hold −inf.
        """
        return self._all_classes(self._log_scores(*self._checked(distances, indices)), -np.inf)

    def predict_proba(self, distances: ArrayLike, indices: ArrayLike) -> np.ndarray:
        """Give each class's share of the scores.

        Parameters
        ----------
        distances, indices : (m, k) arrays
            The queries' neighbours, from `NeighborIndex.query`, at the k of the training lists.

        Returns
        -------
        (m, classes) array
            Rows sum to 1. Where every score is 0, they are the class priors.
        """
        return self._all_classes(self._probabilities(*self._checked(distances, indices)), 0.0)

    def log_odds(self, distances: ArrayLike, indices: ArrayLike) -> np.ndarray:
        """Give a finite score for class 1 against class 0, in the order of the probabilities.

        The Bayesian votes' probabilities round to exactly 0 or 1, which would flatten a ROC curve.

        Parameters
        ----------
        distances, indices : (m, k) arrays
            The queries' neighbours, from `NeighborIndex.query`, at the k of the training lists.

        Returns
        -------
        (m,) array

        Raises
        ------
        InputError
            Unless there are two classes.

        Notes
        -----
        A `SumVote` gives ln((p + δ) / (1 − p + δ)) with δ = 1/(2k): half a vote more for each class.
        A `ProductVote` gives the difference of the scores' natural logarithms. In ANHBNN a factor of 0
        counts as exp(−120·(k + 1)), which puts certain answers beyond all others; if both classes have
        one, the answer is the prior log-odds.
        """
        if self.n_classes != 2:
            raise InputError(f"Log-odds need two classes, not {self.n_classes}. Use log_scores.")
        return self._log_odds(*self._checked(distances, indices))

    @abstractmethod
    def _log_scores(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _scores(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _log_odds(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray: ...

    def _probabilities(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        scores = self._scores(distances, indices)
        scores[~scores.any(axis=1)] = self._priors
        return scores / scores.sum(axis=1, keepdims=True)

    def _all_classes(self, values: np.ndarray, absent: float) -> np.ndarray:
        widened = np.full((len(values), self.n_classes), absent)
        widened[:, self._present] = values
        return widened

    def _checked(self, distances: ArrayLike, indices: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        distances, indices = np.asarray(distances, np.float64), checked_lists(indices, self._size, "indices")
        if distances.shape != indices.shape or not distances.min(initial=0) >= 0:
            raise InputError("Give one distance, not negative or NaN, for each neighbour index.")
        if self.k not in (None, indices.shape[1]):
            raise InputError(f"The vote was fitted at k = {self.k}, but the queries list {indices.shape[1]}.")
        return distances, indices


class SumVote(Vote):
    """A vote in which each neighbour adds its ballot. A subclass computes the ballots in `__init__`.

    Parameters
    ----------
    training : Training
        The labels and the points' own lists. Its docstring defines the symbols.
    ballots : (n, classes) array
        What each training point adds to each class's score.
    fuzzifier : float or None
        m, above 1. None turns the distance weights off.
    """

    def __init__(self, training: Training, ballots: np.ndarray, fuzzifier: float | None = None) -> None:
        super().__init__(training)
        self._ballots = np.ascontiguousarray(ballots.T, dtype=np.float64)
        if fuzzifier is not None and at_least("fuzzifier", fuzzifier, 1) == 1:
            raise InputError("fuzzifier must be more than 1.")
        self._fuzzifier = fuzzifier

    def _scores(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        cast = (ballots.take(indices) for ballots in self._ballots)
        if self._fuzzifier is not None:
            weights = _distance_weights(distances, self._fuzzifier)
            cast = (ballots * weights for ballots in cast)
        return np.stack([ballots.sum(axis=1) for ballots in cast], axis=1)

    def _log_scores(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self._scores(distances, indices))

    def _log_odds(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        # Half a vote more for each class: in plain kNN, ln((v + ½) / (k − v + ½)).
        smoothed = self._probabilities(distances, indices) + 0.5 / indices.shape[1]
        return np.log(smoothed[:, 1] / smoothed[:, 0])


class ProductVote(Vote):
    """The class prior times a factor for each neighbour. A subclass sums the logarithms in `_log_scores`.

    Parameters
    ----------
    training : Training
        The labels and the points' own lists. Its docstring defines the symbols.
    """

    def _scores(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        logs = self._log_scores(distances, indices)
        return np.exp(logs - np.nan_to_num(logs.max(axis=1, keepdims=True)))

    def _log_odds(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        logs = self._log_scores(distances, indices)
        return logs[:, 1] - logs[:, 0]


def _distance_weights(distances: np.ndarray, fuzzifier: float) -> np.ndarray:
    """d^(−2/(m − 1)) relative to the closest, so that no unit overflows. Neighbours at 0 share the vote."""
    closest = distances.min(axis=1, keepdims=True)
    ratios = np.divide(closest, distances, out=np.ones_like(distances), where=distances > closest)
    return ratios ** (2 / (fuzzifier - 1))


def at_least(option: str, value: float, least: float) -> float:
    if not isinstance(value, Real) or not least <= value < np.inf:
        raise InputError(f"{option} must be a number of at least {least}, not {value!r}.")
    return float(value)
