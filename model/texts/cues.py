"""What the English words beside a mention say of it: "in Lyon", "Lyon won", "said Lyon"."""

import numpy as np
import pyarrow as pa

from tablelink.model.texts.casing import FUNCTION_WORDS
from tablelink.model.texts.tokens import Tokens

CUES = (
    "locative",
    "playing",
    "scored",
    "speaking",
    "introduced",
    "owning",
    "after_the",
    "before_noun",
    "of_language",
    "within_name",
    "whole_line",
)
DEMONYM = "(?i)^.{2,}(an|sh|ese|ch|ic|ss|ek|ab|ot|ine|i)$"


def _words(words: str) -> pa.Array:
    return pa.array(words.split())


_LOCATIVE = _words("in at near across around outside from")
_PLAYING = _words(
    """v vs versus against beat beats beaten defeat defeats defeated won win wins lost lose loses
    drew draw draws play plays played face faces faced host hosts hosted led lead leads scored
    coach manager captain striker"""
)
_SPEAKING = _words("said says told added asked who whose mr mrs ms dr")
_BEFORE_LANGUAGE = _words("in into from speak speaks spoke speaking learn learned learning fluent")
_AFTER_LANGUAGE = _words(
    """language languages word words name term dialect speaker speakers speaking translation
    pronunciation version text grammar lesson lessons"""
)


def mention_cues(tokens: Tokens, first: np.ndarray, stop: np.ndarray) -> dict[str, np.ndarray]:
    """CUES, and `before_name`, for the mentions that have the tokens from `first` up to `stop`."""
    opens = np.diff(tokens.text, prepend=-1) > 0

    def at(flags: np.ndarray, token: np.ndarray) -> np.ndarray:
        return np.append(flags, [False, False])[token]

    def before(flags: np.ndarray, gap: np.ndarray) -> np.ndarray:
        return at(flags, first - 1) & at(gap, first)

    def after(flags: np.ndarray, gap: np.ndarray) -> np.ndarray:
        return at(flags & gap, stop)

    def gaps(pattern: str) -> np.ndarray:
        return tokens.follows(pattern) & ~opens

    space, comma, any_gap = gaps(r"^[ \t\xa0]+$"), gaps("^ *, +$"), ~opens
    capitalised, number = tokens.matching(r"^\p{Lu}"), tokens.matching(r"^\d{1,3}$")
    playing, speaking = tokens.among(_PLAYING), tokens.among(_SPEAKING)
    language = tokens.among(_AFTER_LANGUAGE)
    before_noun = after(~tokens.among(FUNCTION_WORDS) & ~language & ~number, space)
    # "LYON - ", "LYON (Reuters)" or "LYON 1996-08-30" at the start of a line.
    line = opens | tokens.follows(r"\n")
    dateline = at(line, first) & (
        after(any_gap, gaps(r"^ (-+|[–—(]) ?$")) | after(tokens.matching(r"^\d{4}$"), space)
    )
    indefinite, age = tokens.among(_words("a an")), after(number, comma) & at(comma, stop + 1)
    place = tokens.among(_LOCATIVE)
    place |= tokens.among(_words("of")) & np.roll(capitalised, 1) & space
    place |= tokens.among(_words("the")) & np.roll(place, 1) & space
    return {
        # "in Lyon", "Noah (France)" and "Lyon, France." are places even in a sports report.
        "locative": before(place, space)
        | before(capitalised, gaps(r"^ ?\( ?$"))
        | (before(capitalised, comma) & ~after(any_gap, space))
        | dateline,
        "playing": before(playing, space) | after(playing, space),
        "scored": after(number, space),
        "speaking": before(speaking, gaps(r"^\.? $")) | after(speaking, space | comma) | age,
        # "Ann Lee, a nurse" and "Ann Lee, 34," are people whom the reader does not know.
        "introduced": after(indefinite, comma) | age,
        "whole_line": at(line, first) & ~at(~line, stop),
        "owning": after(tokens.matching("^s$"), gaps("^ *['’]$")),
        "after_the": before(tokens.among(_words("the a an")), space),
        "before_noun": before_noun,
        "of_language": (before(tokens.among(_BEFORE_LANGUAGE), space) & ~before_noun)
        | after(language, space | gaps("^-$"))
        | after(any_gap, gaps("^ *: +$")),
        "within_name": before(capitalised & ~opens, space) | after(capitalised, space),
        "before_name": after(capitalised, comma),
    }
