"""Cells that hold a latitude and a longitude, as two numbers."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tablelink.corpus.cells import DIGIT, JOINER, SIGN, SMALL, Cells, matching
from tablelink.corpus.mentions.reading.groups import Added

_DECIMAL = r"[-+−]?\d{1,3}[.,]\d{2,}"
_PART = r"\d{1,3}(?:[.,]\d+)?"
_ANGLE = rf"""({_PART}) ?[°º]? ?(?:({_PART}) ?['′’] ?)?(?:({_PART}) ?(?:["″”]|'') ?)?"""
_SIGNED = re.compile(rf"[(\[]? ?({_DECIMAL})°?[,;/| ]+({_DECIMAL})°? ?[)\]]?")
_WITH_SIDES = re.compile(rf"\(?{_ANGLE}([NS])[,;/ ]*{_ANGLE}([EW])\b")
# Well-known text has the longitude first.
_POINT = re.compile(r"P(?:OINT|oint) ?\((-?\d+\.\d+) (-?\d+\.\d+)\)")
_MAY_BE_PAIR = r"\d[.,]\d\d+°?[,;/| ]+[^ ]?\d+[.,]\d\d|[NS][,;/ ]*\d[^A-Za-z]*[EW]"
_SHORTEST, _LONGEST = 9, 200


def coordinate_columns(cells: Cells) -> Iterator[Added]:
    """Two columns for each one whose cells are mostly pairs."""
    is_numbers = cells.having(DIGIT, SMALL) | cells.having(DIGIT | SIGN | JOINER)
    found = (cells.in_body & is_numbers & (cells.lengths >= _SHORTEST)).nonzero()[0]
    if not len(found := found[cells.lengths[found] < _LONGEST]):
        return
    found = found[matching(cells.text.take(found), _MAY_BE_PAIR)]
    if not len(found):
        return
    table, _, col = cells.place(found)
    for number, place in sorted(set(zip(table.tolist(), col.tolist(), strict=True))):
        rows = np.arange(*cells.first_row[number : number + 2])
        column = cells.first_cell[rows] + place
        least = np.count_nonzero(cells.lengths[column] * cells.is_data[rows]) / 2
        if cells.across[number] or np.isin(column, found).sum() <= least:
            continue
        texts = cells.text.take(column).dictionary_encode()
        pairs = list(map(read_pair, texts.dictionary.to_pylist()))
        if np.array([any(pair) for pair in pairs])[texts.indices].sum() > least:
            for header, side in zip(("latitude", "longitude"), zip(*pairs), strict=True):  # noqa: B905
                yield Added(number, place, header, pa.array(side).take(texts.indices))


def read_pair(text: str) -> tuple[str, str]:
    """Both in decimal degrees, or both empty."""
    if signed := _SIGNED.fullmatch(text):
        north, east = (part.replace(",", ".").replace("−", "-") for part in signed.groups())
        north, east = (north, east) if abs(float(north)) <= 90 else (east, north)
    elif point := _POINT.fullmatch(text):
        east, north = point.groups()
    elif sides := _WITH_SIDES.match(text):
        north, east = _degrees(*sides.groups()[:4]), _degrees(*sides.groups()[4:])
    else:
        return "", ""
    return (north, east) if abs(float(north)) <= 90 and abs(float(east)) <= 180 else ("", "")


def _degrees(degrees: str, minutes: str | None, seconds: str | None, side: str) -> str:
    """With as many decimals as were measured, since numbers agree within their rounding."""
    parts = (float((part or "0").replace(",", ".")) for part in (degrees, minutes, seconds))
    value = sum(part / 60**at for at, part in enumerate(parts)) * (-1 if side in "SW" else 1)
    decimals = 4 if seconds else 2 if minutes else len(re.sub(r"^\d+\W?", "", degrees))
    return f"{value:.{decimals}f}"
