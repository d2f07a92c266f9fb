"""A table's columns of numbers, dates and codes, as they are written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa

from tablelink.kb.literals import DATE, NUMBER, Literals, header_unit, read_literals
from tablelink.knowledge.columns.linked_tables import LinkedTable
from tablelink.knowledge.columns.value_properties import FIRST_YEAR, LAST_YEAR

_LONGEST_CODE = 30
# A footnote after a code.
_NOTE = re.compile(r"\s*(?:\[\w{1,3}\]|[*†‡])+$")
# Forms that can be read one way only, and so show how the column's other cells are meant.
_SECOND_READING = re.compile(
    r"\d,(?:\d\d?|\d{4,})\b(?![,.]\d)|\d\.\d{3}[.,]\d|^(?:1[3-9]|[23]\d)[-/.]\d\d?[-/.]\d"
)
_FIRST_READING = re.compile(
    r"^[^\d]*[\d,]+\.(?:\d\d?|\d{4,})\b(?![-/.]\d)|\d,\d{3}[.,]\d|^\d\d?[-/.](?:1[3-9]|[23]\d)[-/.]\d"
)


@dataclass(eq=False)
class ValueColumn:
    number: int
    header: str
    # For each of the table's records, in their order.
    texts: list[str]
    literals: Literals

    @cached_property
    def filled(self) -> int:
        return sum(any(map(str.isalnum, text)) for text in self.texts)

    @cached_property
    def dates(self) -> np.ndarray:
        """Whether each cell is a date or could be a year."""
        kind, number, _, step, _, dimension = self.literals
        is_year = (number >= FIRST_YEAR) & (number <= LAST_YEAR) & (step == 1) & (dimension == 0)
        plain = np.array([text[:4].isdigit() for text in self.texts], bool)
        return (kind == DATE) | ((kind == NUMBER) & is_year & plain)

    @cached_property
    def numbers(self) -> np.ndarray:
        return (self.literals.kind == NUMBER) & np.isfinite(self.literals.number)

    @cached_property
    def codes(self) -> list[str]:
        """Each cell's text if that could be a code, and else ""."""
        texts = (_NOTE.sub("", text) if len(text) <= _LONGEST_CODE else "" for text in self.texts)
        return [text if _is_code(text) else "" for text in texts]

    def is_mostly(self, cells: np.ndarray | list[str]) -> bool:
        return 2 * sum(map(bool, cells)) > self.filled

    def steps(self, numbers: np.ndarray) -> np.ndarray:
        """The place value of each cell's last digit, in one of the `readings`."""
        first, ones = self.literals.number, np.ones(len(numbers))
        return self.literals.step * np.divide(numbers, first, out=ones, where=first != 0)

    @cached_property
    def readings(self) -> list[np.ndarray]:
        """Its numbers; twice if no cell shows what 1.200 or 3/4/1980 means in this column."""
        first, second = self.literals.number, self.literals.other
        if np.array_equal(first, second):
            return [first]
        votes = [
            sum(bool(r.search(t)) for t in self.texts) for r in (_FIRST_READING, _SECOND_READING)
        ]
        if max(votes) > 3 * min(votes):
            return [second if votes[1] > votes[0] else first]
        return [first, second]


def _is_code(text: str) -> bool:
    return text.count(" ") < 3 and (text.isupper() or any(map(str.isdigit, text)))


def value_columns(tables: list[LinkedTable]) -> Iterator[list[ValueColumn]]:
    """Those of each table. Their cells are parsed together, which is far quicker."""
    found = [list(_candidates(table)) for table in tables]
    flat = [column for columns in found for column in columns]
    texts = [text for *_, own in flat for text in own]
    units = [unit for _, header, own in flat for unit in [header_unit(header)] * len(own)]
    literals = read_literals(pa.array(texts, pa.large_string()), pa.array(units, pa.string()))
    ends = accumulate(len(own) for *_, own in flat)
    for columns in found:
        yield [
            ValueColumn(number, header, own, literals.take(np.arange(end - len(own), end)))
            for (number, header, own), end in zip(columns, ends, strict=False)
        ]


def _candidates(table: LinkedTable) -> Iterator[tuple[int, str, list[str]]]:
    if not any(column.entities for column in table.columns):
        return
    for number, cells in enumerate(zip(*table.records.values(), strict=False)):
        texts = [cell.strip() for cell in cells]
        likely = sum(text.isupper() or any(map(str.isdigit, text[:20])) for text in texts)
        if 2 * likely > sum(any(map(str.isalnum, text)) for text in texts):
            yield number, table.header(number), texts
