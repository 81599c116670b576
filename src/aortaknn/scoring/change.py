"""The change in AAC-24 between two films, and whether their levels were counted alike."""

import math
from typing import NamedTuple

import numpy as np

from aortaknn.scoring.grades import MOST_AAC24

# A reader's score is taken to be this near the truth. Two of them are then beyond error from 4 points apart,
# which is about the least difference that readers detect (doi 10.3390/nu14204276).
READERS_MARGIN = 2

_LEAST_MISFIT = 0.01  # as a share of the vertebrae's size: less is finer than any corner is placed
_MISFIT_WHEN_SHIFTED = 0.6  # of that as counted. Two strangers' spines seldom come below it


class Estimate(NamedTuple):
    """A score or a change, with its 90% interval."""

    value: int
    low: int
    high: int

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def readers_estimate(score: int) -> Estimate:
    return Estimate(score, max(score - READERS_MARGIN, 0), min(score + READERS_MARGIN, MOST_AAC24))


def difference(earlier: Estimate, later: Estimate) -> Estimate:
    """By Newcombe's square-and-add rule, rounded outward to whole points.

    The change is least if the later score is too high and the earlier too low, so those two margins add in
    squares, and the other two likewise. That takes the errors as independent. Whatever misleads in both of a
    patient's films cancels, and makes the interval wider than it need be.
    """
    change = later.value - earlier.value
    below = math.hypot(later.value - later.low, earlier.high - earlier.value)
    above = math.hypot(later.high - later.value, earlier.value - earlier.low)
    return Estimate(change, change - math.ceil(below), change + math.ceil(above))


def levels_seem_shifted(earlier: np.ndarray, later: np.ndarray) -> bool:
    """Whether the vertebrae's shapes fit much better when one film's are moved by a level.

    Each is (vertebra, corner, (x, y)), in millimetres. The grades cannot tell this: they err too much.
    """
    first, second = (corners @ np.array([1, 1j]) for corners in (earlier, later))
    as_counted = _misfit(first, second)
    shifted = min(_misfit(first[1:], second[:-1]), _misfit(first[:-1], second[1:]))
    return as_counted > _LEAST_MISFIT and shifted < _MISFIT_WHEN_SHIFTED * as_counted


def _misfit(one: np.ndarray, other: np.ndarray) -> float:
    """The Procrustes distance of two sets of vertebrae, whose corners are complex numbers.

    Each vertebra is moved and turned by itself, so posture does not count. Nor do the film's side and scale.
    """
    one, other = (bodies - bodies.mean(axis=1, keepdims=True) for bodies in (one, other))
    fit = max(np.abs((one * side).sum(axis=1)).sum() for side in (other, other.conj()))
    return math.sqrt(max(2 - 2 * fit / (np.linalg.norm(one) * np.linalg.norm(other)), 0))
