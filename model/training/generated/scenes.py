"""Generated tables, each group with the KB that it is linked against."""

import random
from collections.abc import Iterator

from tablelink.kb.index import Index
from tablelink.model.training.generated.catalogue_scenes import (
    about_a_catalogue,
    about_a_gazetteer,
    about_near_misses,
    about_relatives,
    about_two_kinds,
)
from tablelink.model.training.generated.kb_scenes import about_kinds, about_namesakes, about_the_kb
from tablelink.model.training.generated.loose_scenes import (
    about_concepts,
    about_longer_texts,
    common_nouns,
)
from tablelink.model.training.generated.pools import Pools
from tablelink.model.training.sets import Labelled

# The kinds that are there to teach meaning, and its limits.
LOOSE_KINDS = ("concepts", "longer texts")
CONTRASTING_KINDS = ("near misses", "relatives")
_CATALOGUES_PER_ROUND = 24
_NEAR_MISSES_PER_ROUND = 16
_TWO_KINDS_PER_ROUND = 5
_RELATIVES_PER_ROUND = 16
_CONCEPTS_PER_ROUND, _LEAST_CONCEPTS = 3, 100
_LONGER_TEXTS_PER_ROUND = 2
_ROUNDS_PER_GAZETTEER = 6


def scenes(
    index: Index, rounds: int, rng: random.Random
) -> Iterator[tuple[str, list[Labelled], Index, float]]:
    """Each round gives tables about the KB itself, and about catalogues that are cut from it.

    Each comes with the name of its kind and its weight, which is more for short tables.
    """
    pools = Pools(index, rng)
    words = [word for word in index.word_text[:30_000].to_pylist() if word.isalpha()]
    concepts = common_nouns(index)
    for number in range(1, rounds + 1):
        yield "kb", *about_the_kb(pools, rng), 1
        yield "namesakes", *about_namesakes(pools, rng), 3
        yield "kinds", *about_kinds(pools, rng), 1.5
        for _ in range(_CATALOGUES_PER_ROUND):
            yield "catalogue", *about_a_catalogue(pools, words, rng), 1
        for _ in range(_NEAR_MISSES_PER_ROUND):
            yield "near misses", *about_near_misses(pools, rng), 3.5
        for _ in range(_RELATIVES_PER_ROUND):
            yield "relatives", *about_relatives(pools, words, rng), 2.5
        for _ in range(_TWO_KINDS_PER_ROUND):
            yield "two kinds", *about_two_kinds(pools, rng), 3
        for _ in range(_CONCEPTS_PER_ROUND * (len(concepts) > _LEAST_CONCEPTS)):
            yield "concepts", *about_concepts(pools, concepts, words, rng), 2
        for _ in range(_LONGER_TEXTS_PER_ROUND):
            yield "longer texts", *about_longer_texts(pools, words, rng), 1.5
        if number % _ROUNDS_PER_GAZETTEER == 0:
            yield (
                "gazetteer",
                *about_a_gazetteer(pools, number // _ROUNDS_PER_GAZETTEER % 2 == 1, rng),
                0.8,
            )
