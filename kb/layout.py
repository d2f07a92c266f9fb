"""How an index is cut into shards.

Entities, names, values and words have one numbering for the whole index, and a shard has a range
of each. A name is in the shard of its entity. So a shard is a range of rows of every column, and
postings and inverted indexes of its own. Everything else is common to all shards.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tablelink.kb.literals import Literals

# The columns that are cut, by what their rows are.
COLUMNS = {
    "entities": (
        *("entity_id", "entity_title", "entity_abstract", "popularity", "entity_names"),
        *("title_words", "kind_words", "text_words", "entity_terms", "own_types", "all_types"),
        *("out_links", "out_properties", "in_links", "roles", "values", "value_properties"),
    ),
    "names": ("name_text", "name_words", "name_entity", "name_origin", "name_count", "name_rank"),
    "distinct_values": (
        *("value_text", "value_unit", "value_folded"),
        *(f"literal_{field}" for field in Literals._fields),
    ),
    "words": ("word_vectors",),
}
ROWS = {column: rows for rows, columns in COLUMNS.items() for column in columns}
# These have an item for each value of a column of lists.
ALIGNED = {"out_properties": "out_links", "value_properties": "values"}
# The inverted indexes, and what their items are.
INVERTED = {"names_by_word": "names", "names_by_gram": "names", "entities_by_term": "entities"}

# The join reads at most this many of an entity's incoming links.
SOURCES = 48

# Bytes of index, as measured on the KBs of docs/reference/scale.md.
_ENTITY_BYTES, _LINK_BYTES, _VALUE_BYTES = 650, 45, 100
# An index of up to twice this stays whole.
_SHARD_BYTES = 4e9


def default_shards(entities: int, links: int, values: int) -> int:
    size = entities * _ENTITY_BYTES + links * _LINK_BYTES + values * _VALUE_BYTES
    return 1 if size <= 2 * _SHARD_BYTES else int(np.ceil(size / _SHARD_BYTES))


def even_bounds(rows: int, shards: int) -> list[int]:
    return [rows * shard // shards for shard in range(shards + 1)]


def bounds_of(info: Mapping[str, Any], rows: str) -> list[int]:
    """The number at which each shard starts, and then the count. Format 2 has one shard."""
    return list(info["bounds"][rows]) if "bounds" in info else [0, info[rows]]


def inverted_name(name: str, shard: int) -> str:
    return f"{name}.{shard}" if shard else name
