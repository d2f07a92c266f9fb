"""Labelled tables made as untidy, and KBs as patchy, as those that users bring."""

import random
import string
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tablelink.corpus.table import Table
from tablelink.kb.build.abstracts import split_title
from tablelink.kb.index import Index
from tablelink.model.linking import NIL
from tablelink.model.training.sets import Label, Labelled

_FAMOUS = 20
_ADDED = ["Co.", "Inc.", "Ltd", "Group", "International", "Edition", "USA", "The", "Jr.", "(new)"]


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
    styles: list[Callable[[str], str]] = [
        str,
        str.upper,
        str.lower,
        _surname_first,
        garble,
        with_initial,
        _unqualified,
    ]
    style = rng.choices(styles, [50, 4, 2, 3, 6, 3, 32])[0]
    liberties = rng.choices([0, 0.1, 0.25, 0.5], [35, 25, 25, 15])[0]
    stock = [word for label in labels for word in (label.mention or "").split()[1:][-1:]]
    typos = rng.choices([0, 0.05, 0.2, 0.5, 0.9], [70, 10, 8, 7, 5])[0]
    nicknames = rng.choices([0, 0.05, 0.15], [55, 30, 15])[0]
    numbered = rng.choice(labels).col if labels and rng.random() < 0.04 else -1

    def miswritten(label: Label, old: str) -> str:
        new = reword(old, stock, rng) if rng.random() < liberties else old
        if strangers and rng.random() < nicknames:
            new = rng.choice(strangers)
        new = style(misspell(new, rng) if rng.random() < typos else new)
        if label.col == numbered:
            new = rng.choice(["{}. {}", "{} {}"]).format(label.row, new)
        return new

    return Labelled(table, labels).rewritten(miswritten)


def reword(text: str, stock: list[str], rng: random.Random) -> str:
    """A name as somebody who isn't copying the KB writes it. `stock` has words of names like it."""
    words = _unqualified(text).split()
    if not words:
        return text
    at, other = rng.randrange(len(words)), rng.choice(stock or _ADDED)
    variants = [
        [*words, rng.choice(_ADDED)],
        [*words, rng.choice([other, f"({other})", f"- {other}"])],
    ]
    if len(words) > 1:
        short = words[at][: rng.choice([1, 3, 4])] + "."
        variants += [[*words[:at], short, *words[at + 1 :]], [*words[:-1], other, words[-1]]]
    if len(words) > 2:
        variants += [words[:at] + words[at + 1 :], words[:-1], words[at:] + words[:at]]
        variants += [words[:at] + words[at + 1 :], [*words[:at], other, *words[at + 1 :]]]
    return " ".join(rng.choice(variants))


def misspell(text: str, rng: random.Random) -> str:
    for _ in range(rng.choice([1, 1, 1, 2])):
        letters = [at for at, character in enumerate(text) if character.isalnum()]
        if len(letters) < 4:
            break
        at = rng.choice(letters)
        other = rng.choice(string.ascii_lowercase) if text[at].isascii() else chr(ord(text[at]) ^ 5)
        before, letter, after = text[:at], text[at], text[at + 1 :]
        repeated = before + letter * rng.choice([2, 2, 3]) + after
        edits = [
            before + after,
            before + after[:1] + letter + after[1:],
            before + other + after,
            before + letter + other + after,
        ]
        text = repeated if rng.random() < 0.4 or letter.isdigit() else rng.choice(edits)
    return text


def _surname_first(text: str) -> str:
    words = text.split()
    return f"{words[1]}, {words[0]}" if len(words) == 2 and "," not in text else text


def with_initial(text: str) -> str:
    words = text.split()
    return f"{text[0]}. {words[1]}" if len(words) == 2 and text.istitle() else text


def _unqualified(text: str) -> str:
    return split_title(text)[0] or text


def garble(text: str) -> str:
    return text.encode("ascii", "replace").decode()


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
