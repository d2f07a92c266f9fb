"""The corrections file of a review, which is the one place where its answers are kept."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from tablelink.common.errors import InputError
from tablelink.common.files import open_output, storage_failures
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.mentions.answers.phrases import phrase
from tablelink.kb.index import Index
from tablelink.model.records import NIL
from tablelink.runs.audit import anchored_corrections
from tablelink.runs.output.folder import Folder

# The columns of a corrections file, before any of the user's own.
FIELDS = Correction._fields[: Correction._fields.index("others")]
_LOCK_SECONDS = 10
Json = dict[str, Any]
# A file's lines by their subjects, and a change to them in which None removes a line.
Lines = dict[object, Correction]
Edit = dict[object, Correction | None]


class Answer(NamedTuple):
    """What the page sends. Its line is for one cell, and withdraws if it has no entity."""

    line: Correction
    # The file's earlier line for that cell.
    replaces: Correction | None = None
    id: str = ""
    # The id of the answer that it takes back.
    undoes: str = ""
    # For a matched file: the columns in which other rows must be the same to share the answer, and
    # whether the user chose them.
    scope: tuple[int, ...] = ()
    widens: bool = False


def line_json(line: Correction) -> Json:
    return {name: getattr(line, name) for name in (*FIELDS, "others")}


def parse_answer(given: Any) -> Answer:
    """The line must read back from the file as it was given."""

    def are_places(numbers: Iterable[Any]) -> bool:
        return all(type(n) is int and 0 <= n < 10**9 for n in numbers)

    def parse(fields: Json, entity: str | None) -> Correction:
        others = tuple((name, value) for name, value in fields["others"])
        line = Correction._make([*map(fields.get, FIELDS), others, 0])._replace(entity=entity)
        texts = [line.mention, entity, line.row_key, *sum(others, ())]
        if not (
            all(text is None or isinstance(text, str) for text in texts)
            and are_places([line.row, line.col, line.start or 0])
            and (line.table_id or "").strip()
        ):
            raise ValueError
        return line

    try:
        earlier, scope = given.get("replaces"), tuple(given.get("scope") or ())
        if not are_places(scope):
            raise ValueError
        return Answer(
            parse(given["line"], given["entity"] or None),
            parse(earlier, None) if earlier else None,
            str(given.get("id") or uuid.uuid4()),
            str(given.get("undoes") or ""),
            scope,
            bool(given.get("widens")),
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError("an answer needs the `line` of a cell and an `entity`") from None


def cell_edit(corrections: Corrections, answer: Answer) -> Edit:
    """A withdrawal leaves a line behind only if a correction by value would apply without it."""
    line, replaces = answer.line, answer.replaces or answer.line
    stays = line.entity or (line.row_key and phrase(line.mention or "") in corrections.by_value)
    return {replaces.subject: None, line.subject: line if stays else None}


def apply(lines: Lines, edit: Edit) -> Edit:
    """Returns the edit that takes it back."""
    inverse = {subject: lines.pop(subject, None) for subject in edit}
    lines.update((subject, line) for subject, line in edit.items() if line)
    return inverse


def renumbered(lines: Iterable[Correction], source: str = "") -> Corrections:
    return Corrections.of((line._replace(line=0) for line in lines), source)


def known_lines(lines: Iterable[Correction], index: Index) -> list[Correction]:
    """Without those whose entity the KB lacks."""
    lines = list(lines)
    found = index.find([line.entity for line in lines]).tolist()
    return [c for c, at in zip(lines, found, strict=True) if at >= 0 or c.entity in (NIL, None)]


def unknown_warnings(corrections: Corrections, index: Index) -> list[str]:
    known = set(known_lines(corrections.lines, index))
    unknown = [f"{c.entity!r} (row {c.line})" for c in corrections.lines if c not in known]
    listed = ", ".join(unknown[:5]) + (f" and {len(unknown) - 5:,} more" * (len(unknown) > 5))
    advice = "Those lines are not applied; mend them, or answer their cells again."
    return [f"{corrections.source}: the KB lacks {listed}. {advice}"] if unknown else []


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

    @contextmanager
    def editing(self) -> Iterator[Lines]:
        """The lines are on the disk when this ends. The file is whole at every moment."""
        path = Path(self.path).resolve()
        with (
            storage_failures("write", self.path),
            FileLock(path.with_name(f".{path.name}.lock"), _LOCK_SECONDS),
        ):
            earlier = self.read()
            lines: Lines = {line.subject: line for line in earlier.lines}
            yield lines
            if tuple(lines.values()) == earlier.lines:
                return
            if self.version and (written := path.read_bytes()) != earlier.to_csv().encode():
                # Rewriting a person's file drops its title rows, layout and overruled lines.
                copies = (path.with_name(f"{path.name}.bak{n or ''}") for n in count())
                next(copy for copy in copies if not copy.exists()).write_bytes(written)
            with open_output(self.path) as file:
                file.write(renumbered(lines.values()).to_csv().encode())
                file.flush()
                os.fsync(file.fileno())
