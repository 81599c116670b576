"""Repeated stratified cross-validation of every vote on one data set, from a single search.

The folds are those of scikit-learn's `RepeatedStratifiedKFold` with `random_state=seed`, the same for every
vote. Lists and counts come from the training fold alone.
"""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, read_arrays, write_arrays
from aortaknn.hubness import index_by_distance
from aortaknn.hubness.statistics import TYPE_NEIGHBORS
from aortaknn.studies.hubness.datasets import read_dataset
from aortaknn.studies.hubness.embedded import embedded_dataset
from aortaknn.votes import VOTES, Training

CONTENDERS: dict[str, tuple[str, dict[str, Any]]] = {name: (name, {}) for name in VOTES} | {
    "anhbnn_backoff": ("anhbnn", {"backoff": 5.0}),
    "hiknn_unweighted": ("hiknn", {"fuzzifier": None}),  # a control: how much is due to distance weights?
}
SWEEP = (2, 5, 10, 15, 20, 30)
_SPARSE_BELOW = 0.1  # the share of values that are not 0, as in text


@dataclass(frozen=True)
class Trial:
    """Every out-of-fold prediction on one data set."""

    class_names: np.ndarray
    labels: np.ndarray  # (points,), indices into `class_names`
    dimensions: int
    neighbors: np.ndarray  # each point's list in the whole set: k long, or 5 if that is more
    k: int
    sweep: np.ndarray  # every k tried
    votes: np.ndarray
    folds: np.ndarray  # (repeats, points): the fold that holds each point out
    predictions: np.ndarray  # (sweep, votes, repeats, points)

    def save(self, path: StrPath) -> None:
        write_arrays(path, asdict(self), compress=True)

    @classmethod
    def load(cls, path: StrPath) -> "Trial":
        fields: dict[str, Any] = {
            name: array if array.ndim else array.item() for name, array in read_arrays(path).items()
        }
        return cls(**fields)


class FoldSearch:
    """One deep search of the whole set. Struck of a fold's held-out points, it gives that fold's lists."""

    def __init__(self, points: np.ndarray, distance: str, depth: int) -> None:
        from scipy.sparse import csr_array

        sparse = np.count_nonzero(points) < _SPARSE_BELOW * points.size
        self._index = index_by_distance(csr_array(points) if sparse else points, None, distance)
        self._deepest = len(points) - 1
        self.distances, self.indices = self._index.query_self(min(depth, self._deepest))

    def among(self, training: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Every point's k closest others of those marked `training`, which are numbered from 0."""
        kept = training[self.indices]
        ranks = kept.cumsum(axis=1)
        if ranks[:, -1].min() < k and self.indices.shape[1] < self._deepest:
            self.distances, self.indices = self._index.query_self(min(2 * kept.shape[1], self._deepest))
            return self.among(training, k)
        kept &= ranks <= k
        return self.distances[kept].reshape(-1, k), (training.cumsum() - 1)[self.indices[kept]].reshape(-1, k)


def stratified_folds(labels: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    """(repeats, points): the fold of each point in scikit-learn's RepeatedStratifiedKFold."""
    from sklearn.model_selection import RepeatedStratifiedKFold

    assigned = np.empty((repeats, len(labels)), dtype=np.int32)
    splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    with warnings.catch_warnings():
        # A class smaller than the number of folds is just absent from some of them.
        warnings.filterwarnings("ignore", "The least populated class")
        for number, (_, held_out) in enumerate(splitter.split(labels, labels)):
            assigned[number // folds, held_out] = number % folds
    return assigned


def cross_validate(
    points: np.ndarray,
    labels: np.ndarray,
    *,
    k: int = 10,
    distance: str = "euclidean",
    folds: int = 10,
    repeats: int = 10,
    seed: int = 0,
    sweep: tuple[int, ...] = SWEEP,
) -> Trial:
    """Run all CONTENDERS on the same folds, at `k` and at each k of `sweep` that the data allow."""
    class_names, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if np.count_nonzero(sizes >= 2) < 2:
        raise InputError("The study needs at least two classes with two points or more each.")
    if sizes.max() < folds:
        raise InputError(f"No class has {folds} points, one for each fold. Lower hubness_folds.")
    assigned = stratified_folds(labels, folds, repeats, seed)
    fewest = len(labels) - np.bincount(assigned[0]).max()
    if not 2 <= k < fewest or len(labels) <= TYPE_NEIGHBORS:
        raise InputError(
            f"k = {k} must be at least 2 and below the {fewest} points of a training fold, in a set of more "
            f"than {TYPE_NEIGHBORS}. Change hubness_neighbors, or leave this data set out."
        )
    ks = sorted({k, *(size for size in sweep if size < fewest)})
    search = FoldSearch(points, distance, depth=(ks[-1] + 15) * (folds + 1) // (folds - 1))
    predictions = np.empty((len(ks), len(CONTENDERS), *assigned.shape), np.min_scalar_type(len(sizes)))
    for repeat, fold in np.ndindex(repeats, folds):
        held_out = assigned[repeat] == fold
        distances, indices = search.among(~held_out, ks[-1])
        for place, size in enumerate(ks):
            predictions[place, :, repeat][:, held_out] = list(
                _predict(labels, held_out, distances[:, :size], indices[:, :size])
            )
    return Trial(
        class_names=class_names.astype(str),
        labels=labels,
        dimensions=points.shape[1],
        neighbors=search.indices[:, : max(k, TYPE_NEIGHBORS)],
        k=k,
        sweep=np.array(ks),
        votes=np.array(list(CONTENDERS)),
        folds=assigned,
        predictions=predictions,
    )


def run_trial(out: Path, name: str, file: str | None, seed: int, **options: Any) -> None:
    """`cross_validate` on a user's file or, without one, on the embedded data set of this name."""
    points, labels = read_dataset(file) if file else embedded_dataset(name, seed)
    try:
        cross_validate(points, labels, seed=seed, **options).save(out)
    except InputError as error:
        raise InputError(f"{file or name}: {error}") from None


def _predict(
    labels: np.ndarray, held_out: np.ndarray, distances: np.ndarray, indices: np.ndarray
) -> Iterator[np.ndarray]:
    training = Training(labels[~held_out], indices[~held_out])
    queries = distances[held_out], indices[held_out]
    for vote, options in CONTENDERS.values():
        yield VOTES[vote](training, **options).predict_proba(*queries).argmax(axis=1)
