"""Numba's `njit`, with less to compile on the first run and less to load on later ones.

Numba has no option for these savings, hence the subclasses and the narrow pin in setup.py.
"""

import logging
import os
import sys
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from llvmlite.binding import parse_assembly
from llvmlite.ir import FunctionType, IntType, PointerType, VoidType
from numba import config, njit, types
from numba.core import cgutils
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.dispatcher import _FunctionCompiler  # type: ignore[attr-defined]
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from tablelink.common.cache import cache_folder

# Numba refuses to load a kernel that it can keep neither beside the package nor in a home folder.
if not config.CACHE_DIR and not os.access(Path(__file__).parent, os.W_OK):  # type: ignore[attr-defined]
    config.CACHE_DIR = str(cache_folder() / "numba")  # type: ignore[attr-defined]


class _Stored(CompileResultCacheImpl):
    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        """Machine code alone. Numba would add what only object mode and calling kernels use: the
        environments of its callees, each of which imports a module, and all its LLVM code."""
        (name, kind, (machine_code, _)), *rest, _ = super().reduce(compiled)
        # Numba looks these two up in the LLVM code before it asks for their addresses.
        symbols = compiled.fndesc.llvm_cpython_wrapper_name, compiled.fndesc.env_name
        listed = parse_assembly("\n".join(f'@"{symbol}" = global i8 0' for symbol in symbols))
        return (name, kind, (machine_code, listed.as_bitcode())), *rest, ()


class _Cache(FunctionCache):
    _impl_class = _Stored

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, and SciPy's BLAS: half a second."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Library(JITCodeLibrary):
    """Numba optimises each function that a kernel calls and turns it into machine code, down to
    `min` and `np.empty`, and then does both again inside the kernel. This does only the second."""

    _is_kernel = False

    def add_ir_module(self, module: Any) -> None:
        if module.name == "wrapper":
            self._is_kernel = True
            # It unpacks Python's arguments: long code, of which optimising saves nothing.
            for function in module.functions:
                if not function.is_declaration:
                    function.attributes.update(["noinline", "optnone"])
        if module.name != "cfunc_wrapper":
            super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        if self._is_kernel:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_kernel:
            super()._finalize_final_module()
        self._finalized = True


@cache
def _announce() -> None:
    """To somebody who is waiting, and would take the first run's speed for the usual one."""
    if sys.stderr and sys.stderr.isatty():
        logging.getLogger(__name__).info("Compiling for this machine, which later runs are spared")


class _Compiler(_FunctionCompiler):
    def compile(self, arguments: Any, result: Any) -> Any:
        """Into `_Library`s. Numba's lock is held, so no other code is compiled meanwhile."""
        _announce()
        codegen = self.targetdescr.target_context.codegen()
        set_env = codegen.set_env

        def set_env_if_loaded(name: str, environment: object) -> None:
            if codegen._engine.is_symbol_defined(name):
                set_env(name, environment)

        codegen._library_class, codegen.set_env = _Library, set_env_if_loaded
        try:
            return super().compile(arguments, result)
        finally:
            del codegen._library_class, codegen.set_env


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._options: dict[str, Any] = options | {"error_model": "numpy", "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=self._options | {"nopython": True, "nogil": True})
        self._cache = _Cache(function)
        self._compiler.__class__ = _Compiler  # type: ignore[attr-defined]

    @cached_property
    def _inner(self) -> Any:
        """What other kernels call: a copy without the code that unpacks Python's arguments."""
        options: dict[str, Any] = self._options | {"no_cpython_wrapper": True}
        return njit(self.py_func, **options)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._inner)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compiled when first called, and kept on disk. It releases the GIL. `options` are `njit`'s."""
    return function if config.DISABLE_JIT else _Kernel(function, **options)  # type: ignore[attr-defined]


# For one that makes no array. It counts no references, which can be most of an inner loop's time.
bare_kernel = partial(kernel, _nrt=False)


@intrinsic
def _prefetch(_: object, array: Any, row: Any) -> tuple[Any, Callable[..., None]]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        parts = context.make_array(array)(context, builder, arguments[0])
        at = context.cast(builder, arguments[1], row, types.intp)
        offset = builder.mul(at, builder.extract_value(parts.strides, 0))
        byte, number = PointerType(IntType(8)), IntType(32)
        kind = FunctionType(VoidType(), [byte, number, number, number])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into every level of the cache, as data.
        options = [number(0), number(3), number(1)]
        builder.call(hint, [cgutils.pointer_add(builder, parts.data, offset, byte), *options])

    return types.void(array, row), emit


# In a kernel, `prefetch(array, row)` starts to bring a row from memory, and does not wait for it.
# The row need not exist.
prefetch: Any = (lambda *_: None) if config.DISABLE_JIT else _prefetch  # type: ignore[attr-defined]
