"""Scores → probabilities at the region's true prevalence, and the threshold that calls a pixel calcium."""

import numpy as np

CALLED_SHARE = 0.85  # below 1, because a false speck adds a grade, and a trimmed edge seldom loses one
_RIDGE = 1.0  # in points: keeps separable classes from an infinite slope
_LEAST_SLOPE = 0.05  # per standard deviation: calibration may never turn the ranking round


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def platt_scaling(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """(slope, intercept) of a weighted logistic regression, by Newton's method with bounded steps."""
    centre, spread = scores.mean(), scores.std() or 1.0
    design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])
    weights = weights / weights.mean()
    prevalence = np.average(labels, weights=weights).clip(1e-6, 1 - 1e-6)
    start = np.array([1.0, np.log(prevalence / (1 - prevalence))])
    line = start.copy()
    for _ in range(50):
        chance = sigmoid(np.einsum("ij,j->i", design, line))
        gradient = np.einsum("ij,i->j", design, weights * (chance - labels)) + _RIDGE * (line - start)
        curvature = np.einsum(
            "ij,ik,i->jk", design, design, weights * chance * (1 - chance)
        ) + _RIDGE * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        line -= step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-7:
            break
    if line[0] < _LEAST_SLOPE:
        line = np.array([_LEAST_SLOPE, start[1]])
    return float(line[0] / spread), float(line[1] - line[0] * centre / spread)


def area_threshold(probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The threshold that calls CALLED_SHARE of as much area as is annotated.

    It is far steadier than the threshold of best Dice, whose peak is flat.
    """
    order = np.argsort(-probabilities, kind="stable")
    last = np.searchsorted(np.cumsum(weights[order]), CALLED_SHARE * (weights * labels).sum()).clip(
        max=len(order) - 1
    )
    return float(np.clip(np.floor(1000 * probabilities[order[last]]) / 1000, 0.001, 0.999))
