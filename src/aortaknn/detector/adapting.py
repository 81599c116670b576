"""Adapting the bundled detector to a study's own films.

The study's points become a second pass. Its calibrated log-odds are averaged with the bundled ones, and
count for more as the study has more patients, so that a few films can refine the detector but not spoil it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import expit, logit

from aortaknn.detector.calibration import area_threshold, judged_points, platt_scaling
from aortaknn.detector.detector import Detector, patches_of
from aortaknn.detector.features import Examples
from aortaknn.detector.features.examples import pooled_labels, pooled_weights
from aortaknn.detector.method import Recipe
from aortaknn.detector.model_file import load_model
from aortaknn.detector.on_learnt import OnLearnt
from aortaknn.detector.on_strip import SECOND_SCHEDULE

BUNDLED_FEATURES = "learnt"
BUNDLED_AS_PATIENTS = 14  # a study of this many patients counts as much as the bundled detector


def prepare(film: Examples) -> Examples:
    """Do once, for one film, the part of `adapt` that every fold would repeat."""
    bundled, method = _bundled()
    return method.prepared(film, bundled.first)


def adapt(films: Sequence[Examples], recipe: Recipe, seed: int, patients: int | None = None) -> Detector:
    """`patients` is how many the films are worth, if not all that they show."""
    bundled, method = _bundled(recipe)
    films = method.references(films)
    labels, groups = pooled_labels(films, recipe.neighbors)
    judged = judged_points(len(labels))
    truth = labels[judged], pooled_weights(films)[judged]
    patients = patients or len({film.patient for film in films})
    share = patients / (patients + BUNDLED_AS_PATIENTS)

    first_scores = scores = bundled.first.log_odds(method.columns(films)[judged])
    adapted = replace(bundled, recipe=recipe)
    if recipe.second_pass:
        points = method.columns(films, bundled.first)
        second = method.fit_pass(labels, groups, seed, points, SECOND_SCHEDULE, recipe.neighbors)
        scores = second.log_odds(points[judged], groups[judged])
        adapted = replace(adapted, second=second, **patches_of(films))

    own_slope, own_intercept = np.multiply(share, platt_scaling(scores, *truth)).tolist()
    bundled_slope = (1 - share) * bundled.slope
    intercept = own_intercept + (1 - share) * bundled.intercept
    own_threshold = area_threshold(
        expit(own_slope * scores + bundled_slope * first_scores + intercept), *truth
    )
    threshold = round(float(expit(share * logit(own_threshold) + (1 - share) * logit(bundled.threshold))), 3)
    adapted = replace(adapted, intercept=intercept, threshold=threshold)
    if recipe.second_pass:
        return replace(adapted, slope=own_slope, first_weight=bundled_slope / own_slope)
    return replace(adapted, slope=own_slope + bundled_slope)


@cache
def bundled_detector() -> Detector:
    return load_model().detectors[BUNDLED_FEATURES]


def _bundled(recipe: Recipe | None = None) -> tuple[Detector, OnLearnt]:
    detector = bundled_detector()
    return detector, OnLearnt.of(recipe or detector.recipe, detector.definitions)
