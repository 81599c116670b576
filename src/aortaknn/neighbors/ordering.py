"""An order of points in which each run of them is compact: the leaves of a k-d tree."""

import numpy as np

from aortaknn._base.runtime import compiled

_SPREAD_SAMPLE = 64  # points that choose a node's split


def kd_order(points: np.ndarray, leaf: int) -> np.ndarray:
    """A permutation of float32 `points`; every leaf but the last is full."""
    order = np.arange(len(points))
    scratch = np.empty(len(points), np.float32), np.empty((2, points.shape[1]), np.float32)
    _split(np.ascontiguousarray(points), leaf, order, *scratch, np.empty((64, 2), np.int64))
    return order


@compiled()
def _split(
    points: np.ndarray, leaf: int, order: np.ndarray, keys: np.ndarray, sums: np.ndarray, stack: np.ndarray
) -> None:
    stack[0, 0], stack[0, 1] = 0, len(order)
    depth = 1
    while depth:
        depth -= 1
        start, stop = stack[depth, 0], stack[depth, 1]
        if stop - start <= leaf:
            continue

        # Split the axis of the largest mean absolute deviation, which one outlier cannot decide.
        sample = range(start, stop, max(1, (stop - start) // _SPREAD_SAMPLE))
        share = np.float32(1 / len(sample))
        for axis in range(points.shape[1]):
            sums[0, axis] = sums[1, axis] = 0
        for position in sample:
            row = order[position]
            for axis in range(points.shape[1]):
                sums[0, axis] += share * points[row, axis]
        for position in sample:
            row = order[position]
            for axis in range(points.shape[1]):
                sums[1, axis] += abs(points[row, axis] - sums[0, axis])
        widest = 0
        for axis in range(points.shape[1]):
            if sums[1, axis] > sums[1, widest]:
                widest = axis
        for position in range(start, stop):
            keys[position] = points[order[position], widest]

        middle = start + (stop - start + leaf - 1) // leaf // 2 * leaf
        low, high = start, stop - 1
        while low < high:  # Hoare's selection
            pivot, i, j = keys[middle], low, high
            while i <= j:
                while keys[i] < pivot:
                    i += 1
                while keys[j] > pivot:
                    j -= 1
                if i <= j:
                    keys[i], keys[j] = keys[j], keys[i]
                    order[i], order[j] = order[j], order[i]
                    i, j = i + 1, j - 1
            if j < middle:
                low = i
            if middle < i:
                high = j
        stack[depth, 1] = middle
        stack[depth + 1, 0], stack[depth + 1, 1] = middle, stop
        depth += 2
