"""How often each point is listed as a neighbour, and by which classes."""

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError


def checked_lists(neighbors: ArrayLike, count: int | None = None, name: str = "neighbors") -> np.ndarray:
    """`neighbors` as rows of indices into `count` points; without `count`, as those points' own lists."""
    lists = np.asarray(neighbors)
    if lists.ndim != 2 or lists.shape[1] == 0 or lists.dtype.kind not in "iu":
        raise InputError(
            f"{name} must be a 2-D array of indices: the second result of a NeighborIndex query."
        )
    if count is None:
        count, k = lists.shape
        if k >= count:
            raise InputError(f"k = {k} needs more than {count} points, as none lists itself. Lower k.")
        if (lists[:, 0] == np.arange(count)).any():
            raise InputError(f"{name} lists points as their own neighbours. Use NeighborIndex.query_self.")
    if lists.size and (lists.min() < 0 or lists.max() >= count):
        raise InputError(f"{name} must hold indices from 0 to {count - 1}.")
    return lists.astype(np.int64, copy=False)


def class_codes(labels: ArrayLike, count: int) -> np.ndarray:
    """Labels of any kind as 0..C-1, in sorted order."""
    labels = np.asarray(labels)
    if labels.shape != (count,):
        raise InputError(f"labels has shape {labels.shape}; give one label for each of the {count} points.")
    if (labels != labels).any():
        raise InputError("labels contain NaN. Remove or label those rows.")
    return np.unique(labels, return_inverse=True)[1]


def k_occurrences(neighbors: ArrayLike) -> np.ndarray:
    """Count the lists that hold each point: its k-occurrence, N(i).

    Parameters
    ----------
    neighbors : (n, k) array of int
        Each point's own list: the indices from `NeighborIndex.query_self(k)`.

    Returns
    -------
    (n,) array of int
        Its mean is k.
    """
    lists = checked_lists(neighbors)
    return np.bincount(lists.ravel(), minlength=len(lists))


def class_occurrences(neighbors: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """Count how many points of each class c list each point i: N_c(i).

    Parameters
    ----------
    neighbors : (n, k) array of int
        Each point's own list: the indices from `NeighborIndex.query_self(k)`.
    labels : (n,) array
        Each point's class, of any type.

    Returns
    -------
    (n, classes) array of int
        Columns are in the labels' sorted order. A row sums to the point's k-occurrence.
    """
    lists = checked_lists(neighbors)
    codes = class_codes(labels, len(lists))
    classes = range(codes.max() + 1)
    return np.stack([np.bincount(lists[codes == c].ravel(), minlength=len(lists)) for c in classes], axis=1)
