"""What the votes learn from: labels, and counts over the training points' own neighbour lists."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from aortaknn._base.errors import InputError
from aortaknn.hubness.occurrences import checked_lists, class_occurrences


class Training:
    """The counts that votes learn from. Each is made on first use, and shared by all votes fitted to it.

    Parameters
    ----------
    labels, neighbors, n_classes
        As for `fit_vote`.

    Notes
    -----
    There are n training points in C classes. Class c has n_c points and prior π_c, and point i has label
    y_i. Each point lists its k closest others. In the votes' formulas, t runs over a query's neighbours,
    log is to base 2, and [·] is 1 if true and 0 if not::

        N_c(i)   how many points of class c list point i
        N(i)     their sum, the k-occurrence
        M_c(i)   N_c(i) + [y_i = c]: the count when each point also lists itself
        BN(i)    bad occurrences: listings by other classes
        T(a, c)  how often points of class a are listed by points of class c
        v_t      the distance weight d_t^(−2/(m − 1)); neighbours at distance 0 share the whole vote

    A point with N ≤ θ, the vote's `threshold`, is *rare-listed*, and any other is *regular*.

    Only classes with training points are counted: `labels` numbers them, and `present` maps them back.
    """

    def __init__(self, labels: ArrayLike, neighbors: ArrayLike | None, n_classes: int | None = None) -> None:
        given = np.asarray(labels)
        if given.ndim != 1 or given.dtype.kind not in "biu" or given.min(initial=0) < 0:
            raise InputError("labels must be one whole number, 0 or more, for each training point.")
        self.present, self.labels, self.class_sizes = np.unique(
            given.astype(np.int64), return_inverse=True, return_counts=True
        )
        self.size, self.classes = len(given), len(self.present)
        if self.classes < 2:
            raise InputError("The training points hold only one class, or none. A vote needs at least two.")
        self.n_classes = int(self.present[-1]) + 1 if n_classes is None else n_classes
        if self.present[-1] >= self.n_classes:
            raise InputError(f"Label {self.present[-1]} is outside 0..{self.n_classes - 1}. Raise n_classes.")
        self.priors = self.class_sizes / self.size
        self._lists = None if neighbors is None else checked_lists(neighbors)
        if self._lists is not None and len(self._lists) != self.size:
            raise InputError(f"There are {self.size} labels but {len(self._lists)} neighbour lists.")

    @property
    def lists(self) -> np.ndarray:
        if self._lists is None:
            raise InputError("This vote needs the training points' lists, from NeighborIndex.query_self(k).")
        return self._lists

    @property
    def k(self) -> int:
        return self.lists.shape[1]

    @cached_property
    def own_class(self) -> np.ndarray:
        """[y_i = c], of shape (points, classes)."""
        return self.labels[:, None] == np.arange(self.classes)

    @cached_property
    def by_class(self) -> np.ndarray:
        """N_c(i): how many points of class c list point i."""
        return class_occurrences(self.lists, self.labels)

    @cached_property
    def occurrences(self) -> np.ndarray:
        """N(i), the k-occurrence."""
        return self.by_class.sum(axis=1)

    @cached_property
    def with_self(self) -> np.ndarray:
        """M_c(i): N_c(i) when each point is also put in its own list."""
        return self.by_class + self.own_class

    @cached_property
    def class_to_class(self) -> np.ndarray:
        """T(a, c): how often points of class a are listed by points of class c."""
        return np.stack([np.bincount(self.labels, weights=counts) for counts in self.by_class.T], axis=1)
