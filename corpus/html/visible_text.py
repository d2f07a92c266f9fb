"""The text that a browser shows for HTML elements.

The text of a whole table is gathered in one list, with control characters that mark cells, line
breaks and links, and is then tidied as one string, which is far quicker than tidying each cell.
"""

import re
from functools import lru_cache

from tablelink.corpus.html.marks import MARK, is_footnote
from tablelink.corpus.html.tree import Element
from tablelink.corpus.limits import MAX_LABEL

CELL, BREAK, LINK, END_LINK = "\0", "\1", "\2", "\3"
# Around what `tidy` keeps or drops by the text beside it: a superscript, and an icon's word.
_SUPER, _END_SUPER, _ICON, _END_ICON = "\4", "\5", "\6", "\7"

_INLINE, _ANCHOR, _BLOCK, _LINE_BREAK, _UNSEEN, _IMAGE, _NOTE, _TABLE, _TABLE_PART = range(9)
_BLOCKS = (
    "address article aside blockquote center dd details div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol p pre section summary ul"
)
_SHOWN, _DECORATIVE, _ICON_FONT, _HIDDEN = range(4)
_UNSEENS = (
    "audio canvas datalist head iframe math noembed noframes noscript object rp rt script select "
    "style svg template textarea title video"
)
_KINDS = {
    "a": _ANCHOR,
    "br": _LINE_BREAK,
    "img": _IMAGE,
    "sup": _NOTE,
    "table": _TABLE,
    **dict.fromkeys(("tr", "td", "th", "thead", "tbody", "tfoot", "caption"), _TABLE_PART),
    **dict.fromkeys(_BLOCKS.split(), _BLOCK),
    **dict.fromkeys(_UNSEENS.split(), _UNSEEN),
}
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SPOKEN = "sr-only|visually-hidden|screen-reader-text"
_SPOKEN_CLASS = re.compile(rf"(?<!\S)(?:{_SPOKEN})(?!\S)")
_HIDING_CLASS = re.compile(
    rf"(?<!\S)(?:{_SPOKEN}|sortkey|reference|mw-ref|mw-editsection|navbar|geo-nondefault"
    r"|geo-multi-punct|Inline-Template)(?!\S)"
)
# Bootstrap's, Tailwind's and Foundation's classes for what only small screens show, and the
# classes that show it again on large ones.
_PHONE_CLASS = re.compile(
    r"(?<!\S)(?:d-(?:sm|md|lg)-none|visible-xs\S*|(?:sm|md|lg):hidden|show-for-small-only)(?!\S)"
)
_DESKTOP_CLASS = re.compile(r"(?:d-(?:md|lg|xl)-|(?:md|lg|xl):)(?:inline|block|flex)|visible-lg")
# These fonts draw a word such as "place" as a picture.
_ICON_CLASS = re.compile(r"(?<!\S)(?:material-(?:icons|symbols)|google-symbols)")
_ICON_NAME = re.compile("[a-z][a-z0-9_]*")
_NOTE_MARK = re.compile(r"\s*(?:\[[^\]]{1,24}\]\s*)+|\s*[*†‡§#]+\s*")
_FILE_NAME = re.compile(r"\.(?:png|jpe?g|gif|svg|webp)$", re.IGNORECASE)
_MARKS = re.compile("([\1\2\3])")
_SUPERSCRIPTS = re.compile("\4([^\0-\7]*)\5(?:,? ?\4[^\0-\7]*\5)*")
_ICONS = re.compile("\6[^\0-\7]*\7")
_LINE_END = re.compile("[\0\1]")
_UNMARKED = dict.fromkeys(range(2, 8))
# How much of a superscript's line is looked at, on either side.
_CONTEXT = 40
_UNPRINTED = ("\xad", "\u200b", "\ufeff", "\u200e", "\u200f", "\u2060")
# Python's stack is shallower than the deepest page that is accepted.
_MAX_DEPTH = 300


@lru_cache(maxsize=4096)
def _display(attribute: tuple[str, str]) -> int:
    """What an attribute says about whether its element is seen as text."""
    name, value = attribute
    if name == "class":
        is_for_phones = _PHONE_CLASS.search(value) and not _DESKTOP_CLASS.search(value)
        if is_for_phones or _HIDING_CLASS.search(value):
            return _HIDDEN
        return _ICON_FONT if _ICON_CLASS.search(value) else _SHOWN
    if name == "hidden" or (name == "style" and _HIDING_STYLE.search(value)):
        return _HIDDEN
    return _DECORATIVE if attribute == ("aria-hidden", "true") else _SHOWN


def _icon_word(element: Element, display: int) -> str:
    """The text of an element that is hidden from screen readers, if it is only an ornament."""
    if len(element) > 1 or (len(element) and (len(element[0]) or element[0].tag == "a")):
        return ""
    text = "".join(element.itertext()).strip()
    if display == _ICON_FONT or _ICON_NAME.fullmatch(text):
        return text
    # If a sibling holds the text for screen readers, this one is the visible text: keep it.
    beside = (
        e.get("class", "") for e in (element.getprevious(), element.getnext()) if e is not None
    )
    return "" if any(map(_SPOKEN_CLASS.search, beside)) or not any(map(str.isalpha, text)) else text


def is_inset(table: Element) -> bool:
    """Whether a nested table only arranges its cell's text, such as a flag beside a name."""
    if next(table.iterdescendants("table", "th"), None) is not None:
        return False
    rows, cells = (sum(1 for _ in table.iter(tag)) for tag in ("tr", "td"))
    return cells <= 4 and (rows <= 1 or cells <= rows)


