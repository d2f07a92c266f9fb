"""Jobs, runners, the command line and the Python API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tablelink.pipeline.linker import Linker

__all__ = ["Linker"]


def __getattr__(name: str) -> "type[Linker]":
    # The command line lives in this package too, and `--help` should load no NumPy.
    if name == "Linker":
        from tablelink.pipeline.linker import Linker

        return Linker
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
