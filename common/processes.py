"""Setting up a process that links: its threads, its memory, its log and its imports."""

import atexit
import ctypes
import gc
import logging
import os
import sys
import warnings
from importlib import import_module

# Beam and Arrow import these if they are installed. A local job uses none of them.
_UNUSED = (
    *("apache_beam.io.gcp.bigquery", "boto3", "bson", "google.cloud.dataflow"),
    *("google.cloud.storage", "pandas", "pymongo"),
)


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def use_one_thread() -> None:
    """A job gets its speed from processes. Libraries read these when they are imported."""
    for library in ("OMP", "MKL", "OPENBLAS", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = "1"


def tune_memory() -> None:
    """Saves the time that Python's garbage collector and glibc's allocator would waste."""
    # Beam, torch and Numba make millions of lasting objects, which the collector would go through
    # again and again while they load, and once more at exit.
    gc.set_threshold(700_000, 50)
    atexit.register(gc.freeze)
    # A parsed page is thousands of small blocks. By default glibc merges them in a second pass once
    # they are freed, and returns their memory only to ask for it again for the next page.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(1, 0)  # M_MXFAST
        # The values that glibc itself reaches once it has freed a large block.
        mallopt(-3, 32 << 20)  # M_MMAP_THRESHOLD
        mallopt(-1, 64 << 20)  # M_TRIM_THRESHOLD


def configure_logging() -> None:
    """Shows tablelink's own messages and no library's, unless TABLELINK_DEBUG is set."""
    if os.environ.get("TABLELINK_DEBUG"):
        logging.basicConfig(level=logging.INFO)
        return
    warnings.simplefilter("ignore")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    logging.getLogger().addHandler(logging.NullHandler())
    own = logging.getLogger("tablelink")
    own.setLevel(logging.INFO)
    own.handlers = [logging.StreamHandler()]


def import_arrow_alone() -> None:
    """Without pandas, which would double the time of a short command. Arrow does not look again."""
    with WithoutUnusedLibraries():
        import_module("pyarrow").array([0])


class WithoutUnusedLibraries:
    """While it is entered, the unused libraries seem not to be installed."""

    def __enter__(self) -> None:
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in _UNUSED:
            raise ModuleNotFoundError(name, name=name)
