"""A run's links, arranged by table and column."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.kb.added import ADDED, MARK
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.kb.words import fold
from tablelink.knowledge.knowledge_records import table_positions

_LINK_COLUMNS = ["row", "col", "mention", "start", "entity_id", "confidence"]


class Cell(NamedTuple):
    """One mention, as the user's own KB sees it: a link to an added entity counts as NIL."""

    row: int
    col: int
    mention: str
    folded: str
    # The text of its cell before and after it.
    before: str
    after: str
    # -1 and None for NIL.
    entity: int
    entity_id: str | None
    confidence: float
    # Whether it is a name of its entity in the user's KB, or of other entities there.
    named: bool
    namesakes: bool
    # Whether an earlier run added it: as an alias of its entity or, if NIL, as a new entity.
    added: bool
    # Whether it was linked to an added entity of another name.
    absorbed: bool

    @property
    def whole(self) -> bool:
        return not (self.before or self.after)

    @property
    def is_bracketed(self) -> bool:
        return self.before.count("(") > self.before.count(")")


@dataclass(eq=False)
class Column:
    number: int
    header: str
    # By the number of their record: the row, or the column where entities run across.
    records: dict[int, list[Cell]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def cells(self) -> list[Cell]:
        return [cell for cells in self.records.values() for cell in cells]

    @cached_property
    def surest(self) -> dict[int, Cell]:
        """Each entity once, with its surest link."""
        ranked = sorted(self.cells, key=lambda cell: cell.confidence)
        return {cell.entity: cell for cell in ranked if cell.entity >= 0}

    @cached_property
    def entities(self) -> dict[int, float]:
        return {entity: cell.confidence for entity, cell in self.surest.items()}

    @cached_property
    def names(self) -> set[str]:
        return {cell.folded for cell in self.cells}

    @cached_property
    def parts(self) -> list["Column"]:
        """Mentions by their place in the cell: in "Pelé (Santos)", players and clubs part ways."""
        parts: dict[tuple[bool, bool], Column] = {}
        for record, cells in self.records.items():
            for number, cell in enumerate(cells):
                place = number > 0, cell.is_bracketed
                if place not in parts:
                    parts[place] = Column(self.number, "" if any(place) else self.header)
                parts[place].records[record].append(cell)
        return list(parts.values()) if len(parts) > 1 else [self]


@dataclass
class LinkedTable:
    # A row of tables/.
    stored: dict[str, Any]
    columns: list[Column] = field(default_factory=list)

    @property
    def across(self) -> bool:
        return bool(self.stored["across"])

    @property
    def place(self) -> tuple[str, str, str]:
        return self.stored["source"], self.stored["url"], self.stored["table_id"]

    @cached_property
    def records(self) -> dict[int, list[str]]:
        """The texts of each row of data, or of each column where entities run across."""
        grid = self.stored["grid"]
        if self.across:
            return {col: list(texts) for col, texts in enumerate(zip(*grid, strict=False)) if col}
        return {row: grid[row] for row in self.stored["body"]}

    @cached_property
    def linked_in_record(self) -> Counter[int]:
        """How many linked mentions each record has."""
        records = (item for column in self.columns for item in column.records.items())
        return Counter(record for record, cells in records for c in cells if c.entity >= 0)

    @cached_property
    def linked_share(self) -> float:
        return self.linked_in_record.total() / sum(len(column.cells) for column in self.columns)

    def source_of(self, cell: Cell) -> tuple[str, str, str, int, int, str]:
        return *self.place, cell.row, cell.col, cell.mention

    def text(self, row: int, col: int) -> str:
        grid = self.stored["grid"]
        return grid[row][col] if row < len(grid) and col < len(grid[row]) else ""

    def header(self, number: int) -> str:
        if self.across:
            return self.text(number, 0)
        if header := self.stored["header"]:
            return header[number] if number < len(header) else ""
        # Many tables have a header that nothing marks as one.
        return self.text(0, number)


def linked_tables(
    tables: pa.Table, links: pa.Table, index: Index, ceiling: float
) -> Iterator[LinkedTable]:
    """A link through an added alias is no surer than `ceiling`."""
    wanted = ["source", "url", "table_id", "across", "header", "grid", "body"]
    about = [LinkedTable(stored) for stored in tables.select(wanted).to_pylist()]
    positions = table_positions(tables, links).tolist()
    columns: dict[int, dict[int, Column]] = defaultdict(dict)
    for position, cell in _cells(links, positions, about, index, ceiling):
        table, own = about[position], columns[position]
        number, record = (cell.row, cell.col) if table.across else (cell.col, cell.row)
        if number not in own:
            own[number] = Column(number, table.header(number))
        own[number].records[record].append(cell)
    for position, own in columns.items():
        about[position].columns = [own[number] for number in sorted(own)]
        yield about[position]


def _cells(
    links: pa.Table, positions: list[int], tables: list[LinkedTable], index: Index, ceiling: float
) -> Iterator[tuple[int, Cell]]:
    ids = links["entity_id"].to_pylist()
    entities = index.find(ids)
    for at, (position, row, col, mention, start, id, confidence, entity, *flags) in enumerate(
        zip(
            positions,
            *(links[name].to_pylist() for name in _LINK_COLUMNS),
            entities.tolist(),
            *_name_flags(links["mention"], entities, index),
            strict=True,
        )
    ):
        named, namesakes, added_alias, added_entity = flags
        absorbed = False
        if id is not None and id.startswith(MARK):
            # What the linker gave to added entities, it would have given mostly to NIL.
            rivals = links["candidates"][at].as_py()
            confidence = 1 - sum(c["score"] for c in rivals if not c["entity_id"].startswith(MARK))
            absorbed = entity >= 0 and not added_entity
            entity, id, named = -1, None, False
        elif added_alias and not named:
            confidence = min(confidence, ceiling)
        # An entity may have left the KB since the record was made.
        if (folded := fold(mention)) and (entity >= 0 or id is None):
            text = tables[position].text(row, col)
            around = ("", "") if start is None else (text[:start], text[start + len(mention) :])
            added = added_entity if id is None else added_alias
            answer = entity, id, confidence, named, namesakes, added, absorbed
            yield position, Cell._make((row, col, mention, folded, *around, *answer))


def _name_flags(mentions: pa.ChunkedArray, entities: np.ndarray, index: Index) -> list[list[bool]]:
    """Whether each is a name of its entity, of another, an added alias, an added entity's name."""
    encoded = mentions.combine_chunks().dictionary_encode()
    names = exact_names(index, encoded.dictionary.to_pylist())
    owners = index.name_entity[names.values]
    ours = np.array(pc.starts_with(index.entity_id.take(owners), MARK), bool)
    found = names._replace(values=np.arange(len(owners)))
    found = found.take(encoded.indices.to_numpy().astype(np.int64))
    own, ours = owners[found.values] == entities[found.rows], ours[found.values]
    alias = index.name_origin[names.values[found.values]] & ADDED > 0
    kinds = own & ~alias, ~own & ~alias & ~ours, own & alias, ours
    return [(np.bincount(found.rows, kind, found.size) > 0).tolist() for kind in kinds]
