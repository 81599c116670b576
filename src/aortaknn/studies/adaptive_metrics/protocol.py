"""One fold of Chen et al.'s experiment: fit each metric without the held-out films, then classify them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from aortaknn._base.storage import StrPath, json_array, read_arrays, write_arrays
from aortaknn.classifier.knn import Knn
from aortaknn.detector.features import Examples
from aortaknn.detector.features.examples import pooled_labels
from aortaknn.evaluation.roc import score_histogram
from aortaknn.hubness import hubness_statistics
from aortaknn.metrics import fit_metric, logo_error, suits

_HELD_OUT_AT_ONCE = 20_000  # points: the search is faster on several films together


@dataclass
class FoldResult:
    """Rows for the tables. `films` has one for each held-out film, metric and vote."""

    films: list[dict[str, Any]] = field(default_factory=list)
    histograms: list[np.ndarray] = field(default_factory=list)  # one for each row of `films`
    checkpoints: list[dict[str, Any]] = field(default_factory=list)
    hubness: list[dict[str, Any]] = field(default_factory=list)
    components: dict[str, np.ndarray] = field(default_factory=dict)  # metric → its fitted L
    settings: dict[str, Any] = field(default_factory=dict)  # those that no row states

    def save(self, path: StrPath) -> None:
        rows = {name: getattr(self, name) for name in ("films", "checkpoints", "hubness", "settings")}
        arrays = {
            "rows": json_array(rows),
            "histograms": np.concatenate(self.histograms),
            "ends": np.cumsum([len(histogram) for histogram in self.histograms]),
        }
        write_arrays(path, arrays | self.components)

    @classmethod
    def load(cls, path: StrPath) -> "FoldResult":
        arrays = read_arrays(path)
        rows = json.loads(str(arrays.pop("rows")))
        histograms = np.split(arrays.pop("histograms"), arrays.pop("ends")[:-1])
        return cls(**rows, histograms=histograms, components=arrays)


@dataclass(frozen=True)
class Experiment:
    fold: str
    feature_set: str
    metrics: Sequence[str]
    votes: Sequence[str]
    k: int
    scales: Sequence[float]
    seed: int

    def run(self, training: Sequence[Examples], held_out: Iterable[Examples]) -> FoldResult:
        """`held_out` is gone through once for each metric, and never held whole."""
        points = np.concatenate([film.features(self.feature_set, self.scales) for film in training])
        labels, groups = pooled_labels(training, self.k)
        result, wide = FoldResult(), points.astype(np.float64)  # as every metric maps them
        for name in (name for name in self.metrics if suits(name, self.feature_set)):
            metric = fit_metric(name, points, labels, groups, scales=self.scales, k=self.k, seed=self.seed)
            key = {"fold": self.fold, "feature_set": self.feature_set, "metric": name}
            result.components[name] = metric.components
            result.checkpoints += [key | asdict(checkpoint) for checkpoint in metric.history]
            knn = Knn(metric, metric.transform(wide), labels, groups, self.k)
            votes = knn.fitted_votes(self.votes)
            if any(vote.needs_lists for vote in votes.values()):
                result.hubness.append(key | asdict(hubness_statistics(knn.own_lists, labels)))
            for film, distances, nearest in self._searched(knn, held_out):
                error = logo_error(film.labels, labels[nearest], len(labels))
                for vote_name, vote in votes.items():
                    row = {
                        "vote": vote_name,
                        "k": self.k,
                        "id": film.id,
                        "patient": film.patient,
                        "eq4_error": error,
                        "pixel_mm2": film.pixel_mm2,
                    }
                    result.films.append(key | row)
                    result.histograms.append(
                        score_histogram(vote.log_odds(distances, nearest), film.labels, film.weights)
                    )
        return result

    def _searched(
        self, knn: Knn, films: Iterable[Examples]
    ) -> Iterable[tuple[Examples, np.ndarray, np.ndarray]]:
        for batch in _batches(films):
            points = np.concatenate([film.features(self.feature_set, self.scales) for film in batch])
            ends = np.cumsum([len(film.labels) for film in batch])[:-1]
            distances, nearest = knn.neighbors(points)
            yield from zip(batch, np.split(distances, ends), np.split(nearest, ends), strict=True)


def _batches(films: Iterable[Examples]) -> Iterable[list[Examples]]:
    batch: list[Examples] = []
    for film in films:
        batch.append(film)
        if sum(len(member.labels) for member in batch) >= _HELD_OUT_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch
