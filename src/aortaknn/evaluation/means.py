"""The mean of one value for each patient."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

FEWEST_FOR_MEAN = 3


def mean_with_interval(values: Sequence[float]) -> tuple[float, float | None, float | None]:
    """(mean, low, high) by Student's 95% interval. Too few values have none, and nor have equal ones."""
    count, mean = len(values), float(np.mean(values))
    if count < FEWEST_FOR_MEAN or np.ptp(values) == 0:
        return mean, None, None
    margin = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(count))
    return mean, mean - margin, mean + margin
