"""Training LIEGE, LINDEN and KAURI, one stage after another."""

import logging
import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.common.ragged import numbers, offsets_of
from tablelink.corpus.formats.running_text import passages, to_arrow
from tablelink.kb.index import Index
from tablelink.model.features.name_features import obscurity, regrouped
from tablelink.model.features.weights import Scorer, Weights, with_columns
from tablelink.model.linking import NIL
from tablelink.model.tables.candidates import renumbered
from tablelink.model.tables.liege import liege
from tablelink.model.tables.liege.items import DOUBT_FEATURES, Items
from tablelink.model.texts.kauri.interests import Interests
from tablelink.model.texts.kauri.kauri import Kauri
from tablelink.model.texts.kauri.posts import nodes_of, posted
from tablelink.model.texts.linden.linden import Linden
from tablelink.model.texts.passages import Reading
from tablelink.model.texts.shortlist import named
from tablelink.model.texts.staged_method import SIGNED_FEATURES, Draft, StagedMethod, of_mentions
from tablelink.model.training.generated_texts import local_news, shorthand, sports_reports
from tablelink.model.training.labelled_texts import LabelledText, as_posts, text_batches
from tablelink.model.training.max_margin import Examples, calibrated, fit_scorer
from tablelink.model.training.noise import roughen
from tablelink.model.training.rewritten_texts import rewritten
from tablelink.model.training.sets import HYPERLINKS, LabelledSet, batch_of, grouped, read_labelled

_FOR_TEXTS: Mapping[str, type[StagedMethod]] = {"linden": Linden, "kauri": Kauri}
FEATURES = {"liege": liege.FEATURES} | {name: kind.FEATURES for name, kind in _FOR_TEXTS.items()}
# Likeness to the context, and the prior, can only speak for a candidate.
_EITHER_WAY = {*SIGNED_FEATURES, *DOUBT_FEATURES} - {"prior", "cued_prior"}
# In `without`, it leaves the last stage a weighted sum, as in the papers.
NETWORK = "network"
# The stages that have a network, with the features that substitution or propagation adds to it.
_BESIDE_NETWORK = {"list": liege.SIMILARITIES, "document": (), "user": ("interest",)}
_LEAST_FOR_NETWORK = 5000
# Beside labels that were made for the purpose.
_HYPERLINK_WORTH, _GENERATED_WORTH = 0.7, 0.3
# Mentions in each kind of text that is generated from each KB.
_MOST_GENERATED = 2000
# The share of documents that KAURI reads whole, since some posts are long.
_LONG_POSTS = 0.15
_ROUGHENED = 0.7
# Of each set of tables. A few dozen weights learn nothing more from more.
_MOST_LABELS = 25_000
_HIDDEN = 0.08
# What a KB lacks of a text's names is mostly local people and places.
_HIDDEN_IF_OBSCURE = 0.05

_log = logging.getLogger(__name__)


def train(method: str, sets: list[LabelledSet], output: str, seed: int) -> None:
    Weights.check_folder(output)
    [weights] = ablated(method, sets, seed, [()])
    weights.save(output)


def ablated(
    method: str, sets: list[LabelledSet], seed: int, variants: Iterable[Collection[str]]
) -> Iterator[Weights]:
    """For each variant, a model that lacks those features and rules. The sets are read once."""
    labels, rng = _Labels(), random.Random(seed)
    kind = _FOR_TEXTS.get(method)
    lists = [] if kind else list(_read_lists(labels, sets, rng))
    texts = list(_read_texts(labels, sets, kind, rng)) if kind else []
    for without in variants:
        learner = _Learner(FEATURES[method], without, seed, labels)
        rules = [rule for rule in (kind.RULES if kind else ()) if rule not in without]
        if kind:
            _train_texts(learner, texts, kind, rules)
        else:
            _train_liege(learner, lists)
        yield Weights(method, learner.stages, rules)


@dataclass
class _Labels:
    """Of each batch: its mentions' right entities, the number of its set, and its labels' worth."""

    golds: list[np.ndarray] = field(default_factory=list)
    sets: list[int] = field(default_factory=list)
    worths: list[float] = field(default_factory=list)

    def add(self, gold: np.ndarray, number: int, worth: float = 1) -> None:
        self.golds.append(gold)
        self.sets.append(number)
        self.worths.append(worth)

    def examples(self, candidates: Iterable[pa.Table]) -> Examples:
        """A set counts by the square root of its size, so a large one does not drown the rest."""
        sizes = np.array([len(gold) for gold in self.golds])
        weight = np.repeat(np.bincount(self.sets, sizes)[self.sets] ** -0.5 * self.worths, sizes)
        moved = [
            renumbered(table, numbers(table["mention"]) + start)
            for table, start in zip(candidates, offsets_of(sizes)[:-1], strict=True)
        ]
        gold = np.concatenate(self.golds)
        return Examples(pa.concat_tables(moved), gold, weight / weight.mean())


