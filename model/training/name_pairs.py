"""Pairs of a mention and a name, for the name matcher to learn from.

An alias and its title are the same thing. A name, and what lookup finds for it once its own entity
is hidden, are not. Generated changes are made on both kinds of pair, so that a change alone gives
nothing away.
"""

import random
import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.fuzz import token_sort_ratio

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.build.abstracts import other_names, split_title
from tablelink.kb.build.name_table import SHORT_TITLE, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import EXACT, find_candidates
from tablelink.kb.words import STOP_WORDS, fold, fold_all
from tablelink.model.training.name_variants import HAN, HANGUL, Variants, unspaced
from tablelink.model.training.sets import LabelledSet, read_labelled

_OFFICIAL = re.compile(r"officially (?:known as )?(?:the )?([A-Z][^,;(.]{3,60}?)(?: \(|,| is )")
_BATCH = 2000
_STOP_WORDS = set(STOP_WORDS.to_pylist())


class Group(NamedTuple):
    """A text, a name of the same thing if it has one, and names of other things."""

    text: str
    same: str | None
    others: list[str]
    # Where it comes from, to report on.
    kind: str
    # Groups of one entity are held out together.
    entity: int
    # Whether `text` stands as the KB's name, and the rest as mentions.
    turned: bool = False


def as_pairs(groups: Iterable[Group]) -> pa.Table:
    """A row for each mention and folded name, the rows of a group together."""
    rows = []
    for number, (text, same, others, kind, entity, turned) in enumerate(groups):
        distinct = [other for other in others if fold(other) not in (fold(text), fold(same or ""))]
        for other in [same, *distinct] if same else distinct:
            mention, name = (other, text) if turned else (text, other)
            rows.append((mention, fold(name), other is same, number, kind, entity))
    columns = ["mention", "name", "same", "group", "kind", "entity"]
    return pa.table(list(map(list, zip(*rows, strict=True))), columns)


class Query(NamedTuple):
    """A text, its entity's titles, and other entities' titles, all folded."""

    text: str
    entity: int
    own: list[str]
    # What lookup finds, the best first.
    found: list[str]
    # Titles that begin or end with the same letters, and an unrelated one.
    strangers: list[str]

    @property
    def nearest(self) -> str | None:
        folded = fold(self.text)
        return max(self.own, key=lambda name: token_sort_ratio(folded, name), default=None)

    def rivals(self, best: int, rng: random.Random) -> list[str]:
        further = self.found[best:]
        drawn = [rng.choice(names) for names in (further, self.strangers) if names]
        return self.found[:best] + drawn


def queries(
    index: Index, texts: Sequence[str], entities: np.ndarray, hide: bool = True
) -> Iterator[Query]:
    """With its entity hidden, a title is looked up as it would be in a KB that lacks it."""
    titled = np.flatnonzero(index.name_origin & (TITLE | SHORT_TITLE))
    titles = Ragged.grouped(index.name_entity[titled], titled, len(index) + 1)
    forwards = sorted(set(index.name_text.take(titled).to_pylist()))
    backwards = sorted(title[::-1] for title in forwards)
    for start in range(0, len(texts), _BATCH):
        part = slice(start, start + _BATCH)
        own = np.where(entities[part] < 0, len(index), entities[part])
        hidden = np.isin(np.arange(len(index)), own if hide else [])
        found = find_candidates(index.without(hidden), texts[part], thorough=True).sort_by(
            [("mention", "ascending"), ("match", "descending")]
        )
        mention, entity, name = (numbers(found[c]) for c in ("mention", "entity", "name"))
        usable = (numbers(found["found"]) & EXACT == 0) & (entity != own[mention])
        usable &= index.name_origin[name] & (TITLE | SHORT_TITLE) > 0
        others = _texts(index, Ragged.grouped(mention[usable], name[usable], len(own)))
        rows = zip(texts[part], own.tolist(), _texts(index, titles.take(own)), others, strict=True)
        for text, number, names, near in rows:
            distinct = [other for other in dict.fromkeys(near) if other not in names]
            strangers = [
                _near(forwards, fold(text), 40),
                _near(forwards, fold(text), -400),
                _near(backwards, fold(text)[::-1], 40)[::-1],
                _near(backwards, fold(text), 0)[::-1],
            ]
            yield Query(text, number, names, distinct, [s for s in strangers if s not in names])


def _near(titles: list[str], text: str, step: int) -> str:
    return titles[(bisect(titles, text) + step) % len(titles)]


def _texts(index: Index, names: Ragged) -> list[list[str]]:
    texts = index.name_text.take(names.values)
    return list(pa.LargeListArray.from_arrays(names.offsets, texts).to_pylist())


