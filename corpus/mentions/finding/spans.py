"""The spans of lines that might be names, going by their punctuation and capitals alone.

A line is cut at punctuation and joining words into parts. A part that is running text is cut
further, into its capitalised runs. What results are the line's pieces.
"""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import offsets_of
from tablelink.corpus.cells import positions
from tablelink.corpus.mentions.finding.characters import (
    DIGIT,
    EDGE,
    HYPHEN,
    IDEOGRAPH,
    LETTER,
    LOWER,
    OPENING,
    STOP,
    UPPER,
    Characters,
    as_spans,
    is_lower,
    lengths_of,
)
from tablelink.corpus.mentions.finding.vocabulary import vocabulary

Span = tuple[int, int]

MAX_NAME_CHARACTERS = 120
MAX_IDEOGRAPHS = 12
_MAX_PHRASE_WORDS = 6
_MAX_TITLE_WORDS = 14
_MAX_PIECES_IN_NAME = 4

# One character class comes first, so that the regex engine skips quickly over letters. Spaces are
# the most frequent of those, and most are given up at the next character.
_CUT = re.compile(
    r"""[ ,/:–.\-!?…\n;|•*†‡#@→—()\[\]{}"“”«»，、；：。！？（）《》「」『』【】／]
    (?:(?<!\ )|(?=[abfovwAF&+·\d]))(?:
      (?<![ ,/:–.!?-])
    | (?<=\ )(?:
          (?:and|AND|[&+·]|or|vs?\.?|[Ff]eat\.?|[Ff]eaturing|ft\.|with|by|at|via|aka)(?=\ )
        | \d+(?:\+\d+)?['′](?!\w)  # the minute of a goal
        | \d{1,2}\ ?[-–:]\ ?\d{1,2}(?=\ [A-Z])  # the score between two teams
      )
    | (?<=,)(?!\d|\ ?(?:Jr|Sr|Inc|Ltd)\b)
    | (?<=/)(?!\d)
    | (?:(?<=[:–-])|(?<=[a-z]{4}\.))(?=[\ \n])
    | (?<=\.)\.\.+ | (?<=[a-z][!?])(?=\ [A-Z][a-z'’]*\ [a-z])  # between sentences
    )""",
    re.VERBOSE,
)
_NAME_WORD, _TITLE_WORD, _SENTENCE_WORD = 1, 2, 4
_LAST_SIGNS = '.!?…"”»“'
_SENTENCE_END = re.compile(
    r"""(?:[\ '’][^\WA-Z\d]{1,5}\ [\w'’]{2,}\.  # a small word, the last word, and a full stop
    | \ [^\WA-Z\d]{4,}\. | \ [^\WA-Z\d]+[!?]+ | \.\.\. | … | [!?.](?=["”»“])
    )["”»“]?$""",
    re.VERBOSE,
)
_FIRST_WORD = re.compile(r"""[\n.!?…][\s"“”«»„'(.]{0,9}+([\w'’]+)""")
_HYPHENATED = re.compile(r"([^-]{3,})-([A-Z][^-]{2,})")


class Proposal(NamedTuple):
    # In order. These look like names, whether or not the KB knows them.
    pieces: np.ndarray
    # Names only if the KB knows them.
    guesses: np.ndarray
    # Names only if the KB knows both of two in a row: "McLaren-Mercedes".
    halves: np.ndarray
    # From each piece to each of the next few. Names only if the KB knows them.
    stretches: np.ndarray


@cache
def _roles() -> dict[str, int]:
    known = vocabulary()
    return {
        word: (word in known.in_names) * _NAME_WORD
        | (word in known.in_titles) * _TITLE_WORD
        | (word in known.in_sentences) * _SENTENCE_WORD
        for word in known.in_names | known.in_titles | known.in_sentences
    }


