"""Numba's `njit`, with less to compile on the first run and less to load on later ones.

Numba has no option for either saving, hence the subclasses and the narrow pin in setup.py.
"""

import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from numba import config, njit, types
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from tablelink.common.cache import cache_folder

# Numba refuses to load a kernel that it can keep neither beside the package nor in a home folder.
if not config.CACHE_DIR and not os.access(Path(__file__).parent, os.W_OK):  # type: ignore[attr-defined]
    config.CACHE_DIR = str(cache_folder() / "numba")  # type: ignore[attr-defined]


class _Stored(CompileResultCacheImpl):
    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        """Without the environments of the functions that it calls. Only object mode uses them, and
        to load one is to import its module."""
        return *super().reduce(compiled)[:-1], ()


class _Cache(FunctionCache):
    _impl_class = _Stored

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, and SciPy's BLAS: half a second."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._options: dict[str, Any] = options | {"error_model": "numpy", "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=self._options | {"nopython": True, "nogil": True})
        self._cache = _Cache(function)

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
