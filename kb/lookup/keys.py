"""The keys under which names are filed and mentions look for them.

They carry the paper's candidate rules (section 3.1). Redirects and disambiguation names are names
like any other; WHOLE is the exact match; SPELLING leads to fuzzy matches, a word at a time; WORD
and PAIR find names that contain n-grams of the mention, and WHOLE those that are one.
"""

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel, kernel
from tablelink.kb.words import Spellings, append_byte

WHOLE, WORD, PAIR, INITIAL, ACRONYM, SPELLING = range(6)
# How many names each kind of key keeps, the best known first. This bounds the cost of a lookup.
LIMITS = np.array([96, 40, 24, 8, 16, 6], np.int32)
_PAIRED_WORDS = 6
_LONGEST_SPAN = 8
_LONGEST_WORD = 24
_PREFIX = 5


@kernel
def key(kind: int, hashed: np.uint64) -> np.uint64:
    """SplitMix64's finaliser, which spreads a polynomial hash over all 64 bits."""
    mixed = hashed + np.uint64(kind + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@kernel
def word_keys(hashes: np.ndarray) -> np.ndarray:
    keys = np.empty(len(hashes), np.uint64)
    for word in range(len(hashes)):
        keys[word] = key(WORD, hashes[word])
    return keys


@bare_kernel
def _pair_key(first: int, second: int, words: Spellings) -> np.uint64:
    return key(PAIR, key(WORD, words.hash[first]) + key(WORD, words.hash[second]))


@bare_kernel
def _initial_key(text: np.ndarray, words: Spellings) -> np.uint64:
    return key(INITIAL, append_byte(words.hash[text[-1]], words.prefix[text[0]] & 0xFF))


@bare_kernel
def _run_together(text: np.ndarray, words: Spellings) -> np.uint64:
    hashed = np.uint64(0)
    for at, word in enumerate(text):
        # "M1.6" is not "M16".
        if at and words.numeral[text[at - 1]] and 48 <= words.prefix[word] & 0xFF <= 57:
            hashed = append_byte(hashed, 32)
        hashed = hashed * words.shift[word] + words.hash[word]
    return hashed


@kernel
def whole_keys(texts: Ragged, words: Spellings, kind: int) -> np.ndarray:
    """Spaces don't count, so "Mc Laurin" is "McLaurin" and "U.S.A." is "USA"."""
    keys = np.empty(len(texts.offsets) - 1, np.uint64)
    for row in range(len(keys)):
        text = texts.values[texts.offsets[row] : texts.offsets[row + 1]]
        keys[row] = key(kind, _run_together(text, words))
    return keys


@bare_kernel
def _rarest(text: np.ndarray, idf: np.ndarray, words: Spellings, best: np.ndarray) -> int:
    """Fill `best` with the rarest words that aren't stop words, and count them."""
    count = 0
    for word in text:
        if words.stop[word] or (count == len(best) and idf[word] <= idf[best[-1]]):
            continue
        count = min(count + 1, len(best))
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


@kernel
def part_keys(
    mentions: Ragged, words: Spellings, idf: np.ndarray, named: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The keys of names that are partly like each mention, as the two arrays of a Ragged.

    `idf` is 0 for words that the KB lacks. No name is sought inside a mention that is `named`.
    """
    offsets = np.zeros(len(mentions.offsets), np.int64)
    keys = np.empty((len(offsets) - 1) * _LONGEST_SPAN**2, np.uint64)
    rare = np.empty(_PAIRED_WORDS - 1, np.int32)
    count = 0
    for row in range(len(offsets) - 1):
        text = mentions.values[mentions.offsets[row] : mentions.offsets[row + 1]]
        if 2 <= len(text) <= 4:
            keys[count] = _initial_key(text, words)
            count += 1
        content = _rarest(text, idf, words, rare)
        for start in range(0 if named[row] else min(len(text), _LONGEST_SPAN)):
            for end in range(start + 1, min(len(text), _LONGEST_SPAN) + 1):
                # A common word inside a mention is somebody's name too, but hardly ever the answer.
                outer = start == 0 or end == len(text)
                telling = end - start > 1 or outer or (content and text[start] == rare[0])
                if end - start < len(text) and telling and not words.stop[text[end - 1]]:
                    keys[count] = key(WHOLE, _run_together(text[start:end], words))
                    count += 1
        while content and idf[rare[content - 1]] == 0:
            content -= 1
        for i in range(content):
            keys[count] = key(WORD, words.hash[rare[i]])
            count += i == 0
            for j in range(i):
                keys[count] = _pair_key(rare[i], rare[j], words)
                count += 1
        offsets[row + 1] = count
    return offsets, keys[:count]


@kernel
def context_keys(
    mentions: Ragged, contexts: Ragged, words: Spellings, idf: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each short mention's two rarest words, paired with each word of its context.

    This finds "Canada men's national ice hockey team" from "Canada" in a hockey table.
    """
    offsets = np.zeros(len(mentions.offsets), np.int64)
    keys = np.empty(2 * len(contexts.values), np.uint64)
    rare = np.empty(_PAIRED_WORDS - 1, np.int32)
    count = 0
    for row in range(len(offsets) - 1):
        text = mentions.values[mentions.offsets[row] : mentions.offsets[row + 1]]
        content = _rarest(text, idf, words, rare)
        for own in rare[: min(content, 2) if content <= 3 else 0]:
            for word in contexts.values[contexts.offsets[row] : contexts.offsets[row + 1]]:
                keys[count] = _pair_key(own, word, words)
                count += idf[own] > 0 and word not in text
        offsets[row + 1] = count
    return offsets, keys[:count]


@kernel
def respelled_keys(
    mentions: Ragged, usual: np.ndarray, others: Ragged, words: Spellings
) -> tuple[np.ndarray, np.ndarray]:
    """WHOLE keys of each mention in its words' `usual` spellings, and with any one changed."""
    offsets = np.zeros(len(mentions.offsets), np.int64)
    changes = others.offsets[mentions.values + 1] - others.offsets[mentions.values]
    keys = np.empty(len(offsets) + changes.sum(), np.uint64)
    count = 0
    for row in range(len(offsets) - 1):
        written = mentions.values[mentions.offsets[row] : mentions.offsets[row + 1]]
        text = usual[written]
        keys[count] = key(WHOLE, _run_together(text, words))
        count += len(text) > 0
        for at, word in enumerate(written[:_LONGEST_SPAN]):
            for other in others.values[others.offsets[word] : others.offsets[word + 1]]:
                text[at] = other
                keys[count] = key(WHOLE, _run_together(text, words))
                count += other != usual[word]
            text[at] = usual[word]
        offsets[row + 1] = count
    return offsets, keys[:count]


@kernel
def squeeze(text: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """UTF-8 words with each run of one letter written once, as the two arrays of a Ragged."""
    offsets = np.zeros(len(text.offsets), np.int64)
    kept = np.empty(len(text.values), np.uint8)
    count = 0
    for word in range(len(offsets) - 1):
        for byte in text.values[text.offsets[word] : text.offsets[word + 1]]:
            if count == offsets[word] or byte != kept[count - 1] or not 97 <= byte <= 122:
                kept[count] = byte
                count += 1
        offsets[word + 1] = count
    return offsets, kept[:count]


@kernel
def spelling_keys(squeezed: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Each word whole, its first letters, and the word less any one character.

    Words one edit apart share a key, and so do many that are two apart.
    """
    offsets = np.zeros(len(squeezed.offsets), np.int64)
    keys = np.empty(len(squeezed.values) + 2 * len(offsets), np.uint64)
    count = 0
    for row in range(len(offsets) - 1):
        word = squeezed.values[squeezed.offsets[row] : squeezed.offsets[row + 1]][:_LONGEST_WORD]
        head = np.uint64(0)
        for at in range(len(word)):
            if at == _PREFIX:
                keys[count] = key(SPELLING, head)
                count += 1
            if len(word) > 3 and word[at] & 0xC0 != 0x80:
                rest = at + 1
                while rest < len(word) and word[rest] & 0xC0 == 0x80:
                    rest += 1
                hashed = head
                for byte in word[rest:]:
                    hashed = append_byte(hashed, byte)
                keys[count] = key(SPELLING, hashed)
                count += 1
            head = append_byte(head, word[at])
        keys[count] = key(SPELLING, head)
        count += 1
        offsets[row + 1] = count
    return offsets, keys[:count]
