"""Weighted ROC, AUC and average precision, pooled over films, with intervals from leaving patients out.

A film is kept as a histogram of its scores, so that a cohort of any size fits in memory and the jackknife
is one matrix product. Scores are log-odds, rounded to 1/256 near zero and to 0.4% of themselves far from it.

That moves an AUC by less than 0.001.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aortaknn._base.runtime import serial_blas
from aortaknn.evaluation.jackknife import (
    MINUS_ONE_TO_ONE,
    ZERO_TO_ONE,
    Scale,
    enough_patients,
    interval,
    leave_out,
)
from aortaknn.film.film import pixel_weights

_BINS_PER_UNIT = 256
_CURVE_POINTS = 300


def score_histogram(log_odds: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows of (bin, weight of background, weight of calcium)."""
    return _histogram(np.rint(_in_bins(log_odds)), labels, weights)


def map_histogram(probability: np.ndarray, calcium: np.ndarray) -> np.ndarray:
    """`score_histogram` of probabilities, one for each pixel."""
    chance = probability.astype(np.float64).clip(1e-30, 1 - 1e-9)
    places = _in_bins(np.log(chance) - np.log1p(-chance))
    # Most of a map lies just above its floor of no votes, where smoothing's tails still rank.
    floor = places[probability > 0].min(initial=places.max())
    above = places - floor
    finer = np.rint(floor) + 0.5 + np.floor(np.log2(above.clip(2**-15, 1))) / 16
    return _histogram(np.where((above >= 0) & (above < 1), finer, np.rint(places)), calcium, 1.0)


def by_area(histograms: Sequence[np.ndarray], pixel_mm2: Sequence[float | None]) -> list[np.ndarray]:
    """Films' histograms of pixels → histograms of area, which can be pooled whatever their resolution."""
    areas = pixel_weights(pixel_mm2)
    return [histogram * (1, area, area) for histogram, area in zip(histograms, areas, strict=True)]


def _in_bins(log_odds: np.ndarray) -> np.ndarray:
    return np.arcsinh(log_odds) * _BINS_PER_UNIT


def _histogram(keys: np.ndarray, labels: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    bins, place = np.unique(keys, return_inverse=True)
    return np.column_stack([bins, *(np.bincount(place, weights * (labels == label)) for label in (0, 1))])


class Ranking(NamedTuple):
    """Element 0 is the cohort as it is; each of the rest leaves a patient out."""

    auc: np.ndarray
    average_precision: np.ndarray
    scale: Scale = ZERO_TO_ONE

    def minus(self, other: "Ranking") -> "Ranking":
        """Paired differences: both must come from the same films and seed."""
        return Ranking(
            self.auc - other.auc, self.average_precision - other.average_precision, MINUS_ONE_TO_ONE
        )

    def columns(self, suffix: str = "") -> dict[str, float]:
        columns: dict[str, float] = {}
        for name, values in (("auc", self.auc), ("average_precision", self.average_precision)):
            low, high = interval(values, self.scale)
            columns |= {
                name + suffix: float(values[0]),
                f"{name}{suffix}_low": low,
                f"{name}{suffix}_high": high,
            }
        return columns


def ranking(histograms: Sequence[np.ndarray], patients: Sequence[str] = (), seed: int = 0) -> Ranking:
    """AUC and average precision of the pooled films; with intervals, if enough `patients` have calcium."""
    counts = np.ones((1, len(histograms)))
    if len(patients) and enough_patients(patients, [histogram[:, 2].any() for histogram in histograms]):
        counts = np.vstack([counts, leave_out(patients, seed)])
    with serial_blas():
        background, calcium = counts @ _stacked(histograms)
    false, true = background.cumsum(axis=1), calcium.cumsum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):  # a film without calcium has neither
        auc = (background * (true - calcium / 2)).sum(axis=1) / (false[:, -1] * true[:, -1])
        precision = (calcium * true / np.maximum(true + false, 1e-300)).sum(axis=1) / true[:, -1]
    return Ranking(auc, precision)


def curve(histograms: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """The pooled ROC and precision-recall curves, from the strictest threshold down."""
    false, true = _stacked(histograms).sum(axis=1).cumsum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = false / false[-1], true / true[-1]
    travelled = np.nan_to_num(rates[0]) + np.nan_to_num(rates[1])
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _CURVE_POINTS)))
    return {
        "false_positive_rate": np.r_[0, rates[0][kept]],
        "true_positive_rate": np.r_[0, rates[1][kept]],
        "precision": np.r_[np.nan, (true / (true + false))[kept]],
    }


def _stacked(histograms: Sequence[np.ndarray]) -> np.ndarray:
    """(class, film, bin), highest score first."""
    bins = np.unique(np.concatenate([-histogram[:, 0] for histogram in histograms]))
    weights = np.zeros((2, len(histograms), len(bins)))
    for film, histogram in enumerate(histograms):
        weights[:, film, np.searchsorted(bins, -histogram[:, 0])] = histogram[:, 1:].T
    return weights
