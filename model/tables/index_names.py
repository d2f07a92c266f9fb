"""An index's answers to what finding mentions asks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from tablelink.common.ragged import numbers
from tablelink.corpus.mentions.finding.kb_names import Namesake
from tablelink.corpus.mentions.finding.places import is_common
from tablelink.kb.build.abstracts import split_title
from tablelink.kb.build.name_table import ALIAS, ANCHOR, SHORT_TITLE, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.lexicon import Lexicon
from tablelink.kb.lookup.retrieval import exact_names, find_candidates, knows
from tablelink.kb.lookup.wiki_language import host_of, is_own_wiki
from tablelink.kb.summaries import traits
from tablelink.kb.words import fold, fold_all
from tablelink.model.texts.casing import casing_of

_NAMESAKES = 8
# Of a name's words, by IDF: with fewer in the text it is not what the text names.
_LEAST_NAME_SHARED = 0.5
_IN_FULL = 0.75
_LEAST_LINK_PROBABILITY = 0.004


@dataclass(frozen=True)
class IndexNames:
    index: Index

    @cached_property
    def is_encyclopedia(self) -> bool:
        return _is_encyclopedia(self.index)

    def knows(self, texts: Sequence[str]) -> np.ndarray:
        return knows(self.index, texts) if texts else np.zeros(0, bool)

    def namesakes(self, texts: Sequence[str]) -> list[list[Namesake]]:
        found: list[list[Namesake]] = [[] for _ in texts]
        if not texts:
            return found
        index = self.index
        names = exact_names(index, texts)
        names = names.where(index.name_origin[names.values] & (TITLE | SHORT_TITLE | ALIAS) > 0)
        if not len(names.values):
            return found
        names = names.take(np.arange(len(texts)), _NAMESAKES)
        entities = index.name_entity[names.values]
        kinds = index.kind_words.take(entities)
        words, bounds = index.word_text.take(kinds.values).to_pylist(), kinds.offsets.tolist()
        titles = index.entity_title.take(entities).to_pylist()
        for at, (text, title) in enumerate(zip(names.rows.tolist(), titles, strict=True)):
            short = split_title(title)[0] or title
            is_title = texts[text] == short or _written(texts[text]) in map(
                _written, (title, short)
            )
            kind = frozenset(words[bounds[at] : bounds[at + 1]])
            found[text].append(Namesake(is_title, not is_common(short), kind))
        return found

    def are_ordinary(self, texts: Sequence[str]) -> np.ndarray:
        words = _ordinary_words(self.index) if texts else frozenset()
        return np.array([words.issuperset(text.lower().split()) for text in texts], bool)

    def are_seldom_linked(self, words: Sequence[str]) -> np.ndarray:
        # The inverse of `idf_of`: how many entities have the word in their title or abstract.
        uses = (len(self.index) + 10) ** (1 - Lexicon.of(self.index, fold_all(words)).idf)
        names = exact_names(self.index, words)
        anchors = np.bincount(names.rows, self.index.name_count[names.values], len(words))
        return np.asarray(anchors + 0.5 < _LEAST_LINK_PROBABILITY * uses)

    def are_obscure(self, texts: Sequence[str]) -> np.ndarray:
        index, names = self.index, exact_names(self.index, texts)
        popularity = index.popularity[index.name_entity[names.values]]
        is_cited = (index.name_count[names.values] > 0) | (popularity > 1)
        is_obscure = np.bincount(names.rows, is_cited, len(texts)) == 0
        return np.asarray(is_obscure & _has_links(index))

    def are_articles(self, urls: Sequence[str]) -> np.ndarray:
        parts = [url.partition("/wiki/") for url in urls]
        sites = {f"{site}/" for site, _, _ in parts}
        # A saved page's links may have no host.
        own = {site for site in sites if not host_of(site) or is_own_wiki(site, self.index)}
        return np.array([bool(wiki) and f"{site}/" in own for site, wiki, _ in parts], bool)

    def spanning(self, texts: Sequence[str], pieces: Sequence[Sequence[str]]) -> np.ndarray:
        shares = np.zeros(len(texts))
        if not texts:
            return shares
        found = find_candidates(self.index, texts)
        words = [set(fold(text).split()) for text in texts]
        parts = [[set(fold(piece).split()) for piece in listed] for listed in pieces]
        alike, named = (numbers(found[key]) for key in ("mention_alike", "name_shared"))
        # Anchors hold all sorts of text beside the name.
        kept = (numbers(found["origin"]) != ANCHOR) & (named >= _LEAST_NAME_SHARED)
        found, fits = found.filter(kept), (alike * np.sqrt(named))[kept]
        names = self.index.name_text.take(found["name"]).to_pylist()
        titles = map(fold, self.index.entity_title.take(found["entity"]).to_pylist())
        alone = np.zeros(len(texts))
        for text, name, title, fit in zip(
            numbers(found["mention"]), names, titles, fits, strict=True
        ):
            # "Born, Max" is found as "Born", the short form of the title "Born, Max, 1882-1970".
            if words[text].issubset(title.split()):
                name, fit = title, 1
            shared = words[text].intersection(name.split())
            # A long name that is there in full may have any amount of other text around it.
            is_full = len(shared) > 2 and shared == set(name.split())
            best = alone if any(shared <= part for part in parts[text]) else shares
            best[text] = max(best[text], fit, is_full * _IN_FULL)
        return np.where(shares >= alone, shares, 0)


@lru_cache(maxsize=4)
def _is_encyclopedia(index: Index) -> bool:
    return bool(traits.is_encyclopedia(index)[0][0])


@lru_cache(maxsize=4)
def _has_links(index: Index) -> bool:
    return bool(traits.is_linked(index)[0][0])


@lru_cache(maxsize=4)
def _ordinary_words(index: Index) -> frozenset[str]:
    return frozenset(casing_of(index).ordinary.to_pylist())


def _written(text: str) -> str:
    return text.casefold().replace("’", "'").replace("−", "-")
