"""The element that flows between transforms."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from tablelink.common.retries import retry
from tablelink.runs.units import Unit

Counts = dict[str, dict[str, int]]
# Starts the name of a count of things that hold nothing to link. The reason follows.
SKIPPED = "skipped: "
# Counts where an input is broken or cut short, as against holding a bad page.
DAMAGED = "damaged"
# Two kinds of damage: saved pages that end inside a table, and files that could not be opened.
CUT_PAGES, UNOPENED = "cut_pages", "unopened"
# Counts the tables and documents whose text may be garbled.
GUESSED_ENCODINGS = "guessed_encodings"
# The kinds of note: close calls in reading, columns matched to properties, and the line and
# the row's key of each correction that was applied.
HEADERS, MATCHES, APPLIED = "headers", "matches", "applied"
_NOTES_KEPT = 12
_LENGTH_BYTES = 8


@dataclass(frozen=True)
class Block:
    """Whole tables or a window of one, a few thousand mentions, as Arrow tables: `block["links"]`.

    A unit's blocks are numbered from 0, and there is at least one. `counts` holds the totals of
    each input file, in the order of its rows; a count that is named after a part counts that
    part's rows, which lets a later run find one file's tables among those stored.
    """

    unit: Unit
    parts: dict[str, pa.Table] = field(default_factory=dict)
    counts: Counts = field(default_factory=dict)
    sequence: int = 0
    last: bool = True
    seconds: dict[str, float] = field(default_factory=dict)
    # For the job's summary: by kind, how often each text was noted.
    notes: Counts = field(default_factory=dict)
    # A block with a long table is cut into `windows` blocks with the same `sequence`. Windows 1
    # and up hold the mentions, starting at the table `position`. Window 0 is sent last, and holds
    # the whole tables for the writer.
    window: int = 0
    windows: int = 1
    position: int = -1
    # From the join until the decision: what it took from the index. It is never written to a file.
    records: tuple[Any, ...] = ()

    @property
    def is_final(self) -> bool:
        """Whether it is the last that is made of its unit."""
        return self.last and not self.window

    def __getitem__(self, name: str) -> pa.Table:
        return self.parts[name]

    def with_parts(self, **parts: pa.Table) -> "Block":
        return replace(self, parts=self.parts | parts)

    def with_notes(self, kind: str, texts: Iterable[str]) -> "Block":
        found = dict(Counter(texts))
        return replace(self, notes=self.notes | {kind: found}) if found else self

    def with_counts(self, part: str, **rows: np.ndarray) -> "Block":
        """Adds counts. Each item of an array is a row of `part`, and counts for that row's file."""
        ends = np.cumsum([counts.get(part, 0) for counts in self.counts.values()])
        counts = {path: dict(known) for path, known in self.counts.items()}
        for name, positions in rows.items():
            files = np.searchsorted(ends, positions, side="right")
            for path, count in zip(counts, np.bincount(files, minlength=len(ends)), strict=True):
                counts[path][name] = int(count)
        return replace(self, counts=counts)

    def encode(self) -> bytes:
        sink = pa.BufferOutputStream()
        self.write(sink)
        return sink.getvalue().to_pybytes()

    def save(self, path: Path) -> None:
        def write() -> None:
            with path.open("wb") as file:
                self.write(file)

        retry(write, f"write to {path.parent}")

    def write(self, sink: IO[bytes]) -> None:
        """A JSON header, then an Arrow IPC stream for each part."""
        header = json.dumps(
            vars(self) | {"unit": self.unit.to_json(), "parts": list(self.parts), "records": ()}
        ).encode()
        # Padding keeps the streams' buffers aligned.
        header += b" " * (-len(header) % _LENGTH_BYTES)
        sink.write(len(header).to_bytes(_LENGTH_BYTES) + header)
        for part in self.parts.values():
            with pa.ipc.new_stream(sink, part.schema) as writer:
                writer.write_table(part)

    @classmethod
    def decode(cls, encoded: bytes | pa.Buffer) -> "Block":
        source = pa.BufferReader(encoded)
        header = json.loads(source.read(int.from_bytes(source.read(_LENGTH_BYTES))))
        parts = {name: pa.ipc.open_stream(source).read_all() for name in header["parts"]}
        return cls(
            **header | {"unit": Unit.from_json(header["unit"]), "parts": parts, "records": ()}
        )


def add_up(tallies: Iterable[Mapping[str, float]]) -> dict:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally)
    return dict(total)


def merged(counts: Iterable[Counts]) -> Counts:
    tallies = defaultdict(list)
    for each in counts:
        for key, tally in each.items():
            tallies[key].append(tally)
    return {key: add_up(own) for key, own in tallies.items()}


def commonest(notes: Counts) -> Counts:
    """The most frequent notes of each kind. Those on applied corrections are all kept."""
    return {
        kind: texts if kind == APPLIED else dict(Counter(texts).most_common(_NOTES_KEPT))
        for kind, texts in notes.items()
    }
