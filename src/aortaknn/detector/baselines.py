"""What researchers would otherwise use, trained on the same films and tested on the same pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aortaknn._base.runtime import thread_count
from aortaknn.classifier.knn import Knn
from aortaknn.detector.detector import Detector
from aortaknn.detector.features import Examples
from aortaknn.detector.features.scale_space import scale_space
from aortaknn.detector.method import Passes
from aortaknn.film import Film, bounding_window

_PIXELS_AT_ONCE = 200_000


@dataclass(frozen=True)
class _Boosted:
    """A `Scorer`, in place of a pass's kNN."""

    trees: Any

    def log_odds(self, points: np.ndarray, skipped: np.ndarray | None = None) -> np.ndarray:
        return self.trees.decision_function(points)


def boosted_passes(detector: Detector, films: Sequence[Examples], seed: int) -> dict[str, Passes]:
    """Gradient boosting for the detector's method: the same points, columns, grid and smoothing.

    `gradient_boosting` reads the feature set. `gradient_boosting_with_context` is also given the columns
    that the kNN's own first pass yields, and so replaces the second pass alone. Neither is calibrated.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier

    films = detector.method.references(films)
    labels = np.concatenate([film.labels for film in films])

    def boosted(first: Knn | None = None) -> _Boosted:
        trees = HistGradientBoostingClassifier(
            max_iter=300, learning_rate=0.05, max_leaf_nodes=31, early_stopping=False, random_state=seed
        )
        return _Boosted(trees.fit(detector.method.columns(films, first), labels))

    alone = Passes(boosted())
    with_context = Passes(detector.first, boosted(detector.first)) if detector.second else alone
    return {"gradient_boosting": alone, "gradient_boosting_with_context": with_context}


def segmentation_features(
    film: Film, pixels: np.ndarray, scales: Sequence[float], scale_unit: str
) -> np.ndarray:
    """scikit-image's features at `pixels`, from half our smallest scale to twice our largest."""
    from skimage.feature import multiscale_basic_features

    space = scale_space(film, scales, scale_unit)
    smallest, largest = np.mean(space.sigmas[0]) / 2, np.mean(space.sigmas[-1]) * 2
    margin = int(4 * largest) + 1
    rows, columns = (
        slice(max(edge.start - margin, 0), edge.stop + margin) for edge in bounding_window(film.region)
    )
    image = (film.pixels[rows, columns] - space.mean) / space.spread  # its features ignore mirroring
    features = multiscale_basic_features(image, sigma_min=smallest, sigma_max=largest, num_sigma=5, workers=1)
    return features[pixels[:, 0] - rows.start, pixels[:, 1] - columns.start]


def random_forest(features: np.ndarray, labels: np.ndarray, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        100, min_samples_leaf=5, max_samples=0.2, random_state=seed, n_jobs=thread_count()
    )
    return forest.fit(features, labels).set_params(n_jobs=1)  # threads would add the trees in any order


def forest_probability(forest: Any, features: np.ndarray) -> np.ndarray:
    starts = range(0, len(features), _PIXELS_AT_ONCE)
    return np.concatenate([forest.predict_proba(features[at : at + _PIXELS_AT_ONCE])[:, 1] for at in starts])
