"""When a cell was true: by its header, its row, its table's titles, or the day it was fetched."""

import re
from collections.abc import Collection
from datetime import date, timedelta

from tablelink.kb.literals import DATE
from tablelink.knowledge.columns.linked_tables import LinkedTable
from tablelink.knowledge.columns.value_columns import ValueColumn
from tablelink.knowledge.knowledge_records import iso_date

_YEAR = re.compile(r"(?<![\w.,#])(?:1[5-9]|20)\d\d(?![\w]|[.,]\d)")
# A crawl takes weeks, and the order of its pages says nothing about which is more up to date.
_ONE_CRAWL = timedelta(60)


class Dates:
    def __init__(self, table: LinkedTable, columns: Collection[ValueColumn]) -> None:
        """`columns` are those of values that stand for no property, as a date of birth would."""
        self._table = table
        titles = (_only_year(table.stored[name]) for name in ("caption", "section", "title"))
        self._page = next(filter(None, titles), table.stored.get("date") or "")
        dated = ((column, _dates(column)) for column in columns)
        dates = next((own for column, own in dated if column.is_mostly(own)), [])
        self._records = dict(zip(table.records, dates, strict=False))

    def of(self, record: int, column: int) -> str:
        return _only_year(self._table.header(column)) or self._records.get(record) or self._page


def _dates(column: ValueColumn) -> list[str]:
    """A season or a term of office has the year in which it starts."""
    cells = zip(column.texts, column.literals.kind, column.readings[0], strict=True)
    return [
        iso_date(int(number)) if kind == DATE else year[0] if (year := _YEAR.match(text)) else ""
        for text, kind, number in cells
    ]


def _only_year(text: str) -> str:
    years = set(_YEAR.findall(text))
    return years.pop() if len(years) == 1 else ""


def is_later(one: str | None, other: str | None) -> bool:
    """Whether a date is plainly after another. A day is not after its own year."""
    if not one or not other or one <= other or one.startswith(other):
        return False
    try:
        return date.fromisoformat(one) - date.fromisoformat(other) > _ONE_CRAWL
    except ValueError:
        return True
