"""The file in which a user rejects additions for good."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unicodedata import normalize
from urllib.parse import urlsplit

import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.corpus.formats.delimited import column_key, read_records, read_rows
from tablelink.corpus.formats.formulas import unguarded
from tablelink.kb.added import MARK
from tablelink.kb.index import Index
from tablelink.kb.literals import DATE, TEXT, read_literals
from tablelink.kb.words import fold
from tablelink.knowledge.entities.name_keys import name_key
from tablelink.knowledge.knowledge_records import Kind, iso_date
from tablelink.knowledge.statements.literal_values import same_value

FILE_NAME = "rejected.csv"
# In place of a property. A site and a column have no subject, and a column is "column 2".
ALIAS, SITE = "alias", "site"
COLUMNS = ("subject", "property", "object")
_SOURCE = re.compile(rf"{SITE}|(?:column|row) \d+", re.IGNORECASE)

# Subject, property and object. An empty one stands for any, and a new entity has only a subject.
Line = tuple[str, str, str]


@dataclass(frozen=True)
class Rejections:
    lines: frozenset[Line] = frozenset()

    @classmethod
    def of(cls, lines: Iterable[Line]) -> "Rejections":
        """From lines as a user writes them."""
        plain = list(map(_plain, lines))
        return cls(frozenset({*plain, *_as_in_facts(plain)}))

    def __or__(self, other: "Rejections") -> "Rejections":
        return Rejections(self.lines | other.lines)

    def entity(self, *ids_and_keys: str) -> bool:
        return any((one, "", "") in self.lines for one in ids_and_keys)

    def property(self, name: str) -> bool:
        return ("", name, "") in self.lines

    def statement(self, subject: str, property: str, object: str, datatype: str = "") -> bool:
        """A literal, which has a datatype, is rejected in any rounding."""
        return self.property(property) or any(
            other in ("", object) or (datatype and same_value(datatype, object, other))
            for other in self._objects.get((subject, property), ())
        )

    def site(self, url: str) -> bool:
        """A site includes its subdomains."""
        labels = host_of(url).split(".")
        return any(
            ("", SITE, ".".join(labels[at:])) in self.lines
            for at in range(len(labels))
            if labels[at]
        )

    def column(self, table_id: str, number: int, across: bool) -> bool:
        return column_line(table_id, number, across) in self.lines

    def covers(self, entry: dict[str, Any]) -> bool:
        """Whether an entry of the ledger is rejected: itself, an end of it, or all its sources."""
        kind, subject, object, value = (entry[n] for n in ("kind", "subject", "object", "value"))
        if not self.lines:
            return False
        if kind == Kind.ENTITY:
            is_named = self.entity(subject, *map(name_key, [value, *entry["aliases"]]))
        elif kind == Kind.ALIAS:
            is_named = self.statement(subject, ALIAS, fold(value))
        else:
            is_named = self.statement(
                subject, entry["property"], object or value, entry["datatype"]
            )
            is_named |= self.entity(*(id for id in (subject, object or "") if id.startswith(MARK)))
        return is_named or all(
            self.site(cell["url"])
            or self.column(cell["table_id"], cell["col"], across=False)
            or self.column(cell["table_id"], cell["row"], across=True)
            for cell in entry["sources"]
        )

    def with_entities(self, ledger: Iterable[dict[str, Any]]) -> "Rejections":
        """With a line for the id of each entity that is rejected by name or by its sources."""
        entities = (
            entry for entry in (ledger if self.lines else ()) if entry["kind"] == Kind.ENTITY
        )
        return Rejections(self.lines | {(e["subject"], "", "") for e in entities if self.covers(e)})

    @cached_property
    def _objects(self) -> dict[tuple[str, str], list[str]]:
        objects = defaultdict(list)
        for subject, property, object in self.lines:
            objects[subject, property].append(object)
        return objects


def column_line(table_id: str, number: int, across: bool) -> Line:
    """The line that rejects a column, which is a row where a table's entities run across."""
    return "", f"{'row' if across else 'column'} {number}", table_id


def host_of(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def read_rejections(path: str) -> Rejections:
    return Rejections.of(read_lines(path))


def read_lines(path: str) -> Iterator[Line]:
    for number, line in _lines(path):
        if fault := fault_of(line):
            raise InputError(f"{path}, row {number} has {fault}; mend it or delete the row")
        yield line


def fault_of(line: Line) -> str | None:
    subject, property, object = line
    if object and not property:
        return "no property"
    if not subject and (not property or (object and not _SOURCE.fullmatch(property))):
        return "no subject"
    return None


def _plain(line: Line) -> Line:
    """As it is compared. It may have been copied from additions/, where texts are marked."""
    subject, property, object = line[0], line[1].removeprefix(MARK), line[2]
    if not property:
        return subject if subject.startswith(MARK) else name_key(subject), "", ""
    if property.casefold() == ALIAS:
        return subject, ALIAS, fold(object.removeprefix(MARK))
    if not subject and object:
        site = host_of(object if "//" in object else f"//{object}") or object
        return "", property.lower(), site if property.lower() == SITE else object
    return subject, property, object


def _as_in_facts(lines: list[Line]) -> set[Line]:
    """Each reading of the numbers and dates, which a spreadsheet may have saved in its own way."""
    lines = [line for line in lines if line[0] and line[1] != ALIAS]
    literals = read_literals(pa.array([line[2] for line in lines], pa.large_string()))
    return {
        (subject, property, iso_date(int(number)) if kind == DATE else f"{number:.15g}")
        for (subject, property, _), kind, *readings in zip(lines, *literals[:3], strict=True)
        if kind != TEXT
        for number in readings
    }


def _lines(path: str) -> Iterator[tuple[int, Line]]:
    """The header may be left out. Rows copied from facts/ have their literals under `value`."""
    rows = list(read_rows(path))
    records: Iterable[tuple[int, list[str]]] = enumerate(rows, 1)
    columns = list(COLUMNS)
    if any(COLUMNS[0] in map(column_key, row) for row in rows):
        columns, records = read_records(path, COLUMNS[:1])
    for number, row in records:
        if "".join(row[len(columns) :]).strip():
            raise InputError(
                f"{path}, row {number} has more than a subject, a property and an object; "
                "put quotes around one that holds a comma"
            )
        given = dict(
            zip(columns, (unguarded(normalize("NFC", text.strip())) for text in row), strict=False)
        )
        subject, property, object = (given.get(name, "") for name in COLUMNS)
        if any(line := (subject, property, object or given.get("value", ""))):
            yield number, line


def unknown_terms(rejected: Rejections, index: Index) -> list[str]:
    """The subjects and properties that the KB lacks, so that their lines reject nothing."""
    lines = [line for line in rejected.lines if line[1] and (line[0] or not line[2])]
    subjects = sorted({id for id, _, _ in lines if id and not id.startswith(MARK)})
    known = {ALIAS, *index.property_names.to_pylist(), *index.value_property_names.to_pylist()}
    missing = [id for id, at in zip(subjects, index.find(subjects), strict=True) if at < 0]
    return missing + sorted({property for _, property, _ in lines} - known)
