"""Fitting the interval: how far the true score lies from the found one, given a map's signs of doubt."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize

from aortaknn.detector import Detector
from aortaknn.detector.doubts.interval import Signs, Weights, reaches, signs_of_doubt
from aortaknn.detector.on_strip import OnStrip
from aortaknn.scoring import MIN_DEPOSIT_MM2
from aortaknn.scoring.grades import grid_walls
from aortaknn.training.bundled.scenes import Scene

# The scenes have more grain and more organs over them than films have, and their scores err more. At this
# share, the interval held nearly nine in ten of the measuring images: see the model card.
SCENES_HELD = 0.85

_TAILS = np.arange(0.2, 0.02, -0.005)


def fit_interval(detector: Detector, scenes: Iterable[Scene]) -> Weights:
    signs, errors = map(np.array, zip(*(_tried(detector, scene) for scene in scenes), strict=True))
    return covering_weights(signs, errors, SCENES_HELD)


def covering_weights(signs: np.ndarray, errors: np.ndarray, share: float) -> Weights:
    """The narrowest that hold this `share` of the truths. `errors` are the scores less the true ones.

    A clear film cannot score too low, and each end is rounded, so the nominal tails would hold too many.
    """
    for tail in _TAILS:
        weights = Weights(quantile_weights(signs, errors, tail), quantile_weights(signs, -errors, tail))
        below, above = reaches(signs.T, weights)
        if np.mean((errors <= below) & (-errors <= above)) >= share:
            break
    return weights


def _tried(detector: Detector, scene: Scene) -> tuple[Signs, int]:
    """The signs of doubt in its map, and its score less the true one."""
    strip, method, passes = scene.strip, detector.method, detector.passes
    assert isinstance(method, OnStrip)
    probability = passes.probability(method.classified(strip, passes)[0]) * strip.inside
    grid = strip.along_mm, strip.ahead_mm, strip.level_edges_mm
    found = grid_walls(probability >= detector.threshold, *grid, MIN_DEPOSIT_MM2)
    truth = grid_walls(scene.mask & strip.inside, *grid, MIN_DEPOSIT_MM2)
    signs = signs_of_doubt(probability, grid, detector.threshold, found.line, MIN_DEPOSIT_MM2)
    return signs, int(found.cells().sum() - truth.cells().sum())


def quantile_weights(signs: np.ndarray, errors: np.ndarray, tail: float) -> Signs:
    """Quantile regression for one end, by the pinball loss with its corner rounded."""

    def loss(weights: np.ndarray) -> float:
        beyond = errors - signs @ weights
        return float(np.mean(np.hypot(beyond, 0.3) / 2 + (0.5 - tail) * beyond))

    bounds = [(None, None)] + [(0, None)] * (signs.shape[1] - 1)  # no sign of doubt may narrow it
    return Signs(*minimize(loss, np.zeros(signs.shape[1]), bounds=bounds).x.round(3).tolist())
