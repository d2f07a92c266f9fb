"""The run's rejected.csv, which the page and the user's editor both change."""

import csv
import io
from itertools import count

from filelock import FileLock

from tablelink.common.files import storage_failures
from tablelink.corpus.formats.formulas import guarded
from tablelink.knowledge.rejections import COLUMNS, FILE_NAME, Line, read_lines
from tablelink.runs.output.folder import Folder

_LOCK_SECONDS = 10


def saved_lines(folder: Folder) -> list[Line]:
    return list(read_lines(folder.path(FILE_NAME))) if folder.exists(FILE_NAME) else []


def save_line(folder: Folder, line: Line, is_rejected: bool) -> None:
    """Adds a line or takes it out. The file is whole at every moment."""
    with (
        storage_failures("write", folder.path(FILE_NAME)),
        FileLock(folder.local_state() / "rejected.lock", _LOCK_SECONDS),
    ):
        lines = saved_lines(folder)
        if folder.exists(FILE_NAME):
            written = folder.fs.cat_file(folder.path(FILE_NAME))
            if written != _as_csv(lines):
                # Rewriting a person's file drops its layout and its other columns.
                copies = (f"{FILE_NAME}.bak{n or ''}" for n in count())
                _write(folder, next(copy for copy in copies if not folder.exists(copy)), written)
        kept = [other for other in lines if other != line]
        _write(folder, FILE_NAME, _as_csv([*kept, line] if is_rejected else kept))


def _write(folder: Folder, name: str, content: bytes) -> None:
    with folder.create(name) as file:
        file.write(content)


def _as_csv(lines: list[Line]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *(map(guarded, line) for line in lines)])
    return text.getvalue().encode("utf-8-sig")
