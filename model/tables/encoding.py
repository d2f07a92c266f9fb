"""A slice's text, encoded once: folded, split, numbered and read as literals.

Lookup, the features and the networks all take words and terms from here.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, number_groups, numbers, offsets_of, whole
from tablelink.kb.build.name_table import LONGEST_NAME
from tablelink.kb.index import Index
from tablelink.kb.literals import LONGEST_VALUE, Literals, canonical, header_unit, read_literals
from tablelink.kb.lookup.lexicon import Texts
from tablelink.kb.lookup.retrieval import Queries, heads
from tablelink.kb.lookup.terms import split_terms
from tablelink.kb.words import fold_all
from tablelink.model.tables.layout import Grid, Layout, Places

# This many cells of a row are read. Of those, the fields that the KB knows best are compared.
_FIELDS_READ, _FIELDS_COMPARED = 1024, 32
_PAGE_CHARACTERS = 160
_OWN_WORDS, _HEADER_WORDS, _PAGE_WORDS, _CELL_WORDS = 16, 8, 24, 24
_ROW_WORDS, _ROW_TERMS = 64, 96
_YEAR = re.compile(r"\b(?:1[89]|20)[0-9]{2}\b")


@dataclass(frozen=True)
class Cells:
    """The distinct cells of each field. A field is a column, or a row where entities run across."""

    # By field: its header and its place in its table.
    headers: list[str]
    place: np.ndarray
    # By cell. Cell i is row `first` + i of the slice's texts. Without values in the KB to compare
    # them with, cells are not read as literals.
    field: np.ndarray
    text: pa.Array
    literals: Literals
    first: int
    # By mention: the cells of its row that aren't empty, less its own; and its own, or -1.
    of_mention: Ragged
    own: np.ndarray

    def header(self, field: int) -> str:
        return self.headers[field] or f"column {self.place[field]}"


@dataclass(frozen=True)
class Encoded:
    layout: Layout
    queries: Queries
    # By query, as it is written.
    written: pa.Array
    # By row of `texts`: its distinct words but for stop words, as positions in the lexicon; its
    # terms (kb/lookup/terms.py); and how many entities have each term, and its IDF.
    words: Ragged
    terms: Ragged
    term_counts: np.ndarray
    term_idf: np.ndarray
    # Some of `words`: by query, by column and by table.
    own: Ragged
    header: Ragged
    page: Ragged
    cells: Cells
    # By mention: how much of its cell it takes up.
    cell_share: np.ndarray

    @classmethod
    def of(cls, tables: pa.Table, mentions: pa.Table, index: Index) -> Self:
        grid, places = Grid(tables), Places.of(tables, mentions)
        layout = Layout.at(places, mentions["mention"])
        written = whole(mentions["mention"].take(layout.first_mentions))
        written = pc.utf8_slice_codeunits(written, 0, LONGEST_NAME)
        queries: list[str] = written.to_pylist()

        records, at = grid.records(places.take(number_groups(layout.record)[1]), _FIELDS_READ)
        field, field_firsts = number_groups(at.table, at.field)
        raw = pc.utf8_slice_codeunits(grid.cells(at), 0, LONGEST_VALUE)
        cell, distinct = number_groups(field, numbers(raw.dictionary_encode().indices))
        field, text, place = field[distinct], raw.take(distinct), at.field[field_firsts]
        labels = [label[:LONGEST_NAME] for label in grid.headers(at.take(field_firsts)).to_pylist()]
        folded_cells, literals = _read_cells(text, field, labels, index)

        headers = grid.headers(places.take(number_groups(layout.column)[1])).to_pylist()
        pages = _page_texts(tables, np.unique(places.table))
        # The 2006 draft picks from the teams of 2005, and so on for many a season.
        years = [" ".join(str(int(year) - 1) for year in _YEAR.findall(page)) for page in pages]
        parts = [queries, heads(queries), [h[:LONGEST_NAME] for h in headers], pages, years]
        _, _, header_at, page_at, year_at, cell_at = offsets_of(np.array(list(map(len, parts))))
        folded = fold_all([text for part in parts for text in part])
        texts = Texts.of(index, pa.concat_arrays([folded, folded_cells]))
        spellings = texts.lexicon.spellings
        words = texts.words.where(~spellings.stop[texts.words.values]).distinct(_CELL_WORDS)
        terms = split_terms(texts.words, spellings)
        counts = index.entities_by_term.counts(terms.values)
        idf = index.entities_by_term.idf(counts)

        row = records.mapped(cell).take(layout.record)
        is_own = place[field[row.values]] == places.field[row.rows]
        own = np.full(row.size, -1)
        own[row.rows[is_own]] = row.values[is_own]
        is_compared = terms.lengths[cell_at:] > 0
        if records.lengths.max() > _FIELDS_COMPARED:
            known = Ragged(terms.offsets, idf * (counts > 0)).maxima(0)[cell_at:]
            is_compared &= _best_known(field, at.table[field_firsts], known)[field]
        row = row.where(~is_own & is_compared[row.values])
        sizes = np.append(numbers(pc.binary_length(text)), 0)[own]

        table = layout.query_tables
        rows = [_fuller_names(queries, table), header_at + layout.query_columns]
        around = np.stack([*rows, page_at + table, year_at + table], axis=1).ravel()
        contexts = Ragged(np.arange(0, len(around) + 1, 4), around).where(around >= 0)
        return cls(
            layout,
            Queries.of(texts, queries, contexts),
            written,
            words,
            terms,
            counts,
            idf,
            words.take(np.arange(len(queries)), _OWN_WORDS),
            words.take(np.arange(header_at, page_at), _HEADER_WORDS),
            words.take(np.arange(page_at, year_at), _PAGE_WORDS),
            Cells(labels, place, field, text, literals, int(cell_at), row, own),
            ((numbers(pc.binary_length(written))[layout.query] + 1) / (sizes + 1)).clip(max=1),
        )

    @property
    def texts(self) -> Texts:
        return self.queries.texts

    def text_rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By mention: the rows of `texts` that are it, its header and its page."""
        layout, headers = self.layout, 2 * self.own.size
        return layout.query, headers + layout.column, headers + self.header.size + layout.table

    def row_words(self, mentions: np.ndarray) -> Ragged:
        """The first words of these mentions' rows, less their own."""
        cells, own = self.cells.of_mention.take(mentions), self.cells.own[mentions]
        cells = Ragged.of_lengths(own >= 0, own[own >= 0]).then(cells)
        words = self.words.gather(Ragged(cells.offsets, cells.values + self.cells.first))
        return words.distinct(_ROW_WORDS).without(self.own.take(self.layout.query[mentions]))

    def row_terms(self, mentions: np.ndarray) -> Ragged:
        """The rarest terms of these mentions' rows that the KB has, less their own."""
        cells = self.cells.of_mention.take(mentions)
        known = Ragged(self.terms.offsets, np.arange(len(self.term_counts)))
        places = known.where(self.term_counts > 0).gather(
            Ragged(cells.offsets, cells.values + self.cells.first), _CELL_WORDS
        )
        if places.lengths.max(initial=0) > _ROW_TERMS:
            places = places.where(places.mapped(-self.term_counts).ranks(_ROW_TERMS) < _ROW_TERMS)
        own = self.terms.take(self.layout.query[mentions])
        return places.mapped(self.terms.values).without(own).as_sets()


