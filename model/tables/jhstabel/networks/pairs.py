"""The hybrid matcher's input: what it reads of a mention and a candidate."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tablelink.common.ragged import Ragged, number_groups, offsets_of
from tablelink.model.tables.jhstabel.features.matrix import as_matrix, names_of
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.settings import Settings


class Texts(NamedTuple):
    """Distinct texts, each encoded once, and which of them each pair has."""

    # [texts, words, dimensions]. Padding is 0.
    words: np.ndarray
    lengths: np.ndarray
    of_pair: np.ndarray

    @classmethod
    def of(cls, texts: Ragged, vectors: np.ndarray, width: int, of_pair: np.ndarray) -> Self:
        """The first `width` words of each text. A word is a position in `vectors`."""
        lengths = np.minimum(texts.lengths, width)
        is_word = np.arange(width) < lengths[:, None]
        words = np.zeros((*is_word.shape, vectors.shape[1]), vectors.dtype)
        words[is_word] = vectors[texts.take(np.arange(texts.size), width).values]
        return cls(words, lengths, of_pair.astype(np.int64))

    @classmethod
    def stacked(cls, many: Sequence["Texts"]) -> Self:
        firsts = offsets_of(np.array([len(texts.lengths) for texts in many]))
        shifted = [t._replace(of_pair=t.of_pair + at) for t, at in zip(many, firsts, strict=False)]
        return cls(*(np.concatenate(field) for field in zip(*shifted, strict=True)))

    def take(self, pairs: np.ndarray) -> "Texts":
        used, of_pair = np.unique(self.of_pair[pairs], return_inverse=True)
        return Texts(self.words.take(used, axis=0), self.lengths[used], of_pair)


class Pairs(NamedTuple):
    """Pairs of a mention and a candidate, in the order of their mentions."""

    # X_M and X_e.
    mention: Texts
    entity: Texts
    # By mention: its number of pairs.
    counts: np.ndarray
    # By pair: the features and the logit of the pruner.
    features: np.ndarray
    logits: np.ndarray

    @classmethod
    def of(
        cls, shortlist: Shortlist, chosen: Ragged, names: Sequence[str], settings: Settings
    ) -> Self:
        """`chosen` has some candidates' positions for each mention. `names` are of features."""
        encoded, records, mention = shortlist.part.encoded, shortlist.records, chosen.rows
        layout, vectors, entities = encoded.layout, records.lexicon_vectors, records.entities
        pair = records.pair[shortlist.groups.values[chosen.values]]
        if settings.context == "mentions":
            of_mention, firsts = number_groups(mention)
            own = _other_mentions(shortlist, mention[firsts], settings.mention_words)
            of_entity, firsts = number_groups(records.entity[pair])
            theirs = entities.text_words.lists.take(records.entity[pair[firsts]])
        else:
            of_mention, firsts = number_groups(layout.query[mention])
            own = encoded.texts.words.take(layout.query[mention[firsts]])
            of_entity, theirs = np.arange(len(pair)), records.name_words.take(pair)
        texts = [
            Texts.of(own, vectors, settings.mention_words, of_mention),
            Texts.of(
                records.vector_rows(theirs), records.vectors, settings.entity_words, of_entity
            ),
        ]
        columns = list(map(names_of(shortlist.features).index, names))
        features = as_matrix(shortlist.features.take(chosen.values)).take(columns, axis=1)
        counts = chosen.lengths[chosen.lengths > 0]
        return cls._make([*texts, counts, features, shortlist.logits[chosen.values]])

    @classmethod
    def stacked(cls, many: Sequence["Pairs"]) -> Self:
        fields = list(zip(*many, strict=True))
        return cls._make([*map(Texts.stacked, fields[:2]), *map(np.concatenate, fields[2:])])

    def groups(self) -> Ragged:
        """The positions of each mention's pairs."""
        return Ragged.of_lengths(self.counts, np.arange(len(self.logits)))

    def take(self, mentions: np.ndarray, pairs: np.ndarray) -> "Pairs":
        """These mentions, whose pairs are `pairs`."""
        texts = (texts.take(pairs) for texts in self[:2])
        return Pairs._make(
            [*texts, self.counts[mentions], self.features[pairs], self.logits[pairs]]
        )


def _other_mentions(shortlist: Shortlist, mentions: np.ndarray, width: int) -> Ragged:
    """The paper's X_M: the words of the other mentions of the row, and then of the column."""
    encoded, parts = shortlist.part.encoded, []
    for group in (encoded.layout.record, encoded.layout.column):
        members = Ragged.grouped(group, np.arange(len(group)), 0).take(group[mentions], width + 1)
        others = members.where(members.values != mentions[members.rows])
        parts.append(encoded.texts.words.gather(others.mapped(encoded.layout.query)))
    return Ragged.then(*parts)
