"""Numba decorators and two instructions of the processor, for the innermost loops."""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

# Numba compiles each NumPy function anew for each set of options, so all kernels share these. Under NumPy's
# error model a division is not checked for zero, which would keep its loop from being vectorized.
_OPTIONS = {"cache": True, "nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}

compiled = njit(**_OPTIONS)
"""Compiles a loop that Python calls. Leave whole-array work, even ``zeros``, to NumPy: it is slow to compile."""

kernel = njit(**_OPTIONS, fastmath={"reassoc"})
"""Does the same for a function whose sums may be reordered, so that they can be vectorized."""

inlined = register_jitable(forceinline=True, no_cfunc_wrapper=True, error_model="numpy")
"""Compiles a function into the kernels that call it, which saves counting references to its arrays per call.

Python runs it uncompiled.
"""

borrowing = register_jitable(forceinline=True, no_cfunc_wrapper=True, error_model="numpy", _nrt=False)
"""Does as ``inlined`` does, and counts no references within the function either.

It must allocate nothing, use no ``Dict``, return no array, and call only functions of its own sort.
"""

spliced = njit(inline="always")
"""Copies a function's source into its caller. A large one with one caller is then compiled once, and not twice."""


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch ``array[index]`` from memory. An index out of range does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])  # to read, keep, as data

    return types.void(array, types.intp), emit


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """The number of zeros below the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return bits(bits), emit
