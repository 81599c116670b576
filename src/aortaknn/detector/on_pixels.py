"""Detecting as the paper does: one kNN, on every pixel of the region."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aortaknn.classifier.knn import Knn
from aortaknn.detector.features import FEATURE_SETS, Examples
from aortaknn.detector.features.examples import pooled_labels
from aortaknn.detector.method import Detection, Fit, Passes, Recipe, fill_region, knn_over
from aortaknn.film import Film
from aortaknn.metrics import fit_metric


@dataclass(frozen=True)
class OnPixels:
    recipe: Recipe

    def references(self, films: Sequence[Examples]) -> list[Examples]:
        return [film for film in films if film.has(self.recipe.feature_set)]

    def columns(self, films: Sequence[Examples], first: Knn | None = None) -> np.ndarray:
        return np.concatenate([film.features(self.recipe.feature_set, self.recipe.scales) for film in films])

    def fit(self, films: Sequence[Examples], judged: np.ndarray, seed: int) -> Fit:
        recipe, points, k = self.recipe, self.columns(films), self.recipe.neighbors
        labels, groups = pooled_labels(films, k)
        metric = fit_metric(recipe.metric, points, labels, groups, scales=recipe.scales, k=k, seed=seed)
        knn = knn_over(metric, points, labels, groups, k, recipe.vote)
        return Fit(knn, None, knn.log_odds(points[judged], groups[judged]))

    def detect(self, film: Film, passes: Passes) -> Detection:
        chosen = FEATURE_SETS[self.recipe.feature_set]
        extractor = chosen.extractor(film, self.recipe.scales, self.recipe.scale_unit)
        in_tile, width = getattr(extractor, "in_tile", extractor.at), len(chosen.names(self.recipe.scales))
        probability = fill_region(
            film, lambda *pixels: passes.probability(passes.first.log_odds(in_tile(*pixels)[:, :width]))
        )
        return Detection(probability, lambda *pixels: extractor.at(*pixels)[:, :width])
