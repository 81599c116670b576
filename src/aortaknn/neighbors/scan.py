"""The compiled scan of a batch of nearby queries over the blocks of points.

Float32 arithmetic only ever gives lower bounds, which discard points. What is left is ranked by float64
direct differences, so the answer is exact and does not depend on the order of the scan.
"""

from typing import NamedTuple

import numpy as np

from aortaknn.neighbors.simd import BLOCK, ROWS, lowest_bit, mask_at_most, score_stage
from aortaknn.runtime import compiled

BATCH = 128  # queries that share a pass over the blocks
FAR = np.float32(1e37)  # beyond any scaled squared distance
_UNDERFLOW = 1e-30


class Blocks(NamedTuple):
    """The points: rotated and blocked in float32, and as they were given."""

    coordinates: np.ndarray  # (blocks, dimensions, BLOCK)
    norms: np.ndarray  # (blocks, BLOCK), shrunk by the rounding allowance; infinite where a block is not full
    tails: np.ndarray  # (blocks, stages, BLOCK)
    boxes: np.ndarray  # (blocks, box dimensions, (centre, half width))
    stage_ends: np.ndarray
    rows: np.ndarray  # position → row of `points`
    groups: np.ndarray  # by position
    points: np.ndarray
    rounding: float  # float32's error in a squared distance is below rounding · (|q|² + |x|²)
    squared_scale: float  # from the given units to the blocks'


class Batch(NamedTuple):
    coordinates: np.ndarray  # (queries, dimensions), times −2
    norms: np.ndarray
    tails: np.ndarray  # (stages, queries), times −2
    boxed: np.ndarray  # (box dimensions, queries)
    groups: np.ndarray
    own_rows: np.ndarray
    queries: np.ndarray  # as they were given


