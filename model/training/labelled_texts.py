"""Labelled texts: JSON Lines whose mentions each have an `entity`, or pages with hyperlinks."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.common.files import expand, open_input
from tablelink.corpus.formats.json_lines import read_values
from tablelink.corpus.formats.running_text import Text, fields_of, span_of, text_of
from tablelink.corpus.html.prose import read_prose
from tablelink.corpus.readers import read_pages
from tablelink.corpus.table import Page, Reject, Stream
from tablelink.kb.build.name_table import SHORT_TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.model.linking import NIL
from tablelink.model.tables.known_answers import entities_at, wiki_page
from tablelink.model.training.hyperlinks import OwnLinks
from tablelink.model.training.sets import HYPERLINKS, LabelledSet

# A page is read this far. Further down come mostly lists and references.
_OPENING = 20_000
_PAGES_AT_ONCE = 30

_SENTENCE_END = re.compile(r"""(?<=[a-z0-9]{2}[.!?])["”']*\s+(?=["“]?[A-Z])|\n\s*""")


class LabelledText(NamedTuple):
    """`entities` has an id, or NIL, for each of the text's spans."""

    text: Text
    entities: list[str]


def text_batches(
    labelled: LabelledSet, doubtful: bool = False, characters: int = _OPENING
) -> Iterator[tuple[list[LabelledText], Index]]:
    """A set's texts in batches, each with the KB less what it learned from the batch's pages.

    A link to a page that the KB lacks is `doubtful` if the KB knows that page's name, as it may be
    a redirect to an entity. Unless such links are asked for, as NIL, they are left unlabelled.
    """
    if labelled.labels != HYPERLINKS:
        yield labelled.chosen(read_labelled_texts(labelled.labels)), labelled.index
        return
    texts = list(_hyperlinked(labelled.input, labelled.index, doubtful, characters))
    own = OwnLinks(labelled)
    if not any(entity != NIL for _, entities in texts for entity in entities):
        raise InputError(f"no prose of {labelled.input} links to the KB's ids or wiki pages")
    for start in range(0, len(texts), _PAGES_AT_ONCE):
        batch = labelled.chosen(texts[start : start + _PAGES_AT_ONCE])
        yield batch, own.left_out(batch)


def _hyperlinked(
    pattern: str, index: Index, doubtful: bool, characters: int
) -> Iterator[LabelledText]:
    for file in expand([pattern]):
        for page in read_pages(file.path):
            with suppress(InputError):
                text = isinstance(page, Page) and _from_hyperlinks(
                    page, index, doubtful, characters
                )
                if text and text.entities:
                    yield text


def _from_hyperlinks(page: Page, index: Index, doubtful: bool, characters: int) -> LabelledText:
    """A link to an article that the KB lacks is NIL. Links to anything else say nothing."""
    prose = read_prose(page)
    text = prose.text[:characters]
    anchors = [anchor for anchor in prose.anchors if anchor[1] <= len(text)]
    found = entities_at([url for *_, url in anchors], index)
    ids = index.entity_id.take(pa.array(found, mask=found < 0)).to_pylist()
    pages = [wiki_page(url) for *_, url in anchors]
    names = exact_names(index, pages)
    known = names.where(index.name_origin[names.values] != SHORT_TITLE).lengths > 0
    labels = {}
    for (start, end, _), entity, name, is_known in zip(anchors, ids, pages, known, strict=True):
        lacking = name and not re.search(r":[^_]", name) and (doubtful or not is_known)
        if (entity or lacking) and any(map(str.isalpha, text[start:end])):
            labels[start, end] = entity or NIL
    whole = Text(page.source, page.url, page.url or page.source, text=text, spans=list(labels))
    return LabelledText(whole, list(labels.values()))


def read_labelled_texts(pattern: str) -> list[LabelledText]:
    found = []
    for file in expand([pattern]):
        with open_input(file.path) as opened:
            for item in read_values(Stream(file.path, opened)):
                if isinstance(item, Reject):
                    raise InputError(f"{item.source}: {item.reason}")
                try:
                    found.append(_labelled(fields_of(item[1]), item[0]))
                except InputError as error:
                    raise InputError(f"{item[0]}: {error}") from error
    if not any(entities for _, entities in found):
        raise InputError(f'{pattern} has no labels; give each mention "start", "end" and "entity"')
    return found


def _labelled(record: dict, source: str) -> LabelledText:
    text = text_of(record, source)
    labels = {
        span_of(mention, text.text): str(entity)
        for mention in record.get("mentions") or ()
        if (entity := fields_of(mention).get("entity"))
    }
    spans = sorted(labels)
    return LabelledText(replace(text, spans=spans), [labels[span] for span in spans])


def from_marked(marked: str, source: str = "") -> LabelledText:
    """A text whose mentions are written [text|entity], or [text] if the entity is the text."""
    text, spans, entities = "", [], []
    for at, part in enumerate(re.split(r"\[([^][]+)]", marked)):
        if at % 2:
            part, _, entity = part.partition("|")
            spans.append((len(text), len(text) + len(part)))
            entities.append(entity or part.replace(" ", "_"))
        text += part
    return LabelledText(Text(source, text=text, spans=spans), entities)


def as_posts(document: LabelledText) -> Iterator[LabelledText]:
    """A document's sentences as the posts of one user: a stand-in for a user's real tweets."""
    whole, entities = document
    spans = whole.spans or []
    cuts = [end.end() for end in _SENTENCE_END.finditer(whole.text)]
    cuts = [0, *(cut for cut in cuts if not any(start < cut < end for start, end in spans))]
    post_of = [bisect_right(cuts, start) - 1 for start, _ in spans]
    for number, (start, stop) in enumerate(zip(cuts, [*cuts[1:], len(whole.text)], strict=True)):
        own = [at for at, post in enumerate(post_of) if post == number]
        post = replace(
            whole,
            doc_id=f"{whole.doc_id}/{number}",
            user=whole.source,
            text=whole.text[start:stop],
            spans=[(spans[at][0] - start, spans[at][1] - start) for at in own],
        )
        yield LabelledText(post, [entities[at] for at in own])
