"""Records as a user's catalogue, with whichever fields that user keeps."""

import random
from collections.abc import Sequence

import pyarrow as pa

from tablelink.kb.build.builder import build_in_memory
from tablelink.kb.index import Index
from tablelink.kb.sources.merged import ALIASES, ENTITIES, LINKS, TAXONOMY, VALUES, Source
from tablelink.kb.vectors import WordVectors
from tablelink.model.training.generated.pools import Record


def catalogue(
    records: Sequence[Record],
    properties: Sequence[str],
    vectors: WordVectors,
    ranked: bool,
    aliased: float,
    rng: random.Random,
    detailed: bool = False,
) -> Index:
    """An index of the records. Their `properties` are columns, or else are told in the abstract.

    It has their popularity if `ranked`, and the share `aliased` of their aliases.
    It has their abstracts or types, or both, if `detailed`; and otherwise by chance.
    """
    records = sorted(records, key=lambda record: record.id.encode())
    told = bool(properties) and rng.random() < 0.2
    described, typed = rng.random() < 0.3, rng.random() < 0.2
    if detailed:
        described, typed = rng.choice([(True, True), (True, True), (True, False), (False, True)])
    unqualified = bool(properties) and rng.random() < 0.75
    entities, aliases, values = [], [], []
    for number, record in enumerate(records):
        facts = [(name, v.text) for name in properties for v in record.facts.get(name, ())[:3]]
        facts = [(name, text) for name, text in facts if text not in record.broader]
        abstract = record.abstract * described
        if told:
            abstract = f"{record.kind} {' '.join(text for _, text in facts)} {abstract}"
        else:
            values += [(number, name, text, "") for name, text in sorted(set(facts))]
        title = record.name if unqualified else record.title
        kinds = [record.kind] if typed and record.kind else []
        entities.append((record.id, title, abstract, kinds, record.popularity * ranked))
        aliases += [(name, number, 0) for name in record.aliases if rng.random() < aliased]
        aliases += [(name, number, 0) for name in record.broader]

    def table(rows: Sequence[tuple], schema: pa.Schema) -> pa.Table:
        return pa.Table.from_pylist([dict(zip(schema.names, r, strict=True)) for r in rows], schema)

    source = Source(
        table(entities, ENTITIES),
        table(aliases, ALIASES),
        LINKS.empty_table(),
        TAXONOMY.empty_table(),
        table(values, VALUES),
    )
    index = Index(build_in_memory(source, vectors))
    index.vectors = vectors
    return index
