"""Telling which table of a KB source, or which kind of dump, each file is."""

import json
import logging
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import pyarrow as pa

from tablelink.common.errors import InputError, KbError
from tablelink.common.files import InputFile, expand, file_system, open_input, split_name
from tablelink.kb.sources.dumps.kinds import Dump, recognise
from tablelink.kb.sources.stored.index_source import GivenTables, IndexSource
from tablelink.kb.sources.tables.batches import READERS
from tablelink.kb.sources.tables.manifest import MANIFEST, check_imports
from tablelink.kb.sources.tables.source_schemas import TABLES
from tablelink.kb.store import CONTENTS, is_array_file, is_index

_log = logging.getLogger(__name__)

# links.csv, links-2.csv and links_2024.csv, but not links_to_check.csv.
_TABLE_STEM = re.compile(rf"({'|'.join(TABLES)})(?:[-_. (]+(?:part)?[-_\d. ()of]*)?", re.I)


@dataclass
class SourceFiles:
    """`catalogues` are files of entities that are not named so. All are in the order given."""

    tables: list[tuple[str, InputFile | pa.Table | IndexSource | GivenTables]] = field(
        default_factory=list
    )
    catalogues: list[InputFile | pa.Table] = field(default_factory=list)
    dumps: list[Dump] = field(default_factory=list)
    indexes: list[IndexSource] = field(default_factory=list)
    # The `additions` folders among the sources, and those that the indexes hold.
    additions: list[str] = field(default_factory=list)
    # The files of each `additions` folder among the sources.
    added_folders: dict[str, list[InputFile]] = field(default_factory=dict)

    @classmethod
    def of_table(cls, catalogue: pa.Table) -> Self:
        return cls([("entities", catalogue)], [catalogue])

    def apart_from_additions(self) -> tuple[Self, Self | None]:
        """The other sources, and the `additions` folders if they have any files."""
        added = {id(file) for files in self.added_folders.values() for file in files}
        own, others = ([t for t in self.tables if (id(t[1]) in added) is x] for x in (True, False))
        kept = sorted({f for i in self.indexes if i.keeps_additions for f in i.additions})
        rest = replace(self, tables=others, additions=kept)
        return rest, replace(self, tables=own) if own else None


def find_tables(paths: Sequence[str]) -> SourceFiles:
    """As `find_files`, where dumps cannot be used."""
    files = find_files(paths)
    if files.dumps:
        dump = files.dumps[0]
        raise KbError(
            f"{dump.file.path} is a dump ({dump.kind.name}); "
            "make an index of it first, with `tablelink kb build`"
        )
    return files


def find_files(paths: Sequence[str]) -> SourceFiles:
    found = SourceFiles()
    seen: set[InputFile] = set()
    for path in paths:
        try:
            if is_index(path):
                _add_index(IndexSource(path), found)
                continue
            if folder := _additions_folder(path):
                found.additions.append(folder)
                found.added_folders.setdefault(folder, [])
                if not file_system(path)[0].find(file_system(path)[1]):
                    continue
            files = [file for file in expand([path]) if file not in seen]
            seen.update(files)
            if folder:
                found.added_folders[folder] += files
            _add_files(path, files, found)
        except InputError as error:
            raise KbError(str(error)) from error
    _replace_additions(found)
    return found


def _add_index(index: IndexSource, found: SourceFiles) -> None:
    if all(index.store.fingerprint != other.store.fingerprint for other in found.indexes):
        found.indexes.append(index)
        found.tables += [(table, index) for table in TABLES]


def _additions_folder(path: str) -> str | None:
    """The full path, if this is what `populate` wrote. On a night with no news it has no files."""
    system, root = file_system(path)
    run, name = posixpath.split(root)
    is_ours = name == "additions" and system.isfile(f"{run}/populate.json")
    return system.unstrip_protocol(root) if is_ours else None


def _earlier_paths(additions: str) -> list[str]:
    """Where an `additions` folder was before its project moved."""
    manifest = f"{posixpath.dirname(additions)}/populate.json"
    try:
        with open_input(manifest) as file:
            return list(map(str, json.load(file).get("known_as", [])))
    except (ValueError, AttributeError, TypeError) as error:
        raise KbError(f"{manifest} is damaged; run `tablelink populate` again") from error


def _replace_additions(found: SourceFiles) -> None:
    """A run's additions are its whole current set, so they replace those that it gave before."""
    given = {path for folder in found.additions for path in (folder, *_earlier_paths(folder))}
    for index in found.indexes:
        others = sorted(set(index.additions) - given)
        index.keeps_additions = bool(others) or not index.additions
        if others and given.intersection(index.additions):
            _log.warning(
                "%s keeps all its earlier additions; to drop those since withdrawn, also give %s",
                *(index.store.path, ", ".join(others)),
            )
        found.additions += others
    found.additions = sorted(set(found.additions))


def _add_files(path: str, files: list[InputFile], found: SourceFiles) -> None:
    system, root = file_system(path)
    is_file = system.isfile(root)
    # An index may be kept inside its source's folder.
    arrays = {file.path for file in files if is_array_file(posixpath.basename(file.path))}
    indexes = arrays | {f"{posixpath.dirname(array)}/{CONTENTS}" for array in arrays}
    check_imports(file.path for file in files)
    tables, unnamed, dumps, others = [], [], [], []
    for file in files:
        stem, extension, _ = split_name(file.path)
        if stem + extension == MANIFEST:
            continue
        if file.path in indexes and not is_file:
            continue
        if stem.startswith("_") and not is_file:
            # Spark's and Hadoop's markers, such as _SUCCESS, have no extension.
            others += [file] if extension else []
        elif dump := recognise(file):
            dumps.append(dump)
        elif extension not in READERS or (extension == ".txt" and not is_file):
            others.append(file)
        elif table := _table_of(file.path, is_file):
            tables.append((table, file))
        else:
            unnamed.append(file)
    if any(table == "entities" for table, _ in tables) or (dumps and not is_file):
        others, unnamed = others + unnamed, []
    if files and not (tables or unnamed or dumps):
        raise KbError(
            f"{path} is not a KB source; give tables in Parquet, CSV, JSON Lines or Excel, "
            "or a MediaWiki, Wikidata, page view or RDF dump"
        )
    for file in others:
        if split_name(file.path)[0].upper() not in ("README", "LICENSE"):
            _log.warning("%s is left out: it is no table of a KB source", file.path)
    found.tables += tables + [("entities", file) for file in unnamed]
    found.catalogues += unnamed
    found.dumps += dumps


def _table_of(path: str, is_alone: bool) -> str | None:
    """A file is named for its table, or is a part in a folder that is."""
    stem = split_name(path)[0]
    if named := _TABLE_STEM.fullmatch(stem):
        return named[1].lower()
    if is_alone and not stem.startswith("part"):
        return None
    # Spark and Hive put parts in folders such as links.parquet/year=2024/.
    folders = [folder for folder in path.split("/")[:-1] if "=" not in folder]
    name = folders[-1].partition(".")[0].lower() if folders else ""
    return name if name in TABLES else None