def alias_groups(index: Index, aliases: pa.Table, rng: random.Random) -> Iterator[Group]:
    """From a source's ALIASES, and the fuller names that open abstracts."""
    folded = fold_all(aliases["alias"].to_pylist()).dictionary_encode().indices
    text, count = numbers(folded), numbers(aliases["count"])
    # An anchor that mostly means something else stands for this entity only in its context.
    usual = (count == 0) | (count >= 0.5 * np.bincount(text, count)[text])
    kinds = {
        (row["alias"], row["entity"]): "anchor" if row["count"] else "redirect"
        for row in aliases.filter(usual).to_pylist()
    }
    described = np.flatnonzero(numbers(pc.binary_length(index.entity_abstract)))
    abstracts = index.entity_abstract.take(described).to_pylist()
    for entity, abstract in zip(described.tolist(), abstracts, strict=True):
        names = other_names(abstract) + _OFFICIAL.findall(abstract[:300])
        kinds |= {(name, entity): "full name" for name in names}
    titles = index.entity_title.to_pylist()
    wanted = [(text, entity) for text, entity in kinds if _is_variant(text, titles[entity])]
    rng.shuffle(wanted)
    texts = [text for text, _ in wanted]
    for query in queries(index, texts, np.array([entity for _, entity in wanted], int)):
        kind = kinds[query.text, query.entity]
        yield Group(query.text, query.nearest, query.rivals(2, rng), kind, query.entity)
        # An anchor may leave out what its page makes clear, so a short one is not turned round.
        whole = kind != "anchor" or len(query.text) > len(titles[query.entity])
        if whole and rng.random() < 0.4:
            yield Group(query.text, query.nearest, query.rivals(1, rng), kind, query.entity, True)


def _is_variant(alias: str, title: str) -> bool:
    """Whether it differs from the title, yet is near enough for lookup to find the title."""
    one, others = fold(alias), (fold(title), fold(split_title(title)[0]))
    if not one or one.replace(" ", "") in (other.replace(" ", "") for other in others):
        return False
    other = others[1] or others[0]
    starts = [{word[:4] for word in text.split()} - _STOP_WORDS for text in (one, other)]
    initials = iter(word[0] for word in other.split())
    return (
        2 * len(starts[0] & starts[1]) >= max(min(map(len, starts)), 1)
        or token_sort_ratio(one, other) >= 70
        or (len(one) > 1 and all(letter in initials for letter in one.replace(" ", "")))
    )


def title_groups(
    index: Index, count: int, common: Sequence[str], rng: random.Random
) -> Iterator[Group]:
    """From `count` titles, the well-known more often. Changes add the `common` words."""
    weights = np.sqrt(0.3 + index.popularity, dtype=float)
    generator = np.random.default_rng(rng.getrandbits(32))
    chosen = generator.choice(len(index), min(count, len(index)), False, weights / weights.sum())
    titles = index.entity_title.take(chosen).to_pylist()
    titles = [(rng.random() < 0.7 and split_title(title)[0]) or title for title in titles]
    variants = Variants(rng, [word.title() for word in common])
    for query in queries(index, titles, chosen):
        yield from _varied(query, variants)


def _varied(query: Query, variants: Variants) -> Iterator[Group]:
    rng, title, entity = variants.rng, query.text, query.entity
    yield Group(title, None, query.rivals(2, rng), "title", entity)
    others = query.rivals(1, rng)
    if rng.random() < 0.25:
        others.append(changed := variants.renumbered(title))
        yield Group(changed, None, [title], "changed", entity)
        yield Group(title, None, [changed], "changed", entity)
    mention = rng.choice([variants.misspelled, variants.restated, variants.restated])(title)
    if rng.random() < 0.06:
        script = rng.choice([HAN, HAN, HANGUL])
        title, *others = (unspaced(name, script) for name in [title, *others])
        mention = (
            variants.misread(title, script) if rng.random() < 0.5 else variants.restated(title)
        )
    # A catalogue's own name may be the odd one, but less often.
    yield Group(mention, title, others, "generated", entity, turned=rng.random() < 0.25)


def labelled_groups(labelled: LabelledSet) -> Iterator[Group]:
    labels = {
        (label.mention or table.grid[label.row][label.col], label.entity): None
        for table, listed in read_labelled(labelled)
        for label in listed
    }
    entities = labelled.index.find([entity for _, entity in labels])
    for query in queries(labelled.index, [text for text, _ in labels], entities, hide=False):
        yield Group(query.text, query.nearest, query.found[:4], "labelled", query.entity)
