"""Reasons to doubt a film's score: flags, and the interval in which the true score lies."""

from aortaknn.detector.doubts.flags import FLAGS, film_flags
from aortaknn.detector.doubts.interval import category_in_doubt, score_interval

__all__ = ["FLAGS", "category_in_doubt", "film_flags", "score_interval"]
