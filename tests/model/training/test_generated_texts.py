"""The texts that training rewrites or makes up say what their labels say."""

import random

from tablelink.kb.index import Index
from tablelink.model.training.generated_texts import local_news, shorthand, sports_reports
from tablelink.model.training.labelled_texts import from_marked
from tablelink.model.training.rewritten_texts import rewritten


def mentions(texts):
    return {
        (text.text[start:end], entity)
        for text, entities in texts
        for (start, end), entity in zip(text.spans, entities, strict=True)
    }


def test_teams_are_called_by_their_places_and_peoples_become_countries(news_index):
    text = from_marked("[Leeds United|United] beat [Danish|Danish_people] rivals in [Leeds]")
    changed = rewritten([text] * 20, news_index, random.Random(0))
    assert mentions(changed) == {
        ("Leeds United", "United"),
        ("Leeds", "United"),
        ("Danish", "Denmark"),
        ("Leeds", "Leeds"),
    }


def test_a_stranger_has_a_common_name_and_is_nil(news_index):
    text = from_marked("[Zbigniew Wojtczak] spoke. " + "And so on. " * 30)
    found = mentions(rewritten([text] * 200, news_index, random.Random(0)))
    strangers = found - {("Zbigniew Wojtczak", "Zbigniew_Wojtczak")}
    assert {entity for _, entity in strangers} == {"NIL"}
    assert "Zbigniew Wojtczak" not in dict(strangers)


def test_a_report_has_the_teams_of_one_sport_and_their_places(news_index):
    found = mentions(sports_reports(news_index, 300, random.Random(0)))
    places = {"Tacoma", "Spokane", "Yakima", "Boise"}
    teams = {"Tacoma_Tigers", "Spokane_Indians", "Yakima_Bears", "Boise_Hawks"}
    assert {entity for _, entity in found} == places | teams
    assert all(entity.startswith(name.title().replace(" ", "_")) for name, entity in found)


def test_local_news_has_known_people_and_strangers(news_index):
    found = mentions(local_news(news_index, 100, random.Random(0)))
    people = {(name, entity) for name, entity in found if " " in name}
    assert {entity == "NIL" for _, entity in people} == {True, False}
    assert all(entity.replace("_", " ") in (name, "NIL") for name, entity in people)


def test_posts_abbreviate_well_known_entities(news_index):
    found = {(n.upper(), e) for n, e in mentions(shorthand(news_index, 100, random.Random(0)))}
    assert {("NSW", "NSW"), ("OR", "Oregon")} <= found


def test_a_kb_without_people_or_teams_gives_nothing(example_index):
    index = Index.open(example_index)
    assert local_news(index, 100, random.Random(0)) == []
    assert sports_reports(index, 0, random.Random(0)) == []
