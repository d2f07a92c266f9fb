"""All of a run's tables, the most doubtful first.

A long table is listed as its windows or their slices, since each is linked alone.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers
from tablelink.corpus.mentions import windows
from tablelink.knowledge.knowledge_records import table_positions
from tablelink.model.tables.layout import SLICE, slices
from tablelink.runs.output.results import Results, read_records
from tablelink.sheets.annotated import SURE

# Confidence is counted in steps of 5%, with one more bin for certainty.
BINS = 20
_LONGEST_NAME = 200
_PARTS = pa.schema(
    [
        # The table's unit and place in it, and the range of its links that the part has.
        *((name, pa.int32()) for name in ("unit", "position", "start", "stop")),
        # Null unless the table has several parts.
        ("span", pa.list_(pa.int32())),
        *((name, pa.string()) for name in ("source", "table_id", "name", "header")),
    ]
)


@dataclass(frozen=True)
class Ranking:
    """A part's key is its place in `parts`."""

    parts: pa.Table
    # Counts of confidences: [part, bin], and [linked or NIL, bin].
    bins: np.ndarray
    histogram: np.ndarray

    def __len__(self) -> int:
        return len(self.parts)

    def listed(self, keys: np.ndarray, bins: np.ndarray, below: float) -> list[dict[str, Any]]:
        """These parts as the page lists them."""
        about = self.parts.select(["table_id", "name", "header", "span"]).take(keys).to_pylist()
        counts = zip(self.bins[keys].sum(axis=1), doubtful(bins[keys], below), strict=True)
        return [
            part | {"key": key, "size": int(size), "open": int(left)}
            for part, key, (size, left) in zip(about, keys.tolist(), counts, strict=True)
        ]


def bins_of(confidence: np.ndarray) -> np.ndarray:
    return (1000 * confidence.astype(np.float64)).astype(int).clip(0, 1000) * BINS // 1000


def histogram_of(confidence: np.ndarray, is_nil: np.ndarray) -> np.ndarray:
    """[linked or NIL, bin], with certainty in the last bin."""
    bins = is_nil * BINS + bins_of(confidence).clip(max=BINS - 1)
    return np.bincount(bins, minlength=2 * BINS).reshape(2, BINS)


def doubtful(bins: np.ndarray, below: float = SURE) -> np.ndarray:
    return bins[:, : round(below * BINS)].sum(axis=1)


def links_by_table(tables: pa.Table, links: pa.Table) -> Ragged:
    return Ragged.grouped(table_positions(tables, links), np.arange(len(links)), len(tables))


def rank_tables(results: Results) -> Ranking:
    """By the number of doubtful mentions, and then by the number of errors to expect."""
    parts, counts = [_PARTS.empty_table()], [np.zeros((0, BINS + 1), np.int16)]
    histogram = np.zeros((2, BINS), np.int64)
    for unit, (links_file, tables_file) in enumerate(results.pairs()):
        links = read_records(links_file, ["source", "table_id", "row", "entity_id", "confidence"])
        if not len(links):
            continue
        tables = read_records(tables_file, ["source", "table_id", "title", "caption", "header"])
        bins, own = bins_of(numbers(links["confidence"])), links_by_table(tables, links)
        is_nil = numbers(links["entity_id"].is_null())
        histogram += histogram_of(numbers(links["confidence"]), is_nil)
        rows, cuts = numbers(links["row"])[own.values], {}
        # Grids are slow to read, and no table's second window starts sooner than this.
        if rows.max() >= windows.FEWEST_ROWS // 2:
            cuts = dict(enumerate(windows.row_cuts(read_records(tables_file, ["grid", "across"]))))
        parts.append(found := _unit_parts(unit, tables, own, rows, cuts))
        sizes = numbers(found["stop"]) - numbers(found["start"])
        cells = np.repeat(np.arange(len(found)), sizes) * (BINS + 1) + bins[own.values]
        counted = np.bincount(cells, minlength=len(found) * (BINS + 1))
        counts.append(counted.reshape(len(found), -1).astype(np.int16))
    every, all_bins = pa.concat_tables(parts), np.concatenate(counts)
    errors = all_bins @ np.linspace(1, 0, BINS + 1, dtype=np.float32)
    # Units have arbitrary names, so ties go by the table's.
    by_name = numbers(pc.rank(every["table_id"], tiebreaker="first"))
    order = np.lexsort((by_name, -errors, -doubtful(all_bins)))
    return Ranking(every.take(order).combine_chunks(), all_bins[order], histogram)


def _unit_parts(
    unit: int, tables: pa.Table, own: Ragged, rows: np.ndarray, cuts: dict[int, list[int]]
) -> pa.Table:
    parts = []
    for position in np.flatnonzero(own.lengths).tolist():
        first, last = own.offsets[position : position + 2].tolist()
        starts = cuts.get(position, ())[1:-1]
        if last - first <= SLICE and not starts:
            parts.append((position, 0, last - first, None))
            continue
        for top, end in pairwise([0, *np.searchsorted(rows[first:last], starts), last - first]):
            for start, stop in slices(pa.table({"table": np.zeros(end - top, np.int32)})):
                span = rows[first + top :][[start, stop - 1]].tolist()
                parts.append((position, top + start, top + stop, span))
    positions, starts, stops, spans = map(list, zip(*parts, strict=True))
    tables = tables.take(positions)
    named = (pc.if_else(pc.equal(tables[k], ""), None, tables[k]) for k in ("caption", "title"))
    texts = pc.coalesce(*named, tables["table_id"]), pc.binary_join(tables["header"], "\n")
    name, header = (pc.utf8_slice_codeunits(text.fill_null(""), 0, _LONGEST_NAME) for text in texts)
    places = [[unit] * len(parts), positions, starts, stops, spans]
    return pa.table([*places, tables["source"], tables["table_id"], name, header], schema=_PARTS)
