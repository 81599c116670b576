"""The search's inner loops. They compile to AVX-512, AVX2, SSE or NEON as the CPU allows.

A word of coordinates is one float32, or two int16 or four bytes where the processor multiplies those faster.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from aortaknn.neighbors.vectors import FLOAT, INDEX, Vectors, cpu_has, has_byte_products

BLOCK = 64  # points stored together, word-major; one bit each in a 64-bit mask
ROWS = 4  # queries scored against a block at once
STEP = 2  # words in one turn of the loop; every stage is a whole number of these
LINE_BYTES = 64  # of the cache


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Zeros of 4 bytes that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    raw = np.zeros(size + LINE_BYTES // 4, dtype)
    return raw[-raw.ctypes.data % LINE_BYTES // 4 :][:size].reshape(shape)


@intrinsic
def lowest_bit(_typing: Any, mask: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def count_bits(_typing: Any, mask: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def mask_at_most(_typing: Any, values: Any, row: Any, first: Any, bar: Any) -> Any:
    """A bit for each of the BLOCK values from `values[row, first]` on that is at most `bar`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = Vectors(context, builder, BLOCK)
        some = code.load(code.address(code.array(signature.args[0], arguments[0]), *arguments[1:3]))
        return code.at_most(some, code.broadcast(arguments[3]))

    return types.int64(values, types.int64, types.int64, values.dtype), generate


