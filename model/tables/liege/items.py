"""The items of a table's columns, and what the table says of each item's candidates."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import found_by_keys
from tablelink.model.features.coherence import Coherence
from tablelink.model.features.name_features import likeliest, name_features
from tablelink.model.features.overlap import Context, Overlap, overlap
from tablelink.model.features.weights import with_columns
from tablelink.model.tables.encoding import Encoded
from tablelink.model.tables.layout import Layout

# FIT_FEATURES can only raise a score. DOUBT_FEATURES may count either way.
FIT_FEATURES = (
    "header_in_text",
    "header_in_kind",
    "page_in_text",
    "page_in_kind",
    "page_in_title",
    "row_in_text",
    "row_in_title",
    "column_topic",
    "column_topic_if_vague",
    "column_topic_if_qualified",
    "column_titles_if_vague",
    "column_kind_shortfall",
)
DOUBT_FEATURES = ("vague", "qualified", "column_exact", "column_probability")


@dataclass(frozen=True)
class Items:
    """The different texts of each column. Here a candidate's `mention` is the number of one."""

    context: Encoded
    index: Index

    @property
    def layout(self) -> Layout:
        return self.context.layout

    @property
    def column(self) -> np.ndarray:
        return self.layout.query_columns

    def named(self, candidates: pa.Table) -> pa.Table:
        candidates = found_by_keys(candidates)
        return name_features(self.index, candidates, self.context.written)

    def placed(self, candidates: pa.Table) -> pa.Table:
        """The likeliest candidates, with FIT_FEATURES and DOUBT_FEATURES."""
        candidates, index, context = likeliest(candidates), self.index, self.context
        first_mentions, others = self.layout.first_mentions, Coherence.of(candidates, self.column)
        header = Context(self._known(context.header), self.column)
        page = Context(self._known(context.page), self.layout.query_tables)
        row = Context(
            self._known(context.row_words(first_mentions)), np.arange(len(first_mentions))
        )
        own = self._known(context.own)

        def shared(words: Ragged, around: Context) -> Overlap:
            return overlap(index, words, candidates, own, around)

        page_title, row_title = shared(index.title_words, page), shared(index.title_words, row)

        # A short, common name, or one that the title must qualify, needs its column's support.
        idf = np.bincount(
            context.own.rows, context.texts.lexicon.idf[context.own.values], len(first_mentions)
        )
        vague = (1 - idf / 2).clip(0)[others.mention]
        bracketed = numbers(pc.ends_with(index.entity_title.take(others.entity), ")"))
        qualified = bracketed * (1 - numbers(candidates["written_title"]))
        topic = _relative(others, others.closeness(index.topic_vectors(others.entity)).clip(0))
        kind, titles = (others.cosine(index, w) for w in (index.kind_words, index.title_words))
        return with_columns(
            candidates,
            header_in_text=shared(index.text_words, header).cosine,
            header_in_kind=shared(index.kind_words, header).cosine,
            page_in_text=shared(index.text_words, page).cosine,
            page_in_kind=shared(index.kind_words, page).cosine,
            page_in_title=page_title.shared / np.sqrt(page_title.whole + 1e-12),
            row_in_text=shared(index.text_words, row).cosine,
            row_in_title=row_title.shared / np.sqrt(row_title.whole + 1e-12),
            column_topic=topic,
            column_topic_if_vague=topic * vague,
            column_topic_if_qualified=topic * qualified,
            column_titles_if_vague=_relative(others, titles) * vague,
            column_kind_shortfall=np.minimum(kind - _usual(others, kind), 0),
            vague=vague,
            qualified=qualified,
            column_exact=_per_item(others, numbers(candidates["exact"]) * others.is_best()),
            column_probability=_per_item(others, others.probability),
        )

    def _known(self, words: Ragged) -> Ragged:
        numbered = words.mapped(self.context.texts.lexicon.number)
        return numbered.where(numbered.values >= 0)


def _per_item(column: Coherence, values: np.ndarray) -> np.ndarray:
    return np.bincount(column.group, values)[column.group] / np.diff(column.groups)[column.group]


def _usual(column: Coherence, values: np.ndarray) -> np.ndarray:
    """The mean over the column's likely entities."""
    total = np.bincount(column.group, values * column.probability)
    return (total / (np.bincount(column.group, column.probability) + 0.5))[column.group]


def _relative(column: Coherence, values: np.ndarray) -> np.ndarray:
    """Some columns are far more alike than others, so likeness is measured against the column's."""
    return np.minimum((values + 0.05) / (_usual(column, values) + 0.05), 1.5)
