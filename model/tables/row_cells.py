"""The other cells of each mention's row, read as the KB's values are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.index import Index
from tablelink.kb.literals import LONGEST_VALUE, Literals, canonical, header_unit, read_literals
from tablelink.kb.lookup.terms import text_terms
from tablelink.model.tables.layout import Layout, number_groups, places_across, record_cells

_MOST_TERMS = 96
_MOST_KEPT = 6
_KEPT: dict[tuple[object, ...], tuple[pa.Array, Literals, Ragged, np.ndarray]] = {}


@dataclass(frozen=True)
class RowCells:
    """A field is a column of a table, or a row where its entities run across."""

    # By field: its header and its place in the table.
    headers: list[str]
    place: np.ndarray
    # By distinct cell of a field.
    field: np.ndarray
    text: pa.Array
    folded: pa.Array
    literals: Literals
    terms: Ragged
    # How many entities have each of those terms.
    term_counts: np.ndarray
    # By mention: the cells of its row that aren't empty, less its own.
    of_mention: Ragged

    @classmethod
    def of(cls, tables: pa.Table, mentions: pa.Table, layout: Layout, index: Index) -> Self:
        firsts = number_groups(layout.record)[1]
        records, texts, headers_at = record_cells(tables, mentions, firsts)
        field, field_firsts = number_groups(layout.table[firsts][records.rows], records.values)
        headers = headers_at(field_firsts)
        texts = pc.utf8_slice_codeunits(texts, 0, LONGEST_VALUE)
        cell, distinct = number_groups(field, numbers(whole(texts).dictionary_encode().indices))
        text = texts.take(distinct)
        units = [header_unit(header) for header in headers]
        folded, literals, terms, counts = _read(index, text, field[distinct], units)
        place = records.values[field_firsts]
        cells = Ragged(records.offsets, cell).take(layout.record)
        other = place[field[distinct]][cells.values] != places_across(tables, mentions)[cells.rows]
        cells = cells.where(other & (numbers(pc.binary_length(folded)) > 0)[cells.values])
        return cls(headers, place, field[distinct], text, folded, literals, terms, counts, cells)

    def header(self, field: int) -> str:
        return self.headers[field] or f"column {self.place[field]}"

    def row_terms(self, own: Ragged) -> Ragged:
        """The rarest terms of each mention's row that the KB has, less the mention's `own`."""
        known = Ragged(self.terms.offsets, np.arange(len(self.term_counts)))
        places = known.where(self.term_counts > 0).gather(self.of_mention, 24)
        if places.lengths.max(initial=0) > _MOST_TERMS:
            places = places.where(places.mapped(-self.term_counts).ranks(_MOST_TERMS) < _MOST_TERMS)
        return places.mapped(self.terms.values).without(own).as_sets()


def _read(
    index: Index, text: pa.Array, field: np.ndarray, units: list[str]
) -> tuple[pa.Array, Literals, Ragged, np.ndarray]:
    """A slice's cells are read for its candidates, and kept until its features need them."""
    parts = (*Ragged.of_strings(text), field, repr(units).encode())
    key = index.fingerprint, *(xxhash.xxh3_128_digest(bytes(part)) for part in parts)
    if kept := _KEPT.pop(key, None):
        return kept
    unit = pa.array(units, pa.string()).take(field)
    literals = read_literals(text, unit, quick=not len(index.value_text))
    folded = canonical(text, literals)
    terms = text_terms(folded)
    _KEPT[key] = read = folded, literals, terms, index.entities_by_term.find(terms.values)[1]
    for stale in list(_KEPT)[:-_MOST_KEPT]:
        _KEPT.pop(stale, None)
    return read
