"""Fitting a detector. Metrics, calibration and threshold all come from the training films alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from aortaknn.detector.adapting import BUNDLED_FEATURES, adapt
from aortaknn.detector.calibration import area_threshold, judged_points, platt_scaling
from aortaknn.detector.detector import Detector, method_for, patches_of
from aortaknn.detector.features import FEATURE_SETS, Examples
from aortaknn.detector.features.examples import pooled_weights
from aortaknn.detector.method import Definitions, Recipe

FALLBACK_FEATURES = "all"


def fit_detectors(
    films: Sequence[Examples], recipe: Recipe, *, fallback: bool, seed: int
) -> dict[str, Detector]:
    """Feature set → detector: the recipe's if the films allow it, and the paper's for films that do not."""
    detectors = {}
    if any(film.labels.any() for film in films if film.has(recipe.feature_set)):
        detectors[recipe.feature_set] = fit_detector(films, recipe, seed)
    if not detectors or (fallback and FEATURE_SETS[recipe.feature_set].needs_landmarks):
        detectors[FALLBACK_FEATURES] = fit_detector(
            films, replace(recipe, feature_set=FALLBACK_FEATURES), seed
        )
    return detectors


def fit_detector(films: Sequence[Examples], recipe: Recipe, seed: int) -> Detector:
    if recipe.feature_set == BUNDLED_FEATURES:
        return adapt(films, recipe, seed)
    definitions = Definitions()
    method = method_for(recipe, definitions)
    films = method.references(films)
    labels = np.concatenate([film.labels for film in films])
    judged = judged_points(len(labels))
    first, second, scores = method.fit(films, judged, seed)

    truth = labels[judged], pooled_weights(films)[judged]
    slope, intercept = platt_scaling(scores, *truth)
    return Detector(
        replace(recipe, second_pass=second is not None),
        first,
        second,
        slope,
        intercept,
        threshold=area_threshold(expit(slope * scores + intercept), *truth),
        **patches_of(films),
        definitions=definitions,
    )
