"""Labelled texts of kinds that no training set has, generated from a KB.

Sports reports call teams by their places. Local news names people and towns that the KB lacks, but
for their namesakes. Posts abbreviate.
"""

import random
import re
from collections.abc import Iterator

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.model.features.name_features import obscurity
from tablelink.model.linking import NIL
from tablelink.model.texts.kinds import PERSON, TOWN
from tablelink.model.texts.sports import SPORTS, all_teams, sports_of
from tablelink.model.training.labelled_texts import LabelledText, from_marked
from tablelink.model.training.rewritten_texts import bare_title, places_of_teams, sampled

# T is a team, P a team's place as a place, N a number, and W a word of the sport.
_OPENINGS = ("", "{W} results.\n", "{P} - League {W} on Saturday:\n", "Standings, {W}\n")
_LINES = (
    ("{T} {N} {T} {N}\n",),
    ("{T} {N} {N} {N} {N}\n",),
    ("{T} v {T}\n", "{T} {N} {T} {N} (in {P})\n"),
    (
        "{T} beat {T} {N}-{N} in {P} on Sunday. ",
        "The {T} coach said his players could still win the championship. ",
        "{T} were without their captain, and a late {W} settled the match. ",
        "It was a third defeat for {T}, who play {T} next week. ",
        "{T} need one more win to reach the final. ",
        "The team flew home from {P} after the game. ",
        "He scored twice for {T} last season and now lives near {P}. ",
        "{T} had the better {W} but {T} held on. ",
    ),
)
# These name one team, so no other helps.
_BRIEFS = (
    "{T} won the {W} game after a late {W}. ",
    "{T} lost their {W} match {N}-{N}, the first defeat of the season in {P}. ",
    "A {W} from the captain kept {T} in the cup. ",
    "Come on {T}, what a {W} game",
)
# The same turns of phrase outside sport, where a place is a place.
_OTHER_NEWS = (
    "{P} beat expectations as exports grew {N} percent. ",
    "{P} led the region in new jobs, ahead of {P}. ",
    "Prices rose in {P}, and {P} lost {N} factories. ",
    "{P} faces a shortfall in its budget. ",
    "{P} won a grant to host the summit. ",
    "Rainfall in inches: {P} {N}, {P} {N}. ",
)
# X is a person, D what that person is, A an age, and L a town with its region.
_LOCAL_LINES = (
    "{X}, a {D}, said the council should have acted sooner. ",
    "The meeting was called by {X}, {A}, who works as a {D}. ",
    '"Nobody told us anything," said {D} {X}. ',
    "{X}, the {D}, has lived on the same street for years. ",
    "The {D} {X} raised money for the appeal. ",
    "{X} was there as well. ",
    "{X} said on Friday that no decision had been made. ",
    "It happened in {L}, late on Monday. ",
    "The family moved to {L}, in the spring. ",
)
_FILLING = (
    "Residents have complained about the traffic since the road was closed. ",
    "The hospital said two people were treated and sent home. ",
    "Flood water reached several shops and a nursery. ",
    "A public hearing on the plan is set for next month. ",
    "Volunteers served meals at the church hall. ",
    "The company did not return calls. ",
    "A court will decide whether the licence is renewed. ",
)
_POSTS = (
    "can't stop reading about {} this week",
    "Big news from {} today",
    "{} again? Not surprised",
    "Anyone else following {}",
)
_WELL_KNOWN = 0.1
_OFFICES = ("spokesman", "minister", "chairman", "official", "leader", "candidate", "guest")
_MOST_TEAMS = 5000
_LEAST_RIVALS = 4
_LEAST_PEOPLE = 200
# The share of people in local news who are known; and of those who need to be introduced.
_KNOWN, _KNOWN_IF_INTRODUCED = 0.6, 0.25
_INTRODUCING = r"{X}, (a |{A})"
# By whether people are known, the share who are described: as the KB does, or as it does another.
_DESCRIBED = {True: 0.6, False: 0.8}
_IN_CAPITALS, _IN_FULL = 0.1, 0.15
# Of whole reports, briefs and other news.
_STYLE_SHARES = (0.3, 0.5, 0.2)


def sports_reports(index: Index, mentions: int, rng: random.Random) -> list[LabelledText]:
    """About this many mentions. A report's teams are of one sport, and linked from one page."""
    teams = all_teams(index)[:_MOST_TEAMS]
    places = places_of_teams(index, teams)
    teams = np.array([team for team in teams.tolist() if team in places], int)
    sport = dict(zip(teams.tolist(), sports_of(index, teams).argmax(axis=1).tolist(), strict=True))
    teams = teams[sports_of(index, teams)[:, :-1].any(axis=1)]
    links = index.in_links.take(teams)
    pages, page = np.unique(links.values, return_inverse=True)
    by_page = Ragged.grouped(page, teams[links.rows], len(pages))
    usable = np.flatnonzero(by_page.lengths >= _LEAST_RIVALS).tolist()
    reports = []
    for row in rng.choices(usable, k=mentions) if usable else ():
        linked = by_page.row(row).tolist()
        played = sport[rng.choice(linked)]
        rivals = {places[team][0]: team for team in linked if sport[team] == played}
        if mentions > 0 and len(rivals) >= _LEAST_RIVALS:
            words = " ".join(list(SPORTS.items())[played]).split()
            reports.append(_report(index, list(rivals.values()), places, words, rng))
            mentions -= len(reports[-1].entities)
    return reports


