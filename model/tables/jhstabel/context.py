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
class TableWords:
    """Words are positions in `lexicon`."""

    layout: Layout
    lexicon: Lexicon
    # By query, as written and folded.
    texts: pa.Array
    folded: pa.Array
    own: Ragged
    # By column.
    header: Ragged
    # By table.
    page: Ragged
    # By mention, less the mention's own words.
    row: Ragged

    @classmethod
    def of(cls, tables: pa.Table, mentions: pa.Table, index: Index) -> "TableWords":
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
        row = record.take(layout.record).without(own.take(layout.query))
        return TableWords(layout, lexicon, texts, folded[: own.size], own, header, page, row)


@dataclass(frozen=True)
class Context(TableWords):
    """With all that JHSTabEL reads besides, which takes several times as long."""

    # By word.
    vectors: np.ndarray
    # By query.
    terms: Ragged
    # By column.
    column: Ragged
    # By mention.
    cell_share: np.ndarray
    cells: RowCells

    @classmethod
    def of(cls, tables: pa.Table, mentions: pa.Table, index: Index) -> Self:
        words = TableWords.of(tables, mentions, index)
        layout, own = words.layout, words.own
        queries = Ragged.grouped(
            layout.column[layout.first_mentions], np.arange(own.size), words.header.size
        )
        return cls(
            **vars(words),
            vectors=words.lexicon.vectors(index),
            terms=text_terms(words.folded),
            column=own.gather(queries.take(np.arange(queries.size), 24), 4).distinct(48),
            cell_share=cell_shares(tables, mentions),
            cells=RowCells.of(tables, mentions, layout, index),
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
