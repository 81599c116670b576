"""Intervals from resampling patients: the sample size is their number, not the number of pixels."""

from collections.abc import Sequence

import numpy as np

from aortaknn.runtime import generator

DRAWS = 1000
FEWEST_PATIENTS = 3  # with fewer, resampling says nothing


def patient_draws(patients: Sequence[str], seed: int) -> np.ndarray:
    """(DRAWS, rows): how often each row's patient is drawn. The same draws serve every method, in pairs."""
    names, patient_of_row = np.unique(np.asarray(patients, dtype=str), return_inverse=True)
    if len(names) == 0:
        return np.zeros((DRAWS, 0), dtype=np.int64)
    counts = generator(seed, "bootstrap").multinomial(len(names), np.full(len(names), 1 / len(names)), DRAWS)
    return counts[:, patient_of_row]


def interval(values: np.ndarray) -> tuple[float, float]:
    """The central 95% of the draws in which the statistic is defined."""
    defined = np.asarray(values, dtype=float)
    defined = defined[np.isfinite(defined)]
    if len(defined) == 0:
        return np.nan, np.nan
    low, high = np.quantile(defined, [0.025, 0.975])
    return float(low), float(high)
