"""The compiled scan of a batch of nearby queries over the blocks of points.

Rounded arithmetic only ever gives lower bounds, which discard points. What is left is ranked by float64
direct differences, so the answer is exact and does not depend on the order of the scan.

Indices are kept in unsigned arrays, which spares Numba's test for a negative one at every use. The kernels
allocate nothing, so `_nrt=False` spares its counting of references.
"""

from typing import NamedTuple

import numpy as np

from aortaknn._base.runtime import compiled
from aortaknn.neighbors.simd import (
    BLOCK,
    LINE_BYTES,
    ROWS,
    aligned,
    count_bits,
    largest_of,
    lowest_bit,
    mask_at_most,
    mask_near_box,
    prefetch,
    score_bytes,
    score_stage,
    squared_distance,
)

BATCH = 256  # queries that share a pass over the blocks
FAR = np.float32(1e37)  # beyond any scaled squared distance
_JUST_BELOW_ONE = 1 - 2.0**-22  # so that rounding to float32 leaves a lower bound
_FETCHED_AHEAD = 64  # columns; the processor follows a longer row by itself
_VACANT = np.uint32(2**32 - 1)  # no position


class Blocks(NamedTuple):
    """The points: rotated, rounded and blocked, and as they were given."""

    words: np.ndarray  # these two as `score_stage` reads them. |x|² is shrunk by the rounding allowance, ...
    terms: np.ndarray  # ... and is infinite where a block is not full
    boxes: np.ndarray  # (blocks, box dimensions, (low, high))
    stage_ends: np.ndarray  # in words
    rows: np.ndarray  # position → row of `points`
    groups: np.ndarray  # by position
    points: np.ndarray
    gaps: np.ndarray  # by position, if the words are bytes: how far too low a bound can be
    growth: float  # a squared distance is at most (its ceiling + the query's slack) times this
    squared_scale: float  # from the given units to the blocks'


class Batch(NamedTuple):
    words: np.ndarray  # these two end with a spare query, which pads a sieve's last rows
    terms: np.ndarray
    boxed: np.ndarray  # (box dimensions, BATCH)
    visits: np.ndarray  # the blocks, in the order to go through them
    bases: np.ndarray  # |q|², shrunk as |x|² is
    slacks: np.ndarray
    groups: np.ndarray
    own_rows: np.ndarray
    queries: np.ndarray  # as they were given
    places: np.ndarray  # their rows of the results


class Scratch(NamedTuple):
    floats: (
        np.ndarray
    )  # for each query: its limit on a squared distance, and the bar that this sets for a sieve
    active: np.ndarray  # the queries that a block may hold a neighbour of ...
    masks: np.ndarray  # ... and which of its points
    sizes: np.ndarray  # of the shortlists
    sums: np.ndarray  # (queries, BLOCK)
    bounds: np.ndarray  # (BATCH, capacity): each query's shortlist, as lower bounds ...
    ceilings: np.ndarray  # ... those with their points' gaps added, if there are gaps ...
    positions: np.ndarray  # ... and positions
    exact: np.ndarray  # (2, capacity)
    ranked: np.ndarray  # (capacity,)


