"""Pixels → named columns."""

from aortaknn.features.examples import Examples, extract_examples
from aortaknn.features.sampling import Sample, sample_film
from aortaknn.features.scale_space import ScaleSpace
from aortaknn.features.sets import FEATURE_SETS

__all__ = ["FEATURE_SETS", "Examples", "Sample", "ScaleSpace", "extract_examples", "sample_film"]
