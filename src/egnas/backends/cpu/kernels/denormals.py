"""Weight decay drives unused weights towards zero, where x86 arithmetic is many times slower."""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from egnas.backends.cpu.kernels.compiler import kernel

_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_FLUSH_BITS = 0x8040  # MXCSR: flush results to zero, and read denormals as zero.


@intrinsic
def _replace_flush_bits(_: Any, bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> ir.Value:
        if not _IS_X86:
            return arguments[0]
        word = ir.IntType(32)
        slot = cgutils.alloca_once(builder, word)
        signature = ir.FunctionType(ir.VoidType(), [slot.type])
        read, write = (
            cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.sse.{name}")
            for name in ("stmxcsr", "ldmxcsr")
        )
        builder.call(read, [slot])
        before = builder.load(slot)
        builder.store(builder.or_(builder.and_(before, word(~_FLUSH_BITS)), arguments[0]), slot)
        builder.call(write, [slot])
        return builder.and_(before, word(_FLUSH_BITS))

    return types.uint32(types.uint32), emit


@kernel
def _swap_flush_bits(bits: int) -> int:
    return _replace_flush_bits(bits)


class FlushedDenormals:
    """In a `with` block, this thread treats denormal numbers as zero."""

    def __enter__(self) -> None:
        self._before = _swap_flush_bits(_FLUSH_BITS)

    def __exit__(self, *_: object) -> None:
        _swap_flush_bits(self._before)
