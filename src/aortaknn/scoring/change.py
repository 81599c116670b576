"""The change in AAC-24 between two films, and whether their levels were counted alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aortaknn.scoring.grades import MOST_AAC24

# A reader's score is taken to be this near the truth. Two of them are then beyond error from 4 points apart,
# which is about the least difference that readers detect (doi 10.3390/nu14204276).
READERS_MARGIN = 2

_LEAST_GAIN_OF_SHIFT = 1.0  # in grades for each level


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


def levels_seem_shifted(earlier: Sequence[int], later: Sequence[int]) -> bool:
    """Whether two films' eight grades differ at most half as much once one is moved by a level."""
    first, second = np.reshape(earlier, (-1, 2)), np.reshape(later, (-1, 2))

    def mismatch(one: np.ndarray, other: np.ndarray) -> float:
        return float(np.abs(one - other).sum(axis=1).mean())

    # Moving a film takes a level out of sight, which explains nothing unless some calcium then matches.
    overlaps = (first[1:], second[:-1]), (first[:-1], second[1:])
    shifted = min((mismatch(*pair) for pair in overlaps if np.minimum(*pair).any()), default=math.inf)
    as_counted = mismatch(first, second)
    return shifted <= min(as_counted / 2, as_counted - _LEAST_GAIN_OF_SHIFT)
