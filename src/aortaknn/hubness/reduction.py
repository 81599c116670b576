"""Secondary distances, under which a point that is close to everything no longer fills every list."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError, unknown
from aortaknn._base.runtime import in_threads
from aortaknn.hubness.cosine import DISTANCES, unit_rows
from aortaknn.neighbors.blocked import is_sparse
from aortaknn.neighbors.index import Lists, NeighborIndex

REDUCTIONS = ("local_scaling", "nicdm", "mutual_proximity", "mutual_proximity_empirical")
MOST_EMPIRICAL_POINTS = 5000  # that method holds every pair's distance
_CELLS_AT_ONCE = 2**21
_TINY = 1e-100  # the floor of a point's scale; a product of two is still above 0


class ReducedIndex(NeighborIndex):
    """A `NeighborIndex` under a secondary distance, which makes hubs less dominant.

    Parameters
    ----------
    points : (n, d) array or sparse matrix
        The points to search among.
    method : "local_scaling", "nicdm", "mutual_proximity" or "mutual_proximity_empirical"
        The secondary distance: see the notes.
    groups : (n,) array, optional
        A label of any type for each point, such as its patient, that a query can ask to skip.
    distance : "euclidean" or "cosine"
        The primary distance.
    kappa : int
        κ, the neighbourhood that sets a point's scale in "local_scaling" and "nicdm".

    Raises
    ------
    InputError
        If "mutual_proximity_empirical" is given more than 5,000 points, or κ is too large.

    Notes
    -----
    Between x and z at primary distance d, the secondary distance is::

        local_scaling               1 − exp(−d² / (r_x·r_z))
        nicdm                       d / √(m_x·m_z)
        mutual_proximity            1 − Q((d − μ_x)/σ_x)·Q((d − μ_z)/σ_z)
        mutual_proximity_empirical  1 − the share of other points that are farther than d from both

    r is a point's distance to its κ-th neighbour, m its mean distance to the κ closest, μ and σ the mean
    and standard deviation of all its distances, and Q the normal upper tail. These come from the indexed
    points other than itself or its group, so queries never alter the index.

    Every pair is ranked, not only a shortlist, so results are exact and time grows with n². Memory grows
    with n, except in the empirical method. Ties go to the lower primary distance, then to the lower index.
    """

    def __init__(
        self,
        points: Any,
        method: str = "mutual_proximity",
        groups: ArrayLike | None = None,
        *,
        distance: str = "euclidean",
        kappa: int = 10,
    ) -> None:
        if method not in REDUCTIONS:
            raise unknown("hubness reduction", method, REDUCTIONS)
        if distance not in DISTANCES:
            raise unknown("distance", distance, DISTANCES)
        self._method, self._cosine = method, distance == "cosine"
        super().__init__(points, groups)
        count = len(self)
        if groups is None:  # each point then skips only itself
            self._groups = np.arange(count)
        if method == "mutual_proximity_empirical" and count > MOST_EMPIRICAL_POINTS:
            raise InputError(
                f"{method} takes at most {MOST_EMPIRICAL_POINTS} points, not {count}. Use mutual_proximity."
            )
        others = count - np.unique(self._groups, return_counts=True)[1].max()
        if method in ("local_scaling", "nicdm") and not (
            isinstance(kappa, Integral) and 1 <= kappa <= others
        ):
            raise InputError(f"kappa must be a whole number from 1 to {others} here, not {kappa!r}.")
        self._kappa = kappa
        self._profiles = np.concatenate(
            in_threads(
                lambda block: self._profile(self._distances(self._points[block], self._groups[block])),
                self._blocks(count),
            )
        )

    def _embedded(self, points: Any) -> Any:
        return unit_rows(points) if self._cosine else points

    def _blocks(self, queries: int) -> list[slice]:
        step = max(1, _CELLS_AT_ONCE // len(self._groups))
        return [slice(start, start + step) for start in range(0, queries, step)]

    def _distances(self, queries: Any, groups: np.ndarray) -> np.ndarray:
        """Primary distances to every indexed point; NaN, which sorts last, to those that a query skips."""
        if is_sparse(queries):
            from sklearn.metrics.pairwise import euclidean_distances

            squared = euclidean_distances(queries, self._points, squared=True)
        else:
            from scipy.spatial.distance import cdist

            squared = cdist(queries, self._points, "sqeuclidean")
        if (groups >= 0).any():
            squared[groups[:, None] == self._groups] = np.nan
        return squared / 2 if self._cosine else np.sqrt(squared)

    def _profile(self, distances: np.ndarray) -> np.ndarray:
        """What the method needs to know of each row's distances."""
        if self._method == "mutual_proximity_empirical":
            return distances
        if self._method == "mutual_proximity":
            deviations = np.maximum(np.nanstd(distances, axis=1), _TINY)
            return np.column_stack([np.nanmean(distances, axis=1), deviations])
        closest = np.partition(distances, self._kappa - 1, axis=1)[:, : self._kappa]
        return np.maximum(closest.mean(axis=1) if self._method == "nicdm" else closest[:, -1], _TINY)

    def _ranking(self, distances: np.ndarray, k: int) -> np.ndarray:
        """A key in the order of the secondary distance, which itself may saturate."""
        own, theirs = self._profile(distances), self._profiles
        if self._method == "mutual_proximity_empirical":
            return np.array([_empirical_distances(row, theirs, k) for row in distances])
        if self._method == "mutual_proximity":
            from scipy.special import log_ndtr

            ours = log_ndtr((own[:, :1] - distances) / own[:, 1:])
            return -(ours + log_ndtr((theirs[:, 0] - distances) / theirs[:, 1]))
        ratios = distances**2 / np.outer(own, theirs)
        return np.sqrt(ratios) if self._method == "nicdm" else ratios

    def _search(self, queries: Any, k: int, groups: np.ndarray, own_rows: np.ndarray) -> Lists:
        skipped = own_rows if self._codes is None else groups
        keys, indices = np.empty((queries.shape[0], k)), np.empty((queries.shape[0], k), dtype=np.int64)

        def search(block: slice) -> None:
            distances = self._distances(queries[block], skipped[block])
            ranking = self._ranking(distances, k)
            rows, columns = np.nonzero(ranking <= np.partition(ranking, k - 1, axis=1)[:, [k - 1]])
            order = np.lexsort((distances[rows, columns], ranking[rows, columns], rows))
            best = order[np.flatnonzero(np.diff(rows, prepend=-1))[:, None] + np.arange(k)]
            keys[block], indices[block] = ranking[rows[best], columns[best]], columns[best]

        in_threads(search, self._blocks(len(keys)))
        return -np.expm1(-keys) if self._method in ("local_scaling", "mutual_proximity") else keys, indices


def _empirical_distances(own: np.ndarray, all_pairs: np.ndarray, k: int) -> np.ndarray:
    """One query's empirical mutual proximity distances; NaN to points that cannot be among its k best."""
    candidates = np.argsort(own)[: np.count_nonzero(~np.isnan(own))]
    farther_from_both = np.full(len(own), -1)
    done = 0
    # Only the points ranked after z can be farther from the query than z is, which bounds z's count.
    while done < len(candidates) and np.partition(farther_from_both, -k)[-k] < len(candidates) - done:
        batch = candidates[done : done + 64]
        radii = own[batch, None]
        farther_from_both[batch] = np.count_nonzero((own > radii) & (all_pairs[batch] > radii), axis=1)
        done += len(batch)
    return np.where(farther_from_both >= 0, 1 - farther_from_both / max(len(candidates) - 1, 1), np.nan)
