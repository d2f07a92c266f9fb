"""Sports reports, which call a team by the name of its city or country."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.kb.store import Store
from tablelink.model.texts.kinds import TEAM, bits_of, kinds_of, word_bits
from tablelink.model.texts.tokens import Tokens

# The words that say which sport a team plays, and further words of a report on it.
SPORTS = {
    "soccer fifa uefa fc mls bundesliga": "striker midfielder goalkeeper winger penalty goal goals",
    "nfl gridiron": "quarterback touchdown touchdowns yards linebacker interception superbowl",
    "baseball mlb": "inning innings pitcher pitched homer homered shutout rbi outfielder",
    "basketball nba": "rebounds dunk layup",
    "hockey nhl": "puck goaltender goalie",
    "cricket": "wicket wickets innings batsman batsmen bowler bowled overs",
    "rugby": "scrum tries flyhalf lineout",
    "handball": "",
    "volleyball": "",
    "afl": "",
    # In individual sports, a country beside a player's name is not a team.
    "tennis golf athletics cycling swimming skiing boxing": "metres seeded birdie medal medals",
}
# "Football" alone may be either of the first two sports.
_FOOTBALL, _FOOTBALL_BITS = "football", 0b11
_ANY_SPORT = """league cup championship championships tournament playoff playoffs standings match
    matches game games season team teams club coach squad captain player players scored scorers
    halftime qualifier qualifying semifinal semifinals relegated v vs"""
# These count half: most have other uses too, and "v" and "vs" count once already.
_CONTEST = "beat beaten won win wins drew drawn defeat defeated played final results score v vs"
# A text is wholly about sport once this share of its tokens, and two more, are signs of sport.
_SPORT_SHARE = 0.025
_DEFINITION_WORDS = 24
_MOST_TEAMS = 12


class Sport(NamedTuple):
    """Of each text: how much it is about sport, from 0 to 1, and each of SPORTS' share of that."""

    amount: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, tokens: Tokens, size: int, scored: np.ndarray) -> Self:
        """`scored` are the tokens that are a small number after a name."""
        lists = [f"{names} {more}" for names, more in SPORTS.items()]
        lists += [_FOOTBALL, _ANY_SPORT, _CONTEST]
        words = sorted({word for words in lists for word in words.split()})
        member = np.array([[word in words.split() for words in lists] for word in words], float)
        word = numbers(pc.index_in(tokens.lowered, pa.array(words)).fill_null(-1))[tokens.form]
        counts = np.zeros((size, len(lists)))
        np.add.at(counts, tokens.text[word >= 0], member[word[word >= 0]])
        named, (football, general, contest) = counts[:, :-3], counts[:, -3:].T
        named[:, :2] += football[:, None] * [0.6, 0.4]
        # "Lyon 2 Nice 0" and "Boston 14 4", but not "Kenya 12 percent".
        lower = tokens.matching(r"^\p{Ll}")
        units = lower & tokens.follows("^ $") & (np.diff(tokens.text, prepend=-1) == 0)
        scored = scored[~np.append(units, False)[scored + 1]]
        scores = np.bincount(tokens.text[scored], minlength=size)
        # Polls and sales are listed like scores, but under words that are not of sport.
        signs = named.sum(axis=1) + general
        scores *= (signs > 0) | (np.bincount(tokens.text[lower], minlength=size) == 0)
        signs += contest / 2 + 0.75 * scores
        amount = signs / (2 + _SPORT_SHARE * np.bincount(tokens.text, minlength=size))
        return cls(amount.clip(0, 1), named / (named.sum(axis=1, keepdims=True) + 0.3))

    def fit(
        self, index: Index, text: np.ndarray, entities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How far each entity is a team of its text's sport, and how far it may be."""
        team, (same, possible) = kinds_of(index, entities) == TEAM, np.zeros((2, len(text)))
        shares, plays = self.shares[text[team]], sports_of(index, entities[team])
        same[team] = (shares * plays).sum(axis=1)
        # The text may name no sport, or the KB none for the team.
        possible[team] = same[team] + 0.5 * (1 - shares.sum(axis=1)) + 0.1 * ~plays.any(axis=1)
        return same, possible


def sports_of(index: Index, entities: np.ndarray) -> np.ndarray:
    """[entity, sport]: whether it is about each of SPORTS."""
    table = word_bits(index, [*SPORTS, _FOOTBALL])
    bits = bits_of(index.kind_words, entities, table) | bits_of(index.title_words, entities, table)
    vague = bits % (1 << len(SPORTS)) == 0
    bits[vague] |= bits_of(index.text_words, entities[vague], table, _DEFINITION_WORDS)
    bits[bits == 1 << len(SPORTS)] = _FOOTBALL_BITS
    return bits[:, None] >> np.arange(len(SPORTS)) & 1 > 0


def teams_named(index: Index, words: Ragged) -> Ragged:
    """The best known teams whose titles hold all the words of each row, which has some."""
    known, teams = _teams_by_word(index.store)
    rarest = words.values[words.mapped(index.word_idf).ranks(1) == 0]
    start, stop = (np.searchsorted(known, rarest, side) for side in ("left", "right"))
    found = Ragged(np.ravel([start, stop], "F"), teams).take(2 * np.arange(words.size), 256)
    lacking = words.take(found.rows).without(index.title_words.take(found.values))
    return found.where(lacking.lengths == 0).distinct(_MOST_TEAMS)


def all_teams(index: Index) -> np.ndarray:
    """The best known first."""
    teams = np.flatnonzero(kinds_of(index, np.arange(len(index))) == TEAM).astype(np.int32)
    return teams[np.argsort(-index.popularity[teams], kind="stable")]


@lru_cache(maxsize=4)
def _teams_by_word(store: Store) -> tuple[np.ndarray, np.ndarray]:
    """The words of all teams' titles, sorted, and the team of each."""
    index = Index(store)
    teams = all_teams(index)
    titles = index.title_words.take(teams)
    order = np.argsort(titles.values, kind="stable")
    return titles.values[order], teams[titles.rows[order]]
