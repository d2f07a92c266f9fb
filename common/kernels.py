"""Numba's `njit` with the options that this project's kernels share."""

import logging
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

from numba import config, njit

from tablelink.common.cache import cache_folder

# Numba refuses to load a kernel that it can keep neither beside the package nor in a home folder.
if not config.CACHE_DIR and not os.access(Path(__file__).parent, os.W_OK):  # type: ignore[attr-defined]
    config.CACHE_DIR = str(cache_folder() / "numba")  # type: ignore[attr-defined]

# Tell a user at a terminal why the first run is slow.
_KEPT = Path(config.CACHE_DIR or Path(__file__).parent)  # type: ignore[attr-defined]
if sys.stderr and sys.stderr.isatty() and not any(_KEPT.rglob("ragged.*.nbi")):
    logging.getLogger(__name__).info("Compiling for this machine; later runs start faster")

_compiled = partial(njit, error_model="numpy", no_cfunc_wrapper=True)
# Compiled when first called, and kept on disk. It releases the GIL.
kernel: Any = partial(_compiled, cache=True, nogil=True)
# For a kernel that allocates no array. It skips reference counting, which can dominate a loop.
bare_kernel: Any = partial(kernel, _nrt=False)
# For a function that only kernels call. It has no entry from Python, which halves its compiling.
subroutine: Any = partial(_compiled, _nrt=False, no_cpython_wrapper=True)
