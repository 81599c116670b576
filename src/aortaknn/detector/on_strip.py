"""Detecting on the straightened film: every cell is classified, and each pixel reads its place among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.ndimage import distance_transform_edt

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import in_threads, serial_blas
from aortaknn.classifier.knn import Knn
from aortaknn.detector.context import CONTEXT_COLUMNS, context_planes
from aortaknn.detector.features import FEATURE_SETS, Examples
from aortaknn.detector.features.examples import pooled_labels
from aortaknn.detector.features.sets import Planes
from aortaknn.detector.features.strip import (
    AHEAD_MM,
    ALONG_MM,
    Strip,
    interpolate,
    smooth,
    straighten,
    within_reach,
)
from aortaknn.detector.method import (
    Definitions,
    Detection,
    Fit,
    Passes,
    Recipe,
    Scorer,
    fill_region,
    knn_over,
)
from aortaknn.film import Film
from aortaknn.metrics import Training, fit_metric
from aortaknn.metrics.optimized import Schedule, optimized

_BACKGROUND_SHARE = 0.375  # of a film's sampled background, which is kept
_CALCIUM_TO_BACKGROUND = 1 / 3
_FEWEST_FOR_FILM_LOAD = 4
FIRST_SCHEDULE = Schedule(rank=10, steps=120, rate=0.03, references=2_048, checkpoints=1, judging_share=0)
SECOND_SCHEDULE = replace(FIRST_SCHEDULE, rank=8)

Maps = Sequence[np.ndarray] | None  # the first pass's log-odds on each training film's strip


@dataclass(frozen=True)
class OnStrip:
    recipe: Recipe
    definitions: Definitions
    planes: Planes

    def references(self, films: Sequence[Examples]) -> list[Examples]:
        """A strip has about 12,000 cells, so fewer points do than the paper takes.

        Calcium points are taken in proportion to each film's calcium, or one speck would count as much as
        a whole calcified wall.
        """
        areas = {
            film: film.weights[film.labels == 1].sum() / film.weights.sum() * film.strip.inside.sum()
            for film in films
            if film.strip
        }
        background = {film: np.ceil(np.count_nonzero(film.labels == 0) * _BACKGROUND_SHARE) for film in areas}
        per_cell = _CALCIUM_TO_BACKGROUND * sum(background.values()) / (sum(areas.values()) or 1)
        return [film.leading([background[film], np.ceil(area * per_cell)]) for film, area in areas.items()]

    def columns(self, films: Sequence[Examples], first: Knn | None = None) -> np.ndarray:
        return self._columns(films, None if first is None else self._first_maps(films, first))

    def fit(self, films: Sequence[Examples], judged: np.ndarray, seed: int) -> Fit:
        recipe, k = self.recipe, self.recipe.neighbors
        labels, groups = pooled_labels(films, k)

        fit_pass = partial(self.fit_pass, labels, groups, seed)
        second, maps = None, None
        first = fit_pass(
            self._columns(films), FIRST_SCHEDULE, min(k, max(2, k // 2)) if recipe.second_pass else k
        )
        if recipe.second_pass:
            maps = self._first_maps(films, first)
            second = fit_pass(self._columns(films, maps), SECOND_SCHEDULE, k)
        around = self._columns_around(films, maps, judged)
        return Fit(
            first,
            second,
            np.mean([(second or first).log_odds(one, groups[judged]) for one in around], axis=0),
        )

    def fit_pass(
        self,
        labels: np.ndarray,
        groups: np.ndarray,
        seed: int,
        points: np.ndarray,
        schedule: Schedule,
        k: int,
    ) -> Knn:
        if self.recipe.metric == "optimized":
            with serial_blas():
                metric = optimized(Training(points, labels, groups, None, k, seed), schedule)
        else:
            metric = fit_metric(self.recipe.metric, points, labels, groups, k=k, seed=seed)
        return knn_over(metric, points, labels, groups, k, self.recipe.vote)

    def detect(self, film: Film, passes: Passes) -> Detection:
        if (frame := film.frame) is None:
            raise InputError(f"Row {film.id!r}: this detector needs landmarks and a pixel size.")
        strip = straighten(film)
        log_odds, planes = self.classified(strip, passes)
        warnings = set()

        def in_tile(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            places = frame.to_frame(rows, columns)
            reached = (np.array(within_reach(frame, *places)) == places).all(axis=0)
            if not reached.all():
                warnings.add(
                    "Part of the region is too far from the lumbar spine to be aorta, and is mapped as 0."
                )
            return passes.probability(interpolate(log_odds, strip.cells(*places))) * reached

        probability = fill_region(film, in_tile, in_threads)
        return Detection(
            probability,
            lambda *pixels: interpolate(planes, strip.cells(*frame.to_frame(*pixels))),
            tuple(warnings),
        )

    def classified(
        self, strip: Strip, passes: Passes, skipped: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(each cell's log-odds, the planes that the last pass saw). The second leaves `skipped` out."""
        planes = self.planes(strip)
        log_odds = strip_log_odds(passes.first, planes, strip)
        if passes.second:
            planes = self.second_planes(planes, strip, log_odds)
            log_odds = strip_log_odds(passes.second, planes, strip, skipped) + passes.first_weight * log_odds
        with serial_blas():
            return smooth(log_odds, *self.definitions.smoothing_mm), planes

    def second_planes(self, planes: np.ndarray, strip: Strip, log_odds: np.ndarray) -> np.ndarray:
        return np.concatenate([planes, context_planes(strip, log_odds, self.definitions.aorta)])

    def _first_maps(self, films: Sequence[Examples], first: Knn) -> list[np.ndarray]:
        """Each is made without its patient's own points, so its context is as unsure as a new patient's."""
        starts = np.cumsum([0, *(len(film.labels) for film in films[:-1])])
        return [
            strip_log_odds(first, self.planes(strip), strip, group)
            for (strip, _), group in zip(map(strip_and_cells, films), first.groups[starts], strict=True)
        ]

    def _columns(self, films: Sequence[Examples], maps: Maps = None) -> np.ndarray:
        points = np.concatenate(
            [film.features(self.recipe.feature_set, self.recipe.scales) for film in films]
        )
        if maps is None:
            return points
        context = np.concatenate(
            [
                interpolate(context_planes(strip, log_odds, self.definitions.aorta), cells)
                for (strip, cells), log_odds in zip(map(strip_and_cells, films), maps, strict=True)
            ]
        )
        return self.without_film_load(np.hstack([points, context]), len(films))

    def without_film_load(self, columns: np.ndarray, films: int) -> np.ndarray:
        """That column has one value a film. If a few films agree on it by chance, it gets a huge weight."""
        if films < _FEWEST_FOR_FILM_LOAD:
            features = len(FEATURE_SETS[self.recipe.feature_set].names(self.recipe.scales))
            columns[:, features + CONTEXT_COLUMNS.index("wall_load_of_film")] = 0
        return columns

    def _columns_around(self, films: Sequence[Examples], maps: Maps, chosen: np.ndarray) -> list[np.ndarray]:
        """The columns at four places round each chosen point: their mean score is the smoothed map's."""
        offsets = (
            np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
            * self.definitions.smoothing_mm
            / (ALONG_MM, AHEAD_MM)
        )
        ends = np.cumsum([len(film.labels) for film in films[:-1]], dtype=int)
        columns = []
        for number, (film, own) in enumerate(zip(films, np.split(chosen, ends), strict=True)):
            strip, cells = strip_and_cells(film)
            planes = self.planes(strip)
            if maps is not None:
                planes = self.second_planes(planes, strip, maps[number])
            columns.append([interpolate(planes, cells[own] + offset) for offset in offsets])
        return list(np.concatenate(columns, axis=1))


def strip_log_odds(
    scorer: Scorer, planes: np.ndarray, strip: Strip, skipped: np.ndarray | None = None
) -> np.ndarray:
    """Of every cell; one outside the region takes the value of the nearest inside, for the filters' sake."""
    log_odds = np.zeros(strip.inside.shape, dtype=np.float32)
    log_odds[strip.inside] = scorer.log_odds(planes[:, strip.inside].T, skipped)
    return log_odds[tuple(distance_transform_edt(~strip.inside, return_distances=False, return_indices=True))]


def strip_and_cells(film: Examples) -> tuple[Strip, np.ndarray]:
    assert film.strip is not None and film.cells is not None
    return film.strip, film.cells
