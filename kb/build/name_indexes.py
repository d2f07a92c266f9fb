"""The arrays of the names, and what finds a name by its keys, words and n-grams."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.buckets import LISTS, Buckets, to_lists
from tablelink.kb.build.steps import Build, Part
from tablelink.kb.build.term_indexes import Entries, Inversion, write_postings
from tablelink.kb.build.vocabulary import Vocabulary, Words
from tablelink.kb.lookup import keys, terms
from tablelink.kb.lookup.grams import joined_grams, trigrams
from tablelink.kb.lookup.inverted import idf_of
from tablelink.kb.workspace import CHUNK

_GRAM_BITS = 14, 20
_OWN_NAMES = pa.schema([("entity", pa.int32()), ("name", pa.int32()), ("words", LISTS)])


def write_grams(build: Build, names: Buckets) -> None:
    slots = 1 << int(np.clip((256 * names.rows).bit_length(), *_GRAM_BITS))
    counts, by_gram = np.zeros(slots, np.int64), Inversion(build, names.nbytes)

    def cut(bucket: int) -> tuple[Ragged, np.ndarray]:
        texts = names.read(bucket, ["text"])[0]
        joined, spaced = joined_grams(texts), trigrams(texts)
        return joined, np.bincount(np.append(joined.values, spaced.values) & slots - 1, None, slots)

    for grams, found in build.work.map(cut, len(names), "Cutting names into n-grams"):
        by_gram.add(grams)
        counts += found
    by_gram.write("names_by_gram")
    # Even a gram that every name has counts a little.
    build.store.put("gram_idf", 0.1 + idf_of(counts, names.rows).clip(0))


def write_names(build: Build, names: Buckets, vocabulary: Vocabulary, words: Words) -> Buckets:
    """Returns the number and the words of each name, in the chunk of its entity."""
    _, store, work = build
    by_word = Inversion(build, vocabulary.texts["names"].buckets.nbytes // 4)
    by_entity, firsts = Buckets(work, _OWN_NAMES), [0]

    def read(bucket: int) -> tuple[pa.Table, Ragged, Ragged]:
        split = vocabulary.of("names", bucket)
        return names.read(bucket), split, terms.word_terms(split, words.spellings).as_sets()

    def parts() -> Iterator[Part]:
        for rows, split, found in work.map(read, len(names), "Writing names"):
            columns = {name: numbers(rows[name]) for name in ("entity", "origin", "count")}
            firsts.append(firsts[-1] + len(rows))
            own = [columns["entity"], np.arange(*firsts[-2:], dtype=np.int32), to_lists(split)]
            by_entity.deal(pa.table(own, schema=_OWN_NAMES), columns["entity"] // CHUNK)
            by_word.add(found)
            lists = {"text": Ragged.of_strings(rows["text"]), "words": split}
            yield {f"name_{name}": part for name, part in (lists | columns).items()}

    def entries(bucket: int) -> Entries:
        found, at, kinds = keys.name_keys(
            vocabulary.of("names", bucket), words.spellings, words.idf
        )
        return found, firsts[bucket] + at, keys.LIMITS[kinds]

    store.put_parts(parts(), work.folder)
    by_word.write("names_by_word")
    write_postings(build, "names", entries, len(names), 9 * names.rows)
    return by_entity
