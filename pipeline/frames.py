"""pandas and Arrow objects as tables, and back. pandas is known by its methods, and optional."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.corpus.formats.sheets import typed_table
from tablelink.corpus.mentions.columns import Column
from tablelink.corpus.shape import join_header
from tablelink.corpus.table import Table

_KINDS = "a DataFrame, an Arrow table, the HTML of a page, or a list of names"


def is_frame(data: Any) -> bool:
    return hasattr(data, "itertuples")


def as_table(data: Any, table_id: str) -> Table | None:
    """None for what has no named columns. The names are row 0."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        try:
            rows = zip(*(column.to_pylist() for column in data.columns), strict=True)
        except (ValueError, OverflowError) as error:
            raise InputError(f"a value of the table cannot be read ({error})") from error
        return typed_table("", table_id, data.column_names, rows)
    if not is_frame(data):
        return None
    data = _with_index(data)
    return typed_table("", table_id, _header(data), _with_nulls(data).tolist())


def as_arrow(data: Any, what: str) -> pa.Table:
    """A column that mixes types becomes text."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return pa.table(data)
    if not is_frame(data):
        raise InputError(f"a {type(data).__name__} cannot be {what}; give a path or a DataFrame")

    def column(series: Any) -> pa.Array:
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(series, from_pandas=True)
        values = _with_nulls(series)
        if any(map(_is_list, values)):
            lists = (value if _is_list(value) else [value] for value in values)
            return pa.array([list(filter(None, map(cell_text, listed))) for listed in lists])
        return pa.array([cell_text(value) or None for value in values], pa.string())

    data = _with_index(data)
    return pa.table([column(series) for _, series in data.items()], _header(data))


def as_names(data: Any) -> list[str]:
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = data.to_pylist()
    elif hasattr(data, "isna") and hasattr(data, "iloc"):
        data = _with_nulls(data)
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise InputError(f"cannot link a {type(data).__name__}; give {_KINDS}")
    names = list(data)
    if nested := [name for name in names if _is_list(name)]:
        raise InputError(f"a {type(nested[0]).__name__} is not a name; give {_KINDS}")
    return [cell_text(name).strip() for name in names]


def table_column(data: Any, column: Any) -> Column:
    """A DataFrame's label or position as `as_table` numbers it, where a named index comes first."""
    if is_frame(data) and not isinstance(column, str):
        labels = data.columns.tolist()
        column = labels.index(column) if column in labels else column
        if isinstance(column, int) and column >= 0:
            return column + _index_levels(data)
    return column if isinstance(column, str | int) else str(column)


def with_columns(data: Any, added: dict[int, pa.Table], replaced: dict[int, pa.Table]) -> Any:
    """A copy with new columns after, or in the place of, those that `as_table` numbers so.

    Row 0 of the new columns stands for the names, and is left out.
    """
    result = data.copy() if is_frame(data) else pa.table(data)
    for col, new in replaced.items():
        if not is_frame(data):
            result = result.set_column(col, result.column_names[col], new[0][1:])
        elif col >= _index_levels(data):
            result.isetitem(col - _index_levels(data), new[0][1:].to_pandas().array)
    for col, new in reversed(added.items()):
        for name, values in reversed(list(zip(new.column_names, new[1:].columns, strict=True))):
            if not is_frame(data):
                result = result.add_column(col + 1, name, values)
                continue
            at, label = max(col + 1 - _index_levels(data), 0), name
            if (levels := data.columns.nlevels) > 1:
                above = data.columns[at - 1][:-1] if at else ("",) * (levels - 1)
                label = (*above, name.removeprefix(" ".join(map(cell_text, above))).strip())
            result.insert(at, label, values.to_pandas().array, allow_duplicates=True)
    return result


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _index_levels(frame: Any) -> int:
    return frame.index.nlevels if any(name is not None for name in frame.index.names) else 0


def _with_index(frame: Any) -> Any:
    return frame.reset_index(allow_duplicates=True) if _index_levels(frame) else frame


def _header(frame: Any) -> list[str]:
    names = frame.columns.tolist()
    levels = zip(*names, strict=True) if frame.columns.nlevels > 1 else [names]
    return join_header([list(map(cell_text, level)) for level in levels])


def _with_nulls(data: Any) -> Any:
    """The values of a DataFrame or a Series, with None for each of pandas' kinds of null."""
    values = data.to_numpy(dtype=object, copy=True)
    values[data.isna().to_numpy(dtype=bool)] = None
    return values
