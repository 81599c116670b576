"""Labelled points → a linear map."""

from collections.abc import Callable, Sequence

import numpy as np

from aortaknn._base.errors import unknown
from aortaknn._base.runtime import serial_blas
from aortaknn.metrics.base import Metric, Training, logo_error, rank_weights
from aortaknn.metrics.brownian import theoretical
from aortaknn.metrics.optimized import optimized
from aortaknn.metrics.unsupervised import empirical, euclidean, normalized

__all__ = ["METRICS", "Metric", "Training", "fit_metric", "logo_error", "rank_weights", "suits"]

METRICS: dict[str, Callable[[Training], Metric]] = {
    "euclidean": euclidean,
    "theoretical": theoretical,
    "normalized": normalized,
    "empirical": empirical,
    "optimized": optimized,
}
WITHOUT_LABELS = ("euclidean", "theoretical", "normalized", "empirical")  # any other is given them


def suits(metric: str, feature_set: str) -> bool:
    """The Brownian model describes the paper's features and no others."""
    return metric != "theoretical" or feature_set in ("derivatives", "all")


def fit_metric(
    name: str,
    points: np.ndarray,
    labels: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    *,
    scales: Sequence[float] | None = None,
    k: int = 15,
    seed: int = 0,
) -> Metric:
    """Fit one of METRICS. `optimized` reads labels, groups and k; `theoretical` reads only the scales."""
    if name not in METRICS:
        raise unknown("metric", name, METRICS)
    labels, groups = (None if values is None else np.asarray(values) for values in (labels, groups))
    with serial_blas():
        return METRICS[name](Training(np.asarray(points), labels, groups, scales, k, seed))
