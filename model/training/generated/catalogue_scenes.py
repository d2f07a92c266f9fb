"""Generated tables, each group with a catalogue of its own that is cut from the KB."""

import random
from collections import defaultdict
from dataclasses import replace

import numpy as np

from tablelink.model.linking import NIL
from tablelink.model.training.generated import variations
from tablelink.model.training.generated.catalogues import catalogue
from tablelink.model.training.generated.pools import Pools, Record
from tablelink.model.training.generated.products import products
from tablelink.model.training.generated.writing import (
    ABSENT,
    ROWS,
    Scene,
    common_properties,
    headed,
    tabulated,
    with_amounts,
)
from tablelink.model.training.name_variants import Variants
from tablelink.model.training.sets import Labelled

_GAZETTEER_SIZE = 110_000


def about_a_catalogue(pools: Pools, words: list[str], rng: random.Random) -> Scene:
    size = rng.choice([12, 16, 25, 60, 150, 400, 1000, 1000, 3000, 6000])
    [kind] = rng.choices(["cut", "goods", "thesaurus", "unspaced"], [58, 20, 15, 7])
    # The shares of aliases that the catalogue lists, and of rows that go by one.
    aliased, aliases = rng.choice([0, 0, 0, 0.5, 0.8]), rng.choice([0, 0.2, 0.5, 1, 1])
    if kind == "goods" and len(words) > 100:
        records, aliased, aliases = products(words, size, rng), 0, 1
        properties = [name for name in common_properties(records) if rng.random() < 0.4]
    elif kind == "thesaurus":
        terms = pools.records(pools.draw(size // 2, False, True, True))
        records = variations.with_special_cases(terms, words, rng)
        properties, aliased, aliases = [], rng.choice([0.5, 0.7, 0.9]), rng.choice([0.5, 0.8])
    else:
        records, properties = _cut(pools, size, aliases > 0.3, rng)
    if kind == "unspaced":
        records, aliased, aliases = variations.without_spaces(records, rng), 0, rng.random()
    if crowded := kind == "cut" and bool(properties) and rng.random() < 0.15:
        records = variations.with_few_names(records, rng)
    elif kind == "cut" and properties and rng.random() < 0.2:
        records = variations.with_neighbours(records, rng)
    if properties and rng.random() < 0.12:
        records, properties = variations.with_codes(records, rng), [*properties, "code"]
    if dated := kind == "cut" and rng.random() < 0.04:
        records, properties, crowded = (
            variations.with_periods(records, rng),
            [*variations.PERIOD],
            True,
        )
    absent, ranked = rng.choice(ABSENT), kind == "cut" and rng.random() < 0.3
    if kind == "thesaurus":
        # It is meant to cover its field, and takes a narrower phrase as the nearest term.
        absent *= rng.choice([0, 0.5, 1])
    kept = [record for record in records if rng.random() >= absent] or records[:1]
    index = catalogue(kept, properties, pools.index.vectors, ranked, aliased, rng)

    renamed = [record for record in records if record.aliases]
    wanted = renamed if aliases == 1 and len(renamed) >= 10 else records
    tables: list[Labelled] = []
    titles = {name for record in records for name in (record.title, *record.aliases)}
    left = min(4 * len(wanted), 300)
    while left > 0 and len(tables) < 30:
        rows = min(rng.choice([*ROWS, 100, 300, 300, 1200]), len(wanted))
        chosen = _rows(wanted, rows, properties, ranked or kind == "thesaurus", rng)
        shown = properties if crowded or rng.random() < (0.6 if ranked else 0.92) else []
        # Namesakes that nothing in the table tells apart show what a stray amount is worth.
        is_bare = crowded and not dated and rng.random() < 0.25
        shown = [variations.DAY] if dated else [] if is_bare else shown
        if shown and not crowded:
            chosen = variations.with_impostors(
                chosen, records, shown, rng.choice([0, 0.05, 0.1, 0.2]), rng
            )
        label_others = rng.random() < (0.35 if rows <= 100 else 0.15)
        if kind == "thesaurus":
            chosen = variations.narrowed(chosen, words, titles, rng)
        table = tabulated(chosen, shown, rng, aliases, label_others, titles)
        if is_bare or (properties and rng.random() < 0.15):
            table = with_amounts(table, kept, rng)
        tables.append(table)
        left -= rows
    return tables, index


def about_near_misses(pools: Pools, rng: random.Random) -> Scene:
    """A small catalogue of names, and short tables that also name things that are almost in it."""
    size = rng.choice([12, 12, 20, 40, 100])
    seeds = pools.draw(rng.choice([3, 10]) * size, False, True)
    kept, absent = [], []
    for pair in pools.near_misses(seeds, size // 2):
        records = pools.records(np.array(pair))
        if rng.random() < 0.3:
            variants = Variants(rng, records[1].name.split())
            sequel = rng.choice([variants.renumbered, variants.contrasted])(records[0].name)
            records[1] = Record(f"{records[0].id}/next", sequel, kind=records[0].kind)
        rng.shuffle(records)
        kept.append(records[0])
        absent.append(replace(records[1], aliases=[]))
    taken = {record.name.casefold() for record in kept + absent}
    others = [r for r in pools.records(seeds[: 2 * size]) if r.name.casefold() not in taken]
    kept += others[: size - len(kept)]
    if rng.random() < 0.15:
        both = [
            replace(record, aliases=[]) for record in variations.without_spaces(kept + absent, rng)
        ]
        kept, absent = both[: len(kept)], both[len(kept) :]
    names = {record.name.casefold() for record in kept}
    absent = [record for record in absent if record.name.casefold() not in names]
    index = catalogue(kept, [], pools.index.vectors, False, 0, rng)
    tables, titles = [], {record.title for record in kept}
    for _ in range(6):
        rows, share = rng.choice([3, 5, 8, size]), rng.choice([0, 0.3, 0.5, 0.8])
        chosen = rng.sample(absent, min(len(absent), round(share * rows)))
        chosen += rng.sample(kept, min(len(kept), max(rows - len(chosen), 1)))
        rng.shuffle(chosen)
        tables.append(tabulated(chosen, [], rng, rng.choice([0, 0.3]), titles=titles))
    return tables, index


def about_relatives(pools: Pools, words: list[str], rng: random.Random) -> Scene:
    """A small catalogue, and tidy tables that also have its entities' relatives and neighbours."""
    records = pools.records(
        pools.draw(rng.choice([10, 12, 20, 60, 200]), False, rng.random() < 0.5)
    )
    records = list(
        {r.name.casefold(): replace(r, title=r.name, aliases=[]) for r in records}.values()
    )
    if rng.random() < 0.25:
        # As addresses, models and sizes are.
        form = rng.choice(["{0} {1}", "{1} {0}", f"{{1}} {{0}} {rng.choice(words or 'm')[:2]}"])
        top = rng.choice([30, 500, 10_000])
        records = [replace(r, title=form.format(rng.randint(1, top), r.name)) for r in records]
    properties = common_properties(records)[: rng.choice([0, 1, 1, 2, 4])]
    index = catalogue(records, properties, pools.index.vectors, False, 0, rng)
    titles, tables = {record.title for record in records}, []
    added, variants = rng.choice([words[:3000], []]), Variants(rng)
    for _ in range(5):
        rows = rng.sample(records, min(len(records), rng.choice([5, 8, 30])))
        rows = variations.with_relatives(rows, titles, rng.choice([0, 0.2, 0.4, 0.5]), rng, added)
        if len(properties) > 1 and len(rows) > 8:
            rows = variations.with_impostors(rows, records, properties, rng.choice([0, 0.15]), rng)
        table = tabulated([replace(r, abstract="") for r in rows], properties, rng, 0, care=1)
        # A qualifier may be all that tells a row from its relative, so it stays.
        share = rng.choice([0, 0.3, 0.9])
        for label, record in zip(table.labels, rows, strict=False):
            name = record.title
            if rng.random() < share:
                short = variants.nicknamed(name) if rng.random() < 0.5 else name
                name = short if short != name else variants.restated_in_full(name)
            table.table.grid[label.row][label.col] = name
        tables.append(table)
    return tables, index


def about_two_kinds(pools: Pools, rng: random.Random) -> Scene:
    """A catalogue in which things of another kind bear some names, as firms do those of fruit."""
    size = rng.choice([8, 12, 20, 60])
    own, others = (pools.records(pools.draw(n, False, True)) for n in (size, 3 * size))
    own = list({r.name.casefold(): replace(r, title=r.name) for r in own}.values())
    others = [r for r in others if r.kind != own[0].kind and r.id not in {o.id for o in own}]
    others, strangers = others[: len(others) // 2], others[len(others) // 2 :]
    shared = min(len(others) // 2, round(len(own) * rng.choice([0.15, 0.3, 0.5])))
    namesakes = [
        replace(other, title=record.name, abstract=other.abstract.replace(other.name, record.name))
        for record, other in zip(own[:shared], others, strict=False)
    ]
    lacking = rng.choice([0, 0.7, 1, 1])
    others = others[shared : shared + rng.choice([3, size, size])]
    kept = [r for at, r in enumerate(own) if at >= shared or rng.random() >= lacking]
    if others and namesakes and rng.random() < 0.35:
        # The catalogue is of the other kind alone.
        kept = []
    index = catalogue(kept + namesakes + others, [], pools.index.vectors, False, 0, rng, True)
    tables = []
    for number in range(4):
        # The last table is of both kinds, and its header says nothing.
        listed = own if number < 3 else own[shared:] * bool(kept) + others
        if number == 2 and not kept:
            listed = namesakes + others + strangers
        rows = rng.sample(listed, min(len(listed), rng.choice([4, 6, 10, 30])))
        labelled = tabulated([replace(r, abstract="") for r in rows], [], rng, 0, care=0.8)
        header = rng.choice([rows[0].kind] * 3 + ["name"] * bool(kept)) if number < 3 else "name"
        tables.append(headed(labelled, header))
    return tables, index


def about_a_gazetteer(pools: Pools, respelled: bool, rng: random.Random) -> Scene:
    """So large a catalogue that most names have a near one in it by chance, and most facts too.

    If `respelled`, it lists each name in several spellings, as a gazetteer of the world does.
    """
    records = pools.records(pools.crowd(_GAZETTEER_SIZE))
    misspelled = Variants(rng).misspelled
    for record in records if respelled else []:
        record.broader = [misspelled(record.name) for _ in range(rng.choice([0, 2, 4, 8]))]
    wanted = sorted(records[:4000], key=lambda record: record.kind)
    properties = common_properties(records)[:6]
    strangers = pools.records(np.concatenate([pools.draw(20, False, True) for _ in range(40)]))
    strangers = [replace(record, id=NIL, facts={}) for record in strangers]
    absent = {record.id for record in wanted[1::2] if rng.random() < 0.3}
    kept = [record for record in records if record.id not in absent]
    index = catalogue(kept, properties, pools.index.vectors, True, rng.choice([0, 0.8]), rng)
    taken = {record.name for record in kept}
    strangers = [record for record in strangers if record.name not in taken]
    tables, start, bearers = [], 0, defaultdict(list)
    for record in kept:
        bearers[record.name].append(record)
    while start < len(wanted):
        rows = wanted[start : (start := start + rng.choice(ROWS) + 1)]
        shown = [p for p in common_properties(rows) if p in properties and rng.random() < 0.6]
        absentees = 0 if shown else rng.choice([0, len(rows) // 3, len(rows)])
        rows += rng.sample(strangers, min(len(strangers), absentees))
        rows = variations.with_relatives(rows, taken, rng.choice([0, 0, 0.1]), rng)
        table = tabulated(rows, shown, rng, rng.choice([0, 0.2]), care=0.6)
        namesakes = [other for record in rows for other in bearers[record.name][:20]] or rows
        tables.append(with_amounts(table, namesakes, rng) if rng.random() < 0.2 else table)
    return tables, index


def _rows(
    records: list[Record], count: int, properties: list[str], ranked: bool, rng: random.Random
) -> list[Record]:
    """The better known if the catalogue says which those are, at times with a fact in common."""
    name = rng.choice(properties) if properties and rng.random() < 0.4 else ""
    shared = rng.choice(records).facts.get(name)

    def key(record: Record) -> float:
        weight = (0.3 + record.popularity) ** ranked
        return rng.expovariate(weight * (300 if shared and record.facts.get(name) == shared else 1))

    chosen = sorted(records, key=key)[:count]
    rng.shuffle(chosen)
    # Most tables list each thing once. Others name a few things again and again.
    if rng.random() < 0.25:
        return rng.choices(chosen[: 1 + count // rng.choice([2, 5])], k=count)
    return chosen


def _cut(
    pools: Pools, size: int, renamed: bool, rng: random.Random
) -> tuple[list[Record], list[str]]:
    """Records of one kind, some with names that are alike, and the properties that are kept."""
    with_facts, crowded = rng.random() < (0.5 if renamed else 0.75), rng.random() < 0.6
    with_namesakes = with_facts and rng.random() < 0.5
    seeds = pools.draw(size // (1 + crowded), with_namesakes, rng.random() < 0.5, renamed)
    parts = [seeds]
    if crowded:
        near = pools.near_namesakes(seeds[:400])
        parts.append(np.array(rng.sample(near.tolist(), min(len(near), size)), np.int64))
    records = pools.records(seeds)
    properties = common_properties(records) if with_facts else []
    properties = rng.sample(properties, min(len(properties), rng.choice([1, 2, 4, 8])))
    if with_namesakes and properties:
        parts.append(pools.namesakes(seeds[: size // 3], rng.choice([3, 8, 60])))
    others = np.setdiff1d(np.concatenate(parts), seeds)
    records += pools.records(others)
    if not properties:
        # With names alone, nothing could tell two of one title apart.
        records += pools.records(np.setdiff1d(pools.namesakes(seeds[: size // 8], 4), seeds))
        records = list({record.title.casefold(): record for record in reversed(records)}.values())
    return records, properties
