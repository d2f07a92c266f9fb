"""A run's links, arranged by table and column."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.reading.as_read import as_read
from tablelink.corpus.mentions.reading.rewriting import respanned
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
    # If NIL: the entities of the user's KB that the linker weighed, with their probabilities.
    rivals: tuple[tuple[int, float], ...]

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
    def nils(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.entity < 0]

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
        """Its mentions by their place in the cell, so that "Pelé (Santos)" gives two parts."""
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

    def record_of(self, cell: Cell) -> int:
        return cell.col if self.across else cell.row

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
    # Release 0.2.0 stored no date.
    wanted += {"title", "caption", "section", "date"}.intersection(tables.column_names)
    about = [LinkedTable(stored) for stored in tables.select(wanted).to_pylist()]
    positions = table_positions(tables, links)
    # The linker read a ditto mark as the cell above it, and garbled text as it was meant.
    rewritten = as_read(Cells.of(tables)).rewritten
    links = respanned(
        links.append_column("table", pa.array(positions, pa.int32())), rewritten, "read"
    )
    for cell in rewritten.to_pylist():
        about[cell["table"]].stored["grid"][cell["row"]][cell["col"]] = cell["read"]
    columns: dict[int, dict[int, Column]] = defaultdict(dict)
    for position, cell in _cells(links, positions.tolist(), about, index, ceiling):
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
    entities, rivals = index.find(ids), _rivals(links, index)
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
            confidence = 1 - sum(score for _, score in rivals[at])
            absorbed = entity >= 0 and not added_entity
            entity, id, named = -1, None, False
        elif added_alias and not named:
            confidence = min(confidence, ceiling)
        # An entity may have left the KB since the record was made.
        if (folded := fold(mention)) and (entity >= 0 or id is None):
            text = tables[position].text(row, col)
            around = ("", "") if start is None else (text[:start], text[start + len(mention) :])
            added = added_entity if id is None else added_alias
            answer = entity, id, confidence, named, namesakes, added, absorbed, tuple(rivals[at])
            yield position, Cell._make((row, col, mention, folded, *around, *answer))


def _rivals(links: pa.Table, index: Index) -> list[list[tuple[int, float]]]:
    """By link: its candidates in the user's KB, unless it is linked to one of them."""
    candidates = links["candidates"].combine_chunks()
    owners, (ids, scores) = pc.list_parent_indices(candidates), candidates.flatten().flatten()
    is_open = pc.starts_with(links["entity_id"].combine_chunks(), MARK).fill_null(True)
    kept = pc.and_not(is_open.take(owners), pc.starts_with(ids, MARK))
    owners, ids, scores = (column.filter(kept).to_pylist() for column in (owners, ids, scores))
    rivals: list[list[tuple[int, float]]] = [[] for _ in range(len(links))]
    for owner, entity, score in zip(owners, index.find(ids).tolist(), scores, strict=True):
        if entity >= 0:
            rivals[owner].append((entity, score))
    return rivals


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
