from collections import Counter

import pytest

from tablelink.knowledge.entities.alias_forms import Form, alias_form
from tablelink.knowledge.entities.new_aliases import judge_aliases
from tablelink.knowledge.observations import Claim, Observation, sketch


@pytest.mark.parametrize(
    ("mention", "title", "expected"),
    [
        ("x-Miami Heat", "Miami Heat", Form.REMARK),
        ("To Dallas Stars", "Dallas Stars", Form.REMARK),
        ("Phil Taylor 109.47", "Phil Taylor", Form.REMARK),
        ("Trainer Jupp Heynckes", "Jupp Heynckes", Form.REMARK),
        ("Oslo Oslo", "Oslo", Form.REMARK),
        ("Zamalek†", "Zamalek SC", Form.REMARK),
        ("Opera Norma", "Norma (opera)", Form.REMARK),
        ("Beijing GuoanTH", "Beijing Guoan", Form.REMARK),
        ("Hansa Rostock", "F.C. Hansa Rostock", Form.FULL),
        ("Ford, John", "John Ford", Form.FULL),
        ("James Garfield", "James A. Garfield", Form.FULL),
        ("William Harrison", "William Henry Harrison", Form.SHORTENED),
        ("Grays Harbor", "Grays Harbor County, Washington", Form.CUT),
        ("Jayapradha", "Jaya Prada", Form.RESPELLED),
        ("Cádiz CF", "Cádiz CF B", Form.PARTIAL),
        ("Gossage", "Rich Gossage", Form.PARTIAL),
        ("D. Fitzhenry", "Daniel Fitzhenry", Form.PARTIAL),
        ("Chicago Bears", "1978 Chicago Bears season", Form.PARTIAL),
        ("The Wednesday", "Sheffield Wednesday F.C.", Form.OTHER),
    ],
)
def test_a_text_is_judged_against_its_entitys_title(mention, title, expected):
    assert alias_form(mention, title, "", Counter()) is expected


def test_words_beside_a_name_belong_to_it_if_the_kb_uses_them_so():
    abstract = "Zygmont Peter Czarobski was an American football player."
    assert alias_form(abstract[:23], "Zygmont Czarobski", abstract, Counter()) is Form.FULL
    assert alias_form("KS Besa", "Besa", "", Counter(ks=3)) is Form.OTHER
    assert alias_form("KS Besa", "Besa", "", Counter(ks=1)) is Form.REMARK


def added(form, *entities):
    observations = {}
    for page, entity in enumerate(entities):
        claim = Claim.ALIAS, "text", "", entity, 0.99 * form.is_name, form.trust
        place = "", f"https://example.org/{page}", "", 0, 0, "Text"
        observation = Observation(*claim, sketch([str(page)]), *place)
        observations.setdefault(entity, []).append(observation)
    return [row["entity"] for name, row in judge_aliases(observations, 0.9) if "additions" in name]


def test_further_pages_confirm_a_spelling_but_never_a_remark():
    assert added(Form.RESPELLED, "a") == added(Form.REMARK, *"a" * 50) == []
    assert added(Form.RESPELLED, *"aaa") == added(Form.FULL, "a") == ["a"]


def test_a_text_that_pages_use_for_different_entities_is_no_alias():
    assert added(Form.FULL, *"aabb") == []
