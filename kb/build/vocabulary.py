"""The words of all names and texts: their numbers, IDF, vectors and spellings."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged
from tablelink.kb.buckets import ChunkLists
from tablelink.kb.build.numbering import Numbering, with_room
from tablelink.kb.build.steps import Build, Part, written_lists
from tablelink.kb.build.term_indexes import Entries, write_postings
from tablelink.kb.lookup import keys
from tablelink.kb.lookup.inverted import idf_of
from tablelink.kb.vectors import WordVectors
from tablelink.kb.words import Spellings, spell, split_words
from tablelink.kb.workspace import Workspace, chunk_count, chunk_rows

TEXT_WORDS = 64


class Vocabulary(NamedTuple):
    """The commonest word first, and of equally common ones the one that appears first."""

    words: pa.Array
    # Each kind of text, as its words' places in the order of appearance, and each place's number.
    texts: dict[str, ChunkLists]
    numbers: np.ndarray
    # The first kind of text has the words whose places are below this.
    first_kind: int

    def of(self, kind: str, chunk: int) -> Ragged:
        return self.texts[kind][chunk].mapped(self.numbers)


class Words(NamedTuple):
    spellings: Spellings
    idf: np.ndarray
    # The words of every entity's title.
    titles: Ragged


def number_words(
    work: Workspace, folded: Mapping[str, tuple[Callable[[int], pa.Array], int]]
) -> Vocabulary:
    """`folded` gives, by kind of text, a function that reads a chunk, and the number of chunks."""
    numbering, counts, sizes = Numbering(), np.zeros(0, np.int64), []
    texts = {kind: ChunkLists(work) for kind in folded}
    for kind, (read, chunks) in folded.items():

        def split(chunk: int, read: Callable = read) -> tuple[Ragged, Ragged, np.ndarray]:
            text, words = split_words(read(chunk))
            return text, Ragged.of_strings(words), np.bincount(text.values, minlength=len(words))

        for chunk, (text, words, uses) in enumerate(work.map(split, chunks, "Numbering words")):
            places = numbering.add(words)
            counts = with_room(counts, numbering.size)
            counts[places] += uses
            texts[kind][chunk] = text.mapped(places)
        sizes.append(numbering.size)
    order = np.argsort(-counts[: numbering.size], kind="stable")
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.arange(len(order))
    return Vocabulary(numbering.strings().take(order), texts, numbers, sizes[0])


def write_words(build: Build, vocabulary: Vocabulary, vectors: WordVectors) -> Words:
    source, store, work = build
    size = len(vocabulary.words)
    counts = np.zeros(size, np.int32)

    def described(chunk: int) -> tuple[Ragged, Ragged]:
        title = vocabulary.of("title", chunk)
        return title, title.then(vocabulary.of("abstract", chunk)).distinct(TEXT_WORDS)

    def titles() -> Iterator[Part]:
        for title, text in work.map(described, source.chunks, "Counting words"):
            np.add.at(counts, text.values, np.int32(1))
            yield {"title_words": title}

    def describe(chunk: int) -> Part:
        rows = chunk_rows(chunk, size)
        words = vocabulary.words.take(rows)
        spellings = spell(words)
        idf = idf_of(counts[rows], source.size)
        idf[spellings.stop] = 0.05
        columns = {"idf": idf, "vectors": vectors.embed(words), **spellings._asdict()}
        columns["text"] = Ragged.of_strings(words)
        return {f"word_{name}": part for name, part in columns.items()}

    title_words = written_lists(store.put_parts(titles(), work.folder), "title_words")
    written = build.write(describe, "Embedding words", chunk_count(size))
    store.put("tokenizer", np.frombuffer(vectors.tokenizer.encode(), np.uint8))
    store.put("piece_vectors", vectors.pieces)
    spellings = Spellings(*(written[f"word_{name}"] for name in Spellings._fields))
    in_names = np.sort(vocabulary.numbers[: vocabulary.first_kind])
    write_lookups(build, vocabulary.words, spellings, in_names)
    return Words(spellings, written["word_idf"], title_words)


def write_lookups(
    build: Build, words: pa.Array, spellings: Spellings, spelled: np.ndarray, start: int = 0
) -> None:
    """Writes the postings for exact words, and for misspellings of the words `spelled`.

    Words that are added to an index are numbered from `start`.
    """
    size, first = len(words), int(start > 0)
    spelled = spelled[~spellings.numeral[spelled]]

    def exact(chunk: int) -> Entries:
        rows = chunk_rows(chunk, size)
        return keys.word_keys(spellings.hash[rows]), start + rows, np.ones(len(rows))

    def alike(chunk: int) -> Entries:
        rows = spelled[chunk_rows(chunk, len(spelled))]
        squeezed = keys.squeezed(Ragged.of_strings(words.take(rows)))
        found = keys.spelling_keys(squeezed)
        return (
            found.values,
            start + rows[found.rows],
            np.full(len(found.values), keys.LIMITS[keys.SPELLING]),
        )

    write_postings(build, "vocabulary", exact, chunk_count(size), size, first=first)
    write_postings(
        build, "spellings", alike, chunk_count(len(spelled)), 9 * len(spelled), first=first
    )
