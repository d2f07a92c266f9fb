"""Word-by-word comparison of mentions with the names that their keys led to."""

from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged, kernel, slot, slots_for

# Shares are of a text's words, weighted by their idf.
MEASURES = (
    "mention_shared",  # of the mention, in the name as written
    "mention_alike",  # the same, counting respellings and abbreviations
    "name_shared",  # of the name, in the mention
    "name_in_context",  # of the name, only in the mention's context
    "rarest_missing",  # the idf of the rarest word of the mention that the name lacks
    "rarest_extra",  # and of the name, that is in neither mention nor context
    "numerals_missing",
    "numerals_extra",
    "same_ends",  # 1 for the first words, plus 2 for the last
)
# By the length of a word that is the start of another: an initial, or an abbreviation.
_CLIPPED_LIKENESS = (0.0, 0.55, 0.55, 0.65, 0.7)
# Marks by the lowest bits of their numbers rule out most words that are not in a context.
_MARKS = 1 << 12
_ONE = np.uint64(1)


class Words(NamedTuple):
    """Texts, with what the comparison needs of each word in them."""

    offsets: np.ndarray
    number: np.ndarray
    idf: np.ndarray
    prefix: np.ndarray
    length: np.ndarray
    numeral: np.ndarray


@kernel
def compare(
    mentions: Words,
    respellings: Ragged,
    likeness: np.ndarray,
    contexts: Ragged,
    names: Words,
    offsets: np.ndarray,
) -> np.ndarray:
    """MEASURES for each name. Those of mention i are names offsets[i] to offsets[i + 1].

    `respellings` has a row for each word of `mentions`, and `likeness` a value for each of its own.
    """
    measures = np.empty((offsets[-1], len(MEASURES)), np.float32)
    matched, marks = np.empty(len(mentions.number), np.float32), np.zeros(_MARKS, np.bool_)
    # Indexes are unsigned, which spares the check for a negative one at every read.
    for mention in range(len(offsets) - 1):
        first, last = np.uint64(mentions.offsets[mention]), np.uint64(mentions.offsets[mention + 1])
        around = contexts.values[contexts.offsets[mention] : contexts.offsets[mention + 1]]
        for number in around:
            marks[number & _MARKS - 1] = True
        for name in range(np.uint64(offsets[mention]), np.uint64(offsets[mention + 1])):
            for own in range(first, last):
                matched[own - first] = 0
            total = shared = in_context = extra = numerals = ends = 0.0
            start, end = np.uint64(names.offsets[name]), np.uint64(names.offsets[name + _ONE])
            for word in range(start, end):
                number, idf = names.number[word], names.idf[word]
                best, place = 0.0, first
                for own in range(first, last):
                    alike = 1.0 if mentions.number[own] == number else 0.0
                    for other in range(respellings.offsets[own], respellings.offsets[own + _ONE]):
                        if respellings.values[other] == number:
                            alike = likeness[other]
                    differences = np.int64(mentions.prefix[own] ^ names.prefix[word])
                    if differences & 0xFF == 0 and not (
                        names.numeral[word] and mentions.numeral[own]
                    ):
                        short = np.int64(min(mentions.length[own], names.length[word]))
                        if short <= 4 and differences & (1 << 8 * short) - 1 == 0:
                            alike = max(alike, _CLIPPED_LIKENESS[short])
                    if alike > best and alike > matched[own - first]:
                        best, place = alike, np.uint64(own)
                total += idf
                if best:
                    matched[place - first] = best
                    shared += best * idf
                    ends += (place == first) & (word == start)
                    ends += 2 * ((place + _ONE == last) & (word + _ONE == end))
                    continue
                is_around = False
                if marks[number & _MARKS - 1]:
                    for other in around:
                        is_around |= other == number
                if is_around:
                    in_context += idf
                else:
                    extra = max(extra, idf)
                    numerals += names.numeral[word]
            own_total = written = alike = missing = own_numerals = 0.0
            for own in range(first, last):
                idf, best = mentions.idf[own], matched[own - first]
                own_total += idf
                written += idf * (best == 1)
                alike += idf * best
                missing = max(missing, idf * (best == 0))
                own_numerals += mentions.numeral[own] & (best == 0)
            row = measures[name]
            row[0], row[1] = written / own_total, alike / own_total
            row[2], row[3] = shared / total, in_context / total
            row[4], row[5], row[6], row[7], row[8] = missing, extra, own_numerals, numerals, ends
        for number in around:
            marks[number & _MARKS - 1] = False
    return measures


@kernel
def best_of_each(entities: Ragged, scores: np.ndarray) -> np.ndarray:
    """For each value, the position of the best-scoring one that equals it in its row."""
    winners = np.empty(len(scores), np.int64)
    for row in range(len(entities.offsets) - 1):
        first, last = entities.offsets[row], entities.offsets[row + 1]
        table = np.full(slots_for(last - first), -1, np.int32)
        best = np.empty(len(table), np.int64)
        for item in range(first, last):
            at = winners[item] = slot(table, entities.values[item])
            if table[at] < 0 or scores[item] > scores[best[at]]:
                table[at], best[at] = entities.values[item], item
        for item in range(first, last):
            winners[item] = best[winners[item]]
    return winners
