"""The shipped models where a name does not mean the entity that it most often links to."""

import pytest

from tablelink.corpus.formats.running_text import to_arrow
from tablelink.model.texts.passages import Reading
from tablelink.model.texts.text_methods import load_text_method
from tablelink.model.training.labelled_texts import from_marked

TEAMS = [
    "[Denmark|Danes_XI] won the football match, and the striker scored.",
    "The football match was played in [Denmark], where they won.",
    "[Denmark] raised its taxes again this year.",
    "[Denmark|Danes_XI] beat them 2-0, their first soccer win in [Denmark] this season.",
    "Tennis: Ida Holm ( [Denmark] ) won her match 6-3 6-4.",
    # No alias leads from these places to their teams.
    "[Tacoma|Tacoma_Tigers] won the baseball game in the ninth inning.",
    "[Tacoma|Tacoma_Rockets] won the hockey game, and their goaltender never saw the puck.",
    "Baseball\n[TACOMA|Tacoma_Tigers] 7 [Spokane|Spokane_Indians] 2",
    "[TACOMA|Tacoma] - The hockey season opens with two games, the league said.",
    "Population in millions: [Denmark] 6 [Rwanda] 13 [England] 56 [Oregon] 4",
    "[Tacoma|Tacoma_Tigers] 7 [Spokane|Spokane_Indians] 2\n"
    "[Yakima|Yakima_Bears] 1 [Boise|Boise_Hawks] 0",
    "[Tacoma] beat its sales forecast by 12 percent.",
]
DEMONYMS = [
    "The [Danish|Denmark] parliament met on Monday.",
    "The novel was written in [Danish].",
    "The [Danish|Denmark] minister, who lives abroad, speaks [Danish].",
    "The [Danish|Denmark] striker scored two goals in the football match.",
    "The Danish Pastry Board met, and [Danish|Denmark] exports rose.",
    "[Rwandan|Rwanda] troops crossed the border.",
]
ABBREVIATIONS = [
    "We drove all night to Salem, [OR|Oregon]",
    "The robot [O-R] is in the film.",
    "The best tacos are in [LA|Los_Angeles]",
    "back home in [nsw|NSW]",
]
NAMESAKES = [
    "The fair opens in [Leeds|Leeds_Oregon], Oregon, on Monday.",
    "The fair opens in [Leeds], England, on Monday.",
    "The fair opens in [Leeds|NIL], Montana, on Monday.",
    "[John Smith|NIL], a baker, said that the bus had been late all week and nobody had come.",
    "[John Smith|NIL], a locksmith, said that the bus had been late all week and nobody had come.",
    "[John Smith], the cricketer, took five wickets in his first match.",
    "[Zbigniew Wojtczak] said on Monday that the talks would go on next week.",
]


@pytest.mark.parametrize("method", ["linden", "kauri"])
@pytest.mark.parametrize("marked", [*TEAMS, *DEMONYMS, *ABBREVIATIONS, *NAMESAKES])
def test_a_names_place_in_its_text_decides(news_index, method, marked):
    text, expected = from_marked(marked)
    links = load_text_method(method).link(to_arrow([text]), news_index)
    assert links["entity_id"].fill_null("NIL").to_pylist() == expected


def test_a_score_that_ends_a_text_counts_whatever_text_follows(news_index):
    texts = [from_marked(text).text for text in ("[Tacoma] 2 [Spokane] 0", " and so it went")]
    alone, followed = (Reading.of(to_arrow(texts[:n]), news_index).sport.amount[0] for n in (1, 2))
    assert alone == followed > 0.5
