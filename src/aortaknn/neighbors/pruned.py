"""The tuned search: lays points and queries out for the scan, and spreads the work over threads.

Points are rotated to their principal axes and cut into compact blocks. A query skips a block whose
bounding box is too far, and drops it as soon as the leading dimensions rule out all of its points.

Those bounds use 16-bit integers where the processor multiplies them faster, and allow for their own
rounding. What is left is ranked in float64, so the result is exact.
"""

import numpy as np

from aortaknn._base.runtime import in_threads, serial_blas
from aortaknn.neighbors.ordering import kd_order
from aortaknn.neighbors.scan import BATCH, Batch, Blocks, aligned, scan, scratch_for
from aortaknn.neighbors.simd import BLOCK, STEP
from aortaknn.neighbors.vectors import pair_products_are_faster

_AXES_SAMPLE = 2_048
_WIDEST_ROTATED = 256  # beyond this a rotation costs more than it saves
_BOX_DIMENSIONS = 5  # with more, the blocks are cut too seldom by the last one, and prune less
_LONGEST_STAGE = 64  # dimensions of a block that stay in the first-level cache
_STAGE_SHARES = (0.82, 0.95)  # of the variance
_STAGE_STEP = 2 * STEP  # dimensions
_PAIRED_WIDTHS = range(12, 257)
_PAIRED_LENGTH = 32_700  # units in a point's norm: a coordinate fits an int16, and a product an int32
_PAIRED_MARGIN = 100  # a block's spread over the rounding; with less, shortlists grow
_LEAST_UNIT = 1e-36
_BATCHES_A_TASK = 8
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
        corners = _blocked(boxed, rows)
        self._means = corners.mean(axis=2)
        self._paired = _pairs_suit(rotated, rows)
        rounding = (width + 16) * float(np.finfo(np.float32).eps) + self._paired * _pair_rounding(width)

        words, units = self._words(rotated, norms)
        terms = _blocked(np.column_stack([norms * (1 - rounding), units, tails]).astype(np.float32), rows)
        terms[-1, 0, count - (len(terms) - 1) * BLOCK :] = np.inf
        low, high = corners.min(axis=2), corners.max(axis=2)
        margin = 4 * np.finfo(np.float32).eps * np.maximum(np.abs(low), np.abs(high))
        self._blocks = Blocks(
            _blocked(words, rows),
            terms,
            np.stack([low - margin, high + margin], axis=2),
            self._stage_ends // (1 + self._paired),
            rows,
            groups[rows],
            points,
            rounding,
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
            scratch, near = scratch_for(k), aligned((boxed.shape[1], BATCH))
            for start in range(0, len(task), BATCH):
                rows = task[start : start + BATCH]
                near[:, : len(rows)] = boxed[rows].T
                padded = np.append(rows, rows[0])
                words, units = self._words(rotated[padded], norms[padded])
                terms = np.array([units, *tails[padded].T], dtype=np.float32) * -2
                batch = Batch(
                    words, terms, norms[rows], near, groups[rows], own_rows[rows], queries[rows], rows
                )
                # Near blocks first, so that the limits are tight early.
                visits = np.argsort(
                    mean_norms - self._means @ near[:, : len(rows)].sum(axis=1) * (2 / len(rows))
                )
                scan(self._blocks, batch, visits, scratch, squared, indices)

        step = BATCH * _BATCHES_A_TASK
        in_threads(answer, (order[start : start + step] for start in range(0, len(order), step)))

    def _words(self, rotated: np.ndarray, norms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(words, each point's unit)."""
        if not self._paired:
            return rotated, np.ones(len(rotated), np.float32)
        units = np.maximum(np.sqrt(norms) / _PAIRED_LENGTH, _LEAST_UNIT).astype(np.float32)
        return np.rint(rotated / units[:, None]).astype(np.int16).view(np.int32), units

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
            centred = (points[start : start + step] - self._centre) * self._scale
            turned = centred @ self._axes if self._axes.ndim == 2 else centred[:, self._axes]
            rotated[start : start + step, :width], squares[start : start + step] = (
                turned,
                np.square(turned) @ after,
            )

        in_threads(rotate, range(0, count, step))
        tails = np.sqrt(squares[:, 1:]).astype(np.float32)
        return rotated, squares[:, 0], tails[:, 1:], np.column_stack([rotated[:, :boxed_width], tails[:, 0]])


def _pair_rounding(width: int) -> float:
    """Each coordinate is off by at most half a unit, in both vectors of a product."""
    return (1 + width**0.5 * 0.51 / _PAIRED_LENGTH) ** 2 - 1


def _pairs_suit(rotated: np.ndarray, rows: np.ndarray) -> bool:
    """Whether int16 is faster here, and fine enough to tell apart the points of most blocks."""
    if rotated.shape[1] not in _PAIRED_WIDTHS or not pair_products_are_faster():
        return False
    blocks = rotated[rows.reshape(-1, BLOCK)[:: len(rows) // _AXES_SAMPLE + 1]]
    variance, squares = blocks.var(axis=1).sum(axis=1), np.square(blocks).mean(axis=1).sum(axis=1)
    return bool(np.mean(variance > _PAIRED_MARGIN * _pair_rounding(rotated.shape[1]) * squares) > 0.9)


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


def _blocked(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(blocks, columns, BLOCK) from (points, columns)."""
    blocks = aligned((len(rows) // BLOCK, values.shape[1], BLOCK), values.dtype)
    for start in range(0, len(blocks), 16):
        some = rows[start * BLOCK : (start + 16) * BLOCK]
        blocks[start : start + 16] = values[some.reshape(-1, BLOCK)].swapaxes(1, 2)
    return blocks
