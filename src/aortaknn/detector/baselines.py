"""What researchers would otherwise use, trained on the same films and tested on the same pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from aortaknn.detector.detector import Detector
from aortaknn.detector.knn_pass import KnnPass
from aortaknn.detector.training import first_pass_maps, reference_films, training_columns
from aortaknn.features import Examples
from aortaknn.features.paper import scale_space
from aortaknn.geometry import Film, bounding_window
from aortaknn.runtime import thread_count

_PIXELS_AT_ONCE = 200_000


@dataclass(frozen=True)
class _Boosted:
    """Stands in for a pass's kNN."""

    trees: Any

    def log_odds(self, features: np.ndarray, _skipped: None = None) -> np.ndarray:
        return self.trees.decision_function(features)


def boosted_detectors(detector: Detector, films: Sequence[Examples], seed: int) -> dict[str, Detector]:
    """The detector with gradient boosting in place of its kNN: same points, columns, grid and smoothing.

    `gradient_boosting` reads the feature set. `gradient_boosting_with_context` is also given the columns
    that the kNN's own first pass yields, and so replaces the second pass alone. Neither is calibrated.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier

    films = reference_films(films, detector.recipe)
    labels = np.concatenate([film.labels for film in films])

    def boosted(first: KnnPass | None = None) -> KnnPass:
        maps = None if first is None else first_pass_maps(films, first)
        trees = HistGradientBoostingClassifier(
            max_iter=300, learning_rate=0.05, max_leaf_nodes=31, early_stopping=False, random_state=seed
        )
        return cast(KnnPass, _Boosted(trees.fit(training_columns(films, detector.recipe, maps), labels)))

    uncalibrated = replace(detector, slope=1.0, intercept=0.0)
    alone = replace(uncalibrated, first=boosted(), second=None)
    with_context = replace(uncalibrated, second=boosted(detector.first)) if detector.second else alone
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
