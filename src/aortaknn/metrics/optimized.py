"""The optimised metric: stochastic gradient descent on the smoothed Eq. 4."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import generator
from aortaknn.metrics.base import Checkpoint, Metric, Training, logo_error, principal_axes
from aortaknn.neighbors import NeighborIndex

_JUDGING_QUERIES = 2_000
_JUDGING_REFERENCES = 16_000
_ANCHORS_AT_ONCE = 32  # their distances stay in the second-level cache
_RIDGE = 0.1  # of the mean eigenvalue: full whitening magnifies noise, and ends worse than it began


@dataclass(frozen=True)
class Schedule:
    rank: int = 16
    steps: int = 200
    rate: float = 0.03  # a step's size, as a share of ‖L‖
    anchors: int = 256
    references: int = 4_096
    checkpoints: int = 4
    judging_share: float = 0.2  # of the groups, kept out of the gradient to judge checkpoints


def optimized(training: Training, schedule: Schedule = Schedule()) -> Metric:
    """Learn the metric that lowers kNN's leave-one-group-out error, Eq. 4 of [1]_.

    Parameters
    ----------
    training : Training
        Without two groups or more, each point is a group of its own.
    schedule : Schedule
        The rank and the descent's sizes. The notes give the defaults.

    Returns
    -------
    Metric
        Its `history` holds each checkpoint's error.

    Raises
    ------
    InputError
        Without labels of at least two classes.

    Notes
    -----
    Eq. 4 is the share of a point's k nearest neighbours, from other groups, that have the wrong label. Among
    U points the n-th is weighted by w_n = P(1 ≤ Binomial(U, n/U) ≤ k). We average it over the classes.

    Descent makes ranks soft, by sigmoids of log distance ratios, and uses w_n's Poisson limit at k = 15 (see
    `smooth_error`). It starts from the normalized metric's 16 leading axes and takes 200 Adam steps, each on
    256 anchors and 4,096 references. A fifth of the groups are kept out of the gradient, and the exact Eq. 4
    on them picks one of five checkpoints, the start included.

    References
    ----------
    .. [1] Chen C, Chernoff K, Karemore G, Lo P, Nielsen M, Lauze F. Novel classification using adaptive
       metric k-NN. 1st IEEE Workshop on Kernels and Distances for Computer Vision (ICCV), 2011.
    """
    if training.labels is None or len(np.unique(training.labels)) < 2:
        raise InputError("The optimized metric learns from labels, and needs at least two classes.")
    random = generator(training.seed, "optimized metric")
    labels = np.unique(training.labels, return_inverse=True)[1]
    groups = _group_codes(training.groups, labels)
    variances, axes = principal_axes(training.points)
    softened = np.sqrt(variances + _RIDGE * variances.mean())
    basis = axes / softened
    points = ((training.points - training.points.mean(axis=0, dtype=np.float64)) @ basis).astype(np.float32)

    judging = _judging_rows(labels, groups, schedule.judging_share, random)
    learning = np.flatnonzero(~judging)
    judge = _judge(points, labels, groups, judging, training.k, random)
    start = np.diag(softened)[:, : schedule.rank]
    maps = _descend(points[learning], labels[learning], groups[learning], start, schedule, random)
    errors = {step: judge(linear_map) for step, linear_map in maps.items()}
    best = min(errors, key=errors.__getitem__)
    history = tuple(Checkpoint(step, error, step == best) for step, error in errors.items())
    return Metric(basis @ maps[best], history)


def batch_gradient(
    anchors: np.ndarray,
    references: np.ndarray,
    linear_map: np.ndarray,
    nearest: np.ndarray,
    wrong: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The smoothed error of one batch with its candidates fixed, and its gradient in L."""
    from aortaknn.metrics.smooth_error import smooth_error

    mapped = anchors @ linear_map, references @ linear_map
    by_anchor, by_reference = np.zeros_like(mapped[0]), np.zeros_like(mapped[1])
    error = smooth_error(*mapped, nearest, wrong.astype(anchors.dtype), by_anchor, by_reference)
    return error, anchors.T @ by_anchor + references.T @ by_reference


