"""Exact search by matrix products, a block of queries at a time. It serves sparse data and long lists."""

from typing import Any

import numpy as np

_CELLS_AT_ONCE = 2**22  # distances, or differences, held at one time


def is_sparse(points: Any) -> bool:
    return hasattr(points, "tocsr")


def _squared_norms(points: Any) -> np.ndarray:
    if is_sparse(points):
        return np.asarray(points.multiply(points).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points)


class BlockedSearch:
    """Shortlist by |q|² + |x|² − 2q·x, allowing for its rounding error; then rank by direct differences."""

    def __init__(self, points: Any, groups: np.ndarray) -> None:
        self._points, self._groups = points, groups
        # Centring keeps the expansion's digits, but would fill a sparse matrix.
        self._centre = None if is_sparse(points) else points.mean(axis=0, dtype=np.float64)
        self._centred = self._shift(points)
        self._norms = _squared_norms(self._centred)
        self._rounding = 2 * (points.shape[1] + 8) * np.finfo(np.float64).eps

    def query(
        self, queries: Any, k: int, groups: np.ndarray, own_rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances and indices. A query skips its group and its own row; −1 stands for none."""
        squared, indices = np.empty((queries.shape[0], k)), np.empty((queries.shape[0], k), dtype=np.int64)
        step = max(16, _CELLS_AT_ONCE // len(self._norms))
        for start in range(0, queries.shape[0], step):
            block = slice(start, start + step)
            rows, columns = self._shortlist(queries[block], k, groups[block], own_rows[block])
            exact = self._direct(queries[block], rows, columns)
            order = np.lexsort((exact, rows))  # stable, so a tie goes to the lower index
            best = order[np.flatnonzero(np.diff(rows, prepend=-1))[:, None] + np.arange(k)]
            squared[block], indices[block] = exact[best], columns[best]
        return squared, indices

    def _shift(self, points: Any) -> Any:
        return points if self._centre is None else points - self._centre

    def _shortlist(
        self, queries: Any, k: int, groups: np.ndarray, own_rows: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        centred = self._shift(queries)
        products = centred @ self._centred.T
        upper = products.toarray() if is_sparse(products) else products
        upper *= -2
        upper += self._norms * (1 + self._rounding)  # |q|² is the same along a row, and left out
        if (groups >= 0).any():
            upper[groups[:, None] == self._groups] = np.inf
        own = np.flatnonzero(own_rows >= 0)
        upper[own, own_rows[own]] = np.inf
        limit = np.partition(upper, k - 1, axis=1)[:, k - 1] + 2 * self._rounding * _squared_norms(centred)
        upper -= 2 * self._rounding * self._norms
        return np.nonzero(upper <= limit[:, None])

    def _direct(self, queries: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        points = self._points
        width = 2 * points.nnz // points.shape[0] + 1 if is_sparse(points) else 16 * points.shape[1]
        step = max(1, _CELLS_AT_ONCE // width)
        return np.concatenate(
            [
                _squared_norms(queries[rows[start : start + step]] - points[columns[start : start + step]])
                for start in range(0, len(rows), step)
            ]
        )
