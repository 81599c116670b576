"""Neighbour lists → how unevenly points occur in them, and distances that even this out."""

from aortaknn.hubness.cosine import CosineIndex, index_by_distance
from aortaknn.hubness.occurrences import class_occurrences, k_occurrences
from aortaknn.hubness.pairs import Cooccurrence, cooccurrence, cooccurrence_matrix
from aortaknn.hubness.reduction import REDUCTIONS, ReducedIndex
from aortaknn.hubness.statistics import (
    POINT_TYPES,
    HubnessStatistics,
    find_hubs,
    hubness_statistics,
    point_types,
)

__all__ = [
    "POINT_TYPES",
    "REDUCTIONS",
    "Cooccurrence",
    "CosineIndex",
    "HubnessStatistics",
    "ReducedIndex",
    "class_occurrences",
    "cooccurrence",
    "cooccurrence_matrix",
    "find_hubs",
    "hubness_statistics",
    "index_by_distance",
    "k_occurrences",
    "point_types",
]
