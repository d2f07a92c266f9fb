"""What a KB needs from a page's wikitext.

Only the lead section goes through mwparserfromhell. A full parse of whole pages is many times
slower than finding their links by pattern.
"""

import html
import re
from collections.abc import Iterator

import mwparserfromhell

ABSTRACT_LENGTH = 500
# An infobox can fill the first several thousand characters.
_LEAD_LENGTH = 30_000

_HIDDEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(nowiki|pre|math|syntaxhighlight)\b[^<>]*(?<!/)>.*?(?:</\1\s*>|\Z)", re.S
)
_REFERENCE = re.compile(r"<ref\b[^<>]*(?:(?<=/)>|>.*?(?:</ref\s*>|\Z))", re.S | re.I)
# Letters straight after a link are part of its text, as in [[Texas|Texan]]s.
_LINK = re.compile(r"\[\[([^\[\]{}<>|\n]+)(?:\|([^\[\]]*))?\]\]([a-zß-öø-ÿа-яё]*)")
_TEMPLATE_NAME = re.compile(r"\{\{([^{}|]{1,100})(?=[|}])")
# The few templates that stand for words of a sentence, and what each leaves.
_INLINE_TEMPLATES = [
    (re.compile(rf"\{{\{{\s*(?:{call})\}}\}}", re.I), text)
    for call, text in [
        (r"ndash|mdash|snd|snds|spaced ndash", "–"),
        (r"nbsp", " "),
        (r"(?:nowrap|nihongo|lang-\w+|lang\|[\w-]+)\|([^{}|=\[\]]*)(?:\|[^{}]*)?", r"\1"),
        (r"(?:convert|cvt)\|([\d,.]+)\|(\w+)(?:\|[^{}]*)?", r"\1 \2"),
    ]
]
_HEADING = re.compile(r"^=.*=[ \t]*$", re.M)
_BRACKET = re.compile(r"\{\{|\}\}|\[\[|\]\]|^[ :]*\{\||^ *\|\}(?!\})", re.M)
_MEDIA = re.compile(r"\[\[[^\[\]|:]+:[^\[\]|]+\.\w{3,4}\s*[|\]]")
_NOT_PROSE = re.compile(r"^[:;].*$|__[A-Z]+__", re.M)
_TAG = re.compile(r"<[^<>]*>")
_EMPHASIS = re.compile(r"'{2,}")
# Chinese wikis write -{zh-hans:a;zh-hant:b}- for text that differs by script.
_VARIANTS = re.compile(r"-\{(?:\w\|)?(?:zh[\w-]*:([^;{}]*)[^{}]*|([^{}]*))\}-")
# What removing a pronunciation or a date leaves behind.
_LEFTOVERS = re.compile(
    r" ?[(（][ ,;，；、：]*[)）]|(?<=[(（])[ ,;，；、]+|[ ,;:，；]+(?=[)）,]|\.(?!\w))"
)


def visible(text: str) -> str:
    """Wikitext without its comments and the parts that are not wikitext."""
    return _HIDDEN.sub("", text)


def find_links(text: str) -> Iterator[tuple[str, str]]:
    """The target and shown text of each link. The text is empty where a template makes it."""
    for target, label, trail in _LINK.findall(text):
        shown = (label or target.lstrip(":")) + trail
        yield html.unescape(target), plain_label(shown)


def template_names(text: str) -> set[str]:
    return {name.strip().replace("_", " ").lower() for name in _TEMPLATE_NAME.findall(text)}


def lead_section(text: str) -> str:
    """What comes before the first heading, without its references."""
    return _REFERENCE.sub("", _HEADING.split(text[:_LEAD_LENGTH], maxsplit=1)[0])


def abstract(lead: str, hidden_prefixes: frozenset[str]) -> str:
    """The opening of a lead section as plain text, without links into `hidden_prefixes`."""
    for template, words in _INLINE_TEMPLATES:
        lead = template.sub(words, lead)
    prose = _NOT_PROSE.sub("", _without_boxes(lead, hidden_prefixes))
    prose = _EMPHASIS.sub("", _choose_variants(prose)).strip()
    # Markup rarely makes up three quarters of a paragraph.
    prose = prose[: 4 * ABSTRACT_LENGTH]
    # Links are most of it, and take the parser far longer than a pattern.
    prose = _LINK.sub(lambda link: (link[2] or link[1]) + link[3], prose)
    plain = mwparserfromhell.parse(prose).strip_code()
    plain = _LEFTOVERS.sub("", " ".join(plain.split()))
    if len(plain) <= ABSTRACT_LENGTH:
        return plain
    space = plain.rfind(" ", ABSTRACT_LENGTH - 30, ABSTRACT_LENGTH + 1)
    return plain[: space if space > 0 else ABSTRACT_LENGTH]


def _without_boxes(text: str, hidden_prefixes: frozenset[str]) -> str:
    """Drops templates, tables, images and category links, with all that is nested in them."""
    kept = []
    resume = depth = 0
    for bracket in _BRACKET.finditer(text):
        opens = bracket[0].endswith(("{", "[", "|"))
        if depth:
            depth += 1 if opens else -1
            resume = bracket.end()
        elif opens and (bracket[0] != "[[" or _is_hidden(text, bracket.start(), hidden_prefixes)):
            kept.append(text[resume : bracket.start()])
            depth = 1
    return "".join(kept) + ("" if depth else text[resume:])


def _is_hidden(text: str, at: int, hidden_prefixes: frozenset[str]) -> bool:
    prefix, colon, _ = text[at + 2 : at + 40].partition(":")
    return bool((colon and prefix.strip().lower() in hidden_prefixes) or _MEDIA.match(text, at))


def plain_label(label: str) -> str:
    label = _choose_variants(label) if "-{" in label else label
    if "{" in label:
        return ""
    if "<" in label or "''" in label:
        label = _EMPHASIS.sub("", _TAG.sub(lambda tag: " " * tag[0].startswith("<br"), label))
    return " ".join(html.unescape(label).split())


def _choose_variants(text: str) -> str:
    return _VARIANTS.sub(lambda match: match[1] or match[2] or "", text)
