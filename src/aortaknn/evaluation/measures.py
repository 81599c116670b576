"""Statistics over films, each with an interval from resampling patients, as tidy tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from aortaknn.evaluation.bootstrap import FEWEST_PATIENTS, interval, patient_draws


class Cohort:
    """Some films, counted once (row 0 of every result) and as often as each draw takes their patient."""

    def __init__(self, patients: Sequence[str], seed: int) -> None:
        self.films = len(patients)
        self.patients = len(set(patients))
        self._counts = np.vstack([np.ones(self.films), patient_draws(patients, seed)])

    def total(self, values: np.ndarray) -> np.ndarray:
        """(films, ...) → (1 + draws, ...)."""
        return np.einsum("df,f...->d...", self._counts, np.asarray(values, dtype=float))

    def mean(self, values: np.ndarray) -> np.ndarray:
        return ratio(self.total(values), self.total(np.ones(np.shape(values))))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """The sample variance."""
        count = self.total(np.ones(self.films))
        return ratio(
            np.maximum(count * self.total(values**2) - self.total(values) ** 2, 0), count * (count - 1)
        )

    def estimate(self, statistic: np.ndarray) -> tuple[float, float, float]:
        """(value, low, high)."""
        if self.patients < FEWEST_PATIENTS or np.isnan(statistic[0]):
            return float(statistic[0]), np.nan, np.nan
        return float(statistic[0]), *interval(statistic[1:])

    def table(self, statistics: Mapping[str, np.ndarray]) -> pd.DataFrame:
        rows = [(name, *self.estimate(values), self.films) for name, values in statistics.items()]
        return pd.DataFrame(rows, columns=["measure", "value", "low", "high", "films"])

    def curve(self, name: str, statistic: np.ndarray) -> dict[str, np.ndarray]:
        """(1 + draws, points) → the columns `name`, `name`_low and `name`_high."""
        estimates = np.array([self.estimate(point) for point in statistic.T])
        return dict(zip((name, f"{name}_low", f"{name}_high"), estimates.T, strict=True))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Missing where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
