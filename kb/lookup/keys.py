"""The keys under which names are filed and mentions look for them.

They carry the paper's candidate rules (section 3.1). Redirects and disambiguation names are names
like any other; WHOLE is the exact match; SPELLING leads to fuzzy matches, a word at a time; WORD
and PAIR find names that contain n-grams of the mention, and WHOLE those that are one.
"""

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel, kernel, subroutine
from tablelink.kb.words import Spellings, append_byte

WHOLE, WORD, PAIR, INITIAL, ACRONYM, SPELLING = range(6)
# How many names each kind of key keeps, the best known first. This bounds the cost of a lookup.
LIMITS = np.array([96, 40, 24, 8, 16, 6], np.int32)
_PAIRED_WORDS = 6
_LONGEST_SPAN = 8
_LONGEST_WORD = 24
_PREFIX = 5


@subroutine
def key(kind: int, hashed: np.uint64) -> np.uint64:
    """SplitMix64's finaliser, which spreads a polynomial hash over all 64 bits."""
    mixed = hashed + np.uint64(kind + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def word_keys(hashes: np.ndarray) -> np.ndarray:
    keys = np.empty(len(hashes), np.uint64)
    _word_keys(hashes, keys)
    return keys


@bare_kernel
def _word_keys(hashes: np.ndarray, keys: np.ndarray) -> None:
    for word in range(len(hashes)):
        keys[word] = key(WORD, hashes[word])


@subroutine
def _pair_key(first: int, second: int, words: Spellings) -> np.uint64:
    return key(PAIR, key(WORD, words.hash[first]) + key(WORD, words.hash[second]))


@subroutine
def _initial_key(text: np.ndarray, words: Spellings) -> np.uint64:
    return key(INITIAL, append_byte(words.hash[text[-1]], words.prefix[text[0]] & 0xFF))


@subroutine
def _run_together(text: np.ndarray, words: Spellings) -> np.uint64:
    hashed = np.uint64(0)
    for at in range(len(text)):
        word = text[at]
        # "M1.6" is not "M16".
        if at and words.numeral[text[at - 1]] and 48 <= words.prefix[word] & 0xFF <= 57:
            hashed = append_byte(hashed, 32)
        hashed = hashed * words.shift[word] + words.hash[word]
    return hashed


def whole_keys(texts: Ragged, words: Spellings, kind: int) -> np.ndarray:
    """Spaces don't count, so "Mc Laurin" is "McLaurin" and "U.S.A." is "USA"."""
    keys = np.empty(texts.size, np.uint64)
    _whole_keys(Ragged(texts.offsets, texts.values.astype(np.int32, copy=False)), words, kind, keys)
    return keys


@bare_kernel
def _whole_keys(texts: Ragged, words: Spellings, kind: int, keys: np.ndarray) -> None:
    for row in range(len(keys)):
        text = texts.values[texts.offsets[row] : texts.offsets[row + 1]]
        keys[row] = key(kind, _run_together(text, words))


@subroutine
def _rarest(text: np.ndarray, idf: np.ndarray, words: Spellings, best: np.ndarray) -> int:
    """Fill `best` with the rarest words that aren't stop words, and count them."""
    count = 0
    for word in text:
        if words.stop[word] or (count == len(best) and idf[word] <= idf[best[-1]]):
            continue
        count += count < len(best)
        at = count - 1
        while at and idf[word] > idf[best[at - 1]]:
            best[at] = best[at - 1]
            at -= 1
        best[at] = word
    return count


@kernel
def name_keys(
    names: Ragged, words: Spellings, idf: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys of each name: (key, row of `names`, kind)."""
    size = (len(names.offsets) - 1) * (3 + _PAIRED_WORDS * (_PAIRED_WORDS + 1) // 2)
    keys, rows, kinds = np.empty(size, np.uint64), np.empty(size, np.int32), np.empty(size, np.int8)
    rare = np.empty(_PAIRED_WORDS, np.int32)
    count = 0
    for row in range(len(names.offsets) - 1):
        name = names.values[names.offsets[row] : names.offsets[row + 1]]
        first = count
        keys[count], kinds[count] = key(WHOLE, _run_together(name, words)), WHOLE
        count += 1
        content = _rarest(name, idf, words, rare)
        for i in range(content):
            keys[count], kinds[count] = key(WORD, words.hash[rare[i]]), WORD
            for j in range(i):
                keys[count + 1 + j], kinds[count + 1 + j] = _pair_key(rare[i], rare[j], words), PAIR
            count += 1 + i
        if 2 <= len(name) <= 4:
            keys[count], kinds[count] = _initial_key(name, words), INITIAL
            count += 1
        if content >= 2:
            initials = np.uint64(0)
            for word in name:
                if not words.stop[word]:
                    initials = append_byte(initials, words.prefix[word] & 0xFF)
            keys[count], kinds[count] = key(ACRONYM, initials), ACRONYM
            count += 1
        elif len(name) == 1 and words.length[name[0]] > 3:
            # "ITA" is Italy.
            code = np.uint64(0)
            for at in range(3):
                code = append_byte(code, np.int64(words.prefix[name[0]]) >> 8 * at & 0xFF)
            keys[count], kinds[count] = key(ACRONYM, code), ACRONYM
            count += 1
        rows[first:count] = row
    return keys[:count], rows[:count], kinds[:count]


def part_keys(
    mentions: Ragged, contexts: Ragged, words: Spellings, idf: np.ndarray, named: np.ndarray
) -> tuple[Ragged, np.ndarray]:
    """The keys of names that are partly like each mention, and the place of its narrowest one.

    `idf` is 0 for words that the KB lacks. No name is sought inside a mention that is `named`.
    """
    room = np.empty(mentions.size * _LONGEST_SPAN**2 + 2 * len(contexts.values), np.uint64)
    offsets, narrowest = np.zeros(mentions.size + 1, np.int64), np.full(mentions.size, -1)
    rare = np.empty(_PAIRED_WORDS - 1, np.int32)
    _part_keys(mentions, contexts, words, idf, named, rare, Ragged(offsets, room), narrowest)
    return Ragged(offsets, room[: offsets[-1]]), narrowest


@bare_kernel
def _part_keys(
    mentions: Ragged,
    contexts: Ragged,
    words: Spellings,
    idf: np.ndarray,
    named: np.ndarray,
    rare: np.ndarray,
    found: Ragged,
    narrowest: np.ndarray,
) -> None:
    keys, count = found.values, 0
    for row in range(len(named)):
        text = mentions.values[mentions.offsets[row] : mentions.offsets[row + 1]]
        if 2 <= len(text) <= 4:
            keys[count] = _initial_key(text, words)
            count += 1
        content = known = _rarest(text, idf, words, rare)
        longest = 0 if named[row] else len(text) if len(text) < _LONGEST_SPAN else _LONGEST_SPAN
        for start in range(longest):
            for end in range(start + 1, longest + 1):
                # One inner word is tried as a name only if it is the mention's rarest.
                outer = (start == 0) | (end == len(text))
                likely = (end - start > 1) | outer | ((content > 0) & (text[start] == rare[0]))
                keys[count] = key(WHOLE, _run_together(text[start:end], words))
                count += likely & (end - start < len(text)) & ~words.stop[text[end - 1]]
        while known and idf[rare[known - 1]] == 0:
            known -= 1
        if known:
            keys[count], narrowest[row] = key(WORD, words.hash[rare[0]]), count + (known > 1)
            count += 1
        for i in range(known):
            for j in range(i):
                keys[count] = _pair_key(rare[i], rare[j], words)
                count += 1
        # This finds "Canada men's national ice hockey team" from "Canada" in a hockey table.
        for i in range(0 if content > 3 else known if known < 2 else 2):
            for at in range(contexts.offsets[row], contexts.offsets[row + 1]):
                keys[count] = _pair_key(rare[i], contexts.values[at], words)
                count += 1
        found.offsets[row + 1] = count


def respelled_keys(mentions: Ragged, usual: np.ndarray, others: Ragged, words: Spellings) -> Ragged:
    """WHOLE keys of each mention in its words' `usual` spellings, and with any one changed."""
    options = others.take(mentions.values)
    word, mention = options.rows, mentions.rows[options.rows]
    place = word - mentions.offsets[mention]
    kept = (options.values != usual[mentions.values[word]]) & (place < _LONGEST_SPAN)
    plain = np.flatnonzero(mentions.lengths)
    rows = np.append(plain, mention[kept])
    texts = mentions.mapped(usual).take(rows)
    texts.values[texts.offsets[len(plain) : -1] + place[kept]] = options.values[kept]
    return Ragged.grouped(rows, whole_keys(texts, words, WHOLE), mentions.size)


def squeezed(text: Ragged) -> Ragged:
    """UTF-8 words with each run of one letter written once."""
    letters, kept = text.values, np.ones(len(text.values) + 1, bool)
    kept[1:-1] = (letters[1:] != letters[:-1]) | (letters[1:] < 97) | (letters[1:] > 122)
    kept[text.offsets] = True
    return text.where(kept[:-1])


def spelling_keys(words: Ragged) -> Ragged:
    """Each squeezed word whole, its first letters, and the word less any one character.

    Words one edit apart share a key, and so do many that are two apart.
    """
    words = words.take(np.arange(words.size), _LONGEST_WORD)
    offsets = np.zeros(words.size + 1, np.int64)
    keys = np.empty(len(words.values) + 2 * words.size, np.uint64)
    _spelling_keys(words, Ragged(offsets, keys))
    return Ragged(offsets, keys[: offsets[-1]])


@bare_kernel
def _spelling_keys(words: Ragged, keys: Ragged) -> None:
    letters, count = words.values, 0
    for row in range(len(words.offsets) - 1):
        start, end, head = words.offsets[row], words.offsets[row + 1], np.uint64(0)
        for at in range(start, end):
            keys.values[count] = key(SPELLING, head)
            count += at - start == _PREFIX
            if end - start > 3 and letters[at] & 0xC0 != 0x80:
                rest, hashed = at + 1, head
                while rest < end and letters[rest] & 0xC0 == 0x80:
                    rest += 1
                for later in range(rest, end):
                    hashed = append_byte(hashed, np.int64(letters[later]))
                keys.values[count] = key(SPELLING, hashed)
                count += 1
            head = append_byte(head, np.int64(letters[at]))
        keys.values[count] = key(SPELLING, head)
        count += 1
        keys.offsets[row + 1] = count
