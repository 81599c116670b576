"""Fitting a detector to readers' grades: the bundled one, adapted, at the threshold that agrees with them.

A wall that was graded 0 holds no calcium. It gives real negatives from the site's own machines, and a
background into which simulated calcium is inserted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from aortaknn.detector.adapting import BUNDLED_AS_PATIENTS, adapt, bundled_detector
from aortaknn.detector.detector import Detector
from aortaknn.detector.features import Examples
from aortaknn.detector.features.examples import draw_pixels
from aortaknn.detector.features.patches import patches
from aortaknn.detector.features.strip import Strip, straighten
from aortaknn.detector.method import Recipe
from aortaknn.detector.on_learnt import OnLearnt
from aortaknn.film import Film
from aortaknn.scoring import score_grid
from aortaknn.scoring.walls import WallLine
from aortaknn.simulate import insert_calcium

INSERTED = " (inserted)"  # after a film's id, where an explanation shows its simulated calcium
MARGIN_MM = 3.0  # from a cell that is not clear: the reader's borders are not exactly ours
# However many films there are, their calcium is simulated, and may not outweigh the bundled detector.
MOST_PATIENTS_WITHOUT_MASKS = BUNDLED_AS_PATIENTS

_STEP = 0.25
_SHIFTS = np.arange(-3, 5 + _STEP, _STEP)  # of the threshold, in log-odds
_SMOOTHING = 0.5  # in log-odds: scores are whole numbers, so their agreement is ragged
_CAUTION = 0.02  # the agreement that a shift of 1 must gain with one patient, and a tenth of it with ten


def clear_walls(film: Film, clear: Sequence[bool], line: WallLine) -> np.ndarray:
    """The pixels of the region in the `clear` cells. `line` divides the anterior wall from the posterior."""
    assert film.frame is not None
    rows, columns = np.nonzero(film.region)
    along, ahead = film.frame.to_frame(rows, columns)
    edges, behind_line = film.frame.level_edges_mm, line.ahead_mm(along) - ahead
    is_clear, kept = np.reshape(clear, (-1, 2)), (along >= edges[0]) & (along <= edges[-1])
    for down in (-MARGIN_MM, MARGIN_MM):
        for across in (-MARGIN_MM, MARGIN_MM):
            kept &= is_clear[np.digitize(along + down, edges[1:-1]), (behind_line + across > 0).astype(int)]
    walls = np.zeros_like(film.region)
    walls[rows[kept], columns[kept]] = True
    return walls


def inserted_examples(film: Film, walls: np.ndarray, count: int, seed: int) -> Examples:
    """Points of the clear `walls`, once an aorta has been inserted into the film."""
    film = insert_calcium(replace(film, mask=None), seed)
    assert film.frame is not None
    pixels, labels, weights = draw_pixels(replace(film, region=walls), count, seed)
    strip, pictures = straighten(film), patches(film, pixels[labels == 1])
    cells = strip.cells(*film.frame.to_frame(*pixels.T))
    return Examples(film.id, film.id, labels, weights, pixels, {}, pictures, strip, cells, film.pixel_mm2)


class GradedFilm(NamedTuple):
    patient: str
    aac24: float  # the mean of its readers'
    strip: Strip


def fit_to_readers(
    masked: Sequence[Examples],
    inserted: Sequence[Examples],
    graded: Iterable[GradedFilm],
    recipe: Recipe,
    min_deposit_mm2: float,
    seed: int,
) -> Detector:
    """`inserted` are `inserted_examples`. With too little calcium, only the threshold moves."""
    masked = [film for film in masked if film.strip]
    films, with_masks = [*masked, *inserted], {film.patient for film in masked}
    patients = sorted({film.patient for film in films})
    if sum(int(film.labels.sum()) for film in films) > recipe.neighbors:
        worth = len(with_masks) + min(len(patients) - len(with_masks), MOST_PATIENTS_WITHOUT_MASKS)
        detector = adapt(films, recipe, seed, worth)
    else:
        detector = bundled_detector()
    method, thresholds = (
        OnLearnt.of(detector.recipe, detector.definitions),
        expit(logit(detector.threshold) + _SHIFTS),
    )

    totals, scores, judged = [], [], set()
    for film in graded:  # each is mapped without its own patient's points, as a new patient would be
        own = np.array(patients.index(film.patient)) if film.patient in patients else None
        probability = detector.passes.probability(method.classified(film.strip, detector.passes, own)[0])
        scores.append([_aac24(film.strip, probability >= level, min_deposit_mm2) for level in thresholds])
        totals.append(film.aac24)
        judged.add(film.patient)
    if len(set(totals)) < 2:  # films that all have one score cannot say where a threshold belongs
        return detector
    agreement = gaussian_filter1d(
        _concordance(np.array(scores), np.array(totals)), _SMOOTHING / _STEP, mode="nearest"
    )
    best = np.argmax(agreement - _CAUTION * _SHIFTS**2 / len(judged))
    return replace(detector, threshold=float(np.clip(round(thresholds[best], 3), 0.001, 0.999)))


def _aac24(strip: Strip, called: np.ndarray, min_deposit_mm2: float) -> int:
    if not (calcium := called & strip.inside).any():
        return 0
    cells = score_grid(
        calcium, strip.along_mm, strip.ahead_mm, strip.level_edges_mm, min_deposit_mm2=min_deposit_mm2
    )
    return int(cells.sum())


def _concordance(scores: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Lin's, of each column of (films, thresholds) with the readers' totals. It is all but ICC(2,1)."""
    by_chance = scores.var(axis=0) + totals.var() + (scores.mean(axis=0) - totals.mean()) ** 2
    return 1 - ((scores - totals[:, None]) ** 2).mean(axis=0) / by_chance
