"""The words around each mention: its own, its header's, its page's, its row's and its column's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, whole
from tablelink.kb.build.name_table import LONGEST_NAME
from tablelink.kb.index import Index
from tablelink.kb.lookup.lexicon import Lexicon
from tablelink.kb.lookup.retrieval import folded_openings
from tablelink.kb.lookup.terms import text_terms
from tablelink.kb.words import fold_all, split_words
from tablelink.model.tables.layout import (
    Layout,
    cell_shares,
    folded_records,
    headers,
    number_groups,
    page_texts,
)
from tablelink.model.tables.row_cells import RowCells


@dataclass(frozen=True)
class Context:
    """Words are positions in `lexicon`, whose vectors are `vectors`."""

    layout: Layout
    lexicon: Lexicon
    vectors: np.ndarray
    # By query, as written and folded.
    texts: pa.Array
    folded: pa.Array
    own: Ragged
    terms: Ragged
    # By column.
    header: Ragged
    column: Ragged
    # By table.
    page: Ragged
    # By mention, less the mention's own words.
    row: Ragged
    cell_share: np.ndarray
    cells: RowCells

    @classmethod
    def of(cls, tables: pa.Table, mentions: pa.Table, index: Index) -> Self:
        layout = Layout.of(tables, mentions)
        texts = whole(mentions["mention"].take(layout.first_mentions))
        texts = pc.utf8_slice_codeunits(texts, 0, LONGEST_NAME)
        parts = [
            fold_all(texts),
            folded_openings(headers(tables, mentions, number_groups(layout.column)[1])),
            fold_all(page_texts(tables, mentions, number_groups(layout.table)[1])),
            folded_records(tables, mentions, number_groups(layout.record)[1]),
        ]
        folded = pa.concat_arrays(parts)
        split, words = split_words(folded)
        lexicon = Lexicon.of(index, words)
        split = split.where(~lexicon.spellings.stop[split.values])
        rows = np.split(np.arange(split.size), np.cumsum([len(part) for part in parts[:-1]]))
        own, header, page, record = (
            split.take(part).distinct(most)
            for part, most in zip(rows, (16, 8, 24, 64), strict=True)
        )
        queries = Ragged.grouped(
            layout.column[layout.first_mentions], np.arange(own.size), header.size
        )
        column = own.gather(queries.take(np.arange(queries.size), 24), 4).distinct(48)
        row = record.take(layout.record).without(own.take(layout.query))
        vectors = lexicon.vectors(index)
        return cls(
            layout,
            lexicon,
            vectors,
            texts,
            folded[: own.size],
            own,
            text_terms(folded[: own.size]),
            header,
            column,
            page,
            row,
            cell_shares(tables, mentions),
            RowCells.of(tables, mentions, layout, index),
        )

    def parts(self, mentions: np.ndarray) -> list[Ragged]:
        """The words of these mentions, then of their headers, pages and rows."""
        return [
            self.own.take(self.layout.query[mentions]),
            self.header.take(self.layout.column[mentions]),
            self.page.take(self.layout.table[mentions]),
            self.row.take(mentions),
        ]

    def neighbours(self, mentions: np.ndarray, limit: int) -> Ragged:
        """Words of other mentions in the columns of these."""
        words = self.column.take(self.layout.column[mentions], 2 * limit)
        return words.without(self.own.take(self.layout.query[mentions]))
