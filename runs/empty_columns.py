"""The columns of a finished run that found nothing, and why that may be."""

from collections import Counter, defaultdict

import numpy as np

from tablelink.common.ragged import number_groups, numbers
from tablelink.corpus.table import from_arrow
from tablelink.kb.index import Index
from tablelink.knowledge.knowledge_records import table_positions
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.diagnosis import (
    diagnosis_line,
    finds_nothing,
    found_links,
    sampled_columns,
)
from tablelink.runs.output.results import Results, read_records

# Of a larger run, only the first units are looked at.
_MOST_UNITS, _MOST_LINKS = 16, 100_000
# Every crawl has columns that name nothing. One that is worth a line has this share of the run.
_NOTABLE = 0.05
_MOST_LINES, _MOST_TABLES = 3, 200
Header = tuple[str, ...]


def empty_columns(results: Results, index: Index, constraints: Constraints) -> list[str]:
    """Lines for the summary. Tables with one header count as one."""
    if results.manifest.get("join") == "shuffle":
        # The driver would have to fetch much of an index that is too large for it.
        return []
    pairs = results.pairs()[:_MOST_UNITS]
    cells, found = Counter[tuple[Header, int]](), Counter[tuple[Header, int]]()
    # By header: the file and the positions of some tables that have it.
    places: dict[Header, tuple[str, list[int]]] = {}
    for links_file, tables_file in pairs:
        links = read_records(links_file, ["source", "table_id", "col", "entity_id", "confidence"])
        tables = read_records(tables_file, ["source", "table_id", "header", "across", "layout"])
        series = defaultdict[Header, list[int]](list)
        headers = [tuple(header or ()) for header in tables["header"].to_pylist()]
        is_down = ~(numbers(tables["across"]) | numbers(tables["layout"])).astype(bool)
        for at in np.flatnonzero(is_down).tolist():
            series[headers[at]].append(at)
        places = {header: (tables_file, own) for header, own in series.items()} | places
        if len(links):
            table, cols = table_positions(tables, links), numbers(links["col"])
            column, firsts = number_groups(table, cols)
            counts = np.bincount(column).tolist(), np.bincount(column, found_links(links)).tolist()
            for first, size, good in zip(firsts.tolist(), *counts, strict=True):
                key = headers[table[first]], int(cols[first])
                cells[key] += size
                found[key] += int(good)
        if cells.total() >= _MOST_LINKS:
            break
    empty = [
        (header, col)
        for (header, col), size in cells.most_common()
        if header in places and size >= _NOTABLE * cells.total()
        if finds_nothing(size, found[header, col])
    ]
    if not cells and len(places) == 1:
        # No cell even looked like a name.
        [header] = places
        empty = [(header, col) for col in range(max(len(header), 1))]
    lines = []
    for header, col in empty[:_MOST_LINES]:
        file, positions = places[header]
        alike = from_arrow(read_records(file).take(positions[:_MOST_TABLES]), pack=True)
        columns = sampled_columns(alike, {at for own, at in cells if own == header} - {col})
        lines.append(diagnosis_line(columns, col, header, index, constraints))
    return lines
