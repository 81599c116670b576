"""A differentiable form of Eq. 4 on a mini-batch, and its gradient.

A neighbour's rank becomes r_j = ½ + Σ_l sigmoid((ln d_j² − ln d_l²) / 0.1). The logarithms make the loss
blind to the size of L and robust to outliers. w_n becomes its Poisson limit, w(r) = Q(k+1, r) − e^(−r).
"""

import numpy as np

from aortaknn._base.runtime import compiled

SOFT_K = 15
CANDIDATES = 48  # w(48) is 1e-8
_LANES = 128


@compiled(fastmath={"nnan", "nsz", "reassoc"})
def nearest_candidates(
    distances: np.ndarray, anchor_groups: np.ndarray, groups: np.ndarray, nearest: np.ndarray
) -> None:
    """Fill each row of `nearest` with the columns of its smallest `distances`, barring the anchor's group."""
    count, width = nearest.shape[1], distances.shape[1]
    barred = np.float32(3e38)
    minima, values = np.empty(_LANES, np.float32), np.empty(width, np.float32)
    columns = np.empty(width, np.int64)
    for anchor in range(len(distances)):
        own = anchor_groups[anchor]
        for column in range(width):
            distances[anchor, column] = barred if groups[column] == own else distances[anchor, column]
        # The count-th smallest of the lanes' minima bounds the answer, and leaves few values to rank.
        for lane in range(_LANES):
            minima[lane] = barred
        for start in range(0, width, _LANES):
            for lane in range(min(_LANES, width - start)):
                minima[lane] = min(minima[lane], distances[anchor, np.uint64(start + lane)])
        bound = _smallest(count, minima, len(minima), barred)
        found = np.uint64(0)
        for lane in range(_LANES):
            if minima[lane] <= bound:
                for column in range(np.uint64(lane), np.uint64(width), np.uint64(_LANES)):
                    values[found], columns[found] = distances[anchor, column], column
                    found += np.uint64(distances[anchor, column] <= bound)
        size = np.int64(found)
        bound = _smallest(count, values, size, bound)
        kept = 0
        for at_bound in range(2):
            for entry in range(size):
                if kept < count and (values[entry] == bound if at_bound else values[entry] < bound):
                    nearest[anchor, kept] = columns[entry]
                    kept += 1


@compiled(_nrt=False, fastmath={"nnan", "nsz"})
def _smallest(count: int, values: np.ndarray, size: int, bound: float) -> float:
    """The count-th smallest of `values[:size]`, or `bound` if that is less. Counting needs no branch."""
    for entry in range(size):
        rank = np.int32(0)
        for other in range(size):
            rank = np.int32(rank + (values[other] <= values[entry]))
        bound = min(bound, values[entry] if rank >= count else bound)
    return bound


@compiled(fastmath=True)
def smooth_error(
    anchors: np.ndarray,
    references: np.ndarray,
    nearest: np.ndarray,
    wrong: np.ndarray,
    anchor_gradient: np.ndarray,
    reference_gradient: np.ndarray,
) -> float:
    """The anchors' mean w(r)-weighted share of `wrong` candidates; adds its gradient in the points.

    Work is done in the points' own precision.
    """
    count, real = nearest.shape[1], anchors.dtype.type
    scratch = np.empty((6, count), anchors.dtype)
    squared, power, rank, weight, series, by_rank = (
        scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5],
    )  # fmt: skip
    slopes = np.empty((count, count), anchors.dtype)
    total = 0.0
    for i in range(len(anchors)):
        largest = real(0)
        for j in range(count):
            distance = real(1e-12)
            for axis in range(anchors.shape[1]):
                distance += (anchors[i, axis] - references[nearest[i, j], axis]) ** 2
            squared[j], largest = distance, max(largest, distance)
        # sigmoid(10·(ln a − ln b)) = a¹⁰ / (a¹⁰ + b¹⁰), so no exponential is needed.
        for j in range(count):
            power[j] = max(squared[j] / largest, real(1e-3)) ** 10
        for j in range(count):
            below = real(0.5)
            for other in range(count):
                sigmoid = power[j] / (power[j] + power[other])
                slopes[j, other] = real(10) * sigmoid * (real(1) - sigmoid)
                below += sigmoid
            rank[j], weight[j], series[j] = below, 0, 1
        for term in range(1, SOFT_K + 1):  # w(r) = e^(−r)·Σ rⁿ/n!, n = 1..k
            for j in range(count):
                series[j] *= rank[j] * real(1 / term)
                weight[j] += series[j]
        mass, wrong_mass = real(0), real(0)
        for j in range(count):
            decay = np.exp(-rank[j])
            by_rank[j] = decay * (1 - series[j])  # w′(r)
            mass += decay * weight[j]
            wrong_mass += decay * weight[j] * wrong[i, j]
        share = wrong_mass / mass
        total += share
        for j in range(count):
            by_rank[j] *= (wrong[i, j] - share) / (mass * len(anchors))
        for j in range(count):
            by_log = real(0)
            for other in range(count):
                by_log += slopes[j, other] * (by_rank[j] - by_rank[other])
            pull = real(2) * by_log / squared[j] if squared[j] > real(1e-3) * largest else real(0)
            row = nearest[i, j]
            for axis in range(anchors.shape[1]):
                step = pull * (anchors[i, axis] - references[row, axis])
                anchor_gradient[i, axis] += step
                reference_gradient[row, axis] -= step
    return total / len(anchors)
