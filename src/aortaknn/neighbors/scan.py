"""The compiled scan of a batch of nearby queries over the blocks of points.

Rounded arithmetic only ever gives lower bounds, which discard points. What is left is ranked by float64
direct differences, so the answer is exact and does not depend on the order of the scan.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from aortaknn._base.runtime import compiled
from aortaknn.neighbors.simd import (
    BLOCK,
    ROWS,
    count_bits,
    lowest_bit,
    mask_at_most,
    mask_near_box,
    prefetch,
    score_stage,
    squared_distance,
)

BATCH = 128  # queries that share a pass over the blocks
FAR = np.float32(1e37)  # beyond any scaled squared distance
_UNDERFLOW = 1e-30


class Blocks(NamedTuple):
    """The points: rotated, rounded and blocked, and as they were given."""

    words: np.ndarray  # these two as `score_stage` reads them. |x|² is shrunk by the rounding allowance, ...
    terms: np.ndarray  # ... and is infinite where a block is not full
    boxes: np.ndarray  # (blocks, box dimensions, (low, high))
    stage_ends: np.ndarray  # in words
    rows: np.ndarray  # position → row of `points`
    groups: np.ndarray  # by position
    points: np.ndarray
    rounding: float  # the error in a squared distance is below rounding · (|q|² + |x|²)
    squared_scale: float  # from the given units to the blocks'


class Batch(NamedTuple):
    words: np.ndarray  # these two end with a spare query, which pads a stage's last rows
    terms: np.ndarray
    norms: np.ndarray
    boxed: np.ndarray  # (box dimensions, BATCH)
    groups: np.ndarray
    own_rows: np.ndarray
    queries: np.ndarray  # as they were given
    places: np.ndarray  # their rows of the results


class Scratch(NamedTuple):
    floats: np.ndarray  # for each query: limits, bars, and lower bounds on a block
    integers: np.ndarray  # active queries, and sizes of the shortlists
    sums: np.ndarray  # (queries, BLOCK)
    bounds: np.ndarray  # (BATCH, capacity): each query's shortlist, as lower bounds ...
    positions: np.ndarray  # ... and positions
    exact: np.ndarray  # (2, capacity)
    ranked: np.ndarray  # (capacity,)


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Zeros of 4 bytes that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    raw = np.zeros(size + 16, dtype)
    return raw[-raw.ctypes.data % 64 // 4 :][:size].reshape(shape)


def scratch_for(k: int) -> Scratch:
    capacity = 2 * k + 16 + 2 * BLOCK  # room for one more block, and for a whole vector's load
    return Scratch(
        aligned((3, BATCH + BLOCK)),
        np.empty((2, BATCH + ROWS), np.int64),
        aligned((BATCH + 1, BLOCK)),
        np.zeros((BATCH, capacity), np.float32),
        np.empty((BATCH, capacity), np.int32),
        np.empty((2, capacity)),
        np.empty(capacity, np.int32),
    )


@compiled(inline="always")
def _mask_at_most(values: np.ndarray, row: int, first: int, size: int, bar: float) -> int:
    """`mask_at_most`, of the values before `size`."""
    return mask_at_most(values, row, first, bar) & (-1 if size - first >= BLOCK else ~(-1 << (size - first)))


@compiled(inline="always")
def _count_at_most(values: np.ndarray, row: int, size: int, bar: float) -> int:
    """Of `values[row, :size]`."""
    count = 0
    for first in range(0, size, BLOCK):
        count += count_bits(_mask_at_most(values, row, first, size, bar))
    return count


@compiled(fastmath={"nsz", "nnan", "reassoc"})
def _tighten(
    bounds: np.ndarray, positions: np.ndarray, query: int, size: int, k: int, slack: float, growth: float
) -> tuple:
    """Drop what cannot be among the k nearest. Returns the new size and a limit on the k-th distance."""
    low, high = FAR, -FAR
    for entry in range(size):
        low, high = min(low, bounds[query, entry]), max(high, bounds[query, entry])
    for _ in range(10):  # bisect for a value with just over k bounds below it
        middle = np.float32(0.5) * (low + high)
        below = _count_at_most(bounds, query, size, middle)
        low, high = (low, middle) if below >= k else (middle, high)
    limit = np.float32((max(high, np.float32(0)) + slack) * growth)
    kept = 0
    for first in range(0, size, BLOCK):
        mask = _mask_at_most(bounds, query, first, size, limit)
        while mask:
            entry = first + lowest_bit(mask)
            mask &= mask - 1
            bounds[query, kept], positions[query, kept] = bounds[query, entry], positions[query, entry]
            kept += 1
    return kept, limit


@compiled()
def _rank(
    queries: np.ndarray,
    points: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
    query: int,
    size: int,
    exact: np.ndarray,
    ranked: np.ndarray,
) -> None:
    """Sort a shortlist by exact distance and then row, into `exact[1]` and `ranked`."""
    width = points.shape[1]
    for entry in range(size):
        for axis in range(0, min(width, 64), 8):
            prefetch(points, rows[positions[query, entry]], axis)
    for entry in range(size):
        row = rows[positions[query, entry]]
        total = squared_distance(queries, query, points, row) if width >= 8 else 0.0
        for axis in range(width & -8, width):
            total += (queries[query, axis] - points[row, axis]) ** 2
        exact[0, entry], ranked[entry] = total, -1
    for entry in range(size):
        distance, position = exact[0, entry], positions[query, entry]
        place = _count_at_most(exact, 0, size, distance) - 1
        while ranked[place] >= 0:  # a tie
            if rows[position] > rows[ranked[place]]:
                position, ranked[place] = ranked[place], position
            place -= 1
        exact[1, place], ranked[place] = distance, position


@compiled(fastmath={"contract", "nsz"})
def scan(
    blocks: Blocks,
    batch: Batch,
    visits: np.ndarray,
    scratch: Scratch,
    squared: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Fill the batch's rows of the results, going through the blocks in the order of `visits`."""
    words, terms, boxes, stage_ends, rows, groups, points, rounding, squared_scale = blocks
    query_words, query_terms, query_norms, boxed, query_groups, own_rows, queries, places = batch
    floats, integers, sums, bounds, positions, exact, ranked = scratch
    limits, bars, least = floats[0], floats[1], floats[2]
    active, sizes = integers[0], integers[1]
    count, k = len(places), squared.shape[1]
    full = bounds.shape[1] - 2 * BLOCK
    # A point within d of q has |x|² ≤ 2|q|² + 2d², which bounds the rounding by the query alone.
    growth = 1 + 8 * rounding
    for query in range(BATCH):
        limits[query], bars[query], sizes[query] = FAR if query < count else -1, FAR, 0

    for block in visits:
        alive = 0
        for start in range(0, count, BLOCK):
            mask = mask_near_box(boxes, boxed, limits, block, start)
            while mask:
                active[alive] = start + lowest_bit(mask)
                mask &= mask - 1
                alive += 1

        first = 0
        for stage in range(len(stage_ends)):
            if alive == 0:
                break
            for spare in range(ROWS):
                active[alive + spare] = count
            place = (alive, block, stage, first, stage_ends[stage])
            score_stage(words, terms, query_words, query_terms, sums, least, active, place)
            scored, alive, first = alive, 0, stage_ends[stage]
            for at in range(scored):
                query = active[at]
                active[alive] = query
                alive += least[query] <= bars[query]

        for at in range(alive):
            query = active[at]
            mask, size = mask_at_most(sums, query, 0, bars[query]), sizes[query]
            base = np.float32(query_norms[query] * (1 - rounding))
            group, own_row = query_groups[query], own_rows[query]
            bars_nothing = group < 0 and own_row < 0
            while mask:
                lane = lowest_bit(mask)
                mask &= mask - 1
                position = block * BLOCK + lane
                bounds[query, size], positions[query, size] = sums[query, lane] + base, position
                size += bars_nothing or (groups[position] != group and rows[position] != own_row)
            if size >= full or (size >= k and limits[query] == FAR):
                slack = 8 * rounding * query_norms[query] + _UNDERFLOW
                size, limit = _tighten(bounds, positions, query, size, k, slack, growth)
                if size > (k + full) // 2:  # ties, or too close to tell apart when rounded
                    _rank(queries, points, rows, positions, query, size, exact, ranked)
                    size, limit = k, np.float32((exact[1, k - 1] * squared_scale + slack) * growth)
                    for entry in range(k):
                        positions[query, entry] = ranked[entry]
                        bounds[query, entry] = exact[1, entry] * squared_scale * (1 - rounding)
                limits[query], bars[query] = limit, limit - base
            sizes[query] = size

    for query in range(count):
        slack = 8 * rounding * query_norms[query] + _UNDERFLOW
        size = _tighten(bounds, positions, query, sizes[query], k, slack, growth)[0]
        _rank(queries, points, rows, positions, query, size, exact, ranked)
        for entry in range(k):
            squared[places[query], entry], indices[places[query], entry] = (
                exact[1, entry],
                rows[ranked[entry]],
            )
