"""A fitted detector."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aortaknn.classifier.knn import Knn
from aortaknn.detector.features import FEATURE_SETS, Examples
from aortaknn.detector.method import Definitions, Detection, Method, Passes, Recipe
from aortaknn.detector.on_learnt import OnLearnt
from aortaknn.detector.on_pixels import OnPixels
from aortaknn.detector.on_strip import OnStrip
from aortaknn.film import Film


def method_for(recipe: Recipe, definitions: Definitions) -> Method:
    if definitions.network is not None:
        return OnLearnt.of(recipe, definitions)
    planes = FEATURE_SETS[recipe.feature_set].planes
    return OnPixels(recipe) if planes is None else OnStrip(recipe, definitions, planes)


@dataclass(frozen=True, eq=False)
class Detector:
    """One kNN, or two."""

    recipe: Recipe
    first: Knn
    second: Knn | None  # reads the first pass's map too
    slope: float  # log-odds → probability at the region's true prevalence
    intercept: float
    threshold: float  # the probability from which a pixel counts as calcium
    # For the last pass's leading calcium references: a picture, its film's id, and its (row, column) there.
    patches: np.ndarray
    patch_films: np.ndarray
    patch_pixels: np.ndarray
    definitions: Definitions = field(default_factory=Definitions)
    first_weight: float = 0.0  # see `Passes`

    @property
    def last(self) -> Knn:
        return self.second or self.first

    @property
    def method(self) -> Method:
        return method_for(self.recipe, self.definitions)

    @property
    def passes(self) -> Passes:
        return Passes(self.first, self.second, self.slope, self.intercept, self.first_weight)

    def detect(self, film: Film) -> Detection:
        return self.method.detect(film, self.passes)


def patches_of(films: Sequence[Examples]) -> dict[str, Any]:
    """The fields of a `Detector` whose last pass has these films' points."""
    return {
        "patches": np.concatenate([film.patches for film in films]),
        "patch_films": np.repeat([film.id for film in films], [len(film.patches) for film in films]),
        "patch_pixels": np.concatenate([film.pixels[film.labels == 1] for film in films]),
    }
