"""What the user knows of a table's columns, and no candidate may go against."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import KbError
from tablelink.common.ragged import Ragged, number_groups, numbers
from tablelink.corpus.mentions.columns import Column, find_column
from tablelink.kb.index import Index
from tablelink.kb.literals import TEXT, are_equal, header_unit, read_literals
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.kb.summaries.traits import type_titles
from tablelink.kb.words import fold_all
from tablelink.model.tables.layout import Grid, Layout, Places, record_headers
from tablelink.model.tables.properties import BUILT_IN, all_property_names, property_words

# Matches this close to the best differ from it in little but popularity.
_AS_GOOD = 0.4
_ANY_WIDTH = 1 << 30


@dataclass(frozen=True)
class Constraints:
    """Columns are given by header or number. A table without such a column is unaffected."""

    # A cell of the column must equal the entity's value of the property.
    require: tuple[tuple[Column, str], ...] = ()
    # The column's entities have the type or one below it; any of them, if it is given several.
    types: tuple[tuple[Column, str], ...] = ()
    # Every cell has an answer in the KB, so each gets its best candidate.
    closest: bool = False

    @property
    def columns(self) -> list[Column]:
        return [column for column, _ in self.require + self.types]

    def check(self, index: Index) -> None:
        """Raise KbError if the KB lacks a property or a type."""
        for _, name in self.require:
            _properties(index, name)
        for _, name in self.types:
            _of_types(index, (name,))

    def views(
        self, tables: pa.Table, mentions: pa.Table, index: Index
    ) -> Iterator[tuple[np.ndarray, Index]]:
        """Groups of mentions, each with the index less the entities of other types than theirs."""
        if not self.types:
            yield np.arange(len(mentions)), index
            return
        table, place = numbers(mentions["table"]), Places.of(tables, mentions).field
        allowed = np.zeros((len(mentions), len(self.types)), bool)
        for at, (column, _) in enumerate(self.types):
            allowed[:, at] = _place_of(tables, column, table) == place
        kinds, group = np.unique(allowed, axis=0, return_inverse=True)
        for number, kind in enumerate(kinds):
            names = tuple(name for (_, name), given in zip(self.types, kind, strict=True) if given)
            yield np.flatnonzero(group == number), _of_types(index, names) if names else index

    def met(
        self, tables: pa.Table, mentions: pa.Table, candidates: np.ndarray, index: Index
    ) -> np.ndarray:
        """Whether each candidate meets `require`.

        An empty cell requires nothing. Nor is a linked column bound if most of its best matches
        lack the property: it holds things of another kind.
        """
        layout = Layout.of(tables, mentions)
        mention, entity = candidates["mention"], candidates["entity"]
        matches = Ragged.grouped(mention, candidates["match"], len(mentions))
        is_best = matches.values >= matches.maxima(0)[mention] - _AS_GOOD
        places, grid = Places.of(tables, mentions), Grid(tables)
        table, own = places.table, places.field
        met = np.ones(len(entity), bool)
        for column, name in self.require:
            place = _place_of(tables, column, table)
            cells = grid.cells(places._replace(field=np.where(place == own, -1, place)))
            has, agrees = _compare(
                index, name, cells, _units(tables, table, place), mention, entity
            )
            with_it = np.bincount(mention, has & is_best, len(mentions)) > 0
            bound = 2 * np.bincount(layout.column, with_it) >= np.bincount(
                layout.column, matches.lengths > 0
            )
            filled = numbers(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
            met &= agrees | ~(bound[layout.column] & filled)[mention]
        return met


def _compare(
    index: Index,
    name: str,
    cells: pa.Array,
    units: pa.Array,
    mention: np.ndarray,
    entity: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each candidate has the property, and whether a value of it is its mention's cell."""
    value_properties, link_properties = _properties(index, name)
    held = index.values.places(entity)
    held = held.where(np.isin(index.value_properties[held.values], value_properties))
    value, cell = index.values.values[held.values], mention[held.rows]
    literals = read_literals(cells, units)
    texts = _unspaced(cells)
    same = numbers(pc.equal(texts.take(cell), _unspaced(index.value_text.take(value))))
    theirs = index.literals.take(value)
    read = (literals.kind[cell] != TEXT) & (theirs.kind != TEXT)
    same[read] = are_equal(literals, cell[read], theirs, np.flatnonzero(read))

    links = index.out_links.places(entity)
    links = links.where(np.isin(index.out_properties[links.values], link_properties))
    target, cell = index.out_links.values[links.values], mention[links.rows]
    listed = cells.to_pylist()
    named = exact_names(index, listed).mapped(index.name_entity).as_sets()
    linked = (named.find(cell, target) >= 0) | (index.find(listed)[cell] == target)
    agreeing = np.concatenate([held.rows[same], links.rows[linked]])
    return held.lengths + links.lengths > 0, np.bincount(agreeing, minlength=len(entity)) > 0


def _unspaced(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(fold_all(texts.to_pylist()), r"(\D) | (\D)", r"\1\2")


def _place_of(tables: pa.Table, column: Column, table: np.ndarray) -> np.ndarray:
    """The column's place in each of these tables, or -1."""
    distinct, at = np.unique(table, return_inverse=True)
    found = [find_column(record_headers(tables, n), column, _ANY_WIDTH) for n in distinct.tolist()]
    return np.array([places[0] if places else -1 for places in found])[at]


def _units(tables: pa.Table, table: np.ndarray, place: np.ndarray) -> pa.Array:
    at, firsts = number_groups(table, place)
    headers = [record_headers(tables, table[n])[place[n] : place[n] + 1] for n in firsts]
    return pa.array([header_unit("".join(header)) for header in headers], pa.string()).take(at)


def _named(wanted: str, names: list[str], what: str) -> list[int]:
    """By exact name, or else whatever the letter case, prefix and spacing."""
    found = [at for at, name in enumerate(names) if name == wanted]
    words = property_words(wanted)
    found = found or [at for at, name in enumerate(names) if property_words(name) == words]
    if not found:
        close = difflib.get_close_matches(wanted, names, 3) or names[:8]
        advice = f"it has {', '.join(close)}" if close else "it has none"
        raise KbError(f"the KB has no {what} {wanted!r}; {advice}")
    return found


@lru_cache(maxsize=64)
def _properties(index: Index, name: str) -> tuple[list[int], list[int]]:
    """Its numbers among the properties of values, and among those of links."""
    names = all_property_names(index, labelled=False)
    found = _named(
        name, (names if name in names else all_property_names(index))[len(BUILT_IN) :], "property"
    )
    values = len(index.value_property_names)
    return [n for n in found if n < values], [n - values for n in found if n >= values]


@lru_cache(maxsize=8)
def _of_types(index: Index, names: tuple[str, ...]) -> Index:
    known, [titles] = index.type_names.to_pylist(), type_titles(index)
    wanted = []
    for name in names:
        # A type such as Q5 may be given by its title.
        by_title = np.flatnonzero(pc.equal(titles, name)).tolist()
        wanted += by_title if by_title and name not in known else _named(name, known, "type")
    return index.hide(types=wanted)
