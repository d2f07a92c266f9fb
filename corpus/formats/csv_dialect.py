"""Which separator and quotes a delimited file uses.

csv.Sniffer is no use here: it splits a single column on letters, and fails on a title row.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from tablelink.corpus.header_odds import is_label
from tablelink.corpus.limits import MAX_CELL_CHARACTERS

# The separator of a file in which each line is one cell. No text holds it.
ONE_COLUMN = "\x1f"

_SEPARATORS = ("\t", ";", ",", "|")
_USUAL = {".tsv": "\t", ".tab": "\t", ".txt": ""}
_SAMPLE_LINES = 200
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoting: int = csv.QUOTE_MINIMAL
    # Whether the first line is Excel's "sep=;", which is no row.
    declared: bool = False
    # Whether the first line has one field fewer than all the others.
    short_header: bool = False
    # Whether that is because the rows start with their names, as R writes them.
    row_names: bool = False

    def reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        csv.field_size_limit(MAX_CELL_CHARACTERS)
        settings = {"delimiter": self.separator, "quoting": self.quoting, "strict": strict}
        return csv.reader(lines, skipinitialspace=True, **settings)  # type: ignore[arg-type]

    def fits(self, lines: list[str], goes_on: bool = False) -> bool:
        """Whether each quote that opens a cell is closed at the cell's end."""
        padding = re.compile(rf'" +(?=[{re.escape(self.separator)}\r\n]|$)')
        try:
            list(self.reader((padding.sub('"', line) for line in lines), strict=True))
        except csv.Error as error:
            return goes_on and "end of data" in str(error)
        return True


def sample_lines(lines: Iterable[str]) -> list[str]:
    """As many of the first lines as `csv_dialect` looks at."""
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > MAX_CELL_CHARACTERS:
            break
    return sample


def csv_dialect(lines: Iterable[str], extension: str = "") -> Dialect:
    """From a file's first lines, with their ends."""
    sample = sample_lines(lines)
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?\s*', sample[0])):
        return Dialect(declared[1], declared=True)
    goes_on = len(sample) == _SAMPLE_LINES or sum(map(len, sample)) > MAX_CELL_CHARACTERS
    usual = _USUAL.get(extension, ",")
    separator = max(_SEPARATORS, key=lambda s: _agreement(sample, s, s == usual, goes_on))
    if not _agreement(sample, separator, separator == usual, goes_on)[0]:
        separator = "\t" if usual == "\t" else ONE_COLUMN
    elif separator in ",;" and _is_punctuation(sample, separator, extension):
        separator = ONE_COLUMN
    dialect = Dialect(separator)
    # Lists and TSV are often not quoted at all, and hold names like "Weird Al" Yankovic.
    if separator in ("\t", ONE_COLUMN) and not dialect.fits(sample, goes_on):
        dialect = Dialect(separator, csv.QUOTE_NONE)
    return _with_row_names(dialect, sample, goes_on)


def _with_row_names(dialect: Dialect, sample: list[str], goes_on: bool) -> Dialect:
    """R numbers its rows or quotes their names. Otherwise the short line may as well be a title,
    or a header that lacks its last name.
    """
    header, *rows = list(dialect.reader(sample)) or [[]]
    # The sample may end inside its last row.
    rows = list(filter(None, rows[:-1] if goes_on else rows))
    if not header or {len(row) for row in rows} != {len(header) + 1}:
        return dialect
    names = [row[0] for row in rows]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in rows):
        return dialect
    is_quoted = all(line.startswith('"') for line in sample[:2])
    is_titled = len(header) == 1 or all(map(is_label, rows[0]))
    # One unquoted field above numbered rows is more likely their title.
    is_numbered = all(map(str.isdecimal, names)) and (is_quoted or len(header) > 1)
    return replace(
        dialect, short_header=True, row_names=is_numbered or (is_quoted and not is_titled)
    )


def _agreement(sample: list[str], separator: str, is_usual: bool, goes_on: bool) -> tuple:
    """How well a separator gives most lines the same width. It starts with False if not at all."""
    dialect = Dialect(separator)
    widths = [len(row) for row in dialect.reader(sample) if row]
    counts = Counter(width for width in widths if width > 1)
    width, count = counts.most_common(1)[0] if counts else (0, 0)
    # A few semicolons in a single column of names are not a separator.
    if not count or (not is_usual and (2 * count < len(widths) or count < min(2, len(widths)))):
        return (False,)
    share = count / len(widths)
    fits = separator == "\t" or dialect.fits(sample, goes_on)
    return True, share + 0.5 * fits, width, is_usual


def _is_punctuation(sample: list[str], mark: str, extension: str) -> bool:
    """Whether the mark is only punctuation in a single unquoted column, as in Paris, Texas."""
    lines = [line for line in _QUOTED.sub("x", "".join(sample)).splitlines() if line.strip()]
    if not lines or any(re.search(f"{mark}(?! +\\S)", line) for line in lines):
        return False
    marked = [line for line in lines if mark in line]
    if any(all(map(is_label, line.split(mark))) for line in marked[:1] if line in lines[:5]):
        return False
    has_one_name = mark not in lines[0] and is_label(lines[0])
    is_ragged = 3 * len(marked) <= 2 * len(lines)
    return extension == ".txt" or is_ragged or (has_one_name and len(lines[0].split()) == 1)
