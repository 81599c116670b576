"""Reasons to doubt a film's score: flags, and the range in which the score may lie."""

from aortaknn.detector.doubts.flags import FLAGS, film_flags
from aortaknn.detector.doubts.score_range import score_range

__all__ = ["FLAGS", "film_flags", "score_range"]
