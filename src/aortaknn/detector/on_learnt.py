"""Detecting with the learnt filters. The first pass comes ready made, and a study's films add the second.

The wall context and the hand-made columns add nothing to a first pass that has learnt from simulated
calcium. They do carry what is particular to a study, so the second pass reads them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from aortaknn.classifier.knn import Knn
from aortaknn.detector.features import Examples, anatomical, learnt
from aortaknn.detector.features.strip import Strip, interpolate
from aortaknn.detector.method import Definitions, Recipe
from aortaknn.detector.on_strip import OnStrip, strip_and_cells, strip_log_odds

SECOND_COLUMNS = "learnt, second pass"  # a table of `Examples`


@dataclass(frozen=True)
class OnLearnt(OnStrip):
    @classmethod
    def of(cls, recipe: Recipe, definitions: Definitions) -> "OnLearnt":
        return cls(recipe, definitions, partial(learnt.feature_planes, network=definitions.network))

    def second_planes(self, planes: np.ndarray, strip: Strip, log_odds: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [super().second_planes(planes, strip, log_odds), anatomical.feature_planes(strip)]
        )

    def columns(self, films: Sequence[Examples], first: Knn | None = None) -> np.ndarray:
        if first is None:
            return super().columns(films)
        tables = [self.prepared(film, first).tables[SECOND_COLUMNS] for film in films]
        return self.without_film_load(np.concatenate(tables), len(films))

    def prepared(self, film: Examples, first: Knn) -> Examples:
        """With the second pass's columns. The first has seen no study's films, so they serve every fold."""
        if film.strip is None or SECOND_COLUMNS in film.tables:
            return film
        strip, cells = strip_and_cells(film)
        planes = self.planes(strip)
        planes = self.second_planes(planes, strip, strip_log_odds(first, planes, strip))
        columns = interpolate(planes, cells)  # the first pass's lead them
        first_columns = {self.recipe.feature_set: columns[:, : learnt.FILTERS]}
        return replace(film, tables={**first_columns, **film.tables, SECOND_COLUMNS: columns})
