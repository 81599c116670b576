"""Widening or narrowing the interval for one model, by how far its held-out scores erred."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from aortaknn.scoring.grades import MOST_AAC24

COVERAGE = 0.9
FEWEST_PATIENTS = 20  # with fewer, the one worst patient would set the scale

_NARROWEST_SCALE = 0.1


def scaled(score: int, ends: Sequence[int], scale: float) -> tuple[int, int]:
    below, above = (math.ceil(round(scale * abs(end - score), 6)) for end in ends)
    return max(score - below, 0), min(score + above, MOST_AAC24)


def conformal_scale(scores: ArrayLike, lows: ArrayLike, highs: ArrayLike, truths: ArrayLike) -> float:
    """The least scale at which a new patient's interval holds the truth, with a chance of COVERAGE.

    It is split conformal prediction (Lei et al., 2018, doi 10.1080/01621459.2017.1307116), on the unscaled
    intervals of held-out patients, one for each.
    """
    scores, lows, highs, truths = (np.asarray(values, float) for values in (scores, lows, highs, truths))
    reach = np.maximum(np.where(truths < scores, scores - lows, highs - scores), 1)
    # `scaled` rounds up, so to pass the whole number before the truth is enough.
    needed = np.sort((np.ceil(np.abs(truths - scores)) - 0.99) / reach)
    return max(round(float(needed[math.ceil((len(needed) + 1) * COVERAGE) - 1]), 4), _NARROWEST_SCALE)