def _read_cells(
    text: pa.Array, field: np.ndarray, headers: list[str], index: Index
) -> tuple[pa.Array, Literals]:
    if not index.info["values"]:
        return fold_all(text), Literals.of_texts(len(text))
    units = pa.array(list(map(header_unit, headers)), pa.string()).take(field)
    literals = read_literals(text, units)
    return canonical(text, literals), literals


def _page_texts(tables: pa.Table, wanted: np.ndarray) -> list[str]:
    """Each table's page title, caption and section heading."""
    parts = [tables[name].take(wanted).to_pylist() for name in ("title", "caption", "section")]
    return [
        " ".join(text[:_PAGE_CHARACTERS] for text in texts if text)
        for texts in zip(*parts, strict=True)
    ]


def _best_known(field: np.ndarray, table: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Whether each field is among those of its table whose cells have the KB's rarest terms."""
    merits = np.bincount(field, known) / np.bincount(field)
    fields = Ragged.of_lengths(np.bincount(table), merits)
    return fields.ranks(_FIELDS_COMPARED) < _FIELDS_COMPARED


def _fuller_names(queries: list[str], tables: np.ndarray) -> np.ndarray:
    """For "Merkel", the number of the "Angela Merkel" of the same table; or -1."""
    pairs = list(zip(tables.tolist(), queries, strict=True))
    ending = {
        (table, text.rpartition(" ")[2]): at
        for at, (table, text) in enumerate(pairs)
        if " " in text
    }
    return np.array([ending.get(pair, -1) for pair in pairs])
