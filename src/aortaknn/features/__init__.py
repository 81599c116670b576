"""Pixels → named columns."""

from aortaknn.features.examples import Examples, extract_examples
from aortaknn.features.scale_space import ScaleSpace
from aortaknn.features.sets import FEATURE_SETS

__all__ = ["FEATURE_SETS", "Examples", "ScaleSpace", "extract_examples"]
