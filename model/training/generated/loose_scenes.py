"""Generated tables in which few cells are spelled as their entities' names are."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.corpus.table import Table
from tablelink.kb.index import Index
from tablelink.model.linking import NIL
from tablelink.model.training.generated import variations
from tablelink.model.training.generated.catalogues import catalogue
from tablelink.model.training.generated.pools import Pools, Record
from tablelink.model.training.generated.writing import Scene, tabulated
from tablelink.model.training.sets import Label, Labelled

_ABSENT = [0, 0, 0, 0, 0.05, 0.15, 0.33, 0.5]
_DEFINITION = re.compile(r"\b(?:is|are) (?:an?|the) ([^.,;(]+)")


def common_nouns(index: Index) -> np.ndarray:
    """The entities whose abstracts have their titles in lower case."""
    described = np.flatnonzero(numbers(pc.binary_length(index.entity_abstract)))
    texts = (
        column.take(described).to_pylist() for column in (index.entity_title, index.entity_abstract)
    )
    return described[[t != t.lower() and t.lower() in a for t, a in zip(*texts, strict=True)]]


def about_concepts(
    pools: Pools, concepts: np.ndarray, words: list[str], rng: random.Random
) -> Scene:
    """A taxonomy, and its terms in other words: by an alias, or by what their abstracts say."""
    [kind] = rng.choices(["terms", "glossary", "thesaurus"], [3, 2, 4])
    size = rng.choice([12, 20] if kind == "glossary" else [12, 30, 100, 300, 300])
    seeds = np.array(rng.sample(concepts.tolist(), min(size, len(concepts))))
    near = np.intersect1d(pools.near_namesakes(seeds), concepts)[: rng.choice([0, size])]
    records, aliased = pools.records(np.union1d(seeds, near)), rng.choice([0, 0, 0.5, 0.7])
    if kind == "glossary":
        records, aliased = list(map(_defined, records)), 0
    elif kind == "thesaurus":
        records, aliased = (
            variations.with_special_cases(records, words, rng),
            rng.choice([0.5, 0.8]),
        )
    absent = rng.choice(_ABSENT)
    kept = [record for record in records if rng.random() >= absent] or records[:1]
    is_detailed = kind == "glossary" or rng.random() < 0.3
    index = catalogue(kept, [], pools.index.vectors, False, aliased, rng, is_detailed)
    titles = {name for record in records for name in (record.title, *record.aliases)}
    renamed = [replace(r, abstract="") for r in records if r.aliases] or records
    tables = []
    for _ in range(8):
        # People write of broad terms more often than of narrow ones.
        count = rng.choice([2, 4, 6, 10, 40, 100])
        rows = sorted(renamed, key=lambda r: rng.expovariate(0.3 + r.popularity))[:count]
        if kind == "thesaurus":
            rows = variations.narrowed(rows, words, titles, rng)
        tables.append(tabulated(rows, [], rng, rng.choice([0.5, 1, 1]), titles=titles))
    return tables, index


def _defined(record: Record) -> Record:
    """With only the definition as its abstract, and the start of that as its alias."""
    words = found[1].split()[:7] if (found := _DEFINITION.search(record.abstract)) else []
    alias = " ".join(words[: 2 + len(record.title) % 3])
    return replace(record, abstract=" ".join(words), aliases=[alias] * bool(words))


def about_longer_texts(pools: Pools, words: list[str], rng: random.Random) -> Scene:
    """Names inside longer texts, as a university's is in the address of a department."""
    size = rng.choice([12, 40, 200, 1000])
    seeds = pools.draw(size, False, True)
    records = pools.records(np.union1d(seeds, pools.near_namesakes(seeds[:200])[:size]))
    records = list({r.name.casefold(): replace(r, aliases=[]) for r in records}.values())
    others = [record.name for record in pools.records(pools.draw(60, False, True))]
    absent = rng.choice(_ABSENT)
    kept = [record for record in records if rng.random() >= absent] or records[:1]
    index = catalogue(kept, [], pools.index.vectors, False, 0, rng)

    def longer(name: str, joint: str) -> str:
        before = " ".join(rng.choices(words[:3000] or others, k=rng.randint(2, 4))).title()
        parts = [before] * (rng.random() < 0.75) + [name] + rng.choices(others, k=rng.randint(0, 2))
        return joint.join(parts)

    tables = []
    for _ in range(3):
        rows = rng.sample(records, min(len(records), rng.choice([5, 10, 30, 100])))
        joint = rng.choice([", ", ", ", ", ", " - ", " "])
        tables.append(_listed([(longer(r.name, joint), r.id) for r in rows], "name"))
    return tables, index


def about_parts(
    tables: Sequence[Labelled], index: Index, count: int, rng: random.Random
) -> Iterator[Scene]:
    """Smaller catalogues that are cut from a labelled set's, with its mentions of their entities.

    Some rows get their entity's own title, since users' columns are seldom all alike.
    """
    pools = Pools(index, rng)
    for labelled in rng.choices(tables, [len(own.labels) for own in tables], k=count):
        size, grid = rng.choice([12, 12, 30, 80, 250, 1000, 3000]), labelled.table.grid
        labels = rng.sample(labelled.labels, min(len(labelled.labels), size, 250))
        if rng.random() < 0.6:
            labels = [label for label in labels if label.entity != NIL] or labels
        named = index.find([label.entity for label in labels])
        drawn = np.array(rng.sample(range(len(index)), min(len(index), 1 + size - len(labels))))
        records = pools.records(np.union1d(named[named >= 0], drawn))
        absent, ranked = rng.choice(_ABSENT), rng.random() < 0.5
        kept = [record for record in records if rng.random() >= absent] or records[:1]
        titles, parts = {record.id: record.name for record in records}, []
        for _ in range(3):
            exact = rng.choice([0, 0, 0, 0.3, 0.7])
            rows = [
                (
                    titles.get(entity) if rng.random() < exact else None,
                    mention or grid[row][col],
                    entity,
                )
                for row, col, mention, entity in rng.sample(
                    labels, min(len(labels), rng.choice([2, 6, 12, 50, 250]))
                )
            ]
            header = "".join(labelled.table.header[labels[0].col :][:1])
            parts.append(_listed([(title or text, entity) for title, text, entity in rows], header))
        yield parts, catalogue(kept, [], index.vectors, ranked, rng.choice([0, 1]), rng)


def _listed(rows: Sequence[tuple[str, str]], header: str) -> Labelled:
    """A table of one column, from its texts and their entities."""
    table = Table(header=[header], grid=[[text] for text, _ in rows], body=list(range(len(rows))))
    return Labelled(table, [Label(at, 0, None, entity) for at, (_, entity) in enumerate(rows)])
