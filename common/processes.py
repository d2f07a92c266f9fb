"""Setting up a process that links: its threads, its garbage collector and its imports."""

import atexit
import gc
import os
import sys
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


def spare_the_collector() -> None:
    """Beam, torch and Numba make millions of lasting objects, which Python's garbage collector
    would go through again and again while they load, and once more at exit."""
    gc.set_threshold(700_000, 50)
    atexit.register(gc.freeze)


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