def _report(
    index: Index,
    teams: list[int],
    places: dict[int, tuple[str, int]],
    words: list[str],
    rng: random.Random,
) -> LabelledText:
    def in_turn() -> Iterator[int]:
        while True:
            yield from rng.sample(teams, len(teams))

    def marked(name: str, entity: int) -> str:
        return _marked(index, name.upper() if rng.random() < _IN_CAPITALS else name, entity)

    def filled(slot: re.Match[str]) -> str:
        if slot[1] == "T":
            team = next(turns)
            return marked(
                bare_title(index, team) if rng.random() < _IN_FULL else places[team][0], team
            )
        if slot[1] == "P":
            return marked(*places[rng.choice(teams)])
        return rng.choice(words) if slot[1] == "W" else str(rng.randrange(10))

    turns = in_turn()
    lines = rng.choices(rng.choice(_LINES), k=rng.randint(1, min(len(teams), 8)))
    report, others = [rng.choice(_OPENINGS), *lines], rng.sample(_OTHER_NEWS, rng.randint(1, 2))
    [lines] = rng.choices([report, [rng.choice(_BRIEFS)], others], _STYLE_SHARES)
    return _labelled(re.sub("{(.)}", filled, "".join(lines)), rng)


def local_news(index: Index, mentions: int, rng: random.Random) -> list[LabelledText]:
    """The KB's people are mostly described as it does. Strangers have common names.

    A stranger has the trade of somebody else. A town is the KB's if it is in the same region.
    """
    sample, strangers = (sampled(index, np.arange(len(index)), rng, c) for c in (False, True))
    titles = index.entity_title.take(np.array(sample[TOWN], int)).to_pylist()
    towns = {t: title.split(", ") for t, title in zip(sample[TOWN], titles, strict=True)}
    placed = [town for town, parts in towns.items() if len(parts) == 2]
    if len(set(sample[PERSON])) < _LEAST_PEOPLE:
        return []

    def filled(line: str) -> str:
        is_known = rng.random() < (
            _KNOWN_IF_INTRODUCED if re.search(_INTRODUCING, line) else _KNOWN
        )
        person = rng.choice((sample if is_known else strangers)[PERSON])
        trade, where = rng.choice(_OFFICES), "the town"
        if rng.random() < _DESCRIBED[is_known]:
            words = index.kind_words.row(person if is_known else rng.choice(strangers[PERSON]))
            trade = " ".join(index.word_text.take(words[:3]).to_pylist())
        if "{L}" in line and placed:
            town = rng.choice(rng.choice([placed, placed, sample[TOWN]]))
            own = [town] if len(towns[town]) == 2 else []
            name, region = towns[town][0], towns[rng.choice([*own, rng.choice(placed)])][1]
            found = index.name_entity[exact_names(index, [f"{name}, {region}"]).values]
            if len(found) or region not in index.entity_abstract[town].as_py():
                where = f"{_marked(index, name, int(found[0]) if len(found) else -1)}, {region}"
        who = _marked(index, bare_title(index, person), person if is_known else -1)
        return line.format(X=who, D=trade, A=rng.randint(18, 80), L=where)

    def item() -> LabelledText:
        lines = rng.sample(_LOCAL_LINES, rng.randint(1, 3))
        lines += rng.sample(_FILLING, rng.randint(1, 4))
        return _labelled("".join(map(filled, rng.sample(lines, len(lines)))), rng)

    return [item() for _ in range(mentions // 2)]


def shorthand(index: Index, mentions: int, rng: random.Random) -> list[LabelledText]:
    """Posts that call a well-known entity by its initials, or an alias of its title's letters."""
    entities = np.argsort(-index.popularity, kind="stable")[: mentions // 3]
    posts, taken = [], set[str]()
    for entity in entities[obscurity(index, entities) < _WELL_KNOWN].tolist():
        title = bare_title(index, entity)
        names = index.name_text.take(index.entity_names.row(entity)).to_pylist()
        for short in sorted({"".join(filter(str.isupper, title)).lower(), *names} - taken):
            is_new = re.fullmatch("[a-z]{2,4}", short) and short not in title.lower().split()
            if is_new and re.match(".*".join(short), title.lower()):
                # The letters are their best known bearer's.
                taken.add(short)
                written = short if len(short) > 2 and rng.random() < 0.3 else short.upper()
                posts.append(rng.choice(_POSTS).format(_marked(index, written, entity)))
    return [_labelled(post, rng) for post in posts]


def _marked(index: Index, name: str, entity: int) -> str:
    return f"[{name}|{index.entity_id[entity].as_py() if entity >= 0 else NIL}]"


def _labelled(marked: str, rng: random.Random) -> LabelledText:
    return from_marked(marked, f"generated {rng.getrandbits(48)}")
