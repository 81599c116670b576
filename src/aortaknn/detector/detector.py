"""A fitted detector, and how it maps a film."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from aortaknn.detector.calibration import sigmoid
from aortaknn.detector.context import context_planes
from aortaknn.detector.knn_pass import KnnPass
from aortaknn.features import FEATURE_SETS
from aortaknn.features.anatomical import StripFeatures, feature_planes
from aortaknn.features.scale_space import ScaleSpace, tiles
from aortaknn.features.strip import Strip, interpolate, smooth, within_reach
from aortaknn.geometry import Film, bounding_window
from aortaknn.runtime import serial_blas

_TILE = 256, 256  # pixels classified at once, which is all that memory must hold of the features
SMOOTHING_MM = 1.0, 0.4  # along and ahead; without it, specks raise the score of a clear film

AtPixels = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Recipe:
    """The `detector` settings, and what its features were made with."""

    feature_set: str
    metric: str
    vote: str
    neighbors: int
    second_pass: bool
    scales: Sequence[float]
    scale_unit: str


@dataclass(frozen=True, eq=False)
class Detection:
    probability: np.ndarray  # float32 on the film's own grid, 0 outside the region
    features_at: AtPixels  # what the last pass saw at (rows, columns)
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Detector:
    """One kNN, or two over the same references."""

    recipe: Recipe
    first: KnnPass
    second: KnnPass | None  # reads the first pass's map too
    slope: float  # log-odds → probability at the region's true prevalence
    intercept: float
    threshold: float  # the probability from which a pixel counts as calcium
    # For each calcium reference, in order: its picture, its film's id, and its (row, column) there.
    patches: np.ndarray
    patch_films: np.ndarray
    patch_pixels: np.ndarray

    @property
    def last(self) -> KnnPass:
        return self.second or self.first

    def detect(self, film: Film) -> Detection:
        chosen = FEATURE_SETS[self.recipe.feature_set]
        source = chosen.extractor(film, self.recipe.scales, self.recipe.scale_unit)
        if isinstance(source, StripFeatures):
            return self._detect_on_strip(film, source)
        width = len(chosen.names(self.recipe.scales))

        def features_at(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return source.at(rows, columns)[:, :width]

        def in_tile(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            features = (
                source.in_tile(rows, columns)[:, :width]
                if isinstance(source, ScaleSpace)
                else features_at(rows, columns)
            )
            return self._probability(self.first.log_odds(features))

        return Detection(fill_region(film, in_tile), features_at)

    def _detect_on_strip(self, film: Film, source: StripFeatures) -> Detection:
        """Every cell of the straightened film is classified, and each pixel reads its place among them."""
        frame, strip = source.frame, source.strip
        planes = feature_planes(strip)
        log_odds = strip_log_odds(self.first, planes, strip)
        if self.second:
            planes = np.concatenate([planes, context_planes(strip, log_odds)])
            log_odds = strip_log_odds(self.second, planes, strip)
        with serial_blas():
            log_odds = smooth(log_odds, *SMOOTHING_MM)
        warnings = set()

        def in_tile(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            places = frame.to_frame(rows, columns)
            reached = (np.array(within_reach(frame, *places)) == places).all(axis=0)
            if not reached.all():
                warnings.add(
                    "Part of the region is too far from the lumbar spine to be aorta, and is mapped as 0."
                )
            return self._probability(interpolate(log_odds, strip.cells(*places))) * reached

        probability = fill_region(film, in_tile)
        return Detection(
            probability,
            lambda *pixel: interpolate(planes, strip.cells(*frame.to_frame(*pixel))),
            tuple(warnings),
        )

    def _probability(self, log_odds: np.ndarray) -> np.ndarray:
        return sigmoid(self.slope * log_odds + self.intercept)


def strip_log_odds(
    knn: KnnPass, planes: np.ndarray, strip: Strip, skipped: np.ndarray | None = None
) -> np.ndarray:
    """Of every cell; one outside the region takes the value of the nearest inside, for the filters' sake."""
    from scipy.ndimage import distance_transform_edt

    log_odds = np.zeros(strip.inside.shape, dtype=np.float32)
    log_odds[strip.inside] = knn.log_odds(planes[:, strip.inside].T, skipped)
    return log_odds[tuple(distance_transform_edt(~strip.inside, return_distances=False, return_indices=True))]


def fill_region(film: Film, in_tile: AtPixels) -> np.ndarray:
    """A float32 image with `in_tile(rows, columns)` over the region, a tile at a time, and 0 elsewhere."""
    image = np.zeros(film.region.shape, dtype=np.float32)
    for tile in tiles(bounding_window(film.region), *_TILE):
        rows, columns = np.nonzero(film.region[tile])
        if len(rows):
            image[tile][rows, columns] = in_tile(rows + tile[0].start, columns + tile[1].start)
    return image
