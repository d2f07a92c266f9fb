"""Finding the tables of a run by any text in them, whatever its case and accents."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers, whole
from tablelink.review.report.ranking import Ranking, links_by_table
from tablelink.runs.output.results import Results, read_records

# Letters that Unicode does not split into a base and an accent. The page's script uses these too.
LETTERS = dict(zip("øłđðıħς’_", "olddihσ' ", strict=True))
LETTERS |= {"æ": "ae", "œ": "oe", "þ": "th", "ß": "ss"}
_KEPT_UNITS = 64


def plain(texts: pa.Array) -> pa.Array:
    """Unlike the KB's folding it keeps the spelling, so that half a word finds the whole."""
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKD"))
    texts = pc.replace_substring_regex(texts, r"\p{Mn}", "")
    for letter, spelled in LETTERS.items():
        texts = pc.replace_substring(texts, letter, spelled)
    return pc.replace_substring_regex(texts, "  +", " ")


class TableSearch:
    def __init__(self, results: Results, ranking: Ranking) -> None:
        self._files, self._parts = results.pairs(), ranking.parts
        self._texts = lru_cache(_KEPT_UNITS)(self._read)
        self.find = lru_cache(8)(self._find)

    def _find(self, query: str) -> np.ndarray:
        """Whether each part has this plain text in its names, cells or entities."""
        found = np.zeros(len(self._parts), bool)
        for unit in range(len(self._files)):
            keys, texts = self._texts(unit)
            found[keys] = numbers(pc.match_substring(texts, query))
        return found

    def _read(self, unit: int) -> tuple[np.ndarray, pa.Array]:
        keys = np.flatnonzero(numbers(self._parts["unit"]) == unit)
        links_file, tables_file = self._files[unit]
        links = read_records(links_file, ["source", "table_id", "entity_id", "entity_title"])
        tables = read_records(tables_file, ["source", "table_id", "title", "grid"])
        own = links_by_table(tables, links)
        named = pc.binary_join_element_wise(*links.columns[2:], "\n").fill_null("")
        entities = named.take(own.values).to_pylist()
        grids = whole(tables["grid"])
        rows, offsets = pc.binary_join(grids.values, "\n").to_pylist(), numbers(grids.offsets)
        texts = []
        for part in self._parts.take(keys).to_pylist():
            at = part["position"]
            top, bottom = part["span"] or (0, offsets[at + 1] - offsets[at] - 1)
            cells = rows[offsets[at] + top : min(offsets[at] + bottom + 1, offsets[at + 1])]
            linked = entities[own.offsets[at] + part["start"] : own.offsets[at] + part["stop"]]
            names = [part["table_id"], part["name"], part["header"], tables["title"][at].as_py()]
            texts.append("\n".join(filter(None, [*names, *cells, *set(linked)])))
        return keys, plain(pa.array(texts, pa.large_string()))
