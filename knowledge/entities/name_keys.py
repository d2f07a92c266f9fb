"""The key under which the spellings of one name meet."""

import re
from collections import Counter
from collections.abc import Iterable

from tablelink.kb.words import fold

LONGEST_NAME = 150
_INVERTED = re.compile(r"([^,]+), *(\S+(?: \S+)?)")
_LEGAL_FORM = re.compile(
    r"(?<=\w),? (?:inc|corp|corporation|co|ltd|llc|plc|gmbh)\.?$", re.IGNORECASE
)


def name_key(mention: str) -> str:
    """The same for "Abrams, J.J." and "J. J. Abrams", or "The Spider-Man" and "Spiderman"."""
    mention = _LEGAL_FORM.sub("", mention)
    if inverted := _INVERTED.fullmatch(mention):
        mention = f"{inverted[2]} {inverted[1]}"
    return fold(mention.replace("&", " and ")).removeprefix("the ").replace(" ", "")


def spellings(mentions: Iterable[str]) -> list[str]:
    """The commonest first; in a tie, one that is neither inverted nor all in one case."""
    counts = Counter(mentions)
    return sorted(counts, key=lambda s: (-counts[s], "," in s, s.isupper() or s.islower(), s))
