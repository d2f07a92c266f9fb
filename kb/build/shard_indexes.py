"""The inverted indexes of one shard, which are made from its own columns on any machine."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from tablelink.common.ragged import Ragged, batches
from tablelink.kb.build.term_indexes import write_inverted
from tablelink.kb.layout import INVERTED, bounds_of, inverted_name
from tablelink.kb.lookup import terms
from tablelink.kb.lookup.grams import joined_grams
from tablelink.kb.lookup.inverted import find_terms, idf_of
from tablelink.kb.shard import Shard
from tablelink.kb.store import Store
from tablelink.kb.store_writer import StoreWriter
from tablelink.kb.words import Spellings
from tablelink.kb.workspace import Workspace, chunk_count, chunk_rows

Step: TypeAlias = Callable[[Shard, StoreWriter, Workspace], None]
# Takes a step for every shard of an unfinished index. Returns the listing of what they wrote.
RunShards: TypeAlias = Callable[[Step, Store], dict[str, dict[str, Any]]]

# A large KB's n-grams are searched only for codes and for scripts without spaces
# (lookup/retrieval.py). From this many entities on, other names' are left out: they would be the
# index's largest array. Training draws look-alike names from those of smaller KBs.
_FEW_GRAMS = 2_000_000


def invert(shard: Shard, store: StoreWriter, work: Workspace) -> None:
    spellings = Spellings(*(shard.store.array(f"word_{name}") for name in Spellings._fields))
    words = shard.ragged("name_words")
    texts, own_names, said = map(shard.ragged, ("name_text", "entity_names", "entity_terms"))
    is_searched = spellings.numeral | spellings.unspaced
    keeps_all = shard.store.info["entities"] < _FEW_GRAMS

    def by_word(names: np.ndarray) -> Ragged:
        return terms.word_terms(words.take(names), spellings).as_sets()

    def by_gram(names: np.ndarray) -> Ragged:
        kept = keeps_all | (words.take(names).mapped(is_searched).maxima(0) > 0)
        grams = joined_grams(texts.strings().take(names[kept]))
        return Ragged(grams.offsets[np.append(0, kept.cumsum())], grams.values)

    def by_term(entities: np.ndarray) -> Ragged:
        names = own_names.take(entities)
        listed = words.take(names.values - shard.start("names"))
        named = terms.word_terms(listed, spellings).then(terms.whole_terms(listed, spellings))
        named = Ragged(named.offsets[names.offsets], named.values)
        return said.take(entities).then(terms.as_name(named)).as_sets()

    def write(name: str, terms_of: Callable[[np.ndarray], Ragged], expected: int) -> None:
        size = shard.size(INVERTED[name])
        items = work.map(
            lambda n: terms_of(chunk_rows(n, size)), chunk_count(size), "Listing terms"
        )
        write_inverted(store, work, inverted_name(name, shard.number), items, expected)

    write("names_by_word", by_word, len(words.values))
    write("names_by_gram", by_gram, len(texts.values))
    write("entities_by_term", by_term, len(said.values) + len(words.values) + words.size)


def weigh(shard: Shard, store: StoreWriter, work: Workspace) -> None:
    """Each item's norm, for which the terms are counted in one shard after another."""
    for name, rows in INVERTED.items():
        bounds, own = bounds_of(shard.store.info, rows), inverted_name(name, shard.number)
        hashes, lists = shard.array(f"{own}.terms"), shard.ragged(f"{own}.items")
        counts = lists.lengths.astype(np.int64)
        for other in set(range(len(bounds) - 1)) - {shard.number}:
            parts = (f"{inverted_name(name, other)}.{part}" for part in ("terms", "items.offsets"))
            terms_there, offsets = map(shard.store.read, parts)
            counts += find_terms(terms_there, offsets, hashes)[1]
        weights, norms = np.square(idf_of(counts, bounds[-1])), np.zeros(shard.size(rows), "f4")
        for at in batches(len(hashes)):
            offsets = lists.offsets[at[0] : at[-1] + 2]
            items = lists.values[offsets[0] : offsets[-1]]
            np.add.at(norms, items, weights[at].repeat(np.diff(offsets)))
        store.put_parts([{f"{own}.norms": norms}], work.folder)


# Every shard must finish a step before any starts the next.
STEPS: tuple[Step, ...] = (invert, weigh)