@intrinsic
def largest_of(_typing: Any, values: Any, row: Any, size: Any) -> Any:
    """Of 0 and `values[row, :size]`. It reads on to the end of a whole vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = Vectors(context, builder, 16)
        start = code.address(code.array(signature.args[0], arguments[0]), arguments[1], INDEX(0))
        largest = code.variable(code.broadcast(FLOAT(0)))
        with code.loop(arguments[2], 16) as first:
            some = code.leading(code.load(start, first), builder.sub(arguments[2], first))
            builder.store(code.larger(some, builder.load(largest)), largest)
        return code.folded(builder.load(largest), code.larger)

    return types.float32(values, types.int64, types.int64), generate


@intrinsic
def prefetch(_typing: Any, values: Any, row: Any, offset: Any) -> Any:
    """The cache line that lies `offset` values into `values[row]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = Vectors(context, builder, 1)
        start = code.address(code.array(values, arguments[0]), arguments[1], *[INDEX(0)] * (values.ndim - 1))
        code.prefetch(builder.gep(start, [arguments[2]]))
        return context.get_dummy_value()

    return types.void(values, types.int64, types.int64), generate


@intrinsic
def squared_distance(_typing: Any, queries: Any, query: Any, points: Any, row: Any) -> Any:
    """In float64, over the columns up to the last multiple of 8; there must be 8."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = Vectors(context, builder, 8)
        arrays = [code.array(signature.args[at], arguments[at]) for at in (0, 2)]
        a, b = (code.address(array, at, INDEX(0)) for array, at in zip(arrays, arguments[1::2], strict=True))
        total = code.variable(code.broadcast(a.type.pointee(0)))
        width = builder.extract_value(arrays[0][1].shape, 1)
        with code.loop(builder.and_(width, INDEX(-8)), 8) as axis:
            gap = builder.fsub(code.load(a, axis), code.load(b, axis))
            builder.store(builder.fadd(builder.load(total), builder.fmul(gap, gap)), total)
        return code.folded(builder.load(total), builder.fadd)

    return types.float64(queries, types.int64, points, types.int64), generate


@intrinsic
def mask_near_box(_typing: Any, boxes: Any, boxed: Any, limits: Any, block: Any, first: Any) -> Any:
    """A bit for each of the BLOCK queries from `first` on whose limit reaches the block's bounding box."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code, (block, first) = Vectors(context, builder, BLOCK), arguments[3:]
        boxes, boxed, limits = map(code.array, signature.args[:3], arguments[:3])
        total = code.variable(code.broadcast(FLOAT(0)))
        with code.loop(builder.extract_value(boxed[1].shape, 0), 1) as axis:
            edges, place = (
                code.address(boxes, block, axis, INDEX(0)),
                code.load(code.address(boxed, axis, first)),
            )
            low, high = (code.broadcast_from(edges, INDEX(edge)) for edge in (0, 1))
            gap = builder.fsub(code.smaller(code.larger(place, low), high), place)
            builder.store(code.multiply_add(gap, gap, builder.load(total)), total)
        return code.at_most(builder.load(total), code.load(code.address(limits, first)))

    return types.int64(boxes, boxed, limits, types.int64, types.int64), generate


@intrinsic
def score_stage(
    _typing: Any,
    blocks: Any,  # (blocks, words, BLOCK): x, in its own unit
    terms: Any,  # (blocks, 2 + stages, BLOCK): |x|², that unit, and |x| over the dimensions after each stage
    queries: Any,  # (queries, words): q, in its own unit
    query_terms: Any,  # (queries, 1 + stages): −2 times that unit, and −2|q| after each stage
    sums: Any,  # (queries, BLOCK): |x|² − 2q·x so far
    bars: Any,  # (queries,): the most that a neighbour's |x|² − 2q·x can be
    active: Any,  # these two as `_sieve` has them
    masks: Any,
    place: Any,  # (count of active queries, block, stage, first word, last word + 1)
) -> Any:
    """Add one stage's dimensions to `sums`, and sieve by Cauchy-Schwarz on the dimensions left."""
    arrays = (blocks, terms, queries, query_terms, sums, bars, active, masks)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code, zero = Vectors(context, builder, _scored_lanes()), INDEX(0)
        blocks, terms, queries, query_terms, sums, bars, active, masks = map(
            code.array, signature.args[:-1], arguments[:-1]
        )
        count, block, stage, first, last = cgutils.unpack_tuple(builder, arguments[-1])
        fresh, length = builder.icmp_signed("==", first, zero), builder.sub(last, first)
        points = code.address(blocks, block, first, zero)
        norm, unit, tail = (
            code.address(terms, block, at, zero) for at in (zero, INDEX(1), builder.add(stage, INDEX(2)))
        )

        def passing(rows: list[Any], lane: Any) -> list[Any]:
            factors = [code.address(queries, row, first) for row in rows]
            nothing, ahead = code.broadcast(points.type.pointee(0)), builder.gep(points, [lane])
            products = _products(code, builder, code.multiply_add, nothing, factors, ahead, length, STEP)
            units, rest, passed = code.load(unit, lane), code.load(tail, lane), []
            for row, product in zip(rows, products, strict=True):
                stored, own = code.address(sums, row, zero), code.address(query_terms, row, zero)
                before = code.load(builder.select(fresh, norm, stored), lane)
                scaled = builder.fmul(product, units)
                value = code.multiply_add(scaled, code.broadcast_from(own, zero), before)
                code.store(value, stored, lane)
                bound = code.multiply_add(code.broadcast_from(own, builder.add(stage, INDEX(1))), rest, value)
                passed.append(code.at_most(bound, code.broadcast(code.item(bars, row))))
            return passed

        return _sieve(code, builder, passing, count, active, masks)

    return types.int64(*arrays, types.UniTuple(types.int64, 5)), generate


@intrinsic
def score_bytes(
    _typing: Any,
    blocks: Any,  # all as for `score_stage`, with the words of `codings.Bytes`
    terms: Any,
    queries: Any,
    query_terms: Any,
    sums: Any,
    bars: Any,
    active: Any,
    masks: Any,
    place: Any,
) -> Any:
    """Fill `sums` from all the dimensions at once, and sieve by them."""
    arrays = (blocks, terms, queries, query_terms, sums, bars, active, masks)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        code, zero, one = Vectors(context, builder, _scored_lanes()), INDEX(0), INDEX(1)
        if not has_byte_products():  # then no search is in bytes, and this is never run
            return zero
        blocks, terms, queries, query_terms, sums, bars, active, masks = map(code.array, arrays, arguments)
        count, block = cgutils.unpack_tuple(builder, arguments[-1])[:2]
        length = builder.extract_value(queries[1].shape, 1)

        def passing(rows: list[Any], lane: Any) -> list[Any]:
            factors = [code.address(queries, row, zero) for row in rows]
            start, ahead = (
                code.load(code.address(blocks, block, zero, lane)),
                code.address(blocks, block, one, lane),
            )
            products = _products(code, builder, code.multiply_add_bytes, start, factors, ahead, length, 1)
            norms, units = (code.load(code.address(terms, block, at, lane)) for at in (zero, one))
            passed = []
            for row, product in zip(rows, products, strict=True):
                query_unit = code.broadcast(code.item(query_terms, row, zero))
                value = code.multiply_add(builder.fmul(product, units), query_unit, norms)
                code.store(value, code.address(sums, row, zero), lane)
                passed.append(code.at_most(value, code.broadcast(code.item(bars, row))))
            return passed

        return _sieve(code, builder, passing, count, active, masks)

    return types.int64(*arrays, types.UniTuple(types.int64, 5)), generate


def _scored_lanes() -> int:
    """As many sums as the registers hold: 4 × 64 with AVX-512, otherwise 4 × 16."""
    return BLOCK if cpu_has("avx512f") else 16


def _sieve(
    code: Vectors, builder: Any, passing: Callable[..., list[Any]], count: Any, active: Any, masks: Any
) -> Any:
    """Keep the active queries that some point passes for, with a mask of those points. Returns their count.

    `active` is padded to a multiple of ROWS with a spare query, for which nothing passes.
    """
    kept, lanes = code.variable(INDEX(0)), _scored_lanes()
    with code.loop(count, ROWS) as at:
        queries = [code.item(active, builder.add(at, INDEX(row))) for row in range(ROWS)]
        found = [code.variable(INDEX(0)) for _ in queries]
        with code.loop(INDEX(BLOCK), lanes) as lane:
            passed = passing([builder.zext(query, INDEX) for query in queries], lane)
            for mask, bits in zip(found, passed, strict=True):
                shifted = builder.shl(builder.zext(bits, INDEX), lane)
                builder.store(builder.or_(builder.load(mask), shifted), mask)
        for query, variable in zip(queries, found, strict=True):
            place, mask = builder.load(kept), builder.load(variable)
            builder.store(query, code.address(active, place))
            builder.store(mask, code.address(masks, place))
            stays = builder.zext(builder.icmp_signed("!=", mask, INDEX(0)), INDEX)
            builder.store(builder.add(place, stays), kept)
    return builder.load(kept)


def _products(
    code: Vectors,
    builder: Any,
    multiply_add: Callable[[Any, Any, Any], Any],
    start: Any,
    queries: list[Any],
    points: Any,
    length: Any,
    step: int,
) -> list[Any]:
    """`start` + q·x as floats, for each query, over `length` words: `step` in one turn of the loop."""
    totals = [code.variable(start) for _ in queries]
    with code.loop(length, step) as word:
        ahead = builder.gep(points, [builder.mul(word, INDEX(BLOCK))])
        for offset in range(step):
            x = code.load(ahead, INDEX(offset * BLOCK))
            for query, total in zip(queries, totals, strict=True):
                q = code.broadcast_from(builder.gep(query, [word]), INDEX(offset))
                builder.store(multiply_add(q, x, builder.load(total)), total)
    return [code.as_floats(builder.load(total)) for total in totals]
