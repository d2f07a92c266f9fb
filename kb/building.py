"""From the files of KB sources to an index."""

from tablelink.kb.build.builder import write_index
from tablelink.kb.build.steps import Build
from tablelink.kb.sources.source import merge_files
from tablelink.kb.sources.tables.discovery import SourceFiles
from tablelink.kb.sources.tables.table_reader import Catalogue
from tablelink.kb.store_writer import StoreWriter
from tablelink.kb.vectors import DEFAULT_VECTORS, load_vectors, stored_vectors
from tablelink.kb.workspace import workspace


def build_from(
    files: SourceFiles,
    path: str,
    catalogue: Catalogue | None = None,
    vectors: str | None = None,
    threads: int | None = None,
) -> dict[str, int]:
    """Returns the repairs. The default word vectors are those of the first index among `files`."""
    if files.indexes and not vectors:
        word_vectors = stored_vectors(files.indexes[0].store)
    else:
        word_vectors = load_vectors(vectors or DEFAULT_VECTORS)
    with StoreWriter(path) as store, workspace(path, threads) as work:
        source = merge_files(files, catalogue or Catalogue(), work)
        write_index(Build(source, store, work), word_vectors)
    return source.repairs
