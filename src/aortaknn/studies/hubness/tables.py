"""Out-of-fold predictions → the study's tables: scores, wins, and accuracy by point type and by class."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import stdtr

from aortaknn._base.errors import unknown
from aortaknn.evaluation.measures import ratio
from aortaknn.hubness import POINT_TYPES, cooccurrence, hubness_statistics, point_types
from aortaknn.studies.hubness.protocol import Trial

SCORES = ("accuracy", "balanced_accuracy", "macro_f1")
_TIE = 1e-12
_LEVEL = 0.05


def fold_scores(trial: Trial, k: int) -> dict[str, np.ndarray]:
    """Each of SCORES, of shape (votes, repeats × folds). A fold averages over the classes that it meets."""
    predictions = _at(trial, k)
    shape = (*predictions.shape[:2], trial.folds.max() + 1, len(trial.class_names))
    votes, repeats = np.arange(shape[0])[:, None, None], np.arange(shape[1])[:, None]
    first_cell = ((votes * shape[1] + repeats) * shape[2] + trial.folds) * shape[3]

    def tally(cells: np.ndarray) -> np.ndarray:
        return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape[0], -1, shape[3])

    actual, predicted = tally(first_cell + trial.labels), tally(first_cell + predictions)
    hits = tally((first_cell + trial.labels)[predictions == trial.labels])
    return {
        "accuracy": hits.sum(axis=2) / actual.sum(axis=2),
        "balanced_accuracy": np.nanmean(ratio(hits, actual), axis=2),
        "macro_f1": np.nanmean(ratio(2 * hits, actual + predicted), axis=2),
    }


def corrected_p_value(differences: np.ndarray, folds: int) -> float:
    """Two-sided, by Nadeau and Bengio's corrected resampled t-test, which allows for overlapping folds.

    t = δ / √((1/G + 1/(folds − 1))·s²), over the G per-fold differences with mean δ and variance s².
    """
    count, mean, variance = len(differences), differences.mean(), differences.var(ddof=1)
    if variance == 0:
        return float(mean == 0)
    return float(2 * stdtr(count - 1, -abs(mean) / np.sqrt((1 / count + 1 / (folds - 1)) * variance)))


def wins(trials: Mapping[str, Trial], score: str = "accuracy") -> pd.DataFrame:
    """For each ordered pair of votes: on how many data sets the first wins, and wins significantly."""
    if score not in SCORES:
        raise unknown("hubness_score", score, SCORES)
    won: Counter[tuple[str, str]] = Counter()
    clearly: Counter[tuple[str, str]] = Counter()
    for trial in trials.values():
        scores = dict(zip(trial.votes.tolist(), fold_scores(trial, trial.k)[score], strict=True))
        for vote, against in permutations(scores, 2):
            differences = scores[vote] - scores[against]
            ahead = bool(differences.mean() > _TIE)
            won[vote, against] += ahead
            clearly[vote, against] += ahead and corrected_p_value(differences, trial.folds.max() + 1) < _LEVEL
    rows = [(*pair, won[pair], clearly[pair]) for pair in won]
    return pd.DataFrame(rows, columns=["vote", "against", "wins", "significant_wins"])


def scores_by_k(trial: Trial) -> pd.DataFrame:
    tables = [
        pd.DataFrame(
            {"vote": trial.votes, "k": k} | {n: s.mean(axis=1) for n, s in fold_scores(trial, k).items()}
        )
        for k in trial.sweep
    ]
    return pd.concat(tables)


def accuracy_by_point_type(trial: Trial) -> pd.DataFrame:
    """Pooled over folds and repeats. A type without points has no accuracy."""
    members = point_types(trial.neighbors, trial.labels)[:, None] == np.array(POINT_TYPES)
    accuracies = ratio((_at(trial, trial.k) == trial.labels).mean(axis=1) @ members, members.sum(axis=0))
    rows = [
        (vote, *cells)
        for vote, row in zip(trial.votes, accuracies, strict=True)
        for cells in zip(POINT_TYPES, members.sum(axis=0), row, strict=True)
    ]
    return pd.DataFrame(rows, columns=["vote", "point_type", "points", "accuracy"])


def scores_by_class(trial: Trial) -> pd.DataFrame:
    """Pooled recall and precision, which show what accuracy hides of a small class."""
    sizes, tables = np.bincount(trial.labels), []
    for vote, predictions in zip(trial.votes, _at(trial, trial.k), strict=True):
        hits = np.bincount(predictions[predictions == trial.labels], minlength=len(sizes))
        precision = ratio(hits, np.bincount(predictions.ravel(), minlength=len(sizes)))
        scores = {"recall": hits / (sizes * len(predictions)), "precision": precision}
        tables.append(pd.DataFrame({"vote": vote, "class": trial.class_names, "points": sizes} | scores))
    return pd.concat(tables)


def description(trial: Trial) -> pd.DataFrame:
    """One row: the set's size, its hubness and its hub linkage."""
    lists = trial.neighbors[:, : trial.k]
    pairs = cooccurrence(lists)
    size = {"points": len(lists), "dimensions": trial.dimensions, "classes": len(trial.class_names)}
    hubness = asdict(hubness_statistics(lists, trial.labels))
    return pd.DataFrame([size | hubness | {"pairs_seen": pairs.pairs_seen} | pairs.linkage])


def for_each(trials: Mapping[str, Trial], table: Callable[[Trial], pd.DataFrame]) -> pd.DataFrame:
    """One of the tables above for all data sets, named in a first column."""
    joined = pd.concat({name: table(trial) for name, trial in trials.items()}, names=["dataset"])
    return joined.reset_index(level=0).reset_index(drop=True)


def _at(trial: Trial, k: int) -> np.ndarray:
    return trial.predictions[trial.sweep.tolist().index(k)]