def _descend(
    points: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    start: np.ndarray,
    schedule: Schedule,
    random: np.random.Generator,
) -> dict[int, np.ndarray]:
    """Adam with one shared second moment and a decaying rate, on the sphere ‖L‖ = 1. Returns step → L."""
    from aortaknn.metrics.smooth_error import CANDIDATES

    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    linear_map = (start / np.linalg.norm(start)).astype(np.float32)
    momentum, power = np.zeros_like(linear_map), 0.0
    maps = {0: linear_map}
    for step in range(1, schedule.steps + 1):
        anchors, references = (_balanced(classes, n, random) for n in (schedule.anchors, schedule.references))
        reference_groups = groups[references]
        count = min(CANDIDATES, len(references) - np.bincount(reference_groups).max())
        if count > 1:
            near, far = points.take(anchors, axis=0), points.take(references, axis=0)
            nearest = _candidates(
                near @ linear_map, far @ linear_map, groups[anchors], reference_groups, count
            )
            wrong = labels[references].take(nearest) != labels[anchors, None]
            gradient = batch_gradient(near, far, linear_map, nearest, wrong)[1]
            momentum = 0.9 * momentum + 0.1 * gradient
            power = 0.99 * power + 0.01 * float(np.square(gradient).sum())
            direction = momentum / (1 - 0.9**step) / ((power / (1 - 0.99**step)) ** 0.5 + 1e-12)
            linear_map = linear_map - schedule.rate * (1 - (step - 1) / schedule.steps) * direction
            linear_map /= np.linalg.norm(linear_map)
        if step * schedule.checkpoints % schedule.steps < schedule.checkpoints:
            maps[step] = linear_map
    return maps


def _candidates(
    anchors: np.ndarray, references: np.ndarray, anchor_groups: np.ndarray, groups: np.ndarray, count: int
) -> np.ndarray:
    """Each anchor's `count` nearest references from other groups, in no order."""
    from aortaknn.metrics.smooth_error import nearest_candidates

    # |x|² − 2q·x as one product; |q|² changes no rank.
    left = np.column_stack([-2 * anchors, np.ones(len(anchors), np.float32)])
    right = np.empty((left.shape[1], len(references)), np.float32)
    right[:-1], right[-1] = references.T, np.einsum("ij,ij->i", references, references)
    nearest = np.empty((len(anchors), count), dtype=np.int64)
    for start in range(0, len(anchors), _ANCHORS_AT_ONCE):
        some = slice(start, start + _ANCHORS_AT_ONCE)
        nearest_candidates(left[some] @ right, anchor_groups[some], groups, nearest[some])
    return nearest


def _balanced(classes: list[np.ndarray], count: int, random: np.random.Generator) -> np.ndarray:
    """About `count` different rows, as evenly from each class as its size allows."""
    each = max(1, count // len(classes))
    return np.concatenate(
        [
            rows if len(rows) <= each else random.choice(rows, each, replace=False, shuffle=False)
            for rows in classes
        ]
    )


def _group_codes(groups: np.ndarray | None, labels: np.ndarray) -> np.ndarray:
    """Without at least two groups, each point is its own: Eq. 4 is then the leave-one-out error."""
    codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
    return (np.arange(len(labels)) if codes is None or codes.max() == 0 else codes).astype(np.int32)


def _judging_rows(
    labels: np.ndarray, groups: np.ndarray, wanted: float, random: np.random.Generator
) -> np.ndarray:
    """Whole groups to keep out of the gradient, with every class on both sides; none if there are too few."""
    count, classes = groups.max() + 1, labels.max() + 1
    held = round(count * wanted)
    # Of a few draws take the one whose rarest class is best represented: a patient may have no calcium.
    best, best_share = np.zeros(len(labels), dtype=bool), 0.0
    for _ in range(8 if held else 0):
        judging = (random.permutation(count) < held)[groups]
        shares = np.bincount(labels[judging], minlength=classes) / np.bincount(labels)
        share = min(np.min(shares), wanted * 0.75) if shares.max() <= 0.5 else 0.0
        if share > best_share:
            best, best_share = judging, share
    return best


def _judge(
    points: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    judging: np.ndarray,
    k: int,
    random: np.random.Generator,
) -> Callable[[np.ndarray], float]:
    """L → Eq. 4 of the judging groups (or, with none, of all) against a fixed sample of the others."""
    asking = judging if judging.any() else ~judging
    classes = [np.flatnonzero(asking & (labels == label)) for label in np.unique(labels)]
    queries = _balanced(classes, _JUDGING_QUERIES, random)
    references = random.permutation(np.flatnonzero(~judging))[:_JUDGING_REFERENCES]
    own = np.bincount(groups[references], minlength=groups.max() + 1)[groups[queries]].max()
    k = min(k, len(references) - own)

    def error(linear_map: np.ndarray) -> float:
        index = NeighborIndex(points[references] @ linear_map, groups[references])
        nearest = index.query(points[queries] @ linear_map, k, groups[queries])[1]
        return logo_error(labels[queries], labels[references][nearest], len(references))

    return error
