"""Building an index from a KB source, a chunk at a time."""

from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import KbError
from tablelink.common.ragged import whole
from tablelink.kb.build.descriptions import Descriptions
from tablelink.kb.build.entity_texts import TEXTS, write_texts
from tablelink.kb.build.entity_types import term_labels, write_types
from tablelink.kb.build.graph import write_graph
from tablelink.kb.build.name_indexes import write_gram_idf, write_names
from tablelink.kb.build.shard_indexes import STEPS, RunShards
from tablelink.kb.build.steps import Build
from tablelink.kb.build.value_table import write_values
from tablelink.kb.build.vocabulary import number_words, write_words
from tablelink.kb.layout import default_shards, even_bounds
from tablelink.kb.shard import Shard, column_pieces
from tablelink.kb.sources.merged import Source
from tablelink.kb.sources.source import merge_files
from tablelink.kb.sources.stored.current import ENTITY_TEXTS, write_table
from tablelink.kb.sources.tables.discovery import find_files
from tablelink.kb.sources.tables.table_reader import Catalogue
from tablelink.kb.store import Store
from tablelink.kb.store_writer import MemoryWriter, StoreWriter
from tablelink.kb.vectors import DEFAULT_VECTORS, WordVectors, load_vectors, stored_vectors
from tablelink.kb.words import fold_all
from tablelink.kb.workspace import workspace


def build_index(source: Source, path: str, vectors: str | WordVectors = DEFAULT_VECTORS) -> None:
    """Write the index of a source in memory to `path`, in place of any index that is there."""
    word_vectors = load_vectors(vectors) if isinstance(vectors, str) else vectors
    with StoreWriter(path) as store, workspace(path) as work:
        store.finish(write_index(Build(source.chunked(work), store, work), word_vectors))


def build_again(index: str, path: str) -> None:
    """Write an index anew, from the source that it keeps, in the current format and one shard."""
    files = find_files([index])
    with StoreWriter(path) as store, workspace(path) as work:
        build = Build(merge_files(files, Catalogue(), work), store, work)
        store.finish(write_index(build, stored_vectors(files.indexes[0].store)))


def build_in_memory(source: Source, vectors: WordVectors) -> Store:
    """The same arrays without files or checksums, which are half the work of a small index."""
    writer = MemoryWriter()
    with workspace() as work:
        writer.finish(write_index(Build(source.chunked(work), writer, work), vectors))
    return writer.store


def write_index(
    build: Build,
    vectors: WordVectors,
    shards: int | None = 1,
    run: RunShards | None = None,
    fewest: int = 1,
) -> dict[str, Any]:
    """Writes the columns, then each shard's inverted indexes, through `run` if it is given.

    With `shards` None, their number follows from the size, and is at least `fewest`. With several,
    the caller must also write the summaries. Returns the index's info.
    """
    source, store, work = build
    sizes = source.size, source["links"].rows, source["values"].rows
    shards = min(shards or max(default_shards(*sizes), fewest), max(source.size, 1))
    info = write_columns(build, vectors, shards)
    if shards > 1:
        draft = store.draft(info)
        for name, pieces in column_pieces(draft):
            store.cut(name, draft.array(name), pieces)
    for step in STEPS:
        if run and shards > 1:
            store.listing |= run(step, store.draft(info))
            continue
        for shard in range(shards):
            step(Shard(store.draft(info), shard), store, work)
    return info


def write_columns(
    build: Build, vectors: WordVectors, shards: int = 1, is_typed: bool = False
) -> dict[str, Any]:
    """Returns the index's info. Steps that need much scratch disk run before the index grows."""
    source, _, work = build
    if not source.size:
        raise KbError("the KB has no entities; give it at least one row with an id and a title")
    graph = write_graph(build)
    entities, texts, names = write_texts(build, graph.popularity)
    abstracts = sum(pc.not_equal(part, "").true_count for part in entities["abstract"].chunks)
    types = write_types(build, texts, is_typed)
    labels = term_labels(types.names, entities)
    del entities
    values, distinct_values = write_values(build)
    kept = _keep_source(build)
    write_gram_idf(build, names)

    def folded(kind: str, chunk: int) -> pa.Array:
        return fold_all(texts.read(chunk, [kind])[0])

    vocabulary = number_words(
        work,
        {
            "names": (lambda bucket: whole(names.read(bucket, ["text"])[0]), len(names)),
            **{kind: (partial(folded, kind), source.chunks) for kind in TEXTS.names},
            "type": (lambda _: fold_all(labels), 1),
        },
    )
    texts.close()
    words = write_words(build, vocabulary, vectors)
    bounds = {"entities": even_bounds(source.size, shards)}
    bounds["names"] = write_names(build, names, vocabulary, words, bounds["entities"])
    bounds["words"] = even_bounds(len(vocabulary.words), shards)
    bounds["distinct_values"] = even_bounds(distinct_values, shards)
    names.close()
    descriptions = Descriptions(build, vocabulary, words, types, graph.out_links)
    descriptions.write_terms(values)
    descriptions.write_words()
    return {
        "entities": source.size,
        "abstracts": abstracts,
        "names": names.rows,
        "words": len(vocabulary.words),
        "types": len(types.names),
        "links": source["links"].rows,
        "values": source["values"].rows,
        "vectors": vectors.origin,
        "vectors_id": vectors.identity,
        "repairs": source.repairs,
        "shards": shards,
        "bounds": bounds,
        # Choices that a later shard of additions must follow.
        "rules": {"popularity_scale": graph.scale, "is_typed": types.are_given},
        **kept,
    }


def _keep_source(build: Build) -> dict[str, Any]:
    """Stores the source in the index, for `IndexSource`, and frees its scratch files.

    Returns entries for the index's info.
    """
    source, store, work = build
    linking = source.properties("links").to_pylist()
    used = {*linking, *source.properties("values").to_pylist()}
    wikis, labels = (source[name].whole().to_pylist() for name in ("wikis", "property_labels"))
    for name, rows in sorted(source.tables.items()) if store.keeps_source else ():
        fields = [f for f in rows.schema if name != "entities" or f.name not in ENTITY_TEXTS]
        schema = pa.schema(fields)
        tables = work.map(partial(rows.read, columns=schema.names), len(rows), f"Keeping {name}")
        write_table(store, name, schema, tables, work.folder)
        rows.close()
    return {
        "properties": sum(map(bool, linking)),
        "wikis": {row["host"]: row["language"] or "" for row in wikis},
        "additions": list(source.additions),
        "property_labels": {r["property"]: r["label"] for r in labels if r["property"] in used},
    }
