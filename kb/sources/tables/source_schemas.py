"""The tables of a KB source, as users and importers write them."""

import pyarrow as pa

TEXT = pa.large_string()
TEXTS = pa.large_list(TEXT)
NUMBER = pa.float64()

# The rank of a title that is only better than none, and never an alias.
OTHER_LANGUAGE = 1000

# What a catalogue's columns can be mapped to.
ENTITY_FIELDS = pa.schema(
    [
        ("id", TEXT),
        ("title", TEXT),
        ("abstract", TEXT),
        ("aliases", TEXTS),
        ("types", TEXTS),
        ("popularity", NUMBER),
    ]
)
# Of an entity's rows, those of the lowest `language_rank` give its title and abstract.
_ENTITIES = ENTITY_FIELDS.append(pa.field("language_rank", NUMBER))

TABLES = {
    "entities": _ENTITIES,
    "aliases": pa.schema([("alias", TEXT), ("entity", TEXT), ("count", NUMBER)]),
    "links": pa.schema([("source", TEXT), ("target", TEXT), ("property", TEXT)]),
    "values": pa.schema([("entity", TEXT), ("property", TEXT), ("value", TEXT), ("unit", TEXT)]),
    "property_labels": pa.schema([("property", TEXT), ("label", TEXT)]),
    "property_datatypes": pa.schema([("property", TEXT), ("datatype", TEXT)]),
    "taxonomy": pa.schema([("child", TEXT), ("parent", TEXT)]),
    # The next four let an importer write each piece of a dump without seeing the others.
    "redirects": pa.schema([("source", TEXT), ("target", TEXT)]),
    "views": pa.schema([("entity", TEXT), ("count", NUMBER)]),
    "excluded": pa.schema([("id", TEXT)]),
    "pending_entities": _ENTITIES,
    "wikis": pa.schema([("host", TEXT), ("language", TEXT)]),
}
_OPTIONAL = {
    "entities": {"abstract", "aliases", "types", "popularity", "language_rank"},
    "aliases": {"count"},
    "links": {"property"},
    "values": {"unit"},
    "wikis": {"language"},
}


def required_columns(table: str) -> list[str]:
    return [name for name in TABLES[table].names if name not in _OPTIONAL.get(table, ())]
