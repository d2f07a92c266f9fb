"""Finding given phrases in a cell as whole words, however either is spaced."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

Phrase = tuple[str, ...]

# A word with its accents, or else one character: Thai, kana and Han are written without spaces.
_TOKEN = re.compile(r"(?:[^\W\u0e00-\u0eff\u3040-\u9fff][\u0300-\u036f]*)+|\S")


def phrase(text: str) -> Phrase:
    """A text as it is compared."""
    if text.isascii():
        return tuple(_TOKEN.findall(text))
    return tuple(unicodedata.normalize("NFC", token) for token in _TOKEN.findall(text))


class Phrases:
    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self._phrases = set(filter(None, phrases))
        self._lengths: dict[str, set[int]] = {}
        for words in self._phrases:
            self._lengths.setdefault(words[0], set()).add(len(words))

    def find(self, text: str) -> Iterator[tuple[Phrase, int, int]]:
        """Each occurrence with its start and end, from the left."""
        words = phrase(text)
        if self._lengths.keys().isdisjoint(words):
            return
        spans = [match.span() for match in _TOKEN.finditer(text)]
        for at, word in enumerate(words):
            for length in sorted(self._lengths.get(word, ())):
                if at + length <= len(words) and words[at : at + length] in self._phrases:
                    yield words[at : at + length], spans[at][0], spans[at + length - 1][1]
