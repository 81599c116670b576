"""The votes in which each neighbour adds a ballot: plain kNN, hw-kNN, HIKNN, h-FNN and dwh-FNN."""

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError, unknown
from aortaknn.hubness.occurrences import checked_lists
from aortaknn.votes.base import SumVote, at_least
from aortaknn.votes.training import Training

LOCAL_FALLBACKS = ("local", "local_fuzzy")
FALLBACKS = ("label", "global", *LOCAL_FALLBACKS)
LOCAL_NEIGHBORS = 10
_OWN_LABEL_SHARE = 0.51  # in `local_fuzzy`: just enough that a point's own label always leads


class KNN(SumVote):
    """Plain kNN: each neighbour casts one vote for its own label, so class c scores Σ [y_t = c].

    Parameters
    ----------
    training : Training
        Only its labels are read.
    """

    needs_lists = False

    def __init__(self, training: Training) -> None:
        super().__init__(training, training.own_class)


class HwKNN(SumVote):
    """A neighbour votes for its own label, the more weakly the more often other classes list it.

    Class c scores Σ [y_t = c]·exp(−z_t), where z is BN standardised over the training points.

    Parameters
    ----------
    training : Training
        The labels and the points' own lists. Its docstring defines the symbols.
    """

    def __init__(self, training: Training) -> None:
        bad = training.occurrences - training.by_class[training.own_class]
        weights = np.exp(-(bad - bad.mean()) / (bad.std() or 1.0))
        super().__init__(training, training.own_class * weights[:, None])


class HIKNN(SumVote):
    """A seldom-listed point votes strongly for its label, and a hub weakly for the classes that list it.

    Class c scores::

        Σ v_t·I_t·(α_t·[y_t = c] + (1 − α_t)·M_c(t) / (N(t) + 1))
        I = log(n / (N + 1))
        α = (I − min I) / (log n − min I + 10⁻⁴)

    Parameters
    ----------
    training : Training
        The labels and the points' own lists. Its docstring defines the symbols.
    fuzzifier : float or None
        m, above 1. None turns the distance weights off.
    """

    def __init__(self, training: Training, *, fuzzifier: float | None = 2.0) -> None:
        listings = training.occurrences[:, None] + 1
        information = np.log2(training.size / listings)
        rarity = (information - information.min()) / (np.log2(training.size) - information.min() + 1e-4)
        shares = rarity * training.own_class + (1 - rarity) * training.with_self / listings
        super().__init__(training, information * shares, fuzzifier)


class HFNN(SumVote):
    """Hubness-based fuzzy kNN (h-FNN): a neighbour votes for the classes that list it.

    Class c scores Σ u_c(t), with u_c = (M_c + λ) / (N + 1 + Cλ), or a fallback if t is rare-listed.

    Parameters
    ----------
    training : Training
        The labels and the points' own lists. Its docstring defines the symbols.
    threshold : int
        θ: a point listed at most this often is rare-listed.
    fallback : "global", "label", "local" or "local_fuzzy"
        A rare-listed point votes by its class's row of T; by its label; by the labels of itself and its 10
        closest; or 0.51 by its label and 0.49 by those.
    smoothing : float
        λ.
    closest : (n, 10) array of int, optional
        Each point's 10 closest, which a local fallback needs if k < 10. The estimator supplies it.
    """

    def __init__(
        self,
        training: Training,
        *,
        threshold: int = 0,
        fallback: str = "global",
        smoothing: float = 0.001,
        closest: ArrayLike | None = None,
    ) -> None:
        super().__init__(training, _memberships(training, threshold, fallback, smoothing, closest))


class DwHFNN(SumVote):
    """Distance-weighted h-FNN (dwh-FNN): class c scores Σ v_t·u_c(t), with `HFNN`'s u.

    Parameters
    ----------
    training, threshold, fallback, smoothing, closest
        As for `HFNN`, but the default fallback is "label".
    fuzzifier : float or None
        m, above 1. None turns the distance weights off.
    """

    def __init__(
        self,
        training: Training,
        *,
        threshold: int = 0,
        fallback: str = "label",
        smoothing: float = 0.001,
        closest: ArrayLike | None = None,
        fuzzifier: float | None = 2.0,
    ) -> None:
        super().__init__(training, _memberships(training, threshold, fallback, smoothing, closest), fuzzifier)


def _memberships(
    training: Training, threshold: int, fallback: str, smoothing: float, closest: ArrayLike | None
) -> np.ndarray:
    """u_c(i), of shape (points, classes)."""
    if fallback not in FALLBACKS:
        raise unknown("fallback", fallback, FALLBACKS)
    rare = training.occurrences <= at_least("threshold", threshold, 0)
    own = training.own_class[rare]
    counts = training.with_self + at_least("smoothing", smoothing, 0)
    if fallback == "label":
        counts[rare] = own + smoothing
    elif fallback == "global":
        counts[rare] = training.class_to_class[training.labels[rare]] + smoothing
        counts[~counts.any(axis=1)] = 1  # without smoothing, a class that nobody lists says nothing
    else:
        counts[rare] = own + training.own_class[_closest(training, closest)[rare]].sum(axis=1) + smoothing
    memberships = counts / counts.sum(axis=1, keepdims=True)
    if fallback == "local_fuzzy":
        memberships[rare] = _OWN_LABEL_SHARE * own + (1 - _OWN_LABEL_SHARE) * memberships[rare]
    return memberships


def _closest(training: Training, closest: ArrayLike | None) -> np.ndarray:
    wanted = min(LOCAL_NEIGHBORS, training.size - 1)
    lists = training.lists if closest is None else checked_lists(closest, name="closest")
    if len(lists) != training.size or lists.shape[1] < wanted:
        raise InputError(f"A local fallback needs closest=, the indices from query_self({wanted}).")
    return lists[:, :wanted]
