"""Keeping some labels out of training, and scoring a model on them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from math import ceil

import numpy as np
import xxhash

from tablelink.corpus.formats.running_text import passages, to_arrow
from tablelink.corpus.table import Table
from tablelink.kb.words import fold
from tablelink.model.linking import Method, decide_columns, score_candidates
from tablelink.model.texts.text_methods import TextMethod
from tablelink.model.training.labelled_texts import LabelledText, text_batches
from tablelink.model.training.sets import (
    Labelled,
    LabelledSet,
    batch_of,
    grouped,
    read_labelled,
)

# From so many pages on, whole pages are held out. With fewer, all the cells with one text are.
_MANY_PAGES = 10


def without_held_out(labelled: LabelledSet, share: float, of_texts: bool) -> LabelledSet:
    if of_texts:
        return replace(labelled, chosen=partial(_other_texts, share))
    return replace(labelled, chosen=partial(_other_labels, share))


def table_results(labelled: LabelledSet, share: float, method: Method) -> Iterator[bool]:
    """Whether each held-out label is met. Its table's other cells are linked too, unlabelled."""
    tables = read_labelled(labelled)
    is_held = _held_labels(share, tables)
    tables = [own for own in tables if any(is_held(own.table, la.mention) for la in own.labels)]
    for group in grouped(tables):
        batch = batch_of(group, labelled.index)
        scored = score_candidates(batch.joined, batch.index, method)
        links = decide_columns(scored, batch.index, method)
        rights = batch.index.find(links["entity_id"].to_pylist()) == batch.gold
        mentions = zip(
            *scored.mentions.select(["table", "mention"]).to_pydict().values(), strict=True
        )
        yield from compress(
            rights.tolist(), (is_held(group[at].table, text) for at, text in mentions)
        )


def text_results(labelled: LabelledSet, share: float, method: TextMethod) -> Iterator[bool]:
    """The same for the mentions of the held-out texts."""
    for texts, index in text_batches(labelled):
        held = _held((text.text for text, _ in texts), share)
        if texts := [own for own in texts if own.text.text in held and own.entities]:
            links = method.link(to_arrow([p for text, _ in texts for p in passages(text)]), index)
            gold = index.find([entity for _, entities in texts for entity in entities])
            yield from np.equal(index.find(links["entity_id"].to_pylist()), gold).tolist()


def _held(keys: Iterable[str], share: float) -> set[str]:
    """About that share of the distinct keys, and never all."""
    ordered = sorted(
        set(keys), key=lambda key: xxhash.xxh3_64_intdigest(key.encode(errors="replace"))
    )
    return set(ordered[: min(ceil(share * len(ordered)), len(ordered) - 1)])


def _held_labels(share: float, tables: Sequence[Labelled]) -> Callable[[Table, str | None], bool]:
    """Tells whether a table's mention is held out."""
    by_page = len({table.url or table.table_id for table, _ in tables}) >= _MANY_PAGES

    def key(table: Table, mention: str | None) -> str:
        return table.url or table.table_id if by_page else fold(mention or "")

    held = _held((key(table, la.mention) for table, labels in tables for la in labels), share)
    return lambda table, mention: key(table, mention) in held


def _other_labels(share: float, tables: list[Labelled]) -> list[Labelled]:
    is_held = _held_labels(share, tables)
    kept = ((t, [la for la in labels if not is_held(t, la.mention)]) for t, labels in tables)
    return [Labelled(table, labels) for table, labels in kept if labels]


def _other_texts(share: float, texts: list[LabelledText]) -> list[LabelledText]:
    held = _held((text.text for text, _ in texts), share)
    return [own for own in texts if own.text.text not in held]
