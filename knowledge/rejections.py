"""The file in which a user rejects additions for good."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from unicodedata import normalize

import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.corpus.formats.delimited import column_key, read_records, read_rows
from tablelink.corpus.formats.formulas import unguarded
from tablelink.kb.added import MARK
from tablelink.kb.index import Index
from tablelink.kb.literals import DATE, TEXT, read_literals
from tablelink.kb.words import fold
from tablelink.knowledge.entities.name_keys import name_key
from tablelink.knowledge.knowledge_records import iso_date

FILE_NAME = "rejected.csv"
# The property of a line that rejects an alias.
ALIAS = "alias"
_COLUMNS = ("subject", "property", "object")

# Subject, property and object. An empty object stands for any, and a new entity has only a subject.
Rejections = frozenset[tuple[str, str, str]]


def read_rejections(path: str) -> Rejections:
    rejected = set()
    for number, (subject, property, object) in _lines(path):
        if not subject or (object and not property):
            raise InputError(
                f"{path}, row {number} has no {'property' if subject else 'subject'}; "
                "fill it in or delete the row"
            )
        # A line may have been copied from additions/, where these are marked.
        property = property.removeprefix(MARK)
        if not property:
            subject = subject if subject.startswith(MARK) else name_key(subject)
        elif property.casefold() == ALIAS:
            property, object = ALIAS, fold(object.removeprefix(MARK))
        rejected.add((subject, property, object))
    return frozenset(rejected | _as_in_facts(list(rejected)))


def _as_in_facts(lines: list[tuple[str, str, str]]) -> set[tuple[str, str, str]]:
    """Each reading of the numbers and dates, which a spreadsheet may have saved in its own way."""
    lines = [line for line in lines if line[1] != ALIAS]
    literals = read_literals(pa.array([line[2] for line in lines], pa.large_string()))
    return {
        (subject, property, iso_date(int(number)) if kind == DATE else f"{number:.15g}")
        for (subject, property, _), kind, *readings in zip(lines, *literals[:3], strict=True)
        if kind != TEXT
        for number in readings
    }


def _lines(path: str) -> Iterator[tuple[int, list[str]]]:
    """The header may be left out. Rows copied from facts/ have their literals under `value`."""
    rows = list(read_rows(path))
    records: Iterable[tuple[int, list[str]]] = enumerate(rows, 1)
    columns = list(_COLUMNS)
    if any(_COLUMNS[0] in map(column_key, row) for row in rows):
        columns, records = read_records(path, _COLUMNS[:1])
    for number, row in records:
        if "".join(row[len(columns) :]).strip():
            raise InputError(
                f"{path}, row {number} has more than a subject, a property and an object; "
                "put quotes around one that holds a comma"
            )
        given = dict(
            zip(columns, (unguarded(normalize("NFC", text.strip())) for text in row), strict=False)
        )
        subject, property, object = (given.get(name, "") for name in _COLUMNS)
        if any(line := [subject, property, object or given.get("value", "")]):
            yield number, line


def unknown_terms(rejected: Rejections, index: Index) -> list[str]:
    """The subjects and properties that the KB lacks, so that their lines reject nothing."""
    subjects = sorted({subject for subject, property, _ in rejected if property})
    known = {"", ALIAS, *index.property_names.to_pylist(), *index.value_property_names.to_pylist()}
    missing = [id for id, at in zip(subjects, index.find(subjects), strict=True) if at < 0]
    return missing + sorted({property for _, property, _ in rejected} - known)


def is_rejected(rejected: Rejections, subject: str, property: str = "", object: str = "") -> bool:
    return (subject, property, object) in rejected or (subject, property, "") in rejected


def rejected_objects(rejected: Rejections, subject: str, property: str) -> list[str]:
    return _by_subject(rejected).get((subject, property), [])


@lru_cache(maxsize=1)
def _by_subject(rejected: Rejections) -> dict[tuple[str, str], list[str]]:
    objects = defaultdict(list)
    for subject, property, object in rejected:
        objects[subject, property].append(object)
    return objects
