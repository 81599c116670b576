"""Fitting a detector to readers' grades: the bundled one, adapted, at the threshold that agrees with them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from aortaknn.detector.adapting import BUNDLED_AS_PATIENTS, adapt, bundled_detector
from aortaknn.detector.detector import Detector
from aortaknn.detector.features import Examples
from aortaknn.detector.features.strip import Strip
from aortaknn.detector.method import Recipe
from aortaknn.detector.on_learnt import OnLearnt
from aortaknn.scoring import score_grid

# However many films there are, their calcium is simulated, and may not outweigh the bundled detector.
MOST_PATIENTS_WITHOUT_MASKS = BUNDLED_AS_PATIENTS

_STEP = 0.25
_SHIFTS = np.arange(-3, 5 + _STEP, _STEP)  # of the threshold, in log-odds
_SMOOTHING = 0.5  # in log-odds: scores are whole numbers, so their agreement is ragged
_CAUTION = 0.02  # the agreement that a shift of 1 must gain with one patient, and a tenth of it with ten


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
    """`inserted` are `graded.inserted_examples`. With too little calcium, only the threshold moves."""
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
