import gzip
import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.formats.running_text import Text, page_text, passages, read_texts
from tablelink.corpus.table import Reject

STORY = "Le café de São Paulo était fermé à côté de l'hôtel.\r\nÇa a été très gênant, dit René."


def read_line(tmp_path, record):
    (tmp_path / "texts.jsonl").write_text(json.dumps(record))
    [item] = read_texts(str(tmp_path / "texts.jsonl"))
    return item


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_plain_text_is_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "story.TXT.gz").write_bytes(gzip.compress(STORY.encode(encoding)))
    [text] = read_texts(str(tmp_path / "story.TXT.gz"))
    assert (text.doc_id, text.text, text.spans) == ("story", STORY, None)


def test_a_binary_file_named_as_text_is_rejected(tmp_path):
    (tmp_path / "picture.txt").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    [item] = read_texts(str(tmp_path / "picture.txt"))
    assert isinstance(item, Reject) and "UTF-8" in item.reason


def test_a_page_gives_its_prose_without_menus_or_tables(tmp_path):
    (tmp_path / "a.html").write_text(
        "<nav><a href=/>Home</a></nav><p>Off to <b>Paris</b>.<table><tr><th>City<tr><td>Rome"
    )
    [page] = read_texts(str(tmp_path / "a.html"), name="a.html")
    assert (page_text(page).doc_id, page_text(page).text) == ("a.html", "Off to Paris.")


def test_spans_are_sorted_and_kept_once(tmp_path):
    mentions = [{"start": 5.0, "end": 9}, {"start": 0, "end": 4}, {"Start": 0, "End": 4}]
    record = {"ID": 7, "User": {"id": 12}, "Text": "Rome Bern", "mentions": mentions}
    text = read_line(tmp_path, record)
    assert (text.doc_id, text.user, text.spans) == ("7", "12", [(0, 4), (5, 9)])


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (["Rome"], "not a text"),
        ({"text": 3}, "not a text"),
        ({"text": "Rome", "mentions": "Rome"}, "must be a list"),
        ({"text": "Rome", "mentions": ["Rome"]}, "whole numbers"),
        ({"text": "Rome", "mentions": [{"start": 0.5, "end": 2}]}, "whole numbers"),
        ({"text": "Rome", "mentions": [{"start": 0, "end": 5}]}, "outside the text"),
        ({"text": "Rome", "mentions": [{"start": 2, "end": 2}]}, "empty"),
        ({"text": "x" * 2000, "mentions": [{"start": 0, "end": 2000}]}, "over 1,000"),
        ({"text": "x" * 99, "mentions": [{"start": n, "end": 99} for n in range(50)]}, "10 times"),
    ],
)
def test_a_bad_record_is_rejected_with_its_cause(tmp_path, record, reason):
    item = read_line(tmp_path, record)
    assert isinstance(item, Reject)
    assert reason in item.reason


@given(st.text("ab .\n", max_size=90), st.sets(st.tuples(st.integers(0, 90), st.integers(1, 9))))
def test_passages_cover_a_long_text_and_hold_each_mention_whole_and_once(text, drawn):
    spans = sorted((start, start + size) for start, size in drawn if start + size <= len(text))
    with patch("tablelink.corpus.formats.running_text.PASSAGE", 20):
        bare, parts = (list(passages(Text(text=text, spans=given))) for given in (None, spans))
    assert "".join(part.text for part in bare) == text
    assert all(len(part.text) <= 20 and part.spans is None for part in bare)
    assert [(p.offset + s, p.text[s:e]) for p in parts for s, e in p.spans] == [
        (start, text[start:end]) for start, end in spans
    ]
