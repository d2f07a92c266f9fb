"""Pre-training the matcher's two models on pairs that any KB holds, before they see a table.

The siamese LSTM learns which entities belong under a header and on a page. Conv-KNRM learns which
differences between two names are harmless.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
from torch import Tensor, nn
from torch.nn import functional

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.kb.words import fold_all
from tablelink.model.tables.jhstabel.hybrid import HybridMatcher
from tablelink.model.tables.jhstabel.matcher_inputs import (
    NAME_PIECES,
    described,
    headed,
    piece_texts,
    word_pieces,
)
from tablelink.model.tables.jhstabel.pairs import Texts
from tablelink.model.tables.jhstabel.pieces import shipped_pieces
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.tables.jhstabel.siamese import perceptron
from tablelink.model.training.descent import choices, descend, forgetful, shuffled
from tablelink.model.training.name_pairs import Group, alias_groups, as_pairs, title_groups

# Each context is offered its entity and this many others.
_RIVALS = 5


def pretrain(matcher: HybridMatcher, indexes: Sequence[Index], settings: Settings) -> None:
    rng, count = np.random.default_rng(settings.seed), settings.pretraining // len(indexes)
    if matcher.siamese:
        sides = zip(*(_contexts(index, count, settings, rng) for index in indexes), strict=True)
        context, description = map(Texts.stacked, sides)

        def abstract(own: np.ndarray) -> tuple[Tensor, Ragged, np.ndarray]:
            offered = np.stack([np.roll(own, n) for n in range(1 + _RIVALS)], axis=1).ravel()
            asked = own.repeat(1 + _RIVALS)
            texts = context.take(asked), description.take(offered)
            features = matcher.abstract(*(forgetful(t, settings.word_dropout, rng) for t in texts))
            groups = Ragged.of_lengths(np.full(len(own), 1 + _RIVALS), offered)
            return features, groups, offered == asked

        _fit(matcher.siamese, matcher.siamese.size, len(context.of_pair), abstract, settings)
    if matcher.conv_knrm:
        drawn = random.Random(settings.seed)
        pairs = as_pairs(group for index in indexes for group in _names(index, count // 8, drawn))
        every, same = np.arange(len(pairs)), numbers(pairs["same"])
        groups = Ragged.of_lengths(np.unique(pairs["group"], return_counts=True)[1], every)
        mention, name = (
            piece_texts([shipped_pieces().split(side, NAME_PIECES)], NAME_PIECES, every)
            for side in (fold_all(pairs["mention"].to_pylist()), pairs["name"])
        )

        def concrete(chosen: np.ndarray) -> tuple[Tensor, Ragged, np.ndarray]:
            part = groups.take(chosen)
            features = matcher.concrete(mention.take(part.values), name.take(part.values))
            return features, part, same[part.values]

        _fit(matcher.conv_knrm, matcher.conv_knrm.size, groups.size, concrete, settings)


def _fit(
    model: nn.Module,
    size: int,
    count: int,
    read: Callable[[np.ndarray], tuple[Tensor, Ragged, np.ndarray]],
    settings: Settings,
) -> None:
    """Under a head that is then dropped. `read` gives features, their groups and the truth."""
    head = perceptron(size, 1, settings).to(next(model.parameters()).device)

    def loss(items: np.ndarray) -> Tensor:
        features, groups, right = read(items)
        return functional.cross_entropy(*choices(head(features)[:, 0], groups, right))

    steps = shuffled(count, settings.matcher_batch, 1, np.random.default_rng(settings.seed))
    bolder = replace(settings, learning_rate=2 * settings.learning_rate, weight_decay=0.05)
    descend(nn.ModuleList([model, head]), steps, loss, bolder)


def _contexts(
    index: Index, count: int, settings: Settings, rng: np.random.Generator
) -> tuple[Texts, Texts]:
    """Entities, each under a word for its kind, on the page of an entity that it links to."""
    known = np.flatnonzero(index.kind_words.lengths)
    entities = rng.choice(known, min(count, 4 * len(known)))

    def any_one(lists: Ragged) -> Ragged:
        return lists.where(Ragged(lists.offsets, rng.random(len(lists.values))).ranks(1) == 0)

    header = word_pieces(any_one(index.kind_words.take(entities)), index.word_text)
    pages = index.title_words.gather(any_one(index.out_links.take(entities, 16)))
    # Mostly the header's own word is withheld, so that the rest must imply it.
    withheld = header.where((rng.random(header.size) < 0.7)[header.rows])
    kind, opening = (part.without(withheld) for part in described(index, entities))
    every = np.arange(len(entities))
    return (
        headed(header, word_pieces(pages, index.word_text), settings.mention_words, every),
        headed(kind, opening, settings.entity_words, every),
    )


def _names(index: Index, count: int, rng: random.Random) -> Iterator[Group]:
    common = [word for word in index.word_text[:20_000].to_pylist() if word.isalpha()]
    yield from title_groups(index, count, common, rng)
    names = np.array(rng.sample(range(len(index.name_text)), min(20 * count, len(index.name_text))))
    aliases = {
        "alias": index.name_text.take(names),
        "entity": index.name_entity[names],
        "count": index.name_count[names],
    }
    yield from islice(alias_groups(index, pa.table(aliases), rng), 2 * count)
