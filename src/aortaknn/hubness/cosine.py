"""Cosine distance by Euclidean search: between unit vectors, 1 − cos = |a − b|² / 2."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError, unknown
from aortaknn.neighbors import NeighborIndex

DISTANCES = ("euclidean", "cosine")


class CosineIndex:
    """A `NeighborIndex` whose distance is 1 − cos. A row of zeros is at distance 1 from any other row.

    Parameters
    ----------
    points : (n, d) array or sparse matrix
        The points to search among.
    groups : (n,) array, optional
        A label of any type for each point, such as its patient, that a query can ask to skip.
    """

    def __init__(self, points: Any, groups: ArrayLike | None = None) -> None:
        self._index = NeighborIndex(unit_rows(points), groups)
        self._width = np.shape(points)[1]

    def query(self, queries: Any, k: int, groups: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Find each query's k nearest points by angle.

        Parameters
        ----------
        queries : (m, d) array or sparse matrix
            New points. One that is also in the index finds itself.
        k : int
            How many neighbours to list.
        groups : (m,) array, optional
            Each query skips the points of its own group. The index must have been built with groups.

        Returns
        -------
        distances, indices : (m, k) arrays
            Nearest first. Distances are 1 − cos, from 0 to 2.
        """
        units = unit_rows(queries)
        if units.shape[1] - 1 != self._width:
            raise InputError(f"queries have {units.shape[1] - 1} columns, but the points have {self._width}.")
        chords, indices = self._index.query(units, k, groups)
        return chords**2 / 2, indices

    def query_self(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """List each indexed point's neighbours, leaving out its group or, without groups, only itself.

        Parameters
        ----------
        k : int
            How many neighbours to list.

        Returns
        -------
        distances, indices : (n, k) arrays
            As from `query`. The votes and the hubness statistics take these indices.
        """
        chords, indices = self._index.query_self(k)
        return chords**2 / 2, indices


def index_by_distance(points: Any, groups: ArrayLike | None, distance: str) -> NeighborIndex | CosineIndex:
    if distance not in DISTANCES:
        raise unknown("distance", distance, DISTANCES)
    return CosineIndex(points, groups) if distance == "cosine" else NeighborIndex(points, groups)


def unit_rows(points: Any) -> Any:
    """Rows scaled to length 1. Rows of zeros point along one more column, or all would list them."""
    from scipy import sparse

    rows = (
        sparse.csr_array(points, dtype=np.float64) if sparse.issparse(points) else np.asarray(points, float)
    )
    if rows.ndim != 2:
        raise InputError(f"Points must be 2-D, one row for each, but have shape {rows.shape}.")
    lengths = np.sqrt((rows * rows).sum(axis=1))[:, None]
    if not np.isfinite(lengths).all():
        raise InputError("The points contain NaN or infinity. Remove or fill those rows.")
    empty = lengths == 0
    parts = [rows / (lengths + empty), empty.astype(np.float64)]
    return sparse.hstack(parts, format="csr") if sparse.issparse(rows) else np.hstack(parts)
