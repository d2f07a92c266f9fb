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
# Soundex's groups of consonants.
_SOUNDS = str.maketrans("fpvgjkqsxztn", "bbbcccccccdm", "aeiouyhw")


def name_key(mention: str) -> str:
    """The same for "Abrams, J.J." and "J. J. Abrams", or "The Spider-Man" and "Spiderman"."""
    mention = _LEGAL_FORM.sub("", mention)
    if inverted := _INVERTED.fullmatch(mention):
        mention = f"{inverted[2]} {inverted[1]}"
    return fold(mention.replace("&", " and ")).removeprefix("the ").replace(" ", "")


def name_block(key: str) -> str:
    """The first two consonant sounds. Only names that have the same ones can be one entity's."""
    return re.sub(r"(.)\1+", r"\1", key.translate(_SOUNDS))[:2]


def spellings(mentions: Iterable[str]) -> list[str]:
    """The commonest first; in a tie, one that is neither inverted nor all in one case."""
    counts = Counter(mentions)
    return sorted(counts, key=lambda s: (-counts[s], "," in s, s.isupper() or s.islower(), s))