@dataclass
class _Learner:
    features: Mapping[str, Sequence[str]]
    without: Collection[str]
    seed: int
    labels: _Labels
    stages: dict[str, Scorer] = field(default_factory=dict)

    def learn(self, stage: str, candidates: Iterable[pa.Table]) -> Scorer:
        names = [name for name in self.features[stage] if name not in self.without]
        examples = self.labels.examples(candidates)
        if not len(examples.candidates):
            raise InputError("no labelled mention is like a name in its KB; check the KB")
        _log.info("Learning the stage %r from %s mentions", stage, f"{len(examples.gold):,}")
        enough = NETWORK not in self.without and len(examples.gold) >= _LEAST_FOR_NETWORK
        summed = _BESIDE_NETWORK.get(stage, names) if enough else names
        hidden = [name for name in names if name not in summed]
        summed = [name for name in names if name in summed]
        positive = set(names) - _EITHER_WAY
        self.stages[stage] = fit_scorer(examples, summed, hidden, positive, self.seed)
        return self.stages[stage]


def _read_lists(
    labels: _Labels, sets: list[LabelledSet], rng: random.Random
) -> Iterator[tuple[Items, pa.Table]]:
    for number, labelled in enumerate(sets):
        examples = read_labelled(labelled)
        rng.shuffle(examples)
        sizes = offsets_of(np.array([len(own) for _, own in examples]))
        examples = examples[: np.searchsorted(sizes, _MOST_LABELS)]
        examples = [roughen(e, rng) if rng.random() < _ROUGHENED else e for e in examples]
        for group in grouped(examples):
            batch = batch_of(group, _patchy(labelled.index, rng))
            items = Items(batch.joined.slices[0].encoded, batch.index)
            first_mentions = items.layout.first_mentions
            labels.add(batch.gold[first_mentions], number)
            yield (
                items,
                items.named(regrouped(batch.joined.candidates, len(batch.gold), first_mentions)),
            )


def _train_liege(learner: _Learner, batches: list[tuple[Items, pa.Table]]) -> None:
    lists, tables = [items for items, _ in batches], [table for _, table in batches]

    def substituted(scorer: Scorer) -> list[pa.Table]:
        return [
            liege.substituted(items.index, liege.own_scores(table, scorer), items.column, scorer)
            for items, table in zip(lists, tables, strict=True)
        ]

    scorer = learner.learn("names", tables)
    tables = [items.placed(scorer.judge(table)) for items, table in zip(lists, tables, strict=True)]
    scorer = learner.learn("table", tables)
    tables = [scorer.judge(table) for table in tables]
    # The weights are learned against the first mapping, and the threshold on the last.
    scorer = learner.learn("list", substituted(scorer))
    learner.stages["list"] = calibrated(scorer, learner.labels.examples(substituted(scorer)))


def _patchy(index: Index, rng: random.Random, rates: float | np.ndarray = _HIDDEN) -> Index:
    """With some entities hidden, names are left whose only candidates are namesakes."""
    return index.without(np.random.default_rng(rng.getrandbits(32)).random(len(index)) < rates)


def _read_texts(
    labels: _Labels, sets: list[LabelledSet], method: type[StagedMethod], rng: random.Random
) -> Iterator[tuple[Reading, pa.Table]]:
    for number, worth, texts, index in _text_lessons(sets, rng):
        if method is Kauri:
            cut = ([t] if t.text.user or rng.random() < _LONG_POSTS else as_posts(t) for t in texts)
            texts = [post for posts in cut for post in posts if post.entities]
        block = to_arrow([part for text, _ in texts for part in passages(text)])
        patchy = _patchy(index, rng, _HIDDEN_IF_OBSCURE * obscurity(index, slice(None)))
        gold = index.find([None if id == NIL else id for _, ids in texts for id in ids])
        labels.add(np.where(patchy.hidden[gold], -1, gold), number, worth)
        reading = Reading.of(block, patchy)
        yield reading, named(reading)


def _train_texts(
    learner: _Learner,
    batches: list[tuple[Reading, pa.Table]],
    method: type[StagedMethod],
    rules: list[str],
) -> None:
    scorer = learner.learn("names", (of_mentions(*batch) for batch in batches))
    drafts = [Draft.of(reading, scorer.judge(table), rules) for reading, table in batches]
    for stage, step in method.STEPS.items():
        drafts = list(map(step, drafts))
        scorer = learner.learn(stage, (of_mentions(*draft[:2]) for draft in drafts))
        drafts = [draft.judged(scorer) for draft in drafts]
    if method is Kauri:
        learner.learn("user", map(_with_interest, drafts))


def _text_lessons(
    sets: list[LabelledSet], rng: random.Random
) -> Iterator[tuple[int, float, list[LabelledText], Index]]:
    """Batches of texts, each with the number of its set, its labels' worth, and its KB."""
    mentions: Counter[Index] = Counter()
    for number, labelled in enumerate(sets):
        worth = _HYPERLINK_WORTH if labelled.labels == HYPERLINKS else 1
        for texts, index in text_batches(labelled):
            mentions[labelled.index] += sum(len(entities) for _, entities in texts)
            yield number, worth, rewritten(texts, index, rng), index
    for number, generate in enumerate((sports_reports, local_news, shorthand), len(sets)):
        for index, count in mentions.items():
            if texts := generate(index, min(count // 5, _MOST_GENERATED), rng):
                yield number, _GENERATED_WORTH, texts, index


def _with_interest(draft: Draft) -> pa.Table:
    candidates = of_mentions(draft.reading, draft.candidates)
    nodes = nodes_of(posted(draft.reading, candidates, np.zeros(len(candidates))))
    interests = Interests.of(draft.reading.index, [nodes])
    return with_columns(candidates, interest=interests.received(nodes))
