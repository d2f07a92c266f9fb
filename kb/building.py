"""From the files of KB sources to an index."""

import logging
from dataclasses import replace
from typing import Any

from tablelink.kb.build.added_shard import write_added_shard
from tablelink.kb.build.builder import write_index
from tablelink.kb.build.shard_indexes import RunShards
from tablelink.kb.build.steps import Build
from tablelink.kb.index import Index
from tablelink.kb.sources.additions import Additions, NeedsRebuild
from tablelink.kb.sources.source import merge_files
from tablelink.kb.sources.tables.discovery import SourceFiles
from tablelink.kb.sources.tables.table_reader import Catalogue
from tablelink.kb.store import FORMAT, Store
from tablelink.kb.store_writer import StoreWriter
from tablelink.kb.summaries.stored import write_summaries
from tablelink.kb.vectors import DEFAULT_VECTORS, load_vectors, stored_vectors
from tablelink.kb.workspace import Workspace, workspace

_log = logging.getLogger(__name__)


def build_from(
    files: SourceFiles,
    path: str,
    catalogue: Catalogue | None = None,
    vectors: str | None = None,
    threads: int | None = None,
    shards: int | None = None,
    run: RunShards | None = None,
    encoder: str | None = None,
) -> dict[str, int]:
    """Returns the repairs. The default vectors and encoder are those of the first index in `files`.

    What is added to an index becomes a shard of its own if it can, unless `shards`, `vectors` or
    `encoder` is given. `populate`'s additions get such a shard even in a full build, so that the
    next night's can replace it.
    """
    catalogue = catalogue or Catalogue()
    if _extends_an_index(files) and not (shards or vectors or encoder):
        try:
            return _extend(files, path, catalogue, threads)
        except NeedsRebuild as reason:
            _log.info("Building the whole index again: %s", reason)
    if files.indexes and not vectors:
        word_vectors = stored_vectors(files.indexes[0].store)
    else:
        word_vectors = load_vectors(vectors or DEFAULT_VECTORS)
    encoder = encoder or next((index.store.info.get("encoder") for index in files.indexes), None)
    fewest = max((index.base.info.get("shards", 1) for index in files.indexes), default=1)

    def build(whole: SourceFiles, added: SourceFiles | None) -> dict[str, int]:
        with StoreWriter(path) as store, workspace(path, threads) as work:
            additions = Additions.read(added, catalogue, work) if added else None
            source = merge_files(whole, catalogue, work)
            info = write_index(Build(source, store, work), word_vectors, shards, run, fewest)
            info |= {"encoder": encoder} if encoder else {}
            if info["shards"] > 1:
                write_summaries(Index(store.draft(info)), store)
            if additions:
                base = store.draft(info)
                additions.check(Index(base))
                info = _with_additions(base, additions, store, work)
            store.finish(info)
        return dict(info["repairs"])

    whole, added = files.apart_from_additions()
    try:
        return build(whole, added) if whole.tables else build(files, None)
    except NeedsRebuild as reason:
        _log.info("Building again, with the additions in the index's own shards: %s", reason)
        return build(files, None)


def _extends_an_index(files: SourceFiles) -> bool:
    if len(files.indexes) != 1 or files.indexes[0].store.format < FORMAT:
        return False
    return bool(files.added_folders) or any(p is not files.indexes[0] for _, p in files.tables)


def _extend(
    files: SourceFiles, path: str, catalogue: Catalogue, threads: int | None
) -> dict[str, int]:
    [index] = files.indexes
    if index.base.info["additions"] and not index.keeps_additions:
        raise NeedsRebuild("the additions to replace are in the index's own shards")
    tables = [(name, index.added if part is index else part) for name, part in files.tables]
    with StoreWriter(path) as store, workspace(path, threads) as work:
        additions = Additions.read(replace(files, tables=tables), catalogue, work)
        additions.check(Index(index.base))
        store.keep(index.base)
        store.finish(info := _with_additions(index.base, additions, store, work))
    return dict(info["repairs"])


def _with_additions(
    base: Store, additions: Additions, store: StoreWriter, work: Workspace
) -> dict[str, Any]:
    if not any(map(len, additions.tables.values())):
        return base.info
    # A draft would copy each array that it holds in memory, to append to it.
    store.forget_written()
    return write_added_shard(Index(base), additions, store, work)
