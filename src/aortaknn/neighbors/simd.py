"""The search's inner loop, as LLVM vector code. It compiles to AVX-512, AVX2, SSE or NEON as the CPU allows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 64  # points stored together, dimension-major; one bit each in a 64-bit mask
ROWS = 4  # queries scored against a block at once
STEP = 4  # dimensions in one turn of the loop; every stage is a whole number of these

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(64)


@intrinsic
def lowest_bit(_typing: Any, mask: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 1))

    return types.int64(types.int64), generate


@intrinsic
def mask_at_most(_typing: Any, sums: Any, query: Any, bar: Any) -> Any:
    """A bit for each of `sums[query]` that is at most `bar`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = _Vectors(context, builder, BLOCK)
        values = code.load(code.address(code.array(signature.args[0], arguments[0]), arguments[1], _INDEX(0)))
        return builder.bitcast(builder.fcmp_ordered("<=", values, code.spread(arguments[2])), _INDEX)

    return types.int64(sums, types.int64, types.float32), generate


@intrinsic
def score_stage(
    _typing: Any,
    blocks: Any,  # (blocks, dimensions, BLOCK): x
    norms: Any,  # (blocks, BLOCK): |x|²
    tails: Any,  # (blocks, stages, BLOCK): |x| over the dimensions after each stage
    queries: Any,  # (queries, dimensions): −2q
    query_tails: Any,  # (stages, queries): −2|q| over the dimensions after each stage
    sums: Any,  # (queries, BLOCK): |x|² − 2q·x so far
    least: Any,  # (queries,): filled with a lower bound on the block's least |x|² − 2q·x
    active: Any,  # the queries to score, padded to a multiple of ROWS
    place: Any,  # (count of active queries, block, stage, first dimension, last dimension + 1)
) -> Any:
    """Add one stage's dimensions to `sums`, and set `least` by Cauchy-Schwarz on the dimensions left."""
    arrays = (blocks, norms, tails, queries, query_tails, sums, least, active)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # As many sums as the registers hold: 4 × 64 with AVX-512, otherwise 4 × 16.
        lanes = BLOCK if "+avx512f" in context.codegen().magic_tuple()[2] else 16
        code, zero = _Vectors(context, builder, lanes), _INDEX(0)
        blocks, norms, tails, queries, query_tails, sums, least, active = map(
            code.array, signature.args[:-1], arguments[:-1]
        )
        count, block, stage, first, last = cgutils.unpack_tuple(builder, arguments[-1])
        fresh, length = builder.icmp_signed("==", first, zero), builder.sub(last, first)
        points, norm = code.address(blocks, block, first, zero), code.address(norms, block, zero)
        tail, query_tail = code.address(tails, block, stage, zero), code.address(query_tails, stage, zero)

        with code.loop(count, ROWS) as at:
            rows = [builder.load(code.address(active, builder.add(at, _INDEX(row)))) for row in range(ROWS)]
            factors = [code.address(queries, row, first) for row in rows]
            stored = [code.address(sums, row, zero) for row in rows]
            starts = [builder.select(fresh, norm, address) for address in stored]
            lowest = [code.variable(code.narrowed(code.spread(_FLOAT(float("inf"))))) for _ in rows]
            with code.loop(_INDEX(BLOCK), lanes) as lane:
                totals = [code.variable(code.load(start, lane)) for start in starts]
                with code.loop(length, STEP) as axis:
                    ahead = builder.gep(points, [builder.add(builder.mul(axis, _INDEX(BLOCK)), lane)])
                    for step in range(STEP):
                        x = code.load(ahead, _INDEX(step * BLOCK))
                        for factor, total in zip(factors, totals, strict=True):
                            q = code.spread(
                                builder.load(builder.gep(builder.gep(factor, [axis]), [_INDEX(step)]))
                            )
                            builder.store(code.multiply_add(q, x, builder.load(total)), total)
                rest = code.load(tail, lane)
                for row, total, address, low in zip(rows, totals, stored, lowest, strict=True):
                    code.store(builder.load(total), address, lane)
                    query_rest = code.spread(builder.load(builder.gep(query_tail, [row])))
                    bound = code.narrowed(code.multiply_add(query_rest, rest, builder.load(total)))
                    builder.store(code.smaller(bound, builder.load(low)), low)
            for row, low in zip(rows, lowest, strict=True):
                value = builder.extract_element(code.narrowed(builder.load(low), 1), zero)
                builder.store(value, code.address(least, row))
        return context.get_dummy_value()

    return types.void(*arrays, types.UniTuple(types.int64, 5)), generate


class _Vectors:
    """The few operations that the intrinsics are written in."""

    def __init__(self, context: Any, builder: Any, lanes: int) -> None:
        self._context, self._builder = context, builder
        self._type = ir.VectorType(_FLOAT, lanes)

    def array(self, kind: Any, value: Any) -> Any:
        return kind, self._context.make_array(kind)(self._context, self._builder, value)

    def address(self, array: Any, *indices: Any) -> Any:
        return cgutils.get_item_pointer(self._context, self._builder, *array, list(indices))

    def variable(self, value: Any) -> Any:
        return cgutils.alloca_once_value(self._builder, value)

    def load(self, address: Any, offset: Any = _INDEX(0)) -> Any:  # noqa: B008 (a constant)
        return self._builder.load(self._pointer(address, offset), align=4)

    def store(self, vector: Any, address: Any, offset: Any) -> None:
        self._builder.store(vector, self._pointer(address, offset), align=4)

    def spread(self, number: Any) -> Any:
        """One number in every lane."""
        single = self._builder.insert_element(ir.Constant(self._type, ir.Undefined), number, _INDEX(0))
        return self._pick(single, [0] * self._type.count)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self._builder.fadd(self._builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

    def smaller(self, a: Any, b: Any) -> Any:
        return self._builder.select(self._builder.fcmp_ordered("<", a, b), a, b)

    def narrowed(self, vector: Any, lanes: int = 8) -> Any:
        """Fold in halves down to `lanes`, keeping the smaller of each pair."""
        while (half := vector.type.count // 2) >= lanes:
            vector = self.smaller(*(self._pick(vector, range(start, start + half)) for start in (0, half)))
        return vector

    @contextmanager
    def loop(self, stop: Any, step: int) -> Iterator[Any]:
        """Over range(0, stop, step), which may not be empty. LLVM's own unrolling only adds set-up code."""
        builder, module = self._builder, self._builder.module
        counter, body, end = (
            self.variable(_INDEX(0)),
            builder.append_basic_block(),
            builder.append_basic_block(),
        )
        builder.branch(body)
        builder.position_at_end(body)
        index = builder.load(counter)
        yield index
        following = builder.add(index, _INDEX(step))
        builder.store(following, counter)
        hint = module.add_metadata(["llvm.loop.unroll.disable"])
        identity = ir.MDValue(module, [], name=str(len(module.metadata)))  # a loop's node names itself first
        identity.operands = (identity, hint)
        builder.cbranch(builder.icmp_signed("<", following, stop), body, end).set_metadata(
            "llvm.loop", identity
        )
        builder.position_at_end(end)

    def _pointer(self, address: Any, offset: Any) -> Any:
        return self._builder.bitcast(self._builder.gep(address, [offset]), self._type.as_pointer())

    def _pick(self, vector: Any, lanes: Any) -> Any:
        chosen = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
        return self._builder.shuffle_vector(vector, ir.Constant(vector.type, ir.Undefined), chosen)
