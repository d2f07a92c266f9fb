"""A block of texts, with their mentions and the words around those."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import number_groups, numbers, whole
from tablelink.kb.index import Index
from tablelink.model.texts.context_words import ContextWords
from tablelink.model.texts.cues import CUES, DEMONYM, mention_cues
from tablelink.model.texts.sports import Sport
from tablelink.model.texts.spotting import Spans, find_spans
from tablelink.model.texts.tokens import Tokens
from tablelink.model.texts.variants import shortenings

# From this `Sport.amount` on, a place's name may stand for a team.
LEAST_SPORT = 0.3


@dataclass(frozen=True)
class Reading:
    """A name is a text's mentions that are written alike. Candidates belong to names.

    Where mentions are given, the text's other names are read too, as evidence.
    """

    index: Index
    block: pa.Table
    texts: list[str]
    tokens: Tokens
    sport: Sport
    # The mentions to answer, and the name of each.
    mentions: Spans
    name: np.ndarray
    # Of each name: its first mention outside a headline, and how that is written.
    firsts: Spans
    written: list[str]
    # Its number of mentions, and the share of them that has each of CUES.
    repeats: np.ndarray
    cues: dict[str, np.ndarray]
    # A number that two names share if they are written alike but differ in sense: a sports
    # report's "Lyon" and "in Lyon", or "French wine" and "speaks French".
    spelling: np.ndarray
    # The name that follows it after a comma, as "Texas" follows "Paris"; or -1.
    qualifier: np.ndarray

    @classmethod
    def of(cls, block: pa.Table, index: Index) -> Self:
        """`block` is TEXTS."""
        texts = block["text"].to_pylist()
        tokens = Tokens.of(texts, index)
        spans, asked = _spans(block, texts, tokens, index)
        first, stop = spans.among(tokens)
        cues = mention_cues(tokens, first, stop)
        sport = Sport.of(tokens, len(texts), stop[cues["scored"]])

        # A headline's "LYON" is its text's "Lyon".
        strings = pa.array(spans.strings(texts), pa.string())
        in_capitals = pc.and_(pc.utf8_is_upper(strings), pc.greater(pc.utf8_length(strings), 3))
        spelled = pc.if_else(in_capitals, pc.utf8_title(strings), strings).dictionary_encode()
        spelling, _ = number_groups(spans.text, numbers(spelled.indices))
        other_sense = cues["locative"] & (sport.amount[spans.text] >= LEAST_SPORT)
        other_sense |= cues["of_language"] & numbers(pc.match_substring_regex(strings, DEMONYM))
        order = np.argsort(numbers(in_capitals), kind="stable")
        name, firsts = number_groups(spelling[order], other_sense[order])
        # Names keep their order within a text whatever other texts hold.
        firsts, name = np.unique(order[firsts][name][np.argsort(order)], return_inverse=True)

        repeats, qualifier = np.bincount(name), np.full(len(firsts), -1)
        qualified = np.flatnonzero(cues["before_name"][:-1] & (stop[:-1] == first[1:]))[::-1]
        qualifier[name[qualified]] = name[qualified + 1]
        return cls(
            index,
            block,
            texts,
            tokens,
            sport,
            spans.take(asked),
            name[asked],
            spans.take(firsts),
            strings.take(firsts).to_pylist(),
            repeats,
            {cue: np.bincount(name, cues[cue]) / repeats for cue in CUES},
            spelling[firsts],
            qualifier,
        )

    @property
    def asked(self) -> np.ndarray:
        """Whether each name has a mention to answer."""
        return np.bincount(self.name, minlength=len(self.written)) > 0

    @cached_property
    def sporting(self) -> np.ndarray:
        """How far each name stands where a sports report would mean a team, from 0 to 1."""
        return self.sport.amount[self.firsts.text] * (1 - self.cues["locative"])

    @cached_property
    def is_tag(self) -> np.ndarray:
        """Whether each name is a hashtag or a handle, with or without its sign."""
        places = zip(self.firsts.text.tolist(), self.firsts.start.tolist(), strict=True)
        signs = (self.texts[text][max(start - 1, 0) : start + 1] for text, start in places)
        return np.array(["#" in sign or "@" in sign for sign in signs], bool)

    def expanded(self, full: np.ndarray) -> Self:
        """With the mentions of each name given to the name in `full`."""
        reading = copy(self)
        # A copy keeps what is cached.
        vars(reading).update(
            name=full[self.name], repeats=np.bincount(full, self.repeats, len(full))
        )
        return reading

    @cached_property
    def shortenings(self) -> np.ndarray:
        return shortenings(self.firsts.text, self.written)

    @cached_property
    def words(self) -> ContextWords:
        return ContextWords.of(self.index, self.tokens, self.firsts, len(self.texts))


def _spans(
    block: pa.Table, texts: list[str], tokens: Tokens, index: Index
) -> tuple[Spans, np.ndarray]:
    """The given mentions and those found beside them, and whether each is to be answered."""
    lists = whole(block["spans"])
    eager = numbers(lists.is_null())
    bounds = numbers(lists.flatten().flatten()).astype(np.int64).reshape(-1, 2)
    given = Spans(numbers(pc.list_parent_indices(lists)).astype(np.int64), *bounds.T)
    found = find_spans(texts, tokens, index, eager)
    found = found.take(~_overlaps(found, given))
    spans = Spans(*map(np.concatenate, zip(given, found, strict=True)))
    asked = np.concatenate([np.ones(len(given.text), bool), eager[found.text]])
    order = np.lexsort((spans.start, spans.text))
    return spans.take(order), asked[order]


def _overlaps(found: Spans, given: Spans) -> np.ndarray:
    starts, ends = (given.text << 32 | side for side in given[1:])
    reach = np.maximum.accumulate(np.concatenate([[0], ends]))
    return (
        reach[np.searchsorted(starts, found.text << 32 | found.end)]
        > found.text << 32 | found.start
    )
