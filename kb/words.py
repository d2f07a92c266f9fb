"""Text as words that are alike whatever their case, accents, letter variants and punctuation."""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii
from opencc import OpenCC

from tablelink.common.ragged import Ragged, bare_kernel, numbers, offsets_of, subroutine

_STOP_WORDS = """a also an and are as at be been by for from had has he her his in is it its of on
or she that the to was were which who with"""
STOP_WORDS = pa.array(_STOP_WORDS.split(), pa.large_string())
_SPELLED = {"&": " and ", "'": "", "’": "", "`": ""}
# These stand for letters that were lost in decoding.
_SPELLED |= {"?": "", "\ufffd": ""}
# Arabic, Persian and Urdu keyboards give different code points for one letter.
_SPELLED |= dict(zip("يىےكةەہٱ", "یییکههها", strict=True))
# Variants in Japanese names that OpenCC does not list.
_SPELLED |= dict(zip("髙﨑𠮷邉ヶ", "高崎吉边ケ", strict=True))
# Accents, vowel points, the Arabic tatweel, variation selectors and invisible characters. The marks
# of kana, Thai and Indic scripts make another word, so they stay.
_IGNORED = re.compile(
    "[\u0300-\u036f\u1dc0-\u1dff\ufe20-\ufe2f\u0591-\u05c7\u064b-\u065f\u0670\u0640"
    "\ufe00-\ufe0f\U000e0100-\U000e01ef\u00ad\u200b-\u200f\ufeff]"
)
# Thai, Lao, Khmer, kana and Han are written without spaces, and Korean joins a name to its suffix,
# so each character counts as a word.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U0003ffff])"
)
_LOOSE_VOICING = re.compile("(?<=[\u3041-\u30ff]) +(?=[\u3099\u309a])")
_GREEK_WORD = re.compile("[α-ω]{3}")
_GREEK_NAMES = {
    code: f" {unicodedata.name(chr(code)).split()[-1].lower().replace('lamda', 'lambda')} "
    for code in range(ord("α"), ord("ω") + 1)
}
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
ROMAN = {"x" * (n // 10) + _ROMAN_UNITS[n % 10]: n for n in range(1, 40)}
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_SAME = {"saint": "st", "mount": "mt", "fort": "ft"}
# The others are also letters, names or words.
_SAME |= {r: str(n) for r, n in ROMAN.items() if r not in ("i", "v", "x", "xi", "xx", "xxx")}
_SAME |= {f"{n}{ending}": str(n) for n in range(1, 1000) for ending in ("st", "nd", "rd", "th")}
# "Third Avenue" is "3rd Avenue", but "Second" alone is not "2".
_SAME_IN_PHRASE = _SAME | {word: str(n) for n, word in enumerate(_ORDINALS.split(), 1)}
# "C++", "C#" and "C" are three things.
_SIGNS = re.compile(r"(?<=\w)[+#]{1,2}(?![\w+#])")
_KNOWN_WORDS = pa.concat_arrays([STOP_WORDS, pa.array(["", *ROMAN], pa.large_string())])
_BASE = np.uint64(0x100000001B3)
_SPREAD, _SLOT_SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(49)
_SPACE = 32


@cache
def _han_converters() -> tuple[OpenCC, OpenCC]:
    """From new Japanese forms to traditional ones, and from those to simplified ones."""
    return OpenCC("jp2t"), OpenCC("t2s", include_tofu_risk_dictionaries=False)


def _plain_form(letter: str) -> str:
    """What stands for a character that is already decomposed and in lower case."""
    if letter in _SPELLED:
        return _SPELLED[letter]
    category, name = unicodedata.category(letter), unicodedata.name(letter, "")
    if category[0] not in "LNM":
        return " "
    digit = category == "Nd" and not _UNSPACED.match(letter)
    if digit or name.startswith(("LATIN", "MODIFIER LETTER")):
        return "".join(filter(str.isalnum, anyascii(letter).lower()))
    if name.startswith("CJK"):
        traditional, simplified = _han_converters()
        return str(simplified.convert(traditional.convert(letter)))
    return letter


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        # A plain form may have a plainer one still.
        folded, before = chr(code), ""
        for _ in range(4):
            if folded != before:
                parts = _IGNORED.sub("", unicodedata.normalize("NFKD", folded).casefold())
                folded, before = "".join(map(_plain_form, parts)), folded
        self[code] = " ".join(_UNSPACED.split(folded))
        return self[code]


_FOLDING = _Folding()
# The same for bytes.translate, which is several times as fast.
_ASCII = bytes(ord(_FOLDING[code][:1] or " ") for code in range(128)) * 2
_ASCII_DROPPED = bytes(code for code in range(128) if not _FOLDING[code])
# The same for a kernel, by code point: the bytes of its form, the first in the lowest bits. It is
# _UNKNOWN until the character is met, and _SPECIAL where its neighbours matter, so that the text is
# left to `fold`. The last slot stands for all higher code points.
_UNKNOWN, _SPECIAL = -2, -1
_FORMS = np.full(0x10000, _UNKNOWN)
_FORM_BYTES = 7
# What `_segmented` may change: Greek letters, and those that compose with the one before.
_CONTEXTUAL = re.compile("[α-ω\u1100-\u11ff]")
_AMPERSAND, _SEMICOLON = b"&;"


def _packed(text: str) -> int:
    return int.from_bytes(text.encode(), "little")


def _learn_forms(codes: Iterable[int]) -> None:
    for code in codes:
        form = _FOLDING[code]
        is_plain = (
            chr(code) not in "+#\uffff"
            and len(form.encode()) <= _FORM_BYTES
            and not _CONTEXTUAL.search(form)
            and not any(unicodedata.category(letter)[0] == "M" for letter in form)
        )
        _FORMS[code] = _packed(form) if is_plain else _SPECIAL


_learn_forms(range(128))


# A block's texts are read more than once.
@lru_cache(maxsize=1 << 14)
def fold(text: str) -> str:
    """Lower-case words without accents, letter variants or punctuation, one space apart.

    Indexes are upgraded by folding their folded names again, so a change here must give the same
    for a text and for any earlier folding of it.
    """
    if ";" in text:
        # Tables that were scraped carelessly still hold character references.
        text = html.unescape(text)
    if "+" in text or "#" in text:
        text = _SIGNS.sub(lambda signs: signs[0].replace("+", " plus").replace("#", " sharp"), text)
    if text.isascii() and "&" not in text:
        text = text.encode().translate(_ASCII, _ASCII_DROPPED).decode()
    elif not (text := text.translate(_FOLDING)).isascii():
        text = _segmented(text)
    words = text.split()
    return " ".join(map((_SAME_IN_PHRASE if len(words) > 1 else _SAME).get, words, words))


def _segmented(text: str) -> str:
    """With a space around each character that is a word by itself."""
    if not _GREEK_WORD.search(text):
        # Outside Greek text a Greek letter is a symbol, and people also write its name.
        text = text.translate(_GREEK_NAMES)
    composed = unicodedata.normalize("NFC", _LOOSE_VOICING.sub("", text))
    return " ".join(_UNSPACED.split(composed))


def fold_all(texts: Iterable[str] | pa.Array | pa.ChunkedArray) -> pa.Array:
    """`fold` of each text. Most need no more than a table of forms, and a kernel does those."""
    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = pa.array(list(texts), pa.large_string())
    offsets, utf8 = Ragged.of_strings(texts)
    if utf8.max(initial=0) < 128:
        codes = utf8.astype(np.uint16)
    else:
        wide = np.frombuffer(str(utf8.data, "utf-8").encode("utf-32-le"), np.uint32)
        codes = np.minimum(wide, len(_FORMS) - 1).astype(np.uint16)
        offsets = offsets_of(numbers(pc.utf8_length(Ragged(offsets, utf8).strings())))
        rare = codes[codes > 127]
        _learn_forms(np.unique(rare[_FORMS[rare] == _UNKNOWN]).tolist())
    folded = Ragged(np.zeros_like(offsets), np.empty(_FORM_BYTES * len(codes) + 1, np.uint8))
    special = np.zeros(len(texts), bool)
    _fold_plain(Ragged(offsets, codes), _FORMS, _respelled_words(), folded, special)
    if not special.any():
        return folded.strings()
    others = [fold(text or "") for text in texts.filter(special).to_pylist()]
    return pc.replace_with_mask(folded.strings(), special, pa.array(others, pa.large_string()))


@cache
def _respelled_words() -> np.ndarray:
    """A hash table of words: the hash, 0 if free; its new spelling; whether also when alone."""
    hashes = _hash_bytes(Ragged.of_strings(pa.array(list(_SAME_IN_PHRASE))))[0]
    table = np.zeros((1 << 64 - int(_SLOT_SHIFT), 3), np.uint64)
    slots = (hashes * _SPREAD >> _SLOT_SHIFT).tolist()
    for word, hashed, slot in zip(_SAME_IN_PHRASE, hashes.tolist(), slots, strict=True):
        while table[slot, 0]:
            slot = (slot + 1) % len(table)
        table[slot] = hashed, _packed(_SAME_IN_PHRASE[word]), word in _SAME
    return table


@subroutine
def _slot_of(hashed: np.uint64, table: np.ndarray) -> int:
    """Where a hash is or belongs."""
    slot = int(np.int64(hashed * _SPREAD >> _SLOT_SHIFT))
    while table[slot, 0] != 0 and table[slot, 0] != hashed:
        slot = (slot + 1) % len(table)
    return slot


@subroutine
def _unpack(packed: np.uint64, text: np.ndarray, at: int) -> int:
    while packed != 0:
        text[at] = packed & np.uint64(0xFF)
        packed, at = packed >> np.uint64(8), at + 1
    return at


@bare_kernel
def _fold_plain(
    texts: Ragged, forms: np.ndarray, respelled: np.ndarray, folded: Ragged, special: np.ndarray
) -> None:
    """Fills `folded` from each text's code points, and marks those that are left to `fold`."""
    size = 0
    for row in range(len(special)):
        start, word, hashed, end = size, size, np.uint64(0), texts.offsets[row + 1]
        has_ampersand = has_semicolon = False
        for at in range(texts.offsets[row], end + 1):
            code = texts.values[at] if at < end else _SPACE
            form = forms[code]
            has_ampersand |= code == _AMPERSAND
            has_semicolon |= code == _SEMICOLON
            special[row] |= form < 0 or (has_ampersand and has_semicolon)
            while form > 0:
                byte, form = form & 0xFF, form >> 8
                if byte != _SPACE:
                    hashed = append_byte(hashed, byte)
                elif size == word:
                    continue
                else:
                    slot = _slot_of(hashed, respelled)
                    if respelled[slot, 0]:
                        # Whether a first word is alone is not known yet.
                        special[row] |= word == start and not respelled[slot, 2]
                        size = _unpack(respelled[slot, 1], folded.values, word)
                    word, hashed = size + 1, np.uint64(0)
                folded.values[size] = byte
                size += 1
        size = start if special[row] or size == start else size - 1
        folded.offsets[row + 1] = size


def split_words(folded: pa.Array) -> tuple[Ragged, pa.Array]:
    """The words of each folded text as positions in a list of distinct words, and that list."""
    texts = Ragged.of_strings(folded)
    most = int(np.count_nonzero(texts.values == _SPACE)) + texts.size
    split = Ragged(np.zeros_like(texts.offsets), np.empty(most, np.int32))
    words = Ragged(np.zeros(most + 1, np.int64), np.empty_like(texts.values))
    count = _split(texts, np.full(2 << most.bit_length(), -1, np.int32), split, words)
    words = Ragged(words.offsets[: count + 1].copy(), words.values[: words.offsets[count]].copy())
    return Ragged(split.offsets, split.values[: split.offsets[-1]]), words.strings()


@bare_kernel
def _split(texts: Ragged, slots: np.ndarray, split: Ragged, words: Ragged) -> int:
    """Fills `split` and `words`, and counts the words. `slots` is an empty hash table of them."""
    count = size = length = 0
    hashed, mask = np.uint64(0), len(slots) - 1
    for row in range(len(texts.offsets) - 1):
        end = texts.offsets[row + 1]
        for at in range(texts.offsets[row], end + 1):
            # Each word is written after the last distinct one, and stays if it is new.
            start = words.offsets[count]
            if at < end and texts.values[at] != _SPACE:
                words.values[start + length] = texts.values[at]
                hashed, length = append_byte(hashed, texts.values[at]), length + 1
            elif length:
                slot = np.int64(hashed * _SPREAD >> np.uint64(32)) & mask
                while slots[slot] >= 0 and not _is_word(words, slots[slot], start, length):
                    slot = (slot + 1) & mask
                if slots[slot] < 0:
                    slots[slot], words.offsets[count + 1] = count, start + length
                    count += 1
                split.values[size] = slots[slot]
                hashed, length, size = np.uint64(0), 0, size + 1
        split.offsets[row + 1] = size
    return count


@subroutine
def _is_word(words: Ragged, word: int, start: int, length: int) -> bool:
    """Whether the bytes from `start` are those of a word."""
    first = words.offsets[word]
    if words.offsets[word + 1] - first != length:
        return False
    same = 0
    while same < length and words.values[first + same] == words.values[start + same]:
        same += 1
    return same == length


class Spellings(NamedTuple):
    """What keys need to know of each word in a list.

    The hash is a polynomial, so that of two words run together is hash[a] * shift[b] + hash[b].
    """

    hash: np.ndarray
    shift: np.ndarray
    # The first four bytes, the first in the lowest bits.
    prefix: np.ndarray
    length: np.ndarray
    numeral: np.ndarray
    stop: np.ndarray

    @property
    def unspaced(self) -> np.ndarray:
        """Whether each word is one three-byte character, as those of scripts without spaces are."""
        return (self.length == 3) & (self.prefix & 0xF0 == 0xE0)


def spell(words: pa.Array) -> Spellings:
    text = Ragged.of_strings(words)
    hashes, shifts, prefixes, digits = _hash_bytes(text)
    known, places = _known_hashes()
    at = known[:-1].searchsorted(hashes)
    kind = np.where(known[at] == hashes, places[at], -1)
    return Spellings(
        hashes,
        shifts,
        prefixes,
        length=np.minimum(text.lengths, 255).astype(np.uint8),
        numeral=digits | (kind >= len(STOP_WORDS)),
        stop=(kind >= 0) & (kind < len(STOP_WORDS)),
    )


@cache
def _known_hashes() -> tuple[np.ndarray, np.ndarray]:
    """Those of _KNOWN_WORDS in order, and the position of each one's word."""
    hashes = _hash_bytes(Ragged.of_strings(_KNOWN_WORDS))[0]
    return np.unique(hashes, return_index=True)


@subroutine
def append_byte(hashed: np.uint64, byte: int | np.integer) -> np.uint64:
    return hashed * _BASE + np.uint64(byte)


def _hash_bytes(text: Ragged) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each word's hash, shift and prefix, and whether it has a digit."""
    hashes, shifts = np.zeros(text.size, np.uint64), np.ones(text.size, np.uint64)
    prefixes, digits = np.zeros(text.size, np.uint32), np.zeros(text.size, bool)
    _hash_words(text, hashes, shifts, prefixes, digits)
    return hashes, shifts, prefixes, digits


@bare_kernel
def _hash_words(
    text: Ragged, hashes: np.ndarray, shifts: np.ndarray, prefixes: np.ndarray, digits: np.ndarray
) -> None:
    for word in range(len(hashes)):
        for at in range(text.offsets[word + 1] - text.offsets[word]):
            byte = np.int64(text.values[text.offsets[word] + at])
            hashes[word] = append_byte(hashes[word], byte)
            shifts[word] *= _BASE
            prefixes[word] |= byte << 8 * at if at < 4 else 0
            digits[word] |= 48 <= byte <= 57
