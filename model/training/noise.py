"""Labelled tables made as untidy, and KBs as patchy, as those that users bring."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tablelink.corpus.table import Table
from tablelink.kb.build.abstracts import split_title
from tablelink.kb.index import Index
from tablelink.model.linking import NIL
from tablelink.model.training.name_variants import Variants, last_words
from tablelink.model.training.sets import Label, Labelled

_FAMOUS = 20
# Labelled tables have some noise of their own, so they get less than generated ones.
_CARELESSNESS = 0.55


def roughen(example: Labelled, rng: random.Random, strangers: Sequence[str] = ()) -> Labelled:
    """The table with some context gone, some labels left out, and its names miswritten.

    A few names become `strangers`, unrelated texts, as nicknames that the KB lacks are.
    """
    table, labels = example.table, example.labels
    table = replace(table, anchors=[])
    if rng.random() < 0.35:
        table.title = table.caption = table.section = ""
    if rng.random() < 0.15:
        table.header = []
    if rng.random() < 0.25:
        column = rng.choice(labels).col
        labels = [label for label in labels if label.col == column]
    if rng.random() < 0.3:
        kept = rng.random() / 2
        labels = [label for label in labels if label.entity != NIL or rng.random() < kept]
    if rng.random() < 0.08:
        labels = labels[: rng.randint(1, 6)]
    write = Variants(rng, last_words([la.mention or "" for la in labels])).writer(_CARELESSNESS)
    unqualified = rng.random() < 0.35
    nicknames = rng.choices([0, 0.05, 0.15], [55, 30, 15])[0]
    numbered = rng.choice(labels).col if labels and rng.random() < 0.04 else -1

    def miswritten(label: Label, old: str) -> str:
        new = rng.choice(strangers) if strangers and rng.random() < nicknames else old
        new = write((unqualified and split_title(new)[0]) or new, ())
        if label.col == numbered:
            new = rng.choice(["{}. {}", "{} {}"]).format(label.row, new)
        return new

    return Labelled(table, labels).rewritten(miswritten)


def thinned(index: Index, examples: Sequence[Labelled], rng: random.Random) -> Index:
    """The index less a random share of its entities, and most of those of a few columns."""
    rate = rng.choice([0, 0, 0, 0.05, 0.1, 0.2, 0.4, 0.7])
    sparing = (1 + index.popularity) ** rng.choice([0, 0.2, 0.5])
    hidden = np.random.default_rng(rng.getrandbits(32)).random(len(index)) * sparing < rate
    # A KB that has few films still has the novels that they were made from.
    lacking = []
    for _, labels in examples:
        column = rng.choice(labels).col if rng.random() < 0.12 else -1
        lacking += [label.entity for label in labels if label.col == column and rng.random() < 0.8]
    found = index.find(lacking)
    hidden[found[(found >= 0) & (index.popularity[found] < _FAMOUS)]] = True
    return index.without(hidden)


def excerpts(example: Labelled, rng: random.Random) -> list[Labelled]:
    """A long table as a few shorter ones, each without some of its unlabelled columns."""
    table, labels = example
    rows = sorted({label.row for label in labels})
    labelled = {label.col for label in labels}
    rng.shuffle(rows)
    parts: list[Labelled] = []
    while rows and len(parts) < 24:
        size = rng.choice([1, 3, 10, 30, 100, 300, 1000])
        own, rows = set(rows[:size]), rows[size:]
        dropped = rng.choice([0, 0.3, 0.6, 1])
        kept = [col in labelled or rng.random() >= dropped for col in range(len(table.grid[0]))]
        places = {row: place for place, row in enumerate(sorted(own))}
        grid = [[c * keep for c, keep in zip(table.grid[r], kept, strict=True)] for r in places]
        header = table.header if rng.random() < 0.6 else []
        part = Table(header=header, grid=grid, body=list(places.values()))
        parts.append(
            Labelled(part, [la._replace(row=places[la.row]) for la in labels if la.row in own])
        )
    return parts


def less_some_answers(index: Index, examples: Sequence[Labelled], rng: random.Random) -> Index:
    """The index less a share of the entities that these tables name."""
    named = sorted({label.entity for _, labels in examples for label in labels})
    rate, hidden = rng.choice([0, 0.1, 0.35, 0.6]), np.zeros(len(index), bool)
    found = index.find([entity for entity in named if rng.random() < rate])
    hidden[found[found >= 0]] = True
    return index.without(hidden)
