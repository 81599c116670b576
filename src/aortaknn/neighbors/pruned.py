"""The tuned search: lays points and queries out for the scan, and spreads the work over threads.

Points are rotated to their principal axes and cut into compact blocks. A query skips a block whose
bounding box is too far, and drops it as soon as the leading dimensions rule out all of its points.

Those bounds use small integers where the processor multiplies them faster, and allow for their own
rounding. What is left is ranked in float64, so the result is exact.
"""

import numpy as np

from aortaknn._base.runtime import in_threads, serial_blas
from aortaknn.neighbors.codings import Bytes, Floats, Pairs
from aortaknn.neighbors.ordering import kd_order
from aortaknn.neighbors.scan import BATCH, Batch, Blocks, scan, scratch_for
from aortaknn.neighbors.simd import BLOCK, STEP, aligned
from aortaknn.neighbors.vectors import has_byte_products, pair_products_are_faster

_AXES_SAMPLE = 2_048
_WIDEST_ROTATED = 256  # beyond this a rotation costs more than it saves
_BOX_DIMENSIONS = 5  # with more, the blocks are cut too seldom by the last one, and prune less
_LONGEST_STAGE = 64  # dimensions of a block that stay in the first-level cache
_STAGE_SHARES = (0.82, 0.95)  # of the variance
_STAGE_STEP = 2 * STEP  # dimensions
_PAIRED_WIDTHS = range(8, 257)
_PAIRED_MARGIN = 30  # a block's spread over the rounding; with less, shortlists grow
_BYTES_SPREAD = 0.03  # likewise, as a block's variance over its points' squared norms
_BYTES_SAVING = 5  # words fewer than the first stage has in int16, to make up for longer shortlists
_UNDERFLOW = 1e-30
_BATCHES_A_TASK = 4
_BLOCKS_A_TASK = 32
_NUMBERS_AT_ONCE = 2**23  # of the queries' float32 copy
_FLOAT32_REACH = 1e15  # a scaled coordinate beyond this could overflow when squared and summed


