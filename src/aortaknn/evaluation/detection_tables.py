"""Many films' detection counts → Dice, Brier score, reliability and FROC, with intervals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from aortaknn._base.errors import InputError
from aortaknn.evaluation.detection import FROC_THRESHOLDS, RELIABILITY_EDGES
from aortaknn.evaluation.jackknife import BELOW_ONE, POSITIVE, ZERO_TO_ONE
from aortaknn.evaluation.measures import Jackknife, curve_columns, ratio
from aortaknn.film.film import pixel_weights

# Sums over pixels, which are pooled by area.
_OF_PIXELS = (
    *("annotated_pixels", "detected_pixels", "shared_pixels", "squared_error"),
    *("bin_pixels", "bin_probability", "bin_calcium"),
)


class DetectionTables(NamedTuple):
    measures: pd.DataFrame  # measure, value, low, high, films
    froc: pd.DataFrame  # threshold, false_per_film, sensitivity; the last two with _low and _high
    reliability: pd.DataFrame  # bin_low, bin_high, pixels, probability, observed (with _low and _high)


def film_dice(summary: Mapping[str, np.ndarray]) -> float:
    """Missing for a film without annotated calcium, where one pixel would turn a 1 into a 0."""
    if summary["annotated_pixels"] == 0:
        return np.nan
    return float(2 * summary["shared_pixels"] / (summary["annotated_pixels"] + summary["detected_pixels"]))


def detection_tables(
    summaries: Sequence[Mapping[str, np.ndarray]], patients: Sequence[str], seed: int
) -> DetectionTables:
    """From each film's `film_detection` and its patient."""
    if not summaries:
        raise InputError("No film has both a mask and a map, so there is no detection to evaluate.")
    counts = {name: np.array([summary[name] for summary in summaries]) for name in summaries[0]}
    pixels_by_bin = counts["bin_pixels"].sum(axis=0)
    areas = pixel_weights([None if np.isnan(area) else area for area in counts["pixel_mm2"]])
    counts |= {name: (counts[name].T * areas / areas.mean()).T for name in _OF_PIXELS}
    cohort = Jackknife(patients, seed)
    total = {name: cohort.total(values) for name, values in counts.items()}

    calcified = counts["annotated_pixels"] > 0
    with_calcium, without = (
        Jackknife(np.array(patients)[kept].tolist(), seed) for kept in (calcified, ~calcified)
    )
    dice = np.array([film_dice(summary) for summary in summaries])
    pixels = total["bin_pixels"].sum(axis=1)
    prevalence = total["bin_calcium"].sum(axis=1) / pixels
    brier = total["squared_error"] / pixels
    pooled_dice = ratio(2 * total["shared_pixels"], total["annotated_pixels"] + total["detected_pixels"])
    found, false = counts["found_and_false"].T
    over_all_films = {
        "pooled_dice": cohort.estimate(pooled_dice, ZERO_TO_ONE, calcified),
        "brier": cohort.estimate(brier, ZERO_TO_ONE),
        "brier_skill": cohort.estimate(1 - ratio(brier, prevalence * (1 - prevalence)), BELOW_ONE, calcified),
        "deposit_sensitivity": cohort.proportion(found, counts["deposits"]),
        "false_detections_per_film": cohort.estimate(cohort.mean(false), POSITIVE),
    }
    measures = [
        with_calcium.table({"dice": with_calcium.estimate(with_calcium.mean(dice[calcified]), ZERO_TO_ONE)}),
        without.table(
            {"clear_film_specificity": without.proportion(counts["detected_pixels"][~calcified] == 0)}
        ),
        cohort.table(over_all_films),
    ]
    measures[-1].loc[measures[-1]["measure"] == "deposit_sensitivity", "films"] = sum(counts["deposits"] > 0)
    found_by_level, false_by_level = counts["froc_found_and_false"].T
    froc = {
        "threshold": FROC_THRESHOLDS,
        **curve_columns(
            "false_per_film", (cohort.estimate(cohort.mean(false), POSITIVE) for false in false_by_level)
        ),
        **curve_columns(
            "sensitivity", (cohort.proportion(found, counts["deposits"]) for found in found_by_level)
        ),
    }
    reliability = {
        "bin_low": RELIABILITY_EDGES[:-1],
        "bin_high": RELIABILITY_EDGES[1:],
        "pixels": pixels_by_bin,
        "probability": ratio(total["bin_probability"][0], total["bin_pixels"][0]),
        **curve_columns("observed", map(cohort.proportion, counts["bin_calcium"].T, counts["bin_pixels"].T)),
    }
    return DetectionTables(
        pd.concat(measures, ignore_index=True), pd.DataFrame(froc), pd.DataFrame(reliability)
    )
