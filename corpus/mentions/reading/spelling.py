"""Text that a wrong encoding or a wrong keyboard has garbled."""

import re
import unicodedata
from functools import cache

_LONGEST = 2000
_LATIN = "A-Za-z"
# Small Greek letters but for omicron are symbols in Latin text, as in "TNFα".
_FOREIGN = "Α-ΩοЀ-ӿ"
_MIXED = re.compile(f"[{_LATIN}][{_FOREIGN}]|[{_FOREIGN}][{_LATIN}]")
_WORD = re.compile(r"[^\W\d_]+")


def _misread_utf8(encoding: str) -> str:
    """A pattern for the first bytes of a UTF-8 character, as a one-byte encoding shows them."""
    of_two, of_more, next_byte = (
        re.escape(bytes(range(*codes)).decode(encoding, "ignore"))
        for codes in ((0xC2, 0xE0), (0xE0, 0xF5), (0x80, 0xC0))
    )
    return f"[{of_two}][{next_byte}\x80-\x9f]|[{of_more}][{next_byte}\x80-\x9f]{{2}}"


# Loading ftfy takes as long as linking thousands of cells, and most text has no such pair.
_MOJIBAKE = re.compile(f"{_misread_utf8('cp1252')}|[a-z]Ã|[√≈ƒ][^\x00-\x7f]|‚Ä")
# Quicker to search for than either.
_SUSPECT = re.compile(f"[{_FOREIGN}Ã]|[Â-ô√≈ƒ‚][^\x00-\x7f]")


def respellings(texts: list[str]) -> dict[str, str]:
    """Those that are garbled, and what they mean."""
    suspects = filter(_SUSPECT.search, set(texts))
    return {text: meant for text in suspects if (meant := respelled(text) or text) != text}


def respelled(text: str) -> str:
    """Reads "VÃ¤xjÃ¶" as Växjö, and "Аcer" with a Cyrillic А as Acer."""
    if len(text) > _LONGEST:
        return text
    if _MOJIBAKE.search(text):
        from ftfy import fix_encoding

        # Its last byte may have been trimmed as a space.
        text = fix_encoding(f"{text} ").removesuffix(" ")
    return _in_one_script(text) if _MIXED.search(text) else text


def _in_one_script(text: str) -> str:
    to_latin, to_cyrillic = _look_alikes()
    latin = text.translate(to_latin)
    if not re.search(f"[{_FOREIGN}]", latin):
        return latin

    def mended(word: re.Match[str]) -> str:
        forms = (word[0].translate(table) for table in (to_cyrillic, to_latin))
        whole = (form for form in forms if not _MIXED.search(form))
        return next(whole, word[0]) if _MIXED.search(word[0]) else word[0]

    return _WORD.sub(mended, text)


@cache
def _look_alikes() -> tuple[dict[int, str], dict[int, str]]:
    """From Unicode's list of confusable characters: to Latin letters, and to Cyrillic ones."""
    from confusable_homoglyphs.confusables import confusables_data

    to_latin, to_cyrillic = dict[int, str](), dict[int, str]()
    for letter in sorted(filter(re.compile(f"[{_FOREIGN}]").fullmatch, confusables_data)):
        for twin in confusables_data[letter]:
            # The list has "l" for all that looks like a capital I.
            latin = "I" if twin["c"] == "l" and letter.isupper() else twin["c"]
            if re.fullmatch(f"[{_LATIN}]", latin) and latin.isupper() == letter.isupper():
                to_latin[ord(letter)] = latin
                if unicodedata.name(letter).startswith("CYRILLIC"):
                    to_cyrillic.setdefault(ord(latin), letter)
    return to_latin, to_cyrillic
