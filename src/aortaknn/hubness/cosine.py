"""Cosine distance by Euclidean search: between unit vectors, 1 − cos = |a − b|² / 2."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError, unknown
from aortaknn.neighbors.index import Lists, NeighborIndex

DISTANCES = ("euclidean", "cosine")


class CosineIndex(NeighborIndex):
    """A `NeighborIndex` whose distance is 1 − cos, from 0 to 2. A row of zeros is at 1 from any other row.

    Parameters
    ----------
    points : (n, d) array or sparse matrix
        The points to search among.
    groups : (n,) array, optional
        A label of any type for each point, such as its patient, that a query can ask to skip.
    """

    def _embedded(self, points: Any) -> Any:
        return unit_rows(points)

    def _search(self, queries: Any, k: int, groups: np.ndarray, own_rows: np.ndarray) -> Lists:
        chords, indices = super()._search(queries, k, groups, own_rows)
        return chords**2 / 2, indices


def index_by_distance(points: Any, groups: ArrayLike | None, distance: str) -> NeighborIndex:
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
