"""The ledger as the page shows it: grouped by relation and by source, with the cells' rows."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tablelink.kb.index import Index
from tablelink.knowledge.knowledge_records import Kind, Status
from tablelink.knowledge.ledger import Entry
from tablelink.knowledge.rejections import ALIAS, SITE, Rejections, column_line, host_of
from tablelink.runs.ledger_file import read_ledger
from tablelink.runs.output.results import Results, read_records
from tablelink.sheets.entity_fields import titles_of

Json = dict[str, Any]
PAGE_SIZE = 50
_MOST_GROUPS, _MOST_CELLS, _LONGEST_CELL = 200, 15, 120
_STATUSES = ("new", *Status)


class Listing:
    def __init__(self, results: Results, index: Index, since: str) -> None:
        """`since` is the time after which an addition is new."""
        self._index, self._since = index, since
        self._entries = [_trimmed(entry) for entry in read_ledger(results.folder)]
        self._entries.sort(key=lambda entry: entry["confidence"])
        self._new_names = {
            e["subject"]: e["value"] for e in self._entries if e["kind"] == Kind.ENTITY
        }
        self._files = {
            key: file
            for _, file in results.pairs()
            for key in zip(
                *read_records(file, ["source", "table_id"]).to_pydict().values(), strict=True
            )
        }
        self._stored = lru_cache(4)(read_records)

    def page(self, rejected: Rejections, filters: dict[str, str], start: int) -> Json:
        """The least sure first. Each list of groups is counted under the other filters."""
        rejected = rejected.with_entities(self._entries)
        counts: dict[str, Counter[str]] = {
            name: Counter() for name in ("status", "relation", "source")
        }
        # A chosen group stays in its list when it has emptied.
        for name in counts.keys() & {name for name, value in filters.items() if value}:
            counts[name][filters[name]] = 0
        found = []
        for entry in self._entries:
            status = Status.REJECTED if rejected.covers(entry) else entry["status"]
            is_new = status == Status.ADDED and entry["changed"] > self._since
            groups = {
                "status": {status, "new"} if is_new else {status},
                "relation": {_relation(entry)},
                "source": entry["places"],
            }
            unmet = {
                name for name, own in groups.items() if filters.get(name, "") not in {"", *own}
            }
            for name in (name for name in groups if unmet <= {name}):
                counts[name].update(groups[name])
            if not unmet:
                found.append((entry, status))
        return {
            "total": len(found),
            "size": PAGE_SIZE,
            "status": [[name, name, counts["status"][name]] for name in _STATUSES],
            "relation": [
                [n, self._label(n), c] for n, c in counts["relation"].most_common(_MOST_GROUPS)
            ],
            "source": [[n, n, c] for n, c in counts["source"].most_common(_MOST_GROUPS)],
            "entries": [self._shown(*one) for one in found[start : start + PAGE_SIZE]],
        }

    def _shown(self, entry: Entry, status: str) -> Json:
        kind, subject, object, value = (entry[n] for n in ("kind", "subject", "object", "value"))
        if kind == Kind.ENTITY:
            words, line = [value, "is a new", self._label(object or "entity")], (subject, "", "")
        elif kind == Kind.ALIAS:
            words, line = [self._label(subject), "is also called", value], (subject, ALIAS, value)
        else:
            stated = self._label(object) if object else f"{value} {entry['unit'] or ''}".strip()
            words = [self._label(subject), self._label(entry["property"]), stated]
            line = subject, entry["property"], object or value
        facts = {name: entry[name] for name in ("confidence", "support", "as_of", "first_seen")}
        return facts | {
            "words": words,
            "status": status,
            "line": line,
            "property_line": ("", line[1], "") if line[1] else None,
            "sources": list(self._sources(entry)),
        }

    def _sources(self, entry: Entry) -> Iterator[Json]:
        """One cell of each of a few tables."""
        by_table = {cell["table_id"]: cell for cell in reversed(entry["sources"])}
        for cell in reversed(list(by_table.values())[-3:]):
            shown = {name: cell[name] for name in ("url", "table_id", "mention")}
            shown["site_line"] = ("", SITE, host) if (host := host_of(cell["url"])) else None
            if table := self._table(cell["source"], cell["table_id"]):
                shown |= _row_of(table, cell, entry["status"] != Status.ADDED)
            yield shown

    def _table(self, source: str, id: str) -> pa.Table | None:
        """None for one that has left the run."""
        if (file := self._files.get((source, id))) is None:
            return None
        tables = self._stored(file)
        is_it = pc.and_(pc.equal(tables["source"], source), pc.equal(tables["table_id"], id))
        return tables.slice(pc.index(is_it, True).as_py(), 1)

    def _label(self, id: str) -> str:
        return str(self._new_names.get(id) or titles_of(self._index, [id])[0])


def _trimmed(entry: Entry) -> Entry:
    """With one source for each column, which is all that rejections go by, and their `places`."""
    columns = {(cell["table_id"], cell["col"]): cell for cell in reversed(entry["sources"])}
    places = {
        host_of(cell["url"]) or cell["table_id"].partition("#")[0] for cell in columns.values()
    }
    return entry | {"sources": list(columns.values())[::-1], "places": places}


def _relation(entry: Entry) -> str:
    return str(
        entry["property"] or {Kind.ENTITY: "new entities", Kind.ALIAS: "aliases"}[entry["kind"]]
    )


def _row_of(table: pa.Table, cell: Json, is_old: bool) -> Json:
    """The cells around a source, under their headers."""
    grid, across = table["grid"][0].values, table["across"][0].as_py()
    record, at = (cell["col"], cell["row"]) if across else (cell["row"], cell["col"])
    if across:
        rows = grid.to_pylist()
        header, texts = ([row[col] for row in rows if col < len(row)] for col in (0, record))
    else:
        header = table["header"][0].as_py()
        texts = grid[record].as_py() if record < len(grid) else []
    # The table may have changed since a withdrawn addition came from it.
    if at >= len(texts) or (is_old and cell["mention"] not in texts[at]):
        return {}
    near = slice(start := max(at - _MOST_CELLS + 5, 0), start + _MOST_CELLS)
    return {
        "title": table["caption"][0].as_py() or table["title"][0].as_py(),
        "header": [text[:_LONGEST_CELL] for text in header[near]],
        "cells": [text[:_LONGEST_CELL] for text in texts[near]],
        "marked": at - start,
        "column_line": column_line(cell["table_id"], at, across),
    }
