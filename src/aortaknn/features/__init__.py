"""Pixels → named columns."""

from aortaknn.features.sampling import Sample, sample_film
from aortaknn.features.scale_space import ScaleSpace
from aortaknn.features.sets import FEATURE_SETS

__all__ = ["FEATURE_SETS", "Sample", "ScaleSpace", "sample_film"]
