import numpy as np
import pytest

from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.explode import choose_spans
from tablelink.corpus.mentions.finding.kb_names import Namesake


class Titles:
    """A KB of exact titles. tests/model/tables/test_found_mentions.py uses real indexes."""

    is_encyclopedia = True

    def __init__(self, titles):
        self.titles = titles

    def knows(self, texts):
        return np.array([text.lower() in self.titles for text in texts], bool)

    def namesakes(self, texts):
        return [[Namesake(True, True, frozenset())] * int(known) for known in self.knows(texts)]

    def are_ordinary(self, texts):
        return np.zeros(len(texts), bool)

    are_seldom_linked = are_obscure = are_articles = are_ordinary

    def spanning(self, texts, pieces):
        return np.zeros(len(texts))


@pytest.fixture(scope="session")
def settled():
    titles = {
        *("paris", "france", "paris, texas", "trinidad and tobago", "marie curie", "curie", "yes"),
        *(
            "mclaren",
            "mercedes",
            "jean",
            "new york",
            "北京",
            "故宫博物院",
            "sweden (swe)",
            "50 cent",
            "xi'an",
        ),
    }
    return lambda tables, mentions: choose_spans(Cells.of(tables), mentions, Titles(titles))
