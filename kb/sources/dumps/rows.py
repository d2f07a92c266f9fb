"""What a parser makes of a piece of a dump: rows of the tables of a KB source."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from tablelink.common.errors import KbError
from tablelink.kb.datatypes import Datatype
from tablelink.kb.sources.dumps.titles import page_title
from tablelink.kb.sources.tables.source_schemas import TABLES

UNREADABLE = "unreadable records"
_MOST_UNREADABLE, _MOST_UNREADABLE_SHARE = 20, 0.1


def check_readable(counts: Mapping[str, int]) -> None:
    """A few bad records are usual. Many mean a wrong layout, and a KB that lacks much."""
    unreadable, total = counts.get(UNREADABLE, 0), sum(counts.values())
    if unreadable > max(_MOST_UNREADABLE, _MOST_UNREADABLE_SHARE * total):
        raise KbError(
            f"{unreadable:,} of the dumps' {total:,} records cannot be read; "
            "give each dump as it was published, with a record on each line"
        )


class EntityRow(NamedTuple):
    id: str
    title: str | None = None
    abstract: str | None = None
    aliases: Sequence[str] = ()
    types: Sequence[str] = ()
    popularity: float | None = None
    language_rank: int | None = None


class Value(NamedTuple):
    property: str
    text: str
    datatype: Datatype | None = None
    unit: str | None = None


@dataclass
class Rows:
    """Tuples in the column order of `TABLES`, and counts of what was read or left out."""

    entities: list[EntityRow] = field(default_factory=list)
    pending_entities: list[EntityRow] = field(default_factory=list)
    aliases: Counter[tuple[str, str]] = field(default_factory=Counter)
    links: list[tuple[str, str, str | None]] = field(default_factory=list)
    values: list[tuple[str, str, str, str | None]] = field(default_factory=list)
    property_labels: list[tuple[str, str]] = field(default_factory=list)
    property_datatypes: set[tuple[str, str]] = field(default_factory=set)
    taxonomy: list[tuple[str, str]] = field(default_factory=list)
    redirects: list[tuple[str, str]] = field(default_factory=list)
    views: Counter[str] = field(default_factory=Counter)
    excluded: list[str] = field(default_factory=list)
    wikis: set[tuple[str, str | None]] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)

    def add_name(self, alias: str, entity: str, count: int = 0) -> None:
        self.aliases[alias, entity] += count

    def add_values(self, entity: str, values: Iterable[Value]) -> None:
        for property, text, datatype, unit in values:
            self.values.append((entity, property, text, unit))
            if datatype:
                self.property_datatypes.add((property, datatype))

    def add_redirect(self, page: str, target: str) -> None:
        """The page's title names whatever the page stands for, which may be an item of its own."""
        self.redirects.append((page, target))
        self.add_name(page_title(page), page)

    def tables(self) -> dict[str, pa.Table]:
        """The tables that have any rows."""
        filled: dict[str, Sequence[tuple]] = {name: getattr(self, name) for name in TABLES} | {
            "aliases": [(*pair, count) for pair, count in self.aliases.items()],
            "views": list(self.views.items()),
            "excluded": [(entity,) for entity in self.excluded],
            "property_datatypes": sorted(self.property_datatypes),
            "wikis": sorted(self.wikis, key=str),
        }
        return {
            name: pa.table(list(zip(*rows, strict=True)), schema=TABLES[name])
            for name, rows in filled.items()
            if rows
        }
