"""Neighbour lists → how unevenly points occur in them, and distances that even this out."""

from aortaknn.hubness.occurrences import class_occurrences, k_occurrences
from aortaknn.hubness.statistics import (
    POINT_TYPES,
    HubnessStatistics,
    find_hubs,
    hubness_statistics,
    point_types,
)

__all__ = [
    "POINT_TYPES",
    "HubnessStatistics",
    "class_occurrences",
    "find_hubs",
    "hubness_statistics",
    "k_occurrences",
    "point_types",
]
