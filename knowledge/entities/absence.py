"""Whether the KB lacks what a NIL mention names, or only calls it otherwise."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress

import numpy as np
import pyarrow as pa
from rapidfuzz import fuzz
from rapidfuzz.process import cdist
from scipy import sparse

from tablelink.kb.build.abstracts import split_title
from tablelink.kb.words import fold, fold_all, split_words
from tablelink.knowledge.columns.linked_tables import Cell, Column
from tablelink.knowledge.entities.entity_features import Peers
from tablelink.knowledge.ontology import Ontology

# Each feature, and whether absence can only get likelier (1) or less likely (-1) as it grows.
ABSENCE_FEATURES = {
    "nil": 1,
    "namesakes": 0,
    "words": 0,
    "characters": 0,
    "signs": 0,
    # Of the linker's candidates that could be of the column's type and that no other row has.
    "rival_score": -1,
    "rival_spelling": -1,
    "rival_words": -1,
    "rival_part": -1,
    "rival_popularity": -1,
    # Of the names of the type's members, with words weighted by their IDF among those.
    "cosine": -1,
    "mention_covered": -1,
    "name_covered": -1,
    "rarest_shared": -1,
    "member_spelling": -1,
    "unseen_words": 1,
    # The closest spelling among the best known members, which tables name far more often.
    "known_spelling": -1,
    # The share of the column's linked mentions that are written as the KB writes them.
    "column_named": 1,
    "column_linked": 0,
    # The column's inexact links for each NIL: if many names differ from the KB's, so may the NILs.
    "inexact_per_nil": -1,
    # Means over the column's NILs.
    "column_nil": 1,
    "column_rival_spelling": -1,
    "column_cosine": -1,
    # The size of the type.
    "members": 0,
}
# A word in more of a type's names than this leads to no entity.
_MOST_USES = 300
_NEAREST = 5
_BEST_KNOWN, _AT_ONCE = 10_000, 1000
_ALIKE = 80
# Of a larger type, the names of only this many best known members are searched.
_MOST_MEMBERS = 100_000
_AVERAGED = [list(ABSENCE_FEATURES).index(name) for name in ("nil", "rival_spelling", "cosine")]


def absence_features(groups: list[Peers], ontology: Ontology) -> np.ndarray:
    """ABSENCE_FEATURES, in a row for each NIL of each group."""
    parts = [_features(group.part, group.kind, ontology) for group in groups]
    return np.concatenate(parts, dtype=np.float32)


def _features(column: Column, kind: int | None, ontology: Ontology) -> np.ndarray:
    names, rows = None if kind is None else _members_of(kind, ontology), []
    spellings = names.respellings(column) if names else [np.nan] * len(column.nils)
    for cell, spelling in zip(column.nils, spellings, strict=True):
        signs = sum(not (letter.isalnum() or letter == " ") for letter in cell.mention)
        own = cell.confidence, cell.namesakes, cell.folded.count(" "), len(cell.folded), signs
        rivals = map(max, zip((0, 0, 0, 0, 0), *_rivals(cell, column, kind, ontology), strict=True))
        rows.append(
            [
                *own,
                *rivals,
                *(names.nearest(cell.folded, column) if names else [np.nan] * 6),
                spelling,
            ]
        )
    linked = len(column.surest)
    named = sum(cell.named for cell in column.surest.values())
    shared = [
        (named + 1) / (linked + 2),
        linked / len(column.names),
        (linked - named + 0.5) / (max(len(column.names) - linked, 0) + 3),
        *np.mean(rows, axis=0)[_AVERAGED],
        np.nan if kind is None else ontology.index.type_counts[kind],
    ]
    return np.hstack([rows, np.tile(shared, (len(rows), 1))])


def _rivals(
    cell: Cell, column: Column, kind: int | None, ontology: Ontology
) -> Iterator[tuple[float, ...]]:
    for entity, score in cell.rivals:
        types = ontology.types(entity)
        fits = kind is None or kind in types or types <= ontology.ancestors(kind)
        if fits and entity not in column.entities:
            title = fold(split_title(ontology.index.entity_title[entity].as_py())[0])
            scorers = fuzz.token_sort_ratio, fuzz.token_set_ratio, fuzz.partial_ratio
            likeness = [scorer(cell.folded, title) for scorer in scorers]
            yield score, *likeness, ontology.index.popularity[entity] * (likeness[1] >= _ALIKE)


class _Texts:
    """Folded texts of some entities, found by their words."""

    def __init__(self, texts: pa.Array, owners: np.ndarray) -> None:
        self.texts, self.owners = fold_all(texts), owners
        words, vocabulary = split_words(self.texts)
        words, shape = words.as_sets(), (len(texts), len(vocabulary))
        self._numbers = {word: number for number, word in enumerate(vocabulary.to_pylist())}
        has = sparse.csr_array((np.ones(len(words.values), np.float32), *words[::-1]), shape)
        self._by_word = has.T.tocsr()
        self.idf = np.log1p(shape[0] / np.diff(self._by_word.indptr)) / np.log1p(shape[0])
        self.totals = has @ self.idf**2

    def search(self, words: set[str], column: Column) -> tuple[list[int], np.ndarray, np.ndarray]:
        """The known words, the texts that have a rare one of them, and which has which."""
        known = sorted(self._numbers[word] for word in words if word in self._numbers)
        starts, texts = self._by_word.indptr, self._by_word.indices
        postings = [texts[starts[word] : starts[word + 1]] for word in known]
        rare = (own for own in postings if len(own) <= _MOST_USES)
        found = np.unique(np.concatenate([texts[:0], *rare]))
        # Another row's entity is not this one's.
        found = found[[owner not in column.entities for owner in self.owners[found].tolist()]]
        has = [own[own.searchsorted(found) % len(own)] == found for own in postings]
        return known, found, np.array(has, bool).reshape(len(known), len(found))


class _Members:
    """What a type's members are called. Among museums, "museum" weighs next to nothing."""

    def __init__(self, kind: int, ontology: Ontology) -> None:
        index, members = ontology.index, ontology.members(kind)
        members = members[np.argsort(-index.popularity[members], kind="stable")[:_MOST_MEMBERS]]
        names = index.entity_names.take(members)
        self._names = _Texts(index.name_text.take(names.values), owners := members[names.rows])
        self._known = owners[:_BEST_KNOWN], self._names.texts[:_BEST_KNOWN].to_pylist()

    def respellings(self, column: Column) -> list[float]:
        owners, texts = self._known
        free = list(compress(texts, ~np.isin(owners, list(column.entities))))
        mentions = [cell.folded for cell in column.nils]
        parts = (mentions[at : at + _AT_ONCE] for at in range(0, len(mentions), _AT_ONCE))
        ratios = (cdist(part, free, scorer=fuzz.ratio, dtype=np.uint8) for part in parts)
        return [best for part in ratios for best in part.max(axis=1, initial=0).tolist()]

    def nearest(self, folded: str, column: Column) -> list[float]:
        words, names = set(folded.split()), self._names
        known, found, has = names.search(words, column)
        weights, unseen = names.idf[known] ** 2, len(words) - len(known)
        total = unseen + weights.sum()
        if not len(found):
            return [0, 0, 0, 0, 0, unseen / total]
        shared, totals = weights @ has, names.totals[found]
        cosines = shared / np.sqrt(total * totals)
        best = names.texts.take(found[np.argsort(-cosines, kind="stable")[:_NEAREST]]).to_pylist()
        return [
            cosines.max(),
            shared.max() / total,
            (shared / totals).max(),
            names.idf[known][has.any(axis=1)].max(),
            max(fuzz.token_sort_ratio(folded, name) for name in best),
            unseen / total,
        ]


_members_of = lru_cache(maxsize=256)(_Members)