class PrunedSearch:
    def __init__(self, points: np.ndarray, groups: np.ndarray) -> None:
        count, width = points.shape
        sample = points[:: max(1, count // _AXES_SAMPLE)]
        self._centre = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
        self._extent = self._reach(points) or 1.0
        self._scale = 2.0 ** min(-np.frexp(self._extent)[1], 500)
        with serial_blas():
            self._axes, variances = _leading_axes((sample - self._centre) * self._scale)
        self._stage_ends = _stage_ends(variances)
        rotated, norms, tails, boxed = self._lay_out(points)
        order = kd_order(boxed, BLOCK)
        rows = np.pad(order, (0, -count % BLOCK), mode="edge")
        corners = _blocked(boxed.take(rows, axis=0)).copy()
        self._means = corners.mean(axis=2)
        self._coding = _fastest_coding(rotated, rows, width, self._stage_ends[0])
        words, terms, gaps = self._coded_blocks(rotated, norms, tails, rows)
        terms[-1, 0, count - (len(terms) - 1) * BLOCK :] = np.inf
        low, high = corners.min(axis=2), corners.max(axis=2)
        margin = 4 * np.finfo(np.float32).eps * np.maximum(np.abs(low), np.abs(high))
        self._blocks = Blocks(
            words,
            terms,
            np.stack([low - margin, high + margin], axis=2),
            self._coding.word_ends(self._stage_ends),
            rows.astype(np.uint32),
            groups[rows],
            points,
            gaps,
            self._coding.growth,
            self._scale**2,
        )

    def can_reach(self, queries: np.ndarray) -> bool:
        return self._reach(queries) * self._scale < _FLOAT32_REACH

    def query(
        self, queries: np.ndarray, k: int, groups: np.ndarray, own_rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances and indices. A query skips its group and its own row; −1 stands for none."""
        squared, indices = np.empty((len(queries), k)), np.empty((len(queries), k), dtype=np.int64)
        step = max(_NUMBERS_AT_ONCE // queries.shape[1], 16 * BATCH)
        for start in range(0, len(queries), step):
            part = slice(start, start + step)
            self._fill(queries[part], groups[part], own_rows[part], squared[part], indices[part])
        return squared, indices

    def _fill(
        self,
        queries: np.ndarray,
        groups: np.ndarray,
        own_rows: np.ndarray,
        squared: np.ndarray,
        indices: np.ndarray,
    ) -> None:
        rotated, norms, tails, boxed = self._lay_out(queries)
        order = kd_order(boxed, BATCH)
        mean_norms = np.square(self._means).sum(axis=1)
        k = squared.shape[1]

        def answer(task: np.ndarray) -> None:
            starts, coding = range(0, len(task), BATCH), self._coding
            padded = np.append(task, task[0])
            words, units, bases, gaps = coding.queries(rotated[padded], norms[padded])
            terms = np.column_stack([units, tails[padded]]) * -2
            # A point within d of q has |x|² ≤ 2|q|² + 2d², which bounds the rounding by the query alone.
            slacks = 8 * coding.rounding * norms[padded] + gaps + _UNDERFLOW
            near = _blocked(boxed[np.pad(task, (0, -len(task) % BATCH), mode="edge")], BATCH).copy()
            # Near blocks first, so that the limits are tight early.
            visits = np.argsort(mean_norms - 2 * near.mean(axis=2) @ self._means.T).astype(np.uint32)
            rest = bases.astype(np.float32), slacks, groups[task], own_rows[task], queries[task], task
            batches = [
                Batch(
                    words[start : start + BATCH + 1],
                    terms[start : start + BATCH + 1],
                    near[number],
                    visits[number],
                    *(values[start : start + BATCH] for values in rest),
                )
                for number, start in enumerate(starts)
            ]
            scratch = scratch_for(k, coding.has_gaps)
            for batch in batches:  # made beforehand, because a scan pushes Python's own data out of the cache
                scan(self._blocks, batch, scratch, squared, indices)

        step = BATCH * _BATCHES_A_TASK
        in_threads(answer, (order[start : start + step] for start in range(0, len(order), step)))

    def _coded_blocks(
        self, rotated: np.ndarray, norms: np.ndarray, tails: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(words, terms, gaps), as `Blocks` has them."""
        coding, count = self._coding, len(rows) // BLOCK
        words = aligned((count, coding.word_ends(self._stage_ends)[-1], BLOCK), coding.word_type)
        terms, gaps = aligned((count, 2 + tails.shape[1], BLOCK)), aligned((count, BLOCK))

        def fill(first: int) -> None:
            some = slice(first, first + _BLOCKS_A_TASK)
            own = rows.reshape(count, BLOCK)[some].ravel()
            rounded = coding.points(rotated.take(own, axis=0), norms[own])
            words[some], gaps[some] = _blocked(rounded.words), rounded.gaps.reshape(-1, BLOCK)
            terms[some] = _blocked(np.column_stack([rounded.bases, rounded.units, tails.take(own, axis=0)]))

        in_threads(fill, range(0, count, _BLOCKS_A_TASK))
        return words, terms, gaps.ravel() if coding.has_gaps else np.empty(0, np.float32)

    def _reach(self, points: np.ndarray) -> float:
        """An upper bound on any coordinate's distance from the centre."""
        return float(
            max(
                points.max(initial=-np.inf) - self._centre.min(),
                self._centre.max() - points.min(initial=np.inf),
            )
        )

    def _lay_out(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """(rotated, squared norms, norms of each stage's tail, coordinates for the boxes).

        The last box coordinate is the norm of all the others: norms differ by no more than vectors do.
        """
        count, width = points.shape
        boxed_width = min(width, _BOX_DIMENSIONS - 1)
        starts = np.r_[0, boxed_width, self._stage_ends]
        after = (np.arange(width)[:, None] >= starts).astype(np.float64)
        rotated, squares = np.zeros((count, self._stage_ends[-1]), np.float32), np.empty((count, len(starts)))
        step = max(1, 2**16 // width)

        def rotate(start: int) -> None:
            centred = points[start : start + step] - self._centre
            centred *= self._scale
            turned = centred @ self._axes if self._axes.ndim == 2 else centred[:, self._axes]
            rotated[start : start + step, :width] = turned
            squares[start : start + step] = np.square(turned, out=turned) @ after

        in_threads(rotate, range(0, count, step))
        tails = np.sqrt(squares[:, 1:]).astype(np.float32)
        return rotated, squares[:, 0], tails[:, 1:], np.column_stack([rotated[:, :boxed_width], tails[:, 0]])


def _fastest_coding(rotated: np.ndarray, rows: np.ndarray, width: int, first_stage: int) -> Floats:
    """Of those that are fine enough to tell apart the points of most blocks."""
    padded_width, pairs = rotated.shape[1], Pairs(width)
    if padded_width not in _PAIRED_WIDTHS or not pair_products_are_faster():
        return Floats(width)
    blocks = rotated[rows.reshape(-1, BLOCK)[:: len(rows) // _AXES_SAMPLE + 1]]
    variances, squares = blocks.var(axis=1).sum(axis=1), np.square(blocks).mean(axis=1).sum(axis=1)

    def most_spread_beyond(share: float) -> bool:
        return bool(np.mean(variances > share * squares) > 0.9)

    # Bytes have no stages, so they pay where the variance is too even for an early test.
    saving = first_stage // Pairs.in_a_word - padded_width // Bytes.in_a_word
    if has_byte_products() and saving >= _BYTES_SAVING and most_spread_beyond(_BYTES_SPREAD):
        return Bytes(width)
    return pairs if most_spread_beyond(_PAIRED_MARGIN * pairs.rounding) else Floats(width)


def _leading_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A rotation (for wide data, an order of the columns) and its variances, largest first.

    Each point counts by its direction alone, so that a heavy tail does not choose the axes.
    """
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions = centred / np.where(lengths > 0, lengths, 1)
    if centred.shape[1] > _WIDEST_ROTATED:
        variances = np.square(directions).sum(axis=0)
        return np.argsort(-variances), np.sort(variances)[::-1]
    variances, axes = np.linalg.eigh(directions.T @ directions)
    return np.ascontiguousarray(axes[:, ::-1]), variances[::-1]


def _stage_ends(variances: np.ndarray) -> np.ndarray:
    """Where to stop and test: a test pays only once most of the variance has been summed."""
    steps, explained = -(-len(variances) // _STAGE_STEP), np.cumsum(variances)
    ends = [0]
    for share in _STAGE_SHARES:
        end = max(int(np.searchsorted(explained, share * explained[-1])) // _STAGE_STEP + 1, ends[-1] + 2)
        if end <= steps - 2:
            ends.append(end)
    pieces = [
        np.linspace(first, last, -(-(last - first) * _STAGE_STEP // _LONGEST_STAGE) + 1)[1:].round()
        for first, last in zip(ends, [*ends[1:], steps], strict=True)
    ]
    return _STAGE_STEP * np.concatenate(pieces).astype(np.int64)


def _blocked(values: np.ndarray, size: int = BLOCK) -> np.ndarray:
    """A view as (blocks, columns, size) of (points, columns)."""
    return values.reshape(-1, size, values.shape[1]).swapaxes(1, 2)
