"""What a user named in `link`'s options and files, checked against all of the run's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import InputError
from tablelink.common.ragged import whole
from tablelink.corpus.mentions.answers.corrections import Corrections, read_corrections
from tablelink.corpus.mentions.answers.outcomes import anchors, outcome
from tablelink.corpus.mentions.columns import Column, check_columns, lacking_columns
from tablelink.corpus.mentions.targets import Targets
from tablelink.corpus.table import Reject
from tablelink.runs.blocks import APPLIED, Counts
from tablelink.runs.output.folder import STATE, Folder
from tablelink.runs.output.results import read_records
from tablelink.runs.output.run import Findings, rejects_table
from tablelink.runs.resources import Resource

# The latest corrections that a run used, each with the key of the row that it met.
CORRECTIONS = f"{STATE}/corrections.csv"
_SHAPE = ("header", "grid", "across", "layout")
_LABELS = ("header", "across", "layout")


def anchored_corrections(path: str, folder: Folder) -> Corrections:
    """A line that names only a cell stays with the row that it met in an earlier run."""
    earlier = read_corrections(folder.path(CORRECTIONS)).lines if folder.exists(CORRECTIONS) else ()
    return read_corrections(path).anchored({c.place: c.row_key for c in earlier if c.row_key})


@dataclass(frozen=True)
class Audit:
    targets: Resource[Targets] | None
    corrections: Resource[Corrections] | None
    columns: Sequence[Column]

    def __call__(self, tables: Sequence[str], notes: Counts) -> Findings:
        def read(*names: str) -> Iterator[pa.Table]:
            return (read_records(file, list(names)) for file in tables)

        findings = Findings()
        # Headers mostly answer this, and grids are slow to read.
        if self.columns and lacking_columns(map(_header_only, read(*_LABELS)), self.columns):
            check_columns(read(*_SHAPE), self.columns)
        if self.targets:
            absent = _absent_tables(self.targets, read("table_id", "source"))
            findings.rejects.append(rejects_table(absent, "targets"))
        if self.corrections:
            corrections = self.corrections.get()
            met = [note.partition(" ") for note in notes.get(APPLIED, ())]
            lines, keys = [int(line) for line, _, _ in met], [key for _, _, key in met]
            applied, stale, unused = outcome(corrections, lines, read(*_SHAPE))
            findings.rejects.append(rejects_table(stale, "corrections"))
            findings.totals.update(corrections_applied=applied, corrections_stale=len(stale))
            findings.totals.update(corrections_unused=unused)
            row_keys = anchors(corrections, pa.table({"line": lines, "row_key": keys}))
            findings.files[CORRECTIONS] = corrections.anchored(row_keys).to_csv().encode()
        return findings


def _header_only(tables: pa.Table) -> pa.Table:
    """The tables whose entities run down, each with its header for a grid."""
    down = tables.filter(pc.invert(tables["across"])).combine_chunks()
    rows = np.arange(len(down) + 1, dtype=np.int32)
    return down.append_column("grid", pa.ListArray.from_arrays(rows, whole(down["header"])))


def _absent_tables(file: Resource[Targets], blocks: Iterator[pa.Table]) -> list[Reject]:
    targets, seen = file.get(), None
    absent = dict(targets.ranges)
    for tables in blocks:
        for seen, source in zip(*tables.to_pydict().values(), strict=True):
            absent.pop(targets.name_of(seen, source), None)
    if len(absent) == len(targets.ranges):
        raise InputError(
            f"no input has any table of {file.path}, such as {min(absent)!r}; "
            + (f"the inputs' tables have ids such as {seen!r}" if seen else "they hold no tables")
        )
    return [
        Reject(file.path or "", "", f"no input has the table {id} ({count} targets)")
        for id, (_, count) in sorted(absent.items())
    ]
