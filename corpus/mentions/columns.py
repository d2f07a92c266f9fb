"""The columns that a user names, by header or by number."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.corpus.cells import Cells
from tablelink.corpus.formats.delimited import column_key

Column = str | int

_HEADERS_SHOWN = 12


def find_column(header: Sequence[str], column: Column, width: int = 0) -> list[int]:
    """The positions with this header, exactly or else but for case and punctuation.

    Failing that, a number below `width` is a position itself.
    """
    name = str(column).strip()
    if isinstance(column, str):
        for key in (str.strip, column_key):
            if key(name) and (found := [n for n, h in enumerate(header) if key(h) == key(name)]):
                return found
    return [int(name)] if name.isdecimal() and len(name) < 10 and int(name) < width else []


def in_columns(cells: Cells, columns: Sequence[Column]) -> np.ndarray:
    """Which cells are in these columns. Where entities run across, a label names its row."""
    mask = np.zeros(len(cells.text), bool)
    for table, (header, across, width) in enumerate(_shapes(cells)):
        starts = cells.first_cell[cells.first_row[table] : cells.first_row[table + 1]]
        for column in columns:
            if across and (rows := find_column(header, column)):
                mask[(starts[rows, None] + np.arange(width)).ravel()] = True
            else:
                cols = find_column([] if across else header[:width], column, width)
                mask[(starts[:, None] + np.array(cols, int)).ravel()] = True
    return mask


def lacking_columns(blocks: Iterable[pa.Table], columns: Sequence[Column]) -> list[Column]:
    """The columns that no table has. Reads no more blocks than it must."""
    return _search(blocks, columns)[0]


def _search(
    blocks: Iterable[pa.Table], columns: Sequence[Column]
) -> tuple[list[Column], list[str]]:
    """The columns that no table has, and some headers that there are."""
    missing, seen = list(columns), dict[str, None]()
    for tables in filter(len, blocks if missing else ()):
        shapes = zip(_shapes(Cells.of(tables)), tables["layout"].to_pylist(), strict=True)
        for header, _, width in (shape for shape, layout in shapes if not layout):
            missing = [column for column in missing if not find_column(header, column, width)]
            if not missing:
                return [], []
            if len(seen) <= _HEADERS_SHOWN:
                seen |= dict.fromkeys(filter(None, header))
    return missing, list(seen)[:_HEADERS_SHOWN]


def check_columns(blocks: Iterable[pa.Table], columns: Sequence[Column]) -> None:
    """Raise InputError for columns that no table has."""
    missing, seen = _search(blocks, columns)
    if missing:
        headers = ", ".join(repr(header[:40]) for header in seen)
        advice = (
            f"a header such as {headers}" if headers else "--header-rows 1 if row 1 is a header"
        )
        raise InputError(
            f"no table has the column {' or '.join(map(repr, missing))}; "
            f"give a number from 0, or {advice}"
        )


def _shapes(cells: Cells) -> Iterable[tuple[list[str], bool, int]]:
    return zip(cells.fields, cells.across.tolist(), cells.widths.tolist(), strict=True)
