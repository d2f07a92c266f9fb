import pytest

from tablelink.common.errors import InputError
from tablelink.kb.build.builder import build_index
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import find_candidates
from tablelink.kb.sources.source import read_source
from tablelink.model.training import linear_methods
from tablelink.model.training.labelled_texts import text_batches
from tablelink.model.training.sets import HYPERLINKS, LabelledSet

WIKI = "https://en.wikipedia.org/wiki"
PAGE = f"""<p>From <a href="{WIKI}/Paris">the capital</a> to <a href="{WIKI}/Nowhere">Nowhere</a>,
in <a href="{WIKI}/1999">1999</a>, on a <a href="{WIKI}/File:Map.png">map</a> or a
<a href="https://example.org/">site</a>, and that is all there is to say of this long journey."""


def test_hyperlinks_are_labels_that_do_not_vouch_for_themselves(tmp_path):
    (kb := tmp_path / "kb").mkdir()
    (kb / "entities.csv").write_text("id,title\nParis,Paris\nRome,Rome\n")
    (kb / "aliases.csv").write_text("alias,entity,count\nthe capital,Paris,1\nthe capital,Rome,1\n")
    build_index(read_source([str(kb)]), str(tmp_path / "index"))
    (tmp_path / "page.html").write_text(PAGE)
    index = Index.open(str(tmp_path / "index"))
    [([(text, entities)], view)] = text_batches(
        LabelledSet(str(tmp_path / "page.html"), HYPERLINKS, index)
    )
    assert [text.text[start:end] for start, end in text.spans] == ["the capital", "Nowhere"]
    assert entities == ["Paris", "NIL"]
    found = [find_candidates(kb, ["the capital"])["entity"].to_pylist() for kb in (index, view)]
    assert found == [[0, 1], [1]]


def test_a_link_that_may_be_a_redirect_to_an_entity_is_no_label(news_index, tmp_path):
    links = {"Leeds": "Leeds", "Rwandan": "Rwandan", "Tacoma,_Virginia": "Tacoma"}
    anchors = [f'<a href="{WIKI}/{page}">{text}</a>' for page, text in links.items()]
    (tmp_path / "page.html").write_text("<p>" + " and a long way further on ".join(anchors))
    labelled = LabelledSet(str(tmp_path / "page.html"), HYPERLINKS, news_index)
    for doubtful, expected in ((False, ["Leeds", "NIL"]), (True, ["Leeds", "NIL", "NIL"])):
        [([text], _)] = text_batches(labelled, doubtful)
        assert text.entities == expected


def test_pages_without_links_cannot_train(example_index, tmp_path):
    (tmp_path / "page.html").write_text("<p>Paris</p>")
    labelled = LabelledSet(str(tmp_path / "page.html"), HYPERLINKS, Index.open(example_index))
    with pytest.raises(InputError, match="no prose"):
        list(text_batches(labelled))


@pytest.mark.parametrize("method", ["liege", "linden"])
@pytest.mark.parametrize("name", ["notes.txt", "weights.json"])
def test_training_does_not_write_among_a_users_files(tmp_path, method, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(InputError, match=tmp_path.name):
        linear_methods.train(method, [], str(tmp_path), 0)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"mine": 1}']
