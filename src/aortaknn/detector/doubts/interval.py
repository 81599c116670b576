"""The 90% interval of AAC-24. Each end lies further from the score as the map shows more signs of doubt."""

import json
import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.special import expit, logit

from aortaknn.detector.bundled import BUNDLED, INTERVAL_FILE
from aortaknn.detector.features.strip import AHEAD_MM, ALONG_MM, REACH_AHEAD_MM, REACH_BEHIND_MM
from aortaknn.detector.model import Prediction
from aortaknn.film import Film
from aortaknn.scoring.conformal import scaled
from aortaknn.scoring.grades import MOST_AAC24, category, grid_walls
from aortaknn.scoring.walls import WallLine

_THRESHOLD_STEP = 1.0  # in log-odds
_POINTS_ELSEWHERE, _WIDE = 3, 6  # with these, half of the flagged scores were in the wrong category


class Signs(NamedTuple):
    """Of doubt, in one map."""

    always: float  # 1
    root_of_score: float  # each calcified cell may be a grade off
    weakly_called: float  # what a higher threshold takes from the score
    nearly_called: float  # what a lower threshold adds to it
    could_hide: float  # over the clear cells: each one's highest probability, as a share of the threshold


class Weights(NamedTuple):
    """Of the signs. `aortaknn train model` fits them."""

    below: Signs
    above: Signs


@cache
def bundled_weights() -> Weights:
    stored = json.loads((BUNDLED / INTERVAL_FILE).read_text(encoding="utf-8"))
    return Weights(Signs(**stored["below"]), Signs(**stored["above"]))


def score_interval(
    film: Film, prediction: Prediction, scale: float = 1.0
) -> tuple[int, int] | tuple[None, None]:
    """(low, high). `scale` is the model's `interval_scale`."""
    frame, score = film.frame, prediction.score
    if frame is None or score.aac24 is None or score.line is None:
        return None, None
    along = np.arange(ALONG_MM / 2, frame.level_edges_mm[-1], ALONG_MM)
    ahead = np.arange(-REACH_BEHIND_MM, REACH_AHEAD_MM, AHEAD_MM)
    probability = ndimage.map_coordinates(
        prediction.probability, frame.to_image(along[:, None], ahead), order=1
    )
    grid = along, ahead, frame.level_edges_mm
    signs = signs_of_doubt(probability, grid, prediction.threshold, score.line, score.min_deposit_mm2 or 0.0)
    below, above = reaches(signs, bundled_weights()).tolist()
    ends = max(score.aac24 - below, 0), min(score.aac24 + above, MOST_AAC24)
    return scaled(score.aac24, ends, scale)


def signs_of_doubt(
    probability: np.ndarray,
    grid: tuple[np.ndarray, np.ndarray, np.ndarray],
    threshold: float,
    line: WallLine,
    min_deposit_mm2: float,
) -> Signs:
    """`grid` is the map's (rows along the spine, columns ahead of it, levels' edges), in mm."""
    along, ahead, edges = grid
    lower, own, higher = (
        grid_walls(probability >= expit(logit(threshold) + step), *grid, min_deposit_mm2, line).cells()
        for step in (-_THRESHOLD_STEP, 0, _THRESHOLD_STEP)
    )
    levels, walls = np.digitize(along, edges)[:, None] - 1, ahead <= line.ahead_mm(along)[:, None]
    peaks = [
        probability[(levels == level) & (walls == wall)].max(initial=0)
        for level, wall in np.argwhere(own == 0)
    ]
    could_hide = np.minimum(np.divide(peaks, threshold), 1).sum()
    return Signs(
        1.0, math.sqrt(own.sum()), float((own - higher).sum()), float((lower - own).sum()), float(could_hide)
    )


def reaches(signs: ArrayLike, weights: Weights) -> np.ndarray:
    """(below, above) the score. Each is at least 1, since one fleck can always be missed or mistaken."""
    return np.maximum(np.rint(np.dot(weights, signs)), 1).astype(int)


def category_in_doubt(score: int | None, low: int | None, high: int | None, cutoffs: Sequence[int]) -> bool:
    """Whether the interval reaches well into other categories, or is wide and reaches one at all."""
    if low is None or high is None:
        return False
    own = category(score, cutoffs)
    elsewhere = sum(category(value, cutoffs) != own for value in range(low, high + 1))
    return elsewhere >= (1 if high - low >= _WIDE else _POINTS_ELSEWHERE)
