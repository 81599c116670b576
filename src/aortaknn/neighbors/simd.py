"""The search's inner loop, as LLVM vector code. It compiles to AVX-512, AVX2, SSE or NEON as the CPU allows."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 64  # points stored together, dimension-major; one bit each in a 64-bit mask
ROWS = 4  # queries scored against a block at once

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(64)


@intrinsic
def lowest_bit(_typing: Any, mask: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 1))

    return types.int64(types.int64), generate


@intrinsic
def score_rows(
    _typing: Any,
    blocks: Any,  # (blocks, dimensions, BLOCK): x
    norms: Any,  # (blocks, BLOCK): |x|²
    tails: Any,  # (blocks, stages, BLOCK): |x| over the dimensions after each stage
    queries: Any,  # (queries, dimensions): −2q
    query_tails: Any,  # (queries, stages): −2|q| over the dimensions after each stage
    bars: Any,  # (queries,): the squared distance to beat, less |q|²
    sums: Any,  # (queries, BLOCK): |x|² − 2q·x so far
    hits: Any,  # (queries,): a bit for each point that may still beat the bar
    active: Any,  # the queries to score are active[at : at + ROWS]
    place: Any,  # (at, block, stage, first dimension, last dimension + 1)
) -> Any:
    """Add one stage's dimensions to `sums`, and set `hits` by Cauchy-Schwarz on the dimensions left."""
    arrays = (blocks, norms, tails, queries, query_tails, bars, sums, hits, active)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # As many sums as the registers hold: 4 × 64 with AVX-512, otherwise 4 × 16.
        lanes = BLOCK if "+avx512f" in context.codegen().magic_tuple()[2] else 16
        code = _Vectors(context, builder, lanes)
        blocks, norms, tails, queries, query_tails, bars, sums, hits, active = (
            (kind, context.make_array(kind)(context, builder, value))
            for kind, value in zip(signature.args[:-1], arguments[:-1], strict=True)
        )
        at, block, stage, first, last = cgutils.unpack_tuple(builder, arguments[-1])
        rows = [builder.load(code.address(active, builder.add(at, _INDEX(row)))) for row in range(ROWS)]
        masks = [_INDEX(0)] * ROWS
        fresh = builder.icmp_signed("==", first, _INDEX(0))
        for lane in range(0, BLOCK, lanes):
            norm = code.address(norms, block, _INDEX(lane))
            stored = [code.address(sums, row, _INDEX(lane)) for row in rows]
            running = [
                cgutils.alloca_once_value(builder, code.load(builder.select(fresh, norm, address)))
                for address in stored
            ]
            with cgutils.for_range(builder, last, start=first) as loop:
                points = code.load(code.address(blocks, block, loop.index, _INDEX(lane)))
                for row, total in zip(rows, running, strict=True):
                    factor = code.spread(code.address(queries, row, loop.index))
                    builder.store(code.multiply_add(factor, points, builder.load(total)), total)
            tail = code.load(code.address(tails, block, stage, _INDEX(lane)))
            for position, row in enumerate(rows):
                total = builder.load(running[position])
                code.store(total, stored[position])
                bound = code.multiply_add(code.spread(code.address(query_tails, row, stage)), tail, total)
                near = builder.fcmp_ordered("<=", bound, code.spread(code.address(bars, row)))
                bits = builder.zext(builder.bitcast(near, ir.IntType(lanes)), _INDEX)
                masks[position] = builder.or_(masks[position], builder.shl(bits, _INDEX(lane)))
        for row, mask in zip(rows, masks, strict=True):
            builder.store(mask, code.address(hits, row))
        return context.get_dummy_value()

    return types.void(*arrays, types.UniTuple(types.int64, 5)), generate


class _Vectors:
    """The few vector operations that `score_rows` is written in."""

    def __init__(self, context: Any, builder: Any, lanes: int) -> None:
        self._context, self._builder = context, builder
        self._type = ir.VectorType(_FLOAT, lanes)

    def address(self, array: Any, *indices: Any) -> Any:
        return cgutils.get_item_pointer(self._context, self._builder, *array, list(indices))

    def load(self, address: Any) -> Any:
        return self._builder.load(self._builder.bitcast(address, self._type.as_pointer()), align=4)

    def store(self, vector: Any, address: Any) -> None:
        self._builder.store(vector, self._builder.bitcast(address, self._type.as_pointer()), align=4)

    def spread(self, address: Any) -> Any:
        """One number in every lane."""
        empty = ir.Constant(self._type, ir.Undefined)
        single = self._builder.insert_element(empty, self._builder.load(address), ir.IntType(32)(0))
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), self._type.count), None)
        return self._builder.shuffle_vector(single, empty, zeros)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self._builder.fadd(self._builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])
