"""The table of feature sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from aortaknn.features import anatomical, jet, paper
from aortaknn.geometry import Film


class Extractor(Protocol):
    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(points, columns) float32 features at these pixels."""


@dataclass(frozen=True)
class FeatureSet:
    names: Callable[[Sequence[float]], list[str]]  # scales → column names
    extractor: Callable[[Film, Sequence[float], str], Extractor]  # from the film, scales and their unit
    part_of: str | None = None  # the set whose leading columns these are
    needs_landmarks: bool = False


FEATURE_SETS = {
    "derivatives": FeatureSet(jet.derivative_names, paper.scale_space, part_of="all"),
    "all": FeatureSet(jet.all_names, paper.scale_space),
    "anatomical": FeatureSet(anatomical.names, anatomical.strip_features, needs_landmarks=True),
}
