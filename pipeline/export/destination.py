"""The files that `export` writes, which replace none but its own, and none that was edited."""

import logging
import posixpath
from contextlib import AbstractContextManager
from functools import cache
from typing import IO

from tablelink.common.files import file_system, make_folder, storage_failures
from tablelink.common.outputs import check_result, has_receipt, is_own, open_result
from tablelink.runs.output.folder import absolute
from tablelink.runs.output.results import Results

_EARLIER = "earlier"


def open_export(
    results: Results, path: str, signature: bytes | None = None
) -> AbstractContextManager[IO[bytes]]:
    """`signature` is how releases up to 0.2 knew this file outside the run's own export/."""
    _set_aside(results, path, signature)
    return open_result(path)


def check_exports(results: Results, paths: list[str]) -> None:
    """For files that belong together, so that none is written if one cannot be."""
    for path in paths:
        _set_aside(results, path, None)
        check_result(path)


def check_unedited(folder: str, endings: tuple[str, ...]) -> None:
    """The same for files whose names are known only as they are written."""
    system, inner = file_system(folder)
    with storage_failures("list", folder):
        listed = system.ls(inner, detail=False) if system.isdir(inner) else []
    for name in sorted(map(posixpath.basename, listed)):
        if name.endswith(endings) and has_receipt(path := f"{folder}/{name}"):
            check_result(path)


def _set_aside(results: Results, path: str, signature: bytes | None) -> None:
    """An earlier release's export has no receipt to show that it is unedited, so it is kept."""
    system, inner = file_system(path)
    with storage_failures("write", path):
        if not system.isfile(inner) or has_receipt(path):
            return
        is_inside = absolute(path).startswith(f"{results.folder.url}/export/")
        folder, name = posixpath.split(inner)
        kept = f"{folder}/{_EARLIER}/{name}"
        if (is_inside or (signature and is_own(path, signature))) and not system.exists(kept):
            make_folder(system, posixpath.dirname(kept))
            system.mv(inner, kept)
            _tell(posixpath.dirname(path))


@cache
def _tell(folder: str) -> None:
    message = "Files that may have been edited were moved to %s/%s"
    logging.getLogger(__name__).warning(message, folder, _EARLIER)
