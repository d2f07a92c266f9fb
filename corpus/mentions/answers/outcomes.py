"""What became of each correction in a run."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from tablelink.corpus.mentions.answers.corrections import ANY_ROW, Correction, Corrections
from tablelink.corpus.mentions.answers.pins import row_keys
from tablelink.corpus.mentions.columns import lacking_columns
from tablelink.corpus.schemas import APPLIED
from tablelink.corpus.table import Reject, from_arrow


class Outcome(NamedTuple):
    """Counts of lines, and a reject for each stale one."""

    applied: int
    # Corrections of cells that reached no mention, and those by value that name a missing column
    # or that a row refuted.
    stale: list[Reject]
    # Corrections by value that no mention had. That is usual: they are kept for other files.
    unused: int


def applied_corrections(tables: pa.Table, mentions: pa.Table) -> pa.Table:
    """APPLIED, from mentions whose spans are settled."""
    if "line" not in mentions.column_names:
        return APPLIED.empty_table()
    pins = mentions.filter(mentions["line"].is_valid())
    table, row = (pins[key].to_pylist() for key in ("table", "row"))
    keys = {at: row_keys(from_arrow(tables[at : at + 1], pack=True)[0].grid) for at in set(table)}
    found = [keys[t][r] if r < len(keys[t]) else None for t, r in zip(table, row, strict=True)]
    ids = tables["table_id"].take(pins["table"])
    place = pins.select(["row", "col", "start"]).columns
    return pa.table([pins["line"], ids, *place, pa.array(found, pa.string())], schema=APPLIED)


def outcome(
    corrections: Corrections, applied_lines: Iterable[int], blocks: Iterable[pa.Table] | None = None
) -> Outcome:
    """`applied_lines` has the negative of each line that a row refuted.

    Given the run's tables, a line by value is stale too if it names a column that none has.
    """
    applied = set(applied_lines)
    answers = [line for line in corrections.lines if line.entity]
    left = [line for line in answers if line.line not in applied]
    reasons = {line.line: _why_stale(line) for line in left if line.row is not None}
    reasons |= {c.line: _why_refuted(c) for c in answers if c.row is None and -c.line in applied}
    named = {
        line.line: [*dict(line.others), *filter(None, [line.col])]
        for line in left
        if line.row is None
    }
    columns = list({name: None for names in named.values() for name in names})
    lacking = set(() if blocks is None else lacking_columns(blocks, columns))
    for number, names in named.items():
        if column := next((name for name in names if name in lacking), None):
            reasons[number] = f"no table has a column {column!r}; rename or remove it"
    stale = [
        Reject(corrections.source, "", f"row {number} is stale: {reason}")
        for number, reason in sorted(reasons.items())
    ]
    return Outcome(len(answers) - len(left), stale, sum(line.line not in reasons for line in left))


def anchors(corrections: Corrections, applied: pa.Table) -> dict[str, str]:
    """The row that each correction of a cell has met, for `Corrections.anchored` in later runs.

    A stale line keeps the row that it had, so that it never settles on another.
    """
    met = dict(zip(applied["line"].to_pylist(), applied["row_key"].to_pylist(), strict=True))
    keys = {c.place: c.row_key or met.get(c.line) for c in corrections.lines if c.row is not None}
    return {place: key for place, key in keys.items() if key}


def _why_stale(line: Correction) -> str:
    cell = f"{line.table_id}, row {line.row}, col {line.col}"
    if line.mention is None:
        return f"{cell} may now be another cell; add its mention"
    return (
        f"{line.mention[:80]!r} of {cell} has gone, is not linked, "
        "or cannot be told from a namesake; answer it again"
    )


def _why_refuted(line: Correction) -> str:
    return (
        f"it has no condition, and was not applied to rows of {(line.mention or '')[:80]!r} whose "
        f"facts contradict it; answer those rows, add a condition, or set its row_key to {ANY_ROW}"
    )
