"""Pixels → named columns."""

from aortaknn.detector.features.examples import Examples, extract_examples
from aortaknn.detector.features.scale_space import ScaleSpace
from aortaknn.detector.features.sets import FEATURE_SETS

__all__ = ["FEATURE_SETS", "Examples", "ScaleSpace", "extract_examples"]
