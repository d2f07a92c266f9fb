"""The corrections file of a review: the lines that answers become, and saving them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from tablelink.common.errors import InputError
from tablelink.common.files import open_output, storage_failures
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.mentions.answers.phrases import phrase
from tablelink.corpus.mentions.columns import find_column
from tablelink.corpus.table import Table
from tablelink.runs.audit import anchored_corrections
from tablelink.runs.output.folder import Folder

# The columns of a corrections file, before any of the user's own.
FIELDS = Correction._fields[: Correction._fields.index("others")]
LONGEST_CELL = 300
_TELLING_COLUMNS = 2
_LOCK_SECONDS = 10
Json = dict[str, Any]


class Answer(NamedTuple):
    """A line, which withdraws if it has no entity, and the earlier line for the same mention."""

    line: Correction
    replaces: Correction | None = None


def line_json(line: Correction) -> Json:
    return {name: getattr(line, name) for name in (*FIELDS, "others")}


def parse_answer(given: Any) -> Answer:
    """From what the page sends. The line must read back from the file as it was given."""

    def parse(fields: Json, entity: str | None) -> Correction:
        others = tuple((name, value) for name, value in fields["others"])
        line = Correction._make([*map(fields.get, FIELDS), others, 0])._replace(entity=entity)
        texts = [line.table_id, line.mention, entity, line.row_key, *sum(others, ())]
        places = [line.row, line.start, *([] if line.row is None else [line.col])]
        if not (
            all(text is None or isinstance(text, str) for text in texts)
            and all(n is None or (type(n) is int and 0 <= n < 10**9) for n in places)
            and isinstance(line.col, int | str | None)
            and ((line.mention if line.row is None else line.table_id) or "").strip()
            and (line.row is None or line.col is not None)
        ):
            raise ValueError
        return line

    try:
        earlier = given.get("replaces")
        return Answer(
            parse(given["line"], given["entity"] or None), parse(earlier, None) if earlier else None
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError("an answer needs the `line` of a mention and an `entity`") from None


def with_answers(corrections: Corrections, answers: Iterable[Answer]) -> Corrections:
    """A withdrawal leaves a line behind only if a correction by value would apply without it."""
    held = {line.subject: line for line in corrections.lines}
    for line, replaces in answers:
        for earlier in filter(None, (replaces, line)):
            held.pop(earlier.subject, None)
        if line.entity or (line.row_key and phrase(line.mention or "") in corrections.by_value):
            held[line.subject] = line
    return Corrections.of((line._replace(line=0) for line in held.values()), corrections.source)


def lost_lines(given: Corrections, now: Corrections) -> list[Correction]:
    """The answers that a run was given for cells or values of which the file now says nothing."""
    mentions = defaultdict(set)
    for line in now.lines:
        for place in _places(line):
            mentions[place].add(phrase(line.mention or ""))

    def is_kept(line: Correction) -> bool:
        named = set().union(*(mentions[place] for place in _places(line)))
        return bool(named if line.mention is None else named & {(), phrase(line.mention)})

    return [line for line in given.lines if line.entity and not is_kept(line)]


def _places(line: Correction) -> list[object]:
    if line.row is None:
        return [line.subject]
    rows = [line.row, *filter(None, (line.row_key or "").split("-")[:2])]
    return [(line.table_id, line.col, row) for row in rows]


def usable_headers(table: Table) -> list[str]:
    """For each column, the name by which a correction by value can refer to it, or ""."""
    names = [name.strip() for name in table.header]
    return [
        name if name and find_column(table.header, name, 0) == [at] else ""
        for at, name in enumerate(names)
    ]


def value_line(
    row: list[str], headers: list[str], mention: str, col: int | None, telling: list[str] | None
) -> Correction:
    """A correction by value that is narrow enough to leave the mention's namesakes alone.

    `telling` are the headers to narrow it by, or None for any. Numbers and dates are passed over,
    as the next file will have others. `col` is given if several columns are linked.
    """
    values = {
        name: cell.strip()
        for name, cell in zip(headers, row, strict=False)
        if name and cell.strip() != mention and len(cell) <= LONGEST_CELL
        if any(map(str.isalpha, cell))
    }
    names = [name.strip() for name in (values if telling is None else telling)]
    chosen = [name for name in names if name in values][:_TELLING_COLUMNS]
    others = tuple((name, value) for name, value in values.items() if name in chosen)
    column = None if col is None else (headers[col] if col < len(headers) else "") or str(col)
    return Correction(col=column, mention=mention, others=others)


def can_save_to(path: str) -> bool:
    return "://" not in path and path.lower().endswith(".csv")


class AnswerFile:
    """A local CSV file, which other servers and the user's editor may change too."""

    def __init__(self, path: str, seed: Corrections, folder: Folder) -> None:
        """While there is no file, it holds `seed`. `folder` is the output of the run."""
        if not can_save_to(path):
            raise InputError(f"answers cannot be saved to {path}; give a local .csv file")
        self.path, self._folder, self._read = path, folder, ("", seed)

    @property
    def version(self) -> str:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return ""
        return f"{status.st_ino}-{status.st_mtime_ns}-{status.st_size}" if status.st_size else ""

    def read(self) -> Corrections:
        """A file that is deleted under a running server comes back with the next answer."""
        known, corrections = self._read
        if (version := self.version) and version != known:
            corrections = anchored_corrections(self.path, self._folder)
            self._read = version, corrections
        return corrections

    def save(self, answers: Sequence[Answer]) -> None:
        """Returns once the answers are on the disk. The file is whole at every moment."""
        path = Path(self.path).resolve()
        with (
            storage_failures("write", self.path),
            FileLock(path.with_name(f".{path.name}.lock"), _LOCK_SECONDS),
        ):
            earlier = self.read()
            if self.version and (written := path.read_bytes()) != earlier.to_csv().encode():
                # Rewriting a person's file drops its title rows, layout and overruled lines.
                copies = (path.with_name(f"{path.name}.bak{n or ''}") for n in count())
                next(copy for copy in copies if not copy.exists()).write_bytes(written)
            with open_output(self.path) as file:
                file.write(with_answers(earlier, answers).to_csv().encode())
                file.flush()
                os.fsync(file.fileno())
