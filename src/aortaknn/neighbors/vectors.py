"""LLVM vector code, in the few operations that the search's intrinsics are written in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.registry import cpu_target

FLOAT, WORD, INDEX = ir.FloatType(), ir.IntType(32), ir.IntType(64)


@cache
def cpu_has(feature: str) -> bool:
    """Of the processor that Numba compiles for."""
    return f"+{feature}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def pair_products_are_faster() -> bool:
    """Whether the processor multiplies pairs of int16 faster than twice as many float32."""
    return cpu_has("avx512vnni") if cpu_has("avx512f") else cpu_has("avx2")


def has_byte_products() -> bool:
    return cpu_has("avx512vnni")


class Vectors:
    def __init__(self, context: Any, builder: Any, lanes: int) -> None:
        self._context, self._builder, self._lanes = context, builder, lanes

    def array(self, kind: Any, value: Any) -> Any:
        return kind, self._context.make_array(kind)(self._context, self._builder, value)

    def address(self, array: Any, *indices: Any) -> Any:
        return cgutils.get_item_pointer(self._context, self._builder, *array, list(indices))

    def item(self, array: Any, *indices: Any) -> Any:
        return self._builder.load(self.address(array, *indices))

    def variable(self, value: Any) -> Any:
        return cgutils.alloca_once_value(self._builder, value)

    def load(self, address: Any, offset: Any = None) -> Any:
        return self._builder.load(self._pointer(address, offset or INDEX(0)), align=4)

    def store(self, vector: Any, address: Any, offset: Any) -> None:
        self._builder.store(vector, self._pointer(address, offset), align=4)

    def prefetch(self, address: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, WORD, WORD, WORD])
        function = cgutils.get_or_insert_function(self._builder.module, kind, "llvm.prefetch.p0")
        # To be read, into the nearest cache, as data.
        self._builder.call(
            function, [self._builder.bitcast(address, cgutils.voidptr_t), *map(WORD, (0, 3, 1))]
        )

    def broadcast(self, number: Any) -> Any:
        """One number in every lane."""
        empty = ir.Constant(ir.VectorType(number.type, self._lanes), ir.Undefined)
        return self._pick(self._builder.insert_element(empty, number, INDEX(0)), [0] * self._lanes)

    def broadcast_from(self, address: Any, offset: Any) -> Any:
        return self.broadcast(self._builder.load(self._builder.gep(address, [offset])))

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        """a·b + c. A lane of integers holds two int16, and both products are added."""
        if a.type.element == FLOAT:
            return self._builder.fadd(self._builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])
        if cpu_has("avx512vnni"):
            return self._in_registers(partial(self._assembled, "vpdpwssd"), 16, a, b, c)
        return self._in_registers(self._pair_products, 8, a, b, c)

    def multiply_add_bytes(self, unsigned: Any, signed: Any, c: Any) -> Any:
        """A lane holds four bytes, and all their products are added to c."""
        return self._in_registers(partial(self._assembled, "vpdpbusd"), 16, unsigned, signed, c)

    def leading(self, vector: Any, count: Any) -> Any:
        """With zeros after the first `count` lanes."""
        limit = self.broadcast(self._builder.trunc(count, WORD))
        inside = self._builder.icmp_signed("<", _lane_numbers(range(self._lanes)), limit)
        return self._builder.select(inside, vector, ir.Constant(vector.type, None))

    def as_floats(self, vector: Any) -> Any:
        if vector.type.element == FLOAT:
            return vector
        return self._builder.sitofp(vector, ir.VectorType(FLOAT, self._lanes))

    def smaller(self, a: Any, b: Any) -> Any:
        return self._builder.select(self._builder.fcmp_ordered("<", a, b), a, b)

    def larger(self, a: Any, b: Any) -> Any:
        return self._builder.select(self._builder.fcmp_ordered(">", a, b), a, b)

    def at_most(self, a: Any, b: Any) -> Any:
        """A bit for each lane."""
        return self._builder.bitcast(self._builder.fcmp_ordered("<=", a, b), ir.IntType(self._lanes))

    def folded(self, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
        """Fold in halves down to one number."""
        while half := vector.type.count // 2:
            vector = combine(*(self._pick(vector, range(start, start + half)) for start in (0, half)))
        return self._builder.extract_element(vector, INDEX(0))

    @contextmanager
    def loop(self, stop: Any, step: int) -> Iterator[Any]:
        """Over range(0, stop, step), which may not be empty. LLVM's own unrolling only adds set-up code."""
        builder, module = self._builder, self._builder.module
        counter, body, end = (
            self.variable(INDEX(0)),
            builder.append_basic_block(),
            builder.append_basic_block(),
        )
        builder.branch(body)
        builder.position_at_end(body)
        index = builder.load(counter)
        yield index
        following = builder.add(index, INDEX(step))
        builder.store(following, counter)
        hint = module.add_metadata(["llvm.loop.unroll.disable"])
        identity = ir.MDValue(module, [], name=str(len(module.metadata)))  # a loop's node names itself first
        identity.operands = (identity, hint)
        builder.cbranch(builder.icmp_signed("<", following, stop), body, end).set_metadata(
            "llvm.loop", identity
        )
        builder.position_at_end(end)

    def _in_registers(self, instruction: Callable[..., Any], register_lanes: int, *vectors: Any) -> Any:
        """Apply an instruction of the processor's to each part that fits a register."""
        lanes = vectors[0].type.count
        if lanes <= register_lanes:
            return instruction(*vectors)
        low, high = (
            self._in_registers(instruction, register_lanes, *(self._pick(one, half) for one in vectors))
            for half in (range(lanes // 2), range(lanes // 2, lanes))
        )
        return self._builder.shuffle_vector(low, high, _lane_numbers(range(lanes)))

    def _assembled(self, name: str, a: Any, b: Any, c: Any) -> Any:
        """Written out, because LLVM may split its own vpdpwssd in two."""
        binding.initialize_native_asmparser()
        kind = ir.FunctionType(c.type, [c.type] * 3)
        return self._builder.asm(kind, f"{name} $2, $1, $0", "=v,v,v,0", [a, b, c], side_effect=False)

    def _pair_products(self, a: Any, b: Any, c: Any) -> Any:
        pairs = ir.VectorType(ir.IntType(16), 16)
        kind = ir.FunctionType(c.type, [pairs, pairs])
        product = cgutils.get_or_insert_function(self._builder.module, kind, "llvm.x86.avx2.pmadd.wd")
        return self._builder.add(
            self._builder.call(product, [self._builder.bitcast(v, pairs) for v in (a, b)]), c
        )

    def _pointer(self, address: Any, offset: Any) -> Any:
        vector = ir.VectorType(address.type.pointee, self._lanes)
        return self._builder.bitcast(self._builder.gep(address, [offset]), vector.as_pointer())

    def _pick(self, vector: Any, lanes: Any) -> Any:
        return self._builder.shuffle_vector(
            vector, ir.Constant(vector.type, ir.Undefined), _lane_numbers(lanes)
        )


def _lane_numbers(lanes: Any) -> Any:
    return ir.Constant(ir.VectorType(WORD, len(lanes)), list(lanes))
