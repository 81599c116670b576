"""The public index: checks its input, and picks the search that suits the data's shape."""

import warnings
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError
from aortaknn.neighbors.blocked import BlockedSearch, is_sparse

if TYPE_CHECKING:
    from aortaknn.neighbors.pruned import PrunedSearch

_LARGEST_VALUE = 1e150  # its square still fits a float64
_LONGEST_PRUNED_LIST = 1_024  # the tuned search sorts by counting, which is quadratic in k
_SEARCHES = ("_pruned", "_blocked")

Lists = tuple[np.ndarray, np.ndarray]  # (distances, indices), each of shape (queries, k)


class NeighborIndex:
    """Exact Euclidean nearest neighbours.

    Parameters
    ----------
    points : (n, d) array or sparse matrix
        The points to search among.
    groups : (n,) array, optional
        A label of any type for each point, such as its patient, that a query can ask to skip.

    Raises
    ------
    InputError
        If there are no points, or one holds NaN, infinity or a value beyond 1e150.

    Notes
    -----
    Distances are those of float64 direct differences. Ties go to the lower index, and no result
    depends on the number of threads, which follows OMP_NUM_THREADS.

    Dense data is searched by `neighbors.pruned`, which compiles for some seconds on first use and is then
    cached. Sparse data, and k above 1,024, get the slower `neighbors.blocked`. So does all data, with a
    RuntimeWarning, where the fast search cannot be compiled. A pickled index loads on any processor.
    """

    _pruned_works = True  # for the whole process: each new try at compiling would take seconds

    def __init__(self, points: Any, groups: ArrayLike | None = None) -> None:
        self._points = _matrix(self._embedded(points), "points", sparse=is_sparse(points), copy=True)
        count, self._width = np.shape(points)
        if count == 0 or self._width == 0:
            raise InputError(f"points has shape {np.shape(points)}: there is nothing to search.")
        self._codes: dict[Any, int] | None = None
        self._groups = np.zeros(count, dtype=np.int64)
        if groups is not None:
            names = _names(groups, count)
            self._codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
            self._groups[:] = list(map(self._codes.__getitem__, names))

    def __len__(self) -> int:
        return len(self._groups)

    def __getstate__(self) -> dict[str, Any]:
        """A search is laid out for one kind of processor, so it is built anew after loading."""
        return {name: value for name, value in vars(self).items() if name not in _SEARCHES}

    def query(self, queries: Any, k: int, groups: ArrayLike | None = None) -> Lists:
        """Find each query's k nearest points.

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
            Nearest first. Distances are the class's own, not squared, and indices are rows of `points`.

        Raises
        ------
        InputError
            If the columns do not match, or k is more than the points that a query may list.
        """
        rows = _matrix(self._embedded(queries), "queries", sparse=is_sparse(self._points), copy=None)
        count, width = np.shape(queries)
        if width != self._width:
            raise InputError(f"queries have {width} columns, but the points have {self._width}.")
        none = np.full(count, -1, dtype=np.int64)
        if groups is None:
            return self._query(rows, k, none, none)
        if self._codes is None:
            raise InputError("Queries can skip their group only if the index was built with groups.")
        codes = np.array([self._codes.get(name, -1) for name in _names(groups, count)], dtype=np.int64)
        return self._query(rows, k, codes, none)

    def query_self(self, k: int) -> Lists:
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
        none = np.full(len(self), -1, dtype=np.int64)
        if self._codes is None:
            return self._query(self._points, k, none, np.arange(len(self)))
        return self._query(self._points, k, self._groups, none)

    def _embedded(self, points: Any) -> Any:
        """The rows that are searched in the place of these."""
        return points

    def _query(self, queries: Any, k: int, groups: np.ndarray, own_rows: np.ndarray) -> Lists:
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
        skipped = np.bincount(self._groups)[groups[groups >= 0]].max(initial=0) + (own_rows >= 0).any()
        if k > len(self) - skipped:
            raise InputError(
                f"k = {k} is more than the {len(self) - skipped} points that a query may list "
                f"({len(self)} in all). Lower k."
            )
        return self._search(queries, int(k), groups, own_rows)

    def _search(self, queries: Any, k: int, groups: np.ndarray, own_rows: np.ndarray) -> Lists:
        """A query skips its group and its own row; −1 stands for none."""
        squared, indices = self._squared_search(queries, k, groups, own_rows)
        return np.sqrt(squared, out=squared), indices

    def _squared_search(self, queries: Any, k: int, groups: np.ndarray, own_rows: np.ndarray) -> Lists:
        if self._pruned_works and not is_sparse(queries) and k <= _LONGEST_PRUNED_LIST:
            try:
                if self._pruned.can_reach(queries):
                    return self._pruned.query(queries, k, groups, own_rows)
            except (MemoryError, Warning):
                raise
            except Exception as error:  # Numba and LLVM fail with errors of every type
                reason = f"{type(error).__name__}: {error}".splitlines()[0]
                warnings.warn(
                    f"The fast neighbour search cannot be compiled here ({reason}). Using a slower one, "
                    "which is also exact. Install the numba and llvmlite that constraints.txt pins.",
                    RuntimeWarning,
                    stacklevel=5,
                )
                NeighborIndex._pruned_works = False
        return self._blocked.query(queries, k, groups, own_rows)

    @cached_property
    def _pruned(self) -> "PrunedSearch":
        from aortaknn.neighbors.pruned import PrunedSearch  # loads Numba

        return PrunedSearch(self._points, self._groups)

    @cached_property
    def _blocked(self) -> BlockedSearch:
        return BlockedSearch(self._points, self._groups)


def _names(groups: ArrayLike, count: int) -> list[Any]:
    names = np.asarray(groups)
    if names.shape != (count,):
        raise InputError(f"groups has shape {names.shape}; give one group for each of the {count} rows.")
    return names.tolist()


def _matrix(values: Any, name: str, *, sparse: bool, copy: bool | None) -> Any:
    """`values` as finite float64, in the index's own storage."""
    if np.iscomplexobj(values):
        raise InputError(f"{name} must be real numbers.")
    if sparse:
        from scipy.sparse import csr_array

        matrix = csr_array(values, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
    else:
        matrix = np.array(values.toarray() if is_sparse(values) else values, np.float64, order="C", copy=copy)
    if matrix.ndim != 2:
        raise InputError(f"{name} must be 2-D, one row for each point, but has shape {matrix.shape}.")
    numbers = matrix.data if sparse else matrix
    if not (numbers.min(initial=0) > -_LARGEST_VALUE and numbers.max(initial=0) < _LARGEST_VALUE):
        raise InputError(f"{name} contain NaN, infinity or a value beyond 1e150. Remove or fill those rows.")
    return matrix
