"""What the two ways of detecting have in common: on every pixel, or on the straightened film."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from aortaknn.classifier.knn import Knn
from aortaknn.detector.features import Examples
from aortaknn.detector.features.scale_space import tiles
from aortaknn.film import Film, bounding_window
from aortaknn.film.aorta import TRACING_PRIOR, AortaPrior
from aortaknn.metrics import Metric

_TILE = 256, 256  # pixels classified at once, which is all that memory must hold of the features

AtPixels = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (rows, columns) → a value or a row for each


@dataclass(frozen=True)
class Recipe:
    """The `detector` settings, and what its features were made with."""

    feature_set: str
    metric: str
    vote: str
    neighbors: int
    second_pass: bool
    scales: Sequence[float]
    scale_unit: str


@dataclass(frozen=True)
class Definitions:
    """What gives a detector's columns their meaning. A stored model keeps its own; these are a new one's."""

    aorta: AortaPrior = TRACING_PRIOR
    smoothing_mm: tuple[float, float] = (
        1.0,
        0.4,
    )  # along and ahead; without it, specks raise a clear film's score
    network: bytes | None = field(default=None, repr=False)  # the ONNX file of the `learnt` features


@dataclass(frozen=True, eq=False)
class Detection:
    probability: np.ndarray  # float32 on the film's own grid, 0 outside the region
    features_at: AtPixels  # what the last pass saw at (rows, columns)
    warnings: tuple[str, ...] = ()


class Scorer(Protocol):
    """A pass's classifier: our kNN, or a baseline in its place."""

    def log_odds(self, points: np.ndarray, skipped: np.ndarray | None = None) -> np.ndarray: ...


class Passes(NamedTuple):
    """Fitted classifiers, and the line that turns the last one's log-odds into probabilities."""

    first: Scorer
    second: Scorer | None = None
    slope: float = 1.0
    intercept: float = 0.0
    first_weight: float = 0.0  # the first pass's log-odds, times this, are added to the second's

    def probability(self, log_odds: np.ndarray) -> np.ndarray:
        return expit(self.slope * log_odds + self.intercept)


class Fit(NamedTuple):
    first: Knn
    second: Knn | None
    scores: np.ndarray  # the log-odds of the points asked for, each judged by other patients' points


class Method(Protocol):
    def references(self, films: Sequence[Examples]) -> list[Examples]:
        """The films that it can learn from, each cut to the points that it keeps."""

    def columns(self, films: Sequence[Examples], first: Knn | None = None) -> np.ndarray:
        """What a pass learns from: the first's columns or, given the first, the second's."""

    def fit(self, films: Sequence[Examples], judged: np.ndarray, seed: int) -> Fit:
        """On `references`. `judged` marks the points whose scores are wanted."""

    def detect(self, film: Film, passes: Passes) -> Detection: ...


def knn_over(
    metric: Metric, points: np.ndarray, labels: np.ndarray, groups: np.ndarray, k: int, vote: str
) -> Knn:
    """The references are rounded as a model file keeps them, so that saving changes no map."""
    return Knn(metric, metric.transform(points).astype(np.float32), labels, groups, k, vote)


def fill_region(film: Film, in_tile: AtPixels, each: Callable[..., Iterable[None]] = map) -> np.ndarray:
    """A float32 image with `in_tile(rows, columns)` over the region, a tile at a time, and 0 elsewhere.

    `each` may be `in_threads`, if `in_tile` has no threads of its own.
    """
    image = np.zeros(film.region.shape, dtype=np.float32)

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = np.nonzero(film.region[tile])
        if len(rows):
            image[tile][rows, columns] = in_tile(rows + tile[0].start, columns + tile[1].start)

    list(each(fill, tiles(bounding_window(film.region), *_TILE)))
    return image
