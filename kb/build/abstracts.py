"""What titles and the openings of abstracts say about an entity's names and kind."""

import re

import pyarrow as pa
import pyarrow.compute as pc

# Python and Arrow both read it.
_QUALIFIED = re.compile(r"^(?P<name>.+?)(?:\s*[(（](?P<qualifier>[^()]+)[)）]$|, )")
_OPENING = 250
_SUBJECT = re.compile(r"(?:The )?([^(,;]{2,70}?)(?: \(|,| is | was | are | were )")
_VERB = re.compile(" (?:is|was|are|were) ")
_ABBREVIATION = re.compile(r"(?:\(|[;,:] |or )([A-Z][A-Z0-9&]{1,6})[);,]")
_NICKNAME = re.compile(
    r"(?:known (?:\w+ )?as|formerly|nicknamed|called|stage name|ring name|abbreviated(?: as)?) "
    r"(?:the )?\"?([A-Z0-9][\w.'&-]*(?: (?:of |the |de )?[A-Z0-9][\w.'&-]*)*)"
)
_DEFINITION = re.compile(
    r" (?:is|was|are|were) (?:an?|the|one of the) (.{2,90}?)(?:[,;(]|\.(?: [A-Z]|$)|$| (?:in|of|by"
    r"|from|who|that|which|for|on|at|with|to|located|based|directed|written|developed|known)\b)"
)


def split_title(title: str) -> tuple[str, str]:
    """The disambiguation name of "Paris (film)" or "Paris, Texas", and what brackets say it is."""
    match = _QUALIFIED.match(title)
    return (match[1], match[2] or "") if match else ("", "")


def split_titles(titles: pa.Array) -> list[pa.Array]:
    """The two parts that `split_title` gives of each."""
    return [part.fill_null("") for part in pc.extract_regex(titles, _QUALIFIED.pattern).flatten()]


def other_names(abstract: str) -> list[str]:
    """The full name that opens an English abstract, and its abbreviations and nicknames."""
    opening = abstract[:_OPENING]
    subject = _SUBJECT.match(opening)
    names = [subject[1]] if subject and subject[1].count(" ") < 8 else []
    names += _ABBREVIATION.findall(
        opening, 0, verb.start() if (verb := _VERB.search(opening)) else 0
    )
    return names + _NICKNAME.findall(opening)


def definition(abstract: str) -> str:
    """The words after "is a": "Swedish ice hockey player"."""
    match = _DEFINITION.search(abstract[:_OPENING])
    return match[1] if match else ""