def scratch_for(k: int, has_gaps: bool) -> Scratch:
    shortlist = (4 if has_gaps else 2) * k + 16  # loose bounds rule out fewer
    capacity = shortlist + 2 * BLOCK  # room for one more block, and for a whole vector's load
    bounds = np.zeros((BATCH, capacity), np.float32)
    return Scratch(
        aligned((2, BATCH + BLOCK)),
        np.empty(BATCH + ROWS, np.uint32),
        np.empty(BATCH + ROWS, np.int64),
        np.empty(BATCH, np.uint32),
        aligned((BATCH + 1, BLOCK)),
        bounds,
        np.zeros_like(bounds) if has_gaps else bounds,
        np.empty((BATCH, capacity), np.uint32),
        np.empty((2, capacity)),
        np.empty(capacity, np.uint32),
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


@compiled(inline="always")
def _prefetch_row(values: np.ndarray, row: int, count: int, in_a_line: int) -> None:
    """The first `count` values of `values[row]`."""
    for start in range(0, count, in_a_line):
        prefetch(values, row, start)


@compiled(_nrt=False, fastmath={"nsz", "nnan", "reassoc"})
def _tighten(
    bounds: np.ndarray,
    ceilings: np.ndarray,
    positions: np.ndarray,
    query: int,
    size: int,
    k: int,
    slack: float,
    growth: float,
) -> tuple:
    """Drop what cannot be among the k nearest. Returns the new size and a limit on the k-th distance."""
    low, high = np.float32(0), largest_of(ceilings, query, size)
    for _ in range(10):  # bisect for a value with just over k bounds below it
        middle = np.float32(0.5) * (low + high)
        below = _count_at_most(ceilings, query, size, middle)
        low, high = (low, middle) if below >= k else (middle, high)
    limit = np.float32((high + slack) * growth)
    kept = 0
    for first in range(0, size, BLOCK):
        mask = _mask_at_most(bounds, query, first, size, limit)
        while mask:
            entry = np.uint32(first + lowest_bit(mask))
            mask &= mask - 1
            place = np.uint32(kept)
            bounds[query, place], positions[query, place] = bounds[query, entry], positions[query, entry]
            ceilings[query, place] = ceilings[query, entry]
            kept += 1
    return kept, limit


@compiled(_nrt=False)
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
        row = rows[positions[query, entry]]
        total = squared_distance(queries, query, points, row) if width >= 8 else 0.0
        for axis in range(np.uint32(width & -8), np.uint32(width)):
            total += (queries[query, axis] - points[row, axis]) ** 2
        exact[0, entry], ranked[entry] = total, _VACANT
    for entry in range(size):
        distance, position = exact[0, entry], positions[query, entry]
        place = _count_at_most(exact, 0, size, distance) - 1
        while ranked[place] != _VACANT:  # a tie
            if rows[position] > rows[ranked[place]]:
                position, ranked[place] = ranked[place], position
            place -= 1
        exact[1, place], ranked[place] = distance, position


@compiled(_nrt=False, fastmath={"contract", "nsz"})
def scan(
    blocks: Blocks,
    batch: Batch,
    scratch: Scratch,
    squared: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Fill the batch's rows of the results."""
    words, terms, boxes, stage_ends, rows, groups, points, gaps, growth, squared_scale = blocks
    query_words, query_terms, boxed, visits, bases, slacks, query_groups, own_rows, queries, places = batch
    floats, active, masks, sizes, sums, bounds, ceilings, positions, exact, ranked = scratch
    limits, bars = floats[0], floats[1]
    is_bytes = len(gaps) > 0
    count, k = len(places), squared.shape[1]
    full = bounds.shape[1] - 2 * BLOCK
    for query in range(BATCH):
        limits[query], bars[query], sizes[query] = FAR if query < count else -1, FAR, 0
    bars[count] = -np.inf  # nothing passes for the spare query

    for visit in range(len(visits)):
        block, alive = np.int64(visits[visit]), 0
        for start in range(0, count, BLOCK):
            mask = mask_near_box(boxes, boxed, limits, block, start)
            while mask:
                active[alive] = start + lowest_bit(mask)
                mask &= mask - 1
                alive += 1

        if alive and visit + 1 < len(visits):  # the processor cannot guess which block comes next
            _prefetch_row(words, visits[visit + 1], stage_ends[0] * BLOCK, LINE_BYTES // 4)

        first = 0
        for stage in range(len(stage_ends)):
            if alive == 0:
                break
            for spare in range(ROWS):
                active[alive + spare] = count
            place = (alive, block, stage, first, stage_ends[stage])
            if is_bytes:
                alive = score_bytes(words, terms, query_words, query_terms, sums, bars, active, masks, place)
            else:
                alive = score_stage(words, terms, query_words, query_terms, sums, bars, active, masks, place)
            first = stage_ends[stage]

        for at in range(alive):
            query, mask = active[at], masks[at]
            size = np.int64(sizes[query])
            base, slack = bases[query], slacks[query]
            group, own_row = query_groups[query], own_rows[query]
            bars_nothing = group < 0 and own_row < 0
            while mask:
                lane = lowest_bit(mask)
                mask &= mask - 1
                position = block * BLOCK + lane
                bounds[query, size], positions[query, size] = sums[query, lane] + base, position
                if is_bytes:
                    ceilings[query, size] = bounds[query, size] + gaps[position]
                size += bars_nothing or (groups[position] != group and rows[position] != own_row)
            if size >= full or (size >= k and limits[query] == FAR):
                size, limit = _tighten(bounds, ceilings, positions, query, size, k, slack, growth)
                if size > (k + full) // 2:  # ties, or too close to tell apart when rounded
                    _rank(queries, points, rows, positions, query, size, exact, ranked)
                    size, limit = k, np.float32((exact[1, k - 1] * squared_scale + slack) * growth)
                    for entry in range(k):
                        positions[query, entry] = ranked[entry]
                        bound = exact[1, entry] * squared_scale * _JUST_BELOW_ONE
                        bounds[query, entry] = ceilings[query, entry] = bound
                limits[query], bars[query] = limit, limit - base
            sizes[query] = size

    for query in range(count):
        size, slack = np.int64(sizes[query]), slacks[query]
        sizes[query] = _tighten(bounds, ceilings, positions, np.uint32(query), size, k, slack, growth)[0]
    fetched = min(points.shape[1], _FETCHED_AHEAD)
    for query in range(count):
        if query + 1 < count:
            for entry in range(sizes[query + 1]):
                _prefetch_row(points, rows[positions[query + 1, entry]], fetched, LINE_BYTES // 8)
        _rank(queries, points, rows, positions, np.uint32(query), np.int64(sizes[query]), exact, ranked)
        for entry in range(k):
            squared[places[query], entry], indices[places[query], entry] = (
                exact[1, entry],
                rows[ranked[entry]],
            )