class _Words:
    """The words of parts. Each part has one at least."""

    def __init__(self, text: Characters, parts: np.ndarray) -> None:
        self.start, self.end = self.spans = text.words(parts)
        self.part = parts[1].searchsorted(self.start)
        self.counts = np.bincount(self.part, minlength=parts.shape[1])
        self.first = self.counts.cumsum() - self.counts
        self.last = self.first + self.counts - 1
        self.initial = text.classes[self.start]
        self.is_lower = is_lower(text.classes_in(self.spans))
        self.is_small = self.is_lower & (self.initial & LETTER > 0)
        self.roles = np.zeros(len(self.part), int)
        small = text.strings(self.spans[:, self.is_small])
        roles = _roles()
        self.roles[self.is_small] = [roles.get(word, 0) for word in small]

    def any_in_part(self, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self.part[chosen], minlength=len(self.counts)) > 0

    def may_be_names(self, spans: np.ndarray, cased: np.ndarray) -> np.ndarray:
        """False for long runs of prose, and for what ends in "of": the KB need not be asked."""
        first, last = self.end.searchsorted(spans[0]), self.start.searchsorted(spans[1]) - 1
        is_small = self.is_small & cased[self.part]
        small = offsets_of(is_small & (self.roles == 0) & (lengths_of(self.spans) > 3))
        is_prose = (small[last + 1] - small[first] > 1) & (last - first >= _MAX_PHRASE_WORDS)
        return np.asarray(~is_prose & ~(is_small & (self.roles > 0))[last])

    def after(self, words: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The next few words of each word's part: the position in `words`, and the next word."""
        counts = np.minimum(self.last[self.part[words]] - words, most)
        owner = np.arange(len(words)).repeat(counts)
        return owner, words[owner] + positions(counts) + 1


def propose(text: Characters) -> Proposal:
    cases = text.classes_in(text.lines) & (LOWER | UPPER)
    cased_lines = (cases != LOWER) & (cases != UPPER)
    prose_lines = cased_lines & are_sentences(text, text.lines)
    cuts = text.matches(_CUT)
    parts = np.array([cuts[1, :-1], cuts[0, 1:]])
    has_colon = text.is_at(parts[1], ":：")
    parts = text.trimmed(parts, EDGE)
    filled = lengths_of(parts) > 0
    parts, has_colon = parts[:, filled], has_colon[filled]
    words = _Words(text, parts)
    line, size = text.line_of(parts), words.counts
    cased, is_prose = cased_lines[line], prose_lines[line]
    classes, fits = text.classes_in(parts), lengths_of(parts) <= MAX_NAME_CHARACTERS

    # The text before a colon may be such as "Referee" or "Winning time", and not a title.
    is_label = has_colon & ((size < 2) | ((size <= 3) & words.is_lower[words.last]))
    is_word, several = ~is_label & (size == 1), ~is_label & (size > 1)
    is_unspaced = is_word & (lengths_of(parts) > MAX_IDEOGRAPHS) & (classes & IDEOGRAPH > 0)
    is_word &= ~is_unspaced & fits & ~(cased & is_lower(classes))
    # A title has only such small words as "of" and "the". A phrase is short, and has none of them.
    is_short, starts_small = fits & (size <= _MAX_PHRASE_WORDS), words.is_small[words.first]
    is_title = several & cased & fits & (size <= _MAX_TITLE_WORDS) & ~starts_small
    is_title &= ~words.any_in_part(words.is_small & (words.roles & _TITLE_WORD == 0))
    has_runs = several & cased & ~is_title
    is_phrase = has_runs & is_short & ~is_prose & ~is_lower(classes)
    is_phrase &= ~words.any_in_part(words.roles & _SENTENCE_WORD > 0)
    is_whole = is_word | is_title | is_phrase | (several & ~cased & is_short)

    # "M8x40 hex bolt" is a name, but "Sting defeated Kurt Angle" may hold a known one.
    runs, near_runs = _capitalised_runs(text, words, has_runs)
    in_phrase = is_phrase[parts[1].searchsorted(runs[0])]
    inner = np.hstack([near_runs, runs[:, in_phrase]])
    part, word = parts[1].searchsorted(inner[0]), words.end.searchsorted(inner[0])
    inner = inner[:, ~is_phrase[part] | starts_small[part] | (inner[1] > words.end[word])]
    # Without capitals to go by, any few words of a long part may be a name.
    firsts = np.flatnonzero((several & ~cased & ~is_short)[words.part])
    owner, last = words.after(firsts, 4)
    guesses = np.hstack(
        [
            inner,
            parts[:, several & fits & ~is_whole],
            [words.start[firsts[owner]], words.end[last]],
            _substrings(parts[:, is_unspaced]),
        ]
    )
    pieces = np.hstack([parts[:, is_whole], runs[:, ~in_phrase]])
    pieces = pieces[:, pieces[0].argsort()]
    if prose_lines.any():
        pieces, guesses = _without_first_words(text, prose_lines, pieces, guesses)
    halves = _halves(text, parts[:, (is_word | (is_title & (size < 4))) & (classes & HYPHEN > 0)])
    stretches = _stretches(text, pieces)
    guesses, stretches = (s[:, words.may_be_names(s, cased)] for s in (guesses, stretches))
    return Proposal(pieces, guesses, halves, stretches)


def is_sentence(text: str) -> bool:
    """Whether a text ends like one, and has the small words or the exclamations of one."""
    return text[-1:] in _LAST_SIGNS and _SENTENCE_END.search(text[-40:]) is not None


def are_sentences(text: Characters, spans: np.ndarray) -> np.ndarray:
    found = text.is_at(spans[1] - 1, _LAST_SIGNS)
    found[found] = list(map(is_sentence, text.strings(spans[:, found])))
    return found


def _capitalised_runs(
    text: Characters, words: _Words, parts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The runs in the chosen parts, and guesses at each with a few of the words around it."""
    capitals = np.flatnonzero(parts[words.part] & (words.initial & UPPER > 0))
    ends = words.end[capitals]
    is_possessive = text.is_at(ends - 1, "s") & text.is_at(ends - 2, "'’")
    # A run goes on to the next capitalised word, also across a small word such as "of" or "van".
    left, right = capitals[:-1], capitals[1:]
    goes_on = np.zeros(len(capitals), bool)
    goes_on[:-1] = right - left == 1 + (words.roles[left + 1] & _NAME_WORD > 0)
    goes_on[:-1] &= (words.part[left] == words.part[right]) & ~is_possessive[:-1]
    first, last = capitals[~np.roll(goes_on, 1)], capitals[~goes_on]
    start, end = words.start[first], (ends - 2 * is_possessive)[~goes_on]
    # A full stop after a word in lower case ends the sentence, and is no part of the name.
    before_stop = text.classes[ends - 2] | text.classes[np.maximum(ends - 3, words.start[capitals])]
    end -= (last > first) & (text.is_at(ends - 1, ".") & is_lower(before_stop))[~goes_on]
    runs = np.array([start, end])

    # A part's first word may have its capital only because it comes first.
    opens = first == words.first[words.part[first]]
    opening = text.strings(words.spans[:, first[opens]])
    is_common = np.zeros(len(first), bool)
    is_common[opens] = [word.lower() in vocabulary().in_sentences for word in opening]
    is_alone = opens & (first == last)
    is_common_start = is_common & ~is_alone
    owner, following = words.after(last, 3)
    is_numbered = ~opens & (words.initial[first - 1] & DIGIT > 0)
    guesses = [
        runs[:, is_common_start | (is_alone & ~is_common)],
        np.array([start[owner], words.end[following]]),
        np.array([words.start[first[is_numbered] - 1], end[is_numbered]]),
    ]
    runs[0, is_common_start] = words.start[first[is_common_start] + 1]
    return runs[:, ~is_alone], np.hstack(guesses)


def _substrings(spans: np.ndarray) -> np.ndarray:
    """Where there are no spaces to go by, any few characters may be a name."""
    counts = lengths_of(spans)
    start = spans[0].repeat(counts) + positions(counts)
    end = start[:, None] + np.arange(2, MAX_IDEOGRAPHS + 1)
    inside = end <= spans[1].repeat(counts)[:, None]
    return np.array([start.repeat(inside.sum(1)), end[inside]])


def _without_first_words(
    text: Characters, prose_lines: np.ndarray, *groups: np.ndarray
) -> list[np.ndarray]:
    """A sentence's first word has a capital, whatever it is."""
    lines = text.lines[:, prose_lines].T.tolist()
    found = (m for first, last in lines for m in _FIRST_WORD.finditer(text.text, first - 1, last))
    start, end = as_spans([match.span(1) for match in found])
    ends = np.zeros(len(text.classes), np.int32)
    ends[start] = end
    return [
        spans[
            :, ~prose_lines[text.line_of(spans)] | (ends[spans[0]] != text.trimmed(spans, STOP)[1])
        ]
        for spans in groups
    ]


def _stretches(text: Characters, pieces: np.ndarray) -> np.ndarray:
    """The spans from each piece to each of the next few in its line."""
    line = text.line_of(pieces)
    spans = np.hstack(
        [
            np.array([pieces[0, :-step], pieces[1, step:]])[:, line[:-step] == line[step:]]
            for step in range(1, _MAX_PIECES_IN_NAME)
        ]
    )
    spans = spans[:, lengths_of(spans) <= MAX_NAME_CHARACTERS]
    closed = np.flatnonzero(text.is_at(spans[1], ")"))
    spans[1, closed] += text.classes_in(spans[:, closed]) & OPENING > 0
    return spans


def _halves(text: Characters, words: np.ndarray) -> np.ndarray:
    found = (_HYPHENATED.fullmatch(text.text, start, end) for start, end in words.T.tolist())
    return as_spans([match.span(half) for match in found if match for half in (1, 2)])