class Scratch(NamedTuple):
    floats: np.ndarray  # (3, BATCH): limits, bars, and lower bounds on a block
    integers: np.ndarray  # (2, BATCH + ROWS): active queries, and sizes of the shortlists
    sums: np.ndarray  # (BATCH, BLOCK)
    bounds: np.ndarray  # (BATCH, capacity): each query's shortlist, as lower bounds ...
    positions: np.ndarray  # ... and positions
    exact: np.ndarray  # (2, capacity)
    ranked: np.ndarray  # (capacity,)


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An empty float32 array that starts on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    raw = np.empty(size + 16, np.float32)
    return raw[-raw.ctypes.data % 64 // 4 :][:size].reshape(shape)


def scratch_for(k: int) -> Scratch:
    capacity = 2 * k + 16 + BLOCK
    return Scratch(
        aligned((3, BATCH)),
        np.empty((2, BATCH + ROWS), np.int64),
        aligned((BATCH, BLOCK)),
        np.empty((BATCH, capacity), np.float32),
        np.empty((BATCH, capacity), np.int32),
        np.empty((2, capacity)),
        np.empty(capacity, np.int32),
    )


@compiled(fastmath={"reassoc", "nsz", "nnan"})
def _tighten(
    bounds: np.ndarray, positions: np.ndarray, size: int, k: int, slack: float, growth: float
) -> tuple:
    """Drop what cannot be among the k nearest. Returns the new size and a limit on the k-th distance."""
    low, high = FAR, -FAR
    for entry in range(size):
        low, high = min(low, bounds[entry]), max(high, bounds[entry])
    for _ in range(10):  # bisect for a value with just over k bounds below it: counting vectorises
        middle, below = np.float32(0.5) * (low + high), np.int32(0)
        for entry in range(size):
            below = np.int32(below + (bounds[entry] <= middle))
        low, high = (low, middle) if below >= k else (middle, high)
        if below == k:
            break
    limit = np.float32((max(high, 0) + slack) * growth)
    kept = 0
    for entry in range(size):
        bound = bounds[entry]
        bounds[kept], positions[kept] = bound, positions[entry]
        kept += bound <= limit
    return kept, limit


@compiled(fastmath={"reassoc"})
def _rank(
    query: np.ndarray,
    points: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
    size: int,
    exact: np.ndarray,
    ranked: np.ndarray,
) -> None:
    """Sort a shortlist by exact distance and then row, into `exact[1]` and `ranked`."""
    for entry in range(size):
        row, total = rows[positions[entry]], 0.0
        for axis in range(len(query)):
            total += (query[axis] - points[row, axis]) ** 2
        exact[0, entry], ranked[entry] = total, -1
    for entry in range(size):
        distance, position, place = exact[0, entry], positions[entry], 0
        for other in range(size):
            place += exact[0, other] < distance
        while ranked[place] >= 0:  # a tie
            if rows[position] < rows[ranked[place]]:
                position, ranked[place] = ranked[place], position
            place += 1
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
    """Fill the batch's (queries, k) results, going through the blocks in the order of `visits`."""
    coordinates, norms, tails, boxes, stage_ends, rows, groups, points, rounding, squared_scale = blocks
    factors, query_norms, query_tails, boxed, query_groups, own_rows, queries = batch
    floats, integers, sums, bounds, positions, exact, ranked = scratch
    limits, bars, gaps = floats[0], floats[1], floats[2]
    active, sizes = integers[0], integers[1]
    count, k = squared.shape
    full = bounds.shape[1] - BLOCK
    # A point within d of q has |x|² ≤ 2|q|² + 2d², which bounds the rounding by the query alone.
    growth = 1 + 8 * rounding
    for query in range(count):
        limits[query], bars[query], sizes[query] = FAR, FAR, 0

    for block in visits:
        for query in range(count):
            gaps[query] = 0
        for axis in range(boxes.shape[1]):
            centre, half = boxes[block, axis, 0], boxes[block, axis, 1]
            for query in range(count):
                gap = abs(boxed[axis, query] - centre) - half
                gap = gap if gap > 0 else np.float32(0)
                gaps[query] += gap * gap
        alive = 0
        for query in range(count):
            active[alive] = query
            alive += gaps[query] <= limits[query]

        first = 0
        for stage in range(len(stage_ends)):
            if alive == 0:
                break
            for spare in range(alive, alive + ROWS):
                active[spare] = active[alive - 1]
            place = (alive, block, stage, first, stage_ends[stage])
            score_stage(coordinates, norms, tails, factors, query_tails, sums, gaps, active, place)
            scored, alive, first = alive, 0, stage_ends[stage]
            for at in range(scored):
                query = active[at]
                active[alive] = query
                alive += gaps[query] <= bars[query]

        for at in range(alive):
            query = active[at]
            mask, size = mask_at_most(sums, query, bars[query]), sizes[query]
            base = np.float32(query_norms[query] * (1 - rounding))
            group, own_row = query_groups[query], own_rows[query]
            while mask:
                lane = lowest_bit(mask)
                mask &= mask - 1
                position = block * BLOCK + lane
                bounds[query, size], positions[query, size] = sums[query, lane] + base, position
                size += (groups[position] != group) & (rows[position] != own_row)
            if size >= full or (size >= k and limits[query] == FAR):
                slack = 8 * rounding * query_norms[query] + _UNDERFLOW
                size, limit = _tighten(bounds[query], positions[query], size, k, slack, growth)
                if size > (k + full) // 2:  # ties, or too close for float32 to tell apart
                    _rank(queries[query], points, rows, positions[query], size, exact, ranked)
                    size, limit = k, np.float32((exact[1, k - 1] * squared_scale + slack) * growth)
                    for entry in range(k):
                        positions[query, entry] = ranked[entry]
                        bounds[query, entry] = exact[1, entry] * squared_scale * (1 - rounding)
                limits[query], bars[query] = limit, limit - base
            sizes[query] = size

    for query in range(count):
        slack = 8 * rounding * query_norms[query] + _UNDERFLOW
        size = _tighten(bounds[query], positions[query], sizes[query], k, slack, growth)[0]
        _rank(queries[query], points, rows, positions[query], size, exact, ranked)
        for entry in range(k):
            squared[query, entry], indices[query, entry] = exact[1, entry], rows[ranked[entry]]
