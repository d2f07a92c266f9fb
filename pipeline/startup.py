"""Starting the processes of a local job, as early and as cheaply as can be."""

import argparse
import glob
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import accumulate
from pathlib import Path

from tablelink.common.processes import WithoutUnusedLibraries, cores, import_arrow_alone
from tablelink.common.workers import fork_workers

# Less input than this is seldom worth a second process.
_SMALL_BYTES = 250_000
_BEAM_COMMANDS = ("link", "link-text", "populate")
# Torch takes 0.3 GB and over a second to import.
_JHSTABEL = ["torch", "tablelink.model.tables.jhstabel.jhstabel"]


def expected_workers(inputs: Sequence[str]) -> int:
    """A guess, before the job is planned. It may start more workers later, or leave some unused."""
    if any("://" in pattern for pattern in inputs):
        return cores()
    found = (Path(path) for pattern in inputs for path in glob.iglob(pattern, recursive=True))
    files = (
        file for path in found for file in (path.rglob("*") if os.path.isdir(path) else [path])
    )
    sizes = (os.path.getsize(file) for file in files if os.path.isfile(file))
    return cores() if any(total > _SMALL_BYTES for total in accumulate(sizes)) else 1


def start_lean(args: argparse.Namespace) -> None:
    """Imports Beam and Arrow without their optional libraries, and forks the command's workers.

    The libraries stay without, so this is only for the start of tablelink's own program.
    """
    if args.command in _BEAM_COMMANDS:
        with WithoutUnusedLibraries():
            import_module("apache_beam")
        count = args.workers or expected_workers(getattr(args, "inputs", ()))
        shared = ["tablelink.transforms", "apache_beam.runners.worker.sdk_worker_main"]
    elif args.command == "match":
        count, shared = args.workers or expected_workers([args.file]), ["tablelink.pipeline.linker"]
    else:
        count, shared = 1, []
    if args.command != "extract":
        import_arrow_alone()
    # On macOS the system's libraries do not survive a fork.
    if count > 1 and sys.platform == "linux":
        uses_jhstabel = getattr(args, "method", "") in ("jhstabel", None)
        for module in shared + _JHSTABEL * uses_jhstabel:
            import_module(module)
        # `match` links in its own process too.
        fork_workers(count - (args.command == "match"))
