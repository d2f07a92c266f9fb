"""Reading the parts of a run's ranking, and finding the mentions that corrections answer."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.mentions.answers.phrases import Phrase, phrase
from tablelink.corpus.mentions.answers.pins import Basis, Pin, find_pins, row_keys
from tablelink.corpus.mentions.explode import recorded_mentions
from tablelink.corpus.mentions.reading.as_read import Reading, as_read
from tablelink.corpus.mentions.windows import row_cuts, window_of
from tablelink.corpus.schemas import PINNING
from tablelink.corpus.table import Table, from_arrow
from tablelink.kb.index import Index
from tablelink.model.tables.settling import settle_mentions
from tablelink.review.report.answer_file import known_lines
from tablelink.review.report.ranking import Ranking, links_by_table
from tablelink.runs.output.results import Results, read_records

# The lines that answer mentions, by the mentions' positions.
Pins = dict[int, Correction]
_KEPT_TABLES = 512
_PACKED_LINKS = 50_000


class LinkedTable:
    """A whole table, also as one row of TABLES, with its links."""

    def __init__(self, arrow: pa.Table, links: pa.Table, index: Index) -> None:
        self.arrow, self.links, self._index = arrow, links, index
        self.table: Table = from_arrow(arrow, pack=len(links) > _PACKED_LINKS)[0]
        self.has_several_columns = len(links["col"].unique()) > 1
        # Asked in turn for the run's corrections, the current ones, and trial edits.
        self._pins = lru_cache(16)(self._find_pins)
        self._refuted = lru_cache(256)(self._find_refuted)

    @cached_property
    def row_keys(self) -> list[str]:
        return row_keys(self.table.grid)

    @cached_property
    def _reading(self) -> Reading:
        return as_read(Cells.of(self.arrow))

    def window(self, links: pa.Table) -> tuple[pa.Table, pa.Table]:
        """The rows around some of its links, and those links, as the model read them.

        Unless that is as they are written, `sources` has the written column of each of theirs.
        """
        window, links = window_of(self.arrow, self._reading, links)
        _, rewritten, added = self._reading
        sources = None
        if (added or len(rewritten)) and not self.table.across:
            sources = [*range(len(self.table.grid[0])), *added.get(0, ())]
        return window.append_column("sources", pa.array([sources], pa.list_(pa.int32()))), links

    def pins(self, corrections: Corrections) -> Pins:
        lines = corrections.of_table(self.table.table_id, self.table.source)
        for words, own in corrections.by_value.items():
            lines += own if words in self.places else []
        # Line numbers are dropped, so that an answer in another table still hits the cache.
        lines.sort(key=lambda line: line.line)
        return self._pins(tuple(line._replace(line=0) for line in lines)) if lines else {}

    @cached_property
    def places(self) -> dict[Phrase, dict[tuple[int, int], list[tuple[int, int | None, int]]]]:
        """The position, start and end of each mention, by its text and cell."""
        places: dict[Phrase, Any] = {}
        columns = self.links.select(["mention", "row", "col", "start", "end"]).to_pydict()
        for at, (text, row, col, start, end) in enumerate(zip(*columns.values(), strict=True)):
            places.setdefault(phrase(text), defaultdict(list))[row, col].append((at, start, end))
        return places

    def _find_pins(self, lines: tuple[Correction, ...]) -> Pins:
        corrections, pins = Corrections.of(known_lines(lines, self._index)), dict[int, Pin]()
        # Only these rows can hold a mention that a correction by value is for.
        rows = {row for words in corrections.by_value for row, _ in self.places[words]}
        table = replace(self.table, body=[row for row in self.table.body if row in rows])
        for pin in find_pins(corrections, table):
            for at, start, end in self.places.get(phrase(pin.mention), {}).get(pin[:2], ()):
                if start is None or pin.start < 0 or pin.overlaps(pin.row, pin.col, start, end):
                    pins.setdefault(at, pin)
        unsure, [cuts] = defaultdict(set), row_cuts(self.arrow)
        for at, pin in pins.items():
            if pin.basis not in (Basis.SURE, Basis.PART):
                unsure[bisect_right(cuts[:-1], pin.row)].add((at, pin.correction.entity, pin.basis))
        for end, own in unsure.items():
            for at in self._refuted(cuts[end - 1], cuts[end], frozenset(own)):
                del pins[at]
        return {at: pin.correction for at, pin in pins.items()}

    def _find_refuted(
        self, top: int, bottom: int, pins: frozenset[tuple[int, str, Basis]]
    ) -> list[int]:
        """Those of a window's pins that linking would drop, since the KB speaks against them."""
        rows, given = numbers(self.links["row"]), {at: rest for at, *rest in pins}
        places = np.flatnonzero((top <= rows) & (rows < bottom)).tolist()
        pinned, basis = zip(*(given.get(at, (None, None)) for at in places), strict=True)
        window, links = self.window(self.links.take(places))
        mentions = recorded(window, links, [len(links)], pinned)
        for field, values in zip(PINNING, (places, basis), strict=True):
            mentions = mentions.append_column(field, pa.array(values, field.type))
        kept = settle_mentions(window, mentions, self._index)["pinned"].to_pylist()
        return [at for at, entity in zip(places, kept, strict=True) if at in given and not entity]


def recorded(
    tables: pa.Table, links: pa.Table, sizes: Sequence[int], pinned: Sequence[str | None]
) -> pa.Table:
    """The mentions of these links. `sizes` counts each table's."""
    table = pa.array(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes))
    links = links.append_column("pinned", pa.array(pinned, pa.string()))
    return recorded_mentions(tables, links.append_column("table", table))


@dataclass(frozen=True)
class Part:
    whole: LinkedTable
    # Its row of the ranking.
    about: dict[str, Any]

    @property
    def links(self) -> pa.Table:
        return self.whole.links[self.about["start"] : self.about["stop"]]

    def pins(self, corrections: Corrections) -> Pins:
        start, stop, pins = self.about["start"], self.about["stop"], self.whole.pins(corrections)
        return {at - start: line for at, line in pins.items() if start <= at < stop}


class Parts:
    """By key. Those of one unit are read fastest one after the other."""

    def __init__(self, results: Results, ranking: Ranking, index: Index) -> None:
        self._files, self._ranking, self._index = results.pairs(), ranking, index
        self._unit = lru_cache(2)(self._read_unit)
        self._table = lru_cache(_KEPT_TABLES)(self._read_table)

    def __getitem__(self, key: int) -> Part:
        [about] = self._ranking.parts.slice(key, 1).to_pylist()
        return Part(self._table(about["unit"], about["position"]), about)

    def _read_unit(self, unit: int) -> tuple[pa.Table, pa.Table, Ragged]:
        links, tables = map(read_records, self._files[unit])
        return tables, links, links_by_table(tables, links)

    def _read_table(self, unit: int, position: int) -> LinkedTable:
        tables, links, own = self._unit(unit)
        return LinkedTable(tables.take([position]), links.take(own.row(position)), self._index)