class Gatherer:
    """Collects marked text, and the targets of its links in order."""

    def __init__(self, links: bool = True, leave_out: tuple[str, ...] = ()) -> None:
        self._kinds = _KINDS | dict.fromkeys(leave_out, _UNSEEN) if leave_out else _KINDS
        self.pieces: list[str] = []
        self.hrefs: list[str] = []
        # The last image, whose alternative text stands in for a cell that shows nothing else.
        self.image: Element = None
        # Set on meeting a row or cell inside a cell, where an unclosed tag has put it.
        self.misnested = False
        # Off inside a link, as links do not nest.
        self._links = links

    def add(self, element: Element, depth: int = 0, in_table: bool = False) -> None:
        """Adds what is inside an element."""
        append, kinds = self.pieces.append, self._kinds
        if depth > _MAX_DEPTH:
            append("".join(element.itertext()))
            return
        if text := element.text:
            append(text)
        # A slice is quicker to make than lxml's iterator.
        for child in element[:]:
            kind = kinds.get(child.tag, _INLINE)
            if kind == _ANCHOR:
                href = self._links and child.get("href")
                if href:
                    append(LINK)
                    self.hrefs.append(href)
                if len(child):
                    links, self._links = self._links, False
                    self.add(child, depth + 1, in_table)
                    self._links = links
                elif text := child.text:
                    append(text)
                if href:
                    append(END_LINK)
            elif kind == _IMAGE:
                self.image = child
            elif kind == _UNSEEN or (
                (display := (pairs := child.items()) and max(map(_display, pairs))) == _HIDDEN
            ):
                pass
            elif kind == _INLINE:
                if display and (word := _icon_word(child, display)):
                    append(_ICON + word + _END_ICON)
                elif len(child):
                    self.add(child, depth + 1, in_table)
                elif text := child.text:
                    append(text)
            elif kind == _NOTE:
                self._add_superscript(child, depth, in_table)
            else:
                if kind == _TABLE_PART and not in_table:
                    self.misnested = True
                append(BREAK)
                if kind != _LINE_BREAK and (kind != _TABLE or is_inset(child)):
                    self.add(child, depth + 1, in_table or kind == _TABLE)
                    append(BREAK)
            if text := child.tail:
                append(text)

    def _add_superscript(self, element: Element, depth: int, in_table: bool) -> None:
        text = "".join(element.itertext())
        links_to_note = any(link.get("href", "").startswith("#") for link in element.iter("a"))
        if links_to_note or _NOTE_MARK.fullmatch(text):
            return
        if MARK.fullmatch(mark := text.strip()):
            self.pieces.append(text.replace(mark, _SUPER + mark + _END_SUPER))
        else:
            self.add(element, depth + 1, in_table)


def alternative_text(image: Element) -> str:
    alt = " ".join(image.get("alt", "").split())
    return "" if _FILE_NAME.search(alt) else alt


def _without_icons(cell: str) -> str:
    """An icon's word stays where it is all that a cell holds, as an image's `alt` does."""
    rest = _ICONS.sub(" ", cell)
    return rest if any(map(str.isalnum, rest)) else cell.replace(_ICON, "").replace(_END_ICON, "")


def _unless_footnote(found: re.Match[str]) -> str:
    marked, (start, end) = found.string, found.span()
    before = _LINE_END.split(marked[max(start - _CONTEXT, 0) : start])[-1]
    after = _LINE_END.split(marked[end : end + _CONTEXT])[0]
    # A power inside a link is part of a title, as in "Alien³".
    is_title = after.startswith(END_LINK) and found[1] in ("2", "3")
    if not is_title and is_footnote(found[1], *(t.translate(_UNMARKED) for t in (before, after))):
        return ""
    return found[0].translate(_UNMARKED)


def tidy(marked: str) -> str:
    """Leaves single spaces, none at the ends of a cell, and no icons or footnote marks."""
    if not marked.isascii():
        for character in _UNPRINTED:
            marked = marked.replace(character, "")
    if _ICON in marked:
        marked = CELL.join(map(_without_icons, marked.split(CELL)))
    if _SUPER in marked:
        marked = _SUPERSCRIPTS.sub(_unless_footnote, " ".join(marked.split()))
    marked = " ".join(marked.split())
    return marked.replace(" \0", CELL).replace("\0 ", CELL)


def unmark(marked: str) -> tuple[str, list[int], list[tuple[int, int]]]:
    """A tidy cell's plain text, the places of its breaks, and the span of each of its links."""
    text, breaks, spans = "", [], []
    # What lies between the text so far and the next word: nothing, a space or a break.
    gap, start = "", -1
    for piece in _MARKS.split(marked):
        if not piece:
            continue
        if piece == LINK:
            start = -1
        elif piece == END_LINK:
            spans.append((start, len(text)) if start >= 0 else (0, 0))
        elif piece == BREAK:
            gap = BREAK
        elif piece == " ":
            gap = gap or " "
        else:
            if text and (gap or piece[0] == " "):
                if gap == BREAK:
                    breaks.append(len(text))
                text += " "
            if start < 0:
                start = len(text)
            text += piece.strip()
            gap = " " if piece[-1] == " " else ""
    return text, breaks, spans


def label_text(element: Element) -> str:
    """The text of a heading or a caption."""
    gatherer = Gatherer(links=False)
    gatherer.add(element)
    return unmark(tidy("".join(gatherer.pieces)))[0][:MAX_LABEL]
