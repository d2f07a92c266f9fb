"""Static multilingual word vectors beside the English ones that an index has.

    python benchmarks/word_vectors.py

On catalogues, each mention that is nobody's exact name is matched with all names: by the vectors'
cosine, and by half of that plus the TF-IDF cosine of 3-grams. On tables, a name's exact namesakes
are ranked by the cosine of their abstracts with its header, page and row. A text's vector is the
sum of its words', weighted by IDF, as in linking. With no vectors, the first candidate wins.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from name_matcher import catalogue, tfidf
from text_accuracy import show

from common import DATA, index, labelled
from tablelink.common.ragged import Ragged, batches
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.kb.vectors import DEFAULT_VECTORS, DIMENSIONS, SCALE, load_vectors, pool
from tablelink.kb.words import fold_all, split_words
from tablelink.model.tables.jhstabel.pieces import shipped_pieces
from tablelink.model.training.distillation import sentence_vectors
from tablelink.model.training.sets import LabelledSet, read_labelled

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The pieces between which that encoder's texts stand.
START, END = 0, 2
SETS = ("countries", "japanese-firms", "autofj/*", "ncbi-disease")
TABLES = 300

# The vectors of some words.
Embed = Callable[[pa.Array], np.ndarray]
# The texts of a task, and its figures given a vector for each text.
Task = tuple[list[str], Callable[[np.ndarray], Sequence[float]]]


def matching(folder: Path) -> Task:
    names, ids, gold = catalogue(folder)
    texts = [*names, *fold_all(list(gold)).to_pylist()]
    grams, answers = tfidf(texts).astype("f4"), np.array(list(gold.values()), object)
    spelling = (grams[len(names) :] @ grams[: len(names)].T).tocsr()

    def figures(vectors: np.ndarray) -> list[float]:
        best = []
        for rows in batches(len(gold), 256):
            cosines = vectors[len(names) :][rows] @ vectors[: len(names)].T
            best.append([cosines.argmax(1), (cosines / 2 + spelling[rows].toarray()).argmax(1)])
        return (ids[np.hstack(best)] == answers).mean(axis=1)

    return texts, figures


def namesakes() -> Task:
    kb = Index.open(index("wikipedia"))
    tables = read_labelled(LabelledSet(*map(str, labelled("wikitables/dev")), kb))[:TABLES]
    cells = [(table, label) for table, labels in tables for label in labels]
    written = [label.mention or table.grid[label.row][label.col] for table, label in cells]
    rivals = exact_names(kb, written).mapped(kb.name_entity).as_sets()
    gold = kb.find([label.entity for _, label in cells])
    found = np.bincount(rivals.rows, rivals.values == gold[rivals.rows], rivals.size) > 0
    asked = np.flatnonzero(found & (rivals.lengths > 1))
    rivals, gold = rivals.take(asked), gold[asked]
    texts = []
    for table, label in (cells[at] for at in asked):
        row = [cell for col, cell in enumerate(table.grid[label.row]) if col != label.col]
        texts.append(" ".join([*table.header[label.col : label.col + 1], table.title, *row]))
    entities, entity = np.unique(rivals.values, return_inverse=True)
    texts += [abstract[:200] for abstract in kb.entity_abstract.take(entities).to_pylist()]

    def figures(vectors: np.ndarray) -> list[float]:
        cosines = (vectors[rivals.rows] * vectors[len(gold) + entity]).sum(axis=1)
        best = Ragged(rivals.offsets, cosines).ranks(1) == 0
        return [np.mean(rivals.values[best] == gold)]

    return fold_all(texts).to_pylist(), figures


def encoded(words: pa.Array) -> np.ndarray:
    """From what the whole multilingual encoder makes of each piece alone, reduced to DIMENSIONS."""
    stored = safetensors.torch.load_file(hf_hub_download(MULTILINGUAL, "model.safetensors"))
    weights = {name: tensor.bfloat16() for name, tensor in stored.items()}
    split = load_vectors(MULTILINGUAL).split(words)
    pieces, piece, counts = np.unique(split.values, return_inverse=True, return_counts=True)
    framed = torch.from_numpy(np.column_stack(np.broadcast_arrays(START, pieces, END)))
    table = torch.cat([sentence_vectors(weights, part) for part in framed.split(256)]).numpy()
    table -= table.mean(axis=0)
    table = table @ np.linalg.eigh(table.T @ table)[1][:, -DIMENSIONS:]
    return pool(Ragged(split.offsets, piece), table, np.sqrt(200 / (200 + counts)))


def distilled(words: pa.Array) -> np.ndarray:
    return shipped_pieces().meanings(shipped_pieces().split(words, 16))


def main() -> None:
    sets = {
        pattern: [matching(f) for f in sorted(DATA.glob(f"catalogues/{pattern}")) if f.is_dir()]
        for pattern in SETS
    } | {"wikitables": [namesakes()]}
    texts = [text for tasks in sets.values() for own, _ in tasks for text in own]
    split, words = split_words(pa.array(texts, pa.large_string()))
    embeddings: dict[str, Embed] = {
        "None": lambda words: np.zeros((len(words), DIMENSIONS), np.int8),
        "English, the encoder's input table": load_vectors(DEFAULT_VECTORS).embed,
        "Multilingual, the encoder's input table": load_vectors(MULTILINGUAL).embed,
        "English, distilled": distilled,
        "Multilingual, the encoder's output for each piece": encoded,
    }
    show("Vectors", *sets)
    show(*["---"] * (1 + len(sets)))
    for name, embed in embeddings.items():
        vectors, start, cells = embed(words), 0, []
        for tasks in sets.values():
            found = []
            for own, figures in tasks:
                bags = split.take(np.arange(start, start := start + len(own))).as_sets()
                idf = np.log(len(own) / (1 + np.bincount(bags.values, minlength=len(words))))
                found.append(figures(pool(bags, vectors, idf.astype("f4")).astype("f4") / SCALE))
            cells.append(" / ".join(f"{figure:.3f}" for figure in np.mean(found, axis=0)))
        show(name, *cells)


if __name__ == "__main__":
    main()
