"""Numbers that say how unevenly a data set's points are listed, and how often by the wrong class."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError, unknown
from aortaknn.hubness.occurrences import checked_lists, class_codes, k_occurrences

POINT_TYPES = ("safe", "borderline", "rare", "outlier")
TYPE_NEIGHBORS = 5
_TYPE_BY_AGREEING_NEIGHBORS = np.array(POINT_TYPES)[[3, 2, 1, 1, 0, 0]]


@dataclass(frozen=True)
class HubnessStatistics:
    """How unevenly n points are listed. N is their k-occurrence, and σ its population standard deviation.

    Attributes
    ----------
    k : int
        The length of a list.
    skewness : float
        mean((N − k)³) / σ³, the usual measure of hubness.
    robin_hood : float
        Σ |N − k| / (2nk): the share of list places that must move to make all N equal.
    hub_rate, hub_occurrence : float
        The share of points that are hubs (see `find_hubs`); the share of list places that they fill.
    orphan_rate, antihub_rate : float
        The share of points with N = 0; with N < k and N ≤ max(0, k − 2σ).
    bad_hubness, good_hubness : float
        Σ BN / (nk), where BN counts a point's listings by other classes; 1 minus that. NaN without labels.
    bad_hub_rate : float
        The share of all points that are hubs with BN > N/2. NaN without labels.
    """

    k: int
    skewness: float
    robin_hood: float  # the share of list places that must move to make all N equal
    hub_rate: float
    hub_occurrence: float  # the share of list places that hubs fill
    orphan_rate: float  # N = 0
    antihub_rate: float  # N < k and N ≤ max(0, k − 2σ)
    bad_hubness: float = np.nan  # the share of list places filled by a point of another class
    good_hubness: float = np.nan
    bad_hub_rate: float = np.nan  # the share of all points that are hubs listed mostly by other classes


def find_hubs(occurrences: ArrayLike, rule: str = "deviations") -> np.ndarray:
    """Say which points are hubs.

    Parameters
    ----------
    occurrences : (n,) array
        N, from `k_occurrences`. Its mean is k, and its population standard deviation σ.
    rule : "deviations" or "twice_k"
        A hub has N > k, and N ≥ k + 2σ or N ≥ 2k respectively.

    Returns
    -------
    (n,) array of bool
    """
    counts = np.asarray(occurrences)
    k = counts.mean()
    least = {"deviations": k + 2 * counts.std(), "twice_k": 2 * k}
    if rule not in least:
        raise unknown("hub rule", rule, least)
    return (counts > k) & (counts >= least[rule])


def hubness_statistics(
    neighbors: ArrayLike, labels: ArrayLike | None = None, *, hub_rule: str = "deviations"
) -> HubnessStatistics:
    """Measure how unevenly points are listed as neighbours, and how often by another class.

    Parameters
    ----------
    neighbors : (n, k) array of int
        Each point's own list: the indices from `NeighborIndex.query_self(k)`.
    labels : (n,) array, optional
        Each point's class, of any type. Bad hubness needs them.
    hub_rule : "deviations" or "twice_k"
        What counts as a hub: see `find_hubs`.

    Returns
    -------
    HubnessStatistics
        Its docstring defines each statistic.
    """
    lists = np.asarray(neighbors)
    occurrences = k_occurrences(lists)
    count, k = lists.shape
    excess, deviation = occurrences - float(k), occurrences.std()
    hubs = find_hubs(occurrences, hub_rule)
    unlabelled = HubnessStatistics(
        k=k,
        skewness=float(np.mean(excess**3) / deviation**3) if deviation else 0.0,
        robin_hood=float(np.abs(excess).sum() / (2 * lists.size)),
        hub_rate=float(hubs.mean()),
        hub_occurrence=float(occurrences[hubs].sum() / lists.size),
        orphan_rate=float(np.mean(occurrences == 0)),
        antihub_rate=float(np.mean((occurrences < k) & (occurrences <= max(0, k - 2 * deviation)))),
    )
    if labels is None:
        return unlabelled
    codes = class_codes(labels, count)
    bad = np.bincount(lists[codes[lists] != codes[:, None]].astype(np.int64), minlength=count)
    bad_share = float(bad.sum() / lists.size)
    bad_hub_rate = float(np.mean(hubs & (2 * bad > occurrences)))
    return replace(unlabelled, bad_hubness=bad_share, good_hubness=1 - bad_share, bad_hub_rate=bad_hub_rate)


def point_types(neighbors: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """Say how hard each point is to classify, by how many of its 5 closest share its label.

    Parameters
    ----------
    neighbors : (n, k) array of int
        Each point's own list: the indices from `NeighborIndex.query_self(k)`.
    labels : (n,) array
        Each point's class, of any type.

    Returns
    -------
    (n,) array of str
        "safe" (4 or 5), "borderline" (2 or 3), "rare" (1) or "outlier" (0).

    Raises
    ------
    InputError
        If k is less than 5.
    """
    lists = checked_lists(neighbors)
    if lists.shape[1] < TYPE_NEIGHBORS:
        raise InputError(f"Point types need lists of at least {TYPE_NEIGHBORS} neighbours.")
    codes = class_codes(labels, len(lists))
    return _TYPE_BY_AGREEING_NEIGHBORS[(codes[lists[:, :TYPE_NEIGHBORS]] == codes[:, None]).sum(axis=1)]
