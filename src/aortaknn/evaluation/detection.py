"""One labelled film's map, reduced to the few counts that Dice, Brier, reliability and FROC need."""

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.film import Film, bounding_window
from aortaknn.scoring.deposits import MIN_DEPOSIT_MM2, label_deposits

FROC_THRESHOLDS = np.arange(1, 40) / 40
RELIABILITY_EDGES = np.arange(11) / 10
HIT_SHARE = (
    0.2  # of a detection's pixels must be annotated; painting the whole region therefore finds nothing
)


def film_detection(
    film: Film, probability: np.ndarray, threshold: float, min_deposit_mm2: float
) -> dict[str, np.ndarray]:
    """Counts over the film's region, which add across films, and its pixel's area.

    A detection is a deposit of `probability >= threshold` of at least `min_deposit_mm2`. The annotation keeps
    the default minimum, so that a detector that ignores small deposits is charged for missing them.
    """
    if film.mask is None:
        raise InputError(f"{film.id} has no mask, so its map cannot be evaluated.")
    box, pixel_mm2 = bounding_window(film.region), film.pixel_mm2
    region, mask, chance = film.region[box], film.mask[box], probability[box]
    annotated, annotated_count = label_deposits(mask & region, pixel_mm2, MIN_DEPOSIT_MM2)

    def detect(level: float) -> tuple[np.ndarray, int]:
        return label_deposits((chance >= float(level)) & region, pixel_mm2, min_deposit_mm2)

    detected, detected_count = detect(threshold)
    values, truth = chance[region].astype(float), mask[region]
    bins, bin_count = np.digitize(values, RELIABILITY_EDGES[1:-1]), len(RELIABILITY_EDGES) - 1
    summary = {
        "annotated_pixels": np.count_nonzero(annotated),
        "detected_pixels": np.count_nonzero(detected),
        "shared_pixels": np.count_nonzero(detected[annotated > 0]),
        "squared_error": ((values - truth) ** 2).sum(),
        "bin_pixels": np.bincount(bins, minlength=bin_count),
        "bin_probability": np.bincount(bins, values, bin_count),
        "bin_calcium": np.bincount(bins[truth], minlength=bin_count),
        "pixel_mm2": np.nan if pixel_mm2 is None else pixel_mm2,
        "deposits": annotated_count,
        "found_and_false": _match(detected, detected_count, annotated),
        "froc_found_and_false": [_match(*detect(level), annotated) for level in FROC_THRESHOLDS],
    }
    return {name: np.asarray(value) for name, value in summary.items()}


def _match(detected: np.ndarray, count: int, annotated: np.ndarray) -> tuple[int, int]:
    """(annotated deposits that a hit overlaps, detections that are not hits)."""
    on_calcium = annotated > 0
    sizes = np.bincount(detected[detected > 0], minlength=count + 1)
    hit = np.bincount(detected[on_calcium], minlength=count + 1) >= HIT_SHARE * sizes
    hit[0] = False
    return len(np.unique(annotated[on_calcium][hit[detected[on_calcium]]])), count - int(hit.sum())
