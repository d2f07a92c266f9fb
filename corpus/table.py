"""What readers take and yield."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import IO, TYPE_CHECKING

from tablelink.corpus.packed_grid import BATCH_ROWS, PackedGrid, pack_rows

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class ReadOptions:
    # Also read HTML lists, as tables of one column.
    lists: bool = False
    # Also read layout and navigation tables. Only targets are linked in those, so a job without
    # targets gets the same records sooner with this off.
    layout: bool = True
    # How many rows, after any title, make the header of each CSV file, sheet and plain list.
    # None decides from the evidence.
    header_rows: int | None = None
    # That of text files with no byte order mark, and of JSON that is not UTF-8.
    # None decides from the bytes.
    encoding: str | None = None


@dataclass(frozen=True)
class Stream:
    """An open, decompressed file or member of an archive."""

    path: str
    file: IO[bytes]
    # Read only the records that start in this byte range.
    span: tuple[int, int] | None = None
    # The id of the file's table, if it holds one; see `table_ids`.
    name: str = ""
    options: ReadOptions = ReadOptions()
    # What decoding had to guess.
    notes: dict[str, str] = field(default_factory=dict)

    def take_notes(self) -> dict[str, str]:
        """Those made since the last call, which belong to the table or text just read."""
        return {topic: self.notes.pop(topic) for topic in list(self.notes)}


@dataclass(slots=True)
class Table:
    """One row of `schemas.TABLES`, which describes the fields. The grid is rectangular."""

    source: str = ""
    url: str = ""
    table_id: str = ""
    title: str = ""
    caption: str = ""
    section: str = ""
    header: list[str] = field(default_factory=list)
    grid: Sequence[list[str]] = field(default_factory=list)
    body: list[int] = field(default_factory=list)
    across: bool = False
    spans: list[tuple[int, int, int, int]] = field(default_factory=list)
    breaks: list[tuple[int, int, int]] = field(default_factory=list)
    anchors: list[tuple[int, int, int, int, str]] = field(default_factory=list)
    layout: bool = False
    date: str = ""
    # For the user, by topic: what reading it had to guess, or left out. They are not stored.
    notes: dict[str, str] = field(default_factory=dict, compare=False)

    @property
    def note(self) -> str:
        return joined_notes(self.notes)

    @property
    def rows(self) -> list[list[str]]:
        """The rows that hold data."""
        return [self.grid[row] for row in self.body]


@dataclass(frozen=True)
class Page:
    """An HTML page that is not parsed yet. `url` is empty if only its path is known."""

    source: str
    url: str
    content: bytes | str
    # The HTTP header, which may name the encoding.
    content_type: str | None = None
    # Replaces the page's own <title>.
    title: str = ""
    # Replaces `source` in the ids of its tables, where it has no URL.
    name: str = ""
    # The day on which it was fetched, as YYYY-MM-DD, if that is known.
    date: str = ""
    # Whether the page was cut short. None where only its content can tell, as in a saved file.
    is_cut: bool | None = False
    # For the `notes` of each of its tables.
    notes: dict[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class PageRead:
    """Comes before the tables of each HTML page, so that pages can be counted."""

    source: str
    url: str


@dataclass(frozen=True)
class Reject:
    """A file, page or table that should have been read and could not be."""

    source: str
    url: str
    reason: str
    # Whether the file is cut short, broken or cannot be opened, and not just one page is bad.
    damaged: bool = False


@dataclass(frozen=True)
class Skipped:
    """Something that holds no tables to link. There are few reasons, so they can be counted."""

    source: str
    reason: str


# The reason for skipping a file with no bytes, or with nothing but white space and separators.
EMPTY_FILE = "empty file"


def joined_notes(notes: dict[str, str]) -> str:
    return ". Also: ".join(filter(None, notes.values()))


def encoding_note(encoding: str, texts: Iterable[str]) -> dict[str, str]:
    """The note on a guessed encoding, with a text that the user can check it by."""
    sample = next((text for text in texts if not text.isascii()), "")[:40]
    return {"encoding": f"read as {encoding} ({sample!r}); if that is wrong, give --encoding"}


def to_arrow(tables: Sequence[Table]) -> "pa.Table":
    # Imported here because `extract` needs no Arrow, and loading it takes as long as 50 pages.
    import pyarrow as pa

    from tablelink.corpus.schemas import TABLES

    columns = {name: [getattr(table, name) for table in tables] for name in TABLES.names}
    if any(isinstance(table.grid, PackedGrid) for table in tables):
        row_type = TABLES.field("grid").type.value_type
        parts = [
            pa.array(batch, row_type)
            for table in tables
            for batch in (
                table.grid.batches() if isinstance(table.grid, PackedGrid) else [table.grid]
            )
        ]
        ends = pa.array(accumulate((len(table.grid) for table in tables), initial=0), pa.int32())
        columns["grid"] = pa.ListArray.from_arrays(ends, pa.concat_arrays(parts))
    return pa.table(columns, schema=TABLES)


def from_arrow(arrow: "pa.Table", pack: bool = False) -> list[Table]:
    """With `pack`, a long grid takes little memory and is read-only."""
    records = arrow.drop_columns("grid").to_pylist()
    for record, grid in zip(records, arrow["grid"], strict=True):
        record["grid"] = _packed(grid.values) if pack and len(grid) > BATCH_ROWS else grid.as_py()
        for name in ("spans", "breaks", "anchors"):
            record[name] = [tuple(item.values()) for item in record[name]]
    return [Table(**record) for record in records]


def _packed(rows: "pa.Array") -> PackedGrid:
    starts = range(0, len(rows), BATCH_ROWS)
    batches = [pack_rows(rows.slice(at, BATCH_ROWS).to_pylist()) for at in starts]
    return PackedGrid(batches, len(rows), len(rows[0]))
