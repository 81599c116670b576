"""The table of feature sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.detector.features import anatomical, learnt
from aortaknn.detector.features.scale_space import scale_space
from aortaknn.detector.features.strip import Strip, interpolate, straighten
from aortaknn.film import Film, SpineFrame
from aortaknn.metrics import jet

Planes = Callable[[Strip], np.ndarray]  # a strip → (features, its rows, its columns)


class Extractor(Protocol):
    """It may also have `in_tile`, which gives the same more quickly for pixels that lie close together."""

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(points, columns) float32 features at these pixels."""


@dataclass(frozen=True)
class FeatureSet:
    """A way to describe pixels by columns of numbers.

    Parameters
    ----------
    names : callable
        From the `scales` setting to the columns' names.
    extractor : callable
        From a film, the scales and their unit to an object with `at(rows, columns)`.
    part_of : str, optional
        The set whose leading columns these are, so that they are not stored twice.
    needs_landmarks : bool
        Whether the extractor reads `film.frame`.
    planes : callable, optional
        For a set that is made on the strip. Use `FeatureSet.on_strip`.
    version : int
        Raise it when a column's meaning changes. A stored model names the version that it needs.
    """

    names: Callable[[Sequence[float]], list[str]]
    extractor: Callable[[Film, Sequence[float], str], Extractor]
    part_of: str | None = None
    needs_landmarks: bool = False
    planes: Planes | None = None
    version: int = 1

    @classmethod
    def on_strip(
        cls, names: Callable[[Sequence[float]], list[str]], planes: Planes, version: int = 1
    ) -> "FeatureSet":
        """The detector then classifies the strip's cells, which are far fewer than the film's pixels."""
        return cls(
            names, partial(_strip_features, planes), needs_landmarks=True, planes=planes, version=version
        )

    def allows(self, film: Film) -> bool:
        return film.frame is not None or not self.needs_landmarks


@dataclass(frozen=True, eq=False)
class _StripFeatures:
    frame: SpineFrame
    strip: Strip
    planes: np.ndarray

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return interpolate(self.planes, self.strip.cells(*self.frame.to_frame(rows, columns)))


def _strip_features(planes: Planes, film: Film, _scales: Sequence[float], _scale_unit: str) -> Extractor:
    if film.frame is None:
        raise InputError(f"Row {film.id!r}: these features need landmarks and a pixel size.")
    strip = straighten(film)
    return _StripFeatures(film.frame, strip, planes(strip))


FEATURE_SETS = {
    "derivatives": FeatureSet(jet.derivative_names, scale_space, part_of="all"),
    "all": FeatureSet(jet.all_names, scale_space),
    "anatomical": FeatureSet.on_strip(anatomical.names, anatomical.feature_planes),
    "learnt": FeatureSet.on_strip(learnt.names, learnt.feature_planes),
}
