"""95% intervals from leaving patients out in turn: the sample size is their number, not that of pixels.

A statistic is an array: its value in the whole cohort, and then one for each row of `leave_out`.

Most measures get a jackknife t interval. Each patient is left out in turn, with all their films; beyond 1,000
patients, they are left out in 1,000 random groups. The interval is symmetric on a logit, log or Fisher scale,
except the bias's. Its degrees of freedom are Satterthwaite's, and at least 3, so it widens when a few
patients make most of the variance. Where patients do not differ at all, as with an error of 0 in every film,
there is none.

Proportions get Wilson's interval: 10 of 10 is 0.72 to 1. The deposits or pixels of one patient count as fewer
independent trials, by the jackknife's variance. Limits of agreement combine the intervals of the bias and of
the standard deviation, by adding their margins in squares.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from aortaknn._base.runtime import generator

FEWEST_PATIENTS = 10  # with fewer, no interval is given: it would not hold the truth 95% of the time
NO_INTERVAL = (np.nan, np.nan)
_MOST_TURNS = 1000  # a larger cohort is left out in random groups, which bounds the cost
_LEAST_FREEDOM = 3  # below it, Student's quantile is too large to say anything
_QUANTILE = 0.975
_ROUNDING = 1e-12  # a standard error below this is no spread at all


class Scale(NamedTuple):
    """An interval is symmetric on its scale, and so stays inside the statistic's range."""

    forward: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    back: Callable[[Any], Any]


UNBOUNDED = Scale(lambda x: x, lambda x: 1, lambda y: y)
POSITIVE = Scale(np.log, lambda x: 1 / x, np.exp)
BELOW_ONE = Scale(lambda x: -np.log1p(-x), lambda x: 1 / (1 - x), lambda y: -np.expm1(-y))
ZERO_TO_ONE = Scale(logit, lambda x: 1 / (x * (1 - x)), expit)
MINUS_ONE_TO_ONE = Scale(np.arctanh, lambda x: 1 / (1 - x**2), np.tanh)


def enough_patients(patients: Sequence[str], counted: Any = True) -> bool:
    """Whether an interval may rest on the `counted` rows, such as the films with calcium."""
    return len(set(np.asarray(patients)[np.broadcast_to(counted, len(patients))])) >= FEWEST_PATIENTS


def leave_out(patients: Sequence[str], seed: int) -> np.ndarray:
    """(turns, rows): 0 where a row's patient is left out, else 1. The same turns serve every method."""
    if not enough_patients(patients):
        return np.ones((0, len(patients)))
    names, patient_of_row = np.unique(np.asarray(patients, dtype=str), return_inverse=True)
    turns = min(len(names), _MOST_TURNS)
    turn_of_patient = generator(seed, "jackknife").permutation(len(names)) % turns
    return (np.arange(turns)[:, None] != turn_of_patient[patient_of_row]).astype(float)


def interval(statistic: np.ndarray, scale: Scale = UNBOUNDED) -> tuple[float, float]:
    """Missing where all patients agree, since a single point is no interval."""
    value = statistic[0]
    with np.errstate(all="ignore"):  # at the end of its range a statistic has no slope
        centre, reach = scale.forward(value), _margin(statistic) * scale.slope(value)
        if not np.isfinite(centre + reach):
            return NO_INTERVAL
        return float(scale.back(centre - reach)), float(scale.back(centre + reach))


def proportion_interval(share: np.ndarray, trials_by_patient: np.ndarray) -> tuple[float, float]:
    """Wilson's, for as many independent trials as the patients' spread is worth (Korn and Graubard).

    They are worth no less than if each patient's trials all came out alike. That decides at 0 and at 1.
    """
    if np.count_nonzero(trials_by_patient) < FEWEST_PATIENTS:
        return NO_INTERVAL
    value, normal = share[0], ndtri(_QUANTILE)
    trials = np.fmax(_worth(trials_by_patient), value * (1 - value) * (normal / _margin(share)) ** 2)
    pull = normal**2 / trials
    centre, reach = value + pull / 2, np.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return float(np.clip(low, 0, value)), float(np.clip(high, value, 1))  # against rounding at the ends


def _margin(statistic: np.ndarray) -> float:
    """The jackknife's standard error times Student's quantile.

    A few heavily calcified patients often make most of the variance. So the degrees of freedom are
    Satterthwaite's, from each patient's part in it, and not the number of patients.
    """
    turns = statistic[1:]
    if len(turns) == 0:
        return np.nan
    squares = (turns - turns.mean()) ** 2
    error = np.sqrt((len(turns) - 1) * squares.mean())
    if not error > _ROUNDING:
        return np.nan
    return float(error * stdtrit(np.clip(_worth(squares), _LEAST_FREEDOM, len(turns) - 1), _QUANTILE))


def _worth(weights: np.ndarray) -> float:
    """How many equal weights these are worth."""
    return float(weights.sum() ** 2 / (weights**2).sum())
