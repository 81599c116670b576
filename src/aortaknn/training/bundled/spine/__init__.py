"""Remaking the spine finder's bundled network."""

from aortaknn.training.bundled.spine.recipe import STEPS, train_spine_finder

__all__ = ["STEPS", "train_spine_finder"]
