"""Generated tables that are linked against the KB itself, less some of their entities."""

import random
from dataclasses import replace

import numpy as np

from tablelink.model.training.generated import variations
from tablelink.model.training.generated.pools import Pools
from tablelink.model.training.generated.writing import (
    ABSENT,
    ROWS,
    Scene,
    common_properties,
    headed,
    tabulated,
)
from tablelink.model.training.sets import Labelled


def about_the_kb(pools: Pools, rng: random.Random) -> Scene:
    tables, hidden = [], np.zeros(len(pools.index), bool)
    for _ in range(60):
        entities = pools.draw(rng.choice(ROWS), rng.random() < 0.6, rng.random() < 0.6)
        records = pools.records(entities)
        properties = common_properties(records)
        if properties or any(record.abstract for record in records):
            aliases, label_others = rng.choice([0, 0.1, 0.3]), rng.random() < 0.4
            tables.append(tabulated(records, properties, rng, aliases, label_others))
            absent = rng.choice(ABSENT) * rng.choice([0.3, 1])
            hidden[[entity for entity in entities if rng.random() < absent]] = True
    for _ in range(4):
        records = pools.records(pools.draw(rng.choice([6, 12, 30]), False, True))
        tables.append(tabulated(variations.with_compounds(records, rng), [], rng, 0, care=1))
    for _ in range(8):
        tables += _league_table(pools, rng)
    return tables, pools.index.without(hidden)


def _league_table(pools: Pools, rng: random.Random) -> list[Labelled]:
    """A group's members, in full or by a word each, as clubs go by the names of their towns."""
    entities, name = pools.league()
    records = sorted(pools.records(entities), key=lambda record: -record.popularity)[:24]
    if rng.random() < 0.6:
        brief = pools.brief_names(records)
        records = [
            replace(record, title=word if rng.random() < 0.85 else record.name)
            for record, word in zip(records, brief, strict=True)
            if word and word != record.name
        ]
    if len(records) < 6:
        return []
    records = [replace(record, abstract="") for record in records]
    labelled = tabulated(records, [], rng, 0, care=0.9)
    labelled.table.caption = name * (rng.random() < 0.8)
    return [labelled]


def about_namesakes(pools: Pools, rng: random.Random) -> Scene:
    """Short tables of things that share a famous name, which only their rows tell apart."""
    tables, hidden = [], np.zeros(len(pools.index), bool)
    for _ in range(120):
        rows, famous = rng.choice([1, 1, 2, 3, 4, 6, 10]), rng.random() < 0.35
        popular = famous or rng.random() < 0.5
        entities = pools.draw(rows + 6, not famous, popular, overshadowed=not famous)
        records = variations.with_qualifiers(pools.records(entities))
        records = [replace(record, title=record.name, abstract="") for record in records]
        properties = common_properties(records)
        shown = set(rng.sample(properties, min(len(properties), rng.choice([1, 2, 2, 3]))))
        if variations.QUALIFIER in properties and rng.random() < 0.8:
            shown = {variations.QUALIFIER, *sorted(shown)[: rng.choice([0, 0, 1])]}
        if not shown:
            continue
        chosen = records[:rows]
        if share := famous * rng.choice([0.1, 0.5]):
            chosen = variations.with_impostors(chosen, records, sorted(shown), share, rng)
        tables.append(tabulated(chosen, sorted(shown), rng, 0, rng.random() < 0.5, care=0.9))
        absent = rng.choice([0, 0, 0.3, 0.6]) * (not famous)
        hidden[[entity for entity in entities[:rows] if rng.random() < absent]] = True
    return tables, pools.index.without(hidden)


def about_kinds(pools: Pools, rng: random.Random) -> Scene:
    """Names under a header that gives their kind, as of seats that are named after towns.

    The KB may lack most of them, and still have the things of other kinds that bear their names.
    """
    tables, hidden = [], np.zeros(len(pools.index), bool)
    for _ in range(90):
        rows, shadowed = rng.choice([2, 4, 6, 10, 20]), rng.random() < 0.6
        entities = pools.draw(rows, shadowed, not shadowed, overshadowed=shadowed)
        records = [replace(r, abstract="") for r in pools.records(entities)]
        if not (words := records[0].kind.split()):
            continue
        labelled = tabulated(records, [], rng, 0, care=0.9)
        tables.append(headed(labelled, rng.choice([records[0].kind, words[-1]])))
        absent = rng.choice([0, 0.3, 0.7, 1] if shadowed else [0, 0, 0.2])
        hidden[[entity for entity in entities if rng.random() < absent]] = True
    return tables, pools.index.without(hidden)
