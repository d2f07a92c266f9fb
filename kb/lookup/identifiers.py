"""Entities by their ids, or by the values of a property that tells them apart: barcodes, tickers.

Any short code is some entity's by chance, so codes are judged a column at a time. A column must
hit more often than decoys, which are its codes with one character changed.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.kb.datatypes import Datatype
from tablelink.kb.index import Index
from tablelink.kb.lookup.holders import holders
from tablelink.kb.lookup.retrieval import knows
from tablelink.kb.summaries.stored import Summary

# Letters with digits, a few capitals, digits in groups, or a URL. Python and Arrow both read it.
CODE = (
    r"^(?:[\w./:#+-]*(?:[A-Za-z][./:#+-]*\d|\d[./:#+-]*[A-Za-z]|[A-Za-z]_)[\w./:#+-]*"
    r"|[A-Z]{1,5}(?:[.-][A-Z]{1,3})?|\+?\d+(?:[ /-]\d+)*[xX]?|https?://\S+)$"
)
_CODE = re.compile(CODE)
_NUMBER = re.compile(r"[\d +/-]+")
_DATE = re.compile(
    r"\d{4}-[01]\d-[0-3]\d|(?:1[5-9]|20)\d\d[-/]?[01]\d[-/]?[0-3]\d|\d\d?[-/]\d\d?[-/]\d{2,4}|\d{4}-\d\d"
)
_AMOUNT = re.compile(
    rf"\+?\d{{1,4}}(?:[a-z]{{1,2}})?|\d\d?[ /-]\d\d?|\d{{4}}[/-]\d{{4}}|{_DATE.pattern}"
)
# How the name of a property or column ends when its numbers are codes and not amounts.
_CODE_NAME = re.compile(r"(?:id|code|key|sku|number|numeric|\b(?:no|nr|num)|isbn\d*|zip)\W*$")
_NEXT = {
    a: b for run in (digits, ascii_uppercase, ascii_lowercase) for a, b in pairwise(run + run[0])
}

# The scheme of the entities' own ids. Other schemes are the numbers of properties.
_ID = -1
_LEAST_UNIQUE = 0.9
_SAMPLE = 24
_SHORT_NUMBER = 4
_BARCODE = 8

Hits = dict[str, dict[int, int]]


@dataclass(frozen=True)
class CodeColumn:
    header: str
    # Its distinct codes.
    codes: list[str]
    # Whether the user asked for it to be linked.
    is_wanted: bool
    # Given codes and their entities: how many of their rows name the entity in another cell.
    confirmed: Callable[[dict[str, int]], int]


class Identifiers(NamedTuple):
    # Each code's entity, or -1.
    entities: dict[str, int]
    # Whether they are plain numbers, which a table's own numbering would match as well.
    may_be_chance: bool


def has_identifiers(index: Index) -> bool:
    return bool(_id_forms(index).shapes or (index.value_uniqueness >= _LEAST_UNIQUE).any())


def identify(index: Index, columns: Sequence[CodeColumn]) -> list[Identifiers | None]:
    """For each column, its identifiers if it holds any."""
    samples = [sorted(c.codes)[:: 1 + (len(c.codes) - 1) // _SAMPLE] for c in columns]
    pairs = list(zip(columns, samples, strict=True))
    values = (sample for column, sample in pairs if _may_be_values(index, column, sample))
    hits = _look_up(index, chain(*samples), chain(*values))
    found: list[Identifiers | None] = []
    for column, sample in pairs:
        counts = Counter(scheme for code in sample for scheme in hits.get(code, ()))
        ranked = sorted(counts, key=lambda s: (not _says(column, s, index), -counts[s], s))
        scheme = next((s for s in ranked[:3] if _holds(index, column, sample, s, hits)), None)
        if scheme is None:
            found.append(None)
            continue
        every = _look_up(index, column.codes, column.codes * (scheme != _ID))
        entities = {code: every.get(code, {}).get(scheme, -1) for code in column.codes}
        is_plain = all(code.isdecimal() and len(code) < _BARCODE for code in sample)
        is_stated = column.is_wanted or _says(column, scheme, index)
        found.append(Identifiers(entities, is_plain and not is_stated))
    return found


def _may_be_values(index: Index, column: CodeColumn, sample: list[str]) -> bool:
    """Small numbers, scores and dates are a property's codes only if the header says so."""
    if column.is_wanted or not all(map(_AMOUNT.fullmatch, sample)):
        return True
    header = column.header.casefold()
    return bool(_CODE_NAME.search(header)) or _letters(header) in _property_names(index)


@lru_cache(maxsize=4)
def _property_names(index: Index) -> frozenset[str]:
    unique = index.value_property_names.filter(index.value_uniqueness >= _LEAST_UNIQUE)
    return frozenset(map(_letters, unique.to_pylist()))


def _holds(index: Index, column: CodeColumn, sample: list[str], scheme: int, hits: Hits) -> bool:
    entities = {code: hits[code][scheme] for code in sample if scheme in hits.get(code, ())}
    share, longest = len(entities) / len(sample), max(map(len, entities))
    is_numeric = all(map(_NUMBER.fullmatch, entities))
    if share < (0.3 if longest > 5 else 0.5) or (
        is_numeric and _are_amounts(index, scheme, entities)
    ):
        return False
    names = int(knows(index, sample).sum())
    if names >= len(entities):
        return False
    if _says(column, scheme, index) or (column.is_wanted and 2 * names < len(entities)):
        return True
    counts_rows = is_numeric and _are_consecutive(column.codes)
    if counts_rows and not _CODE_NAME.search(column.header.casefold()):
        return False
    if 2 * column.confirmed(entities) >= max(len(entities), 3):
        return True
    if counts_rows or longest <= (_SHORT_NUMBER if is_numeric else 1):
        return False
    if len(entities) == 1 and longest < (3 if scheme == _ID and not is_numeric else _BARCODE):
        return False
    # Where a code has a prefix, decoys change its letters: the numbers after it may all be taken.
    has_prefix = not (is_numeric or all(map(str.isalpha, entities)))
    has_prefix &= longest > (2 if scheme == _ID else 4)
    changed = str.isalpha if has_prefix else str.isalnum
    decoys = [decoy for code in sample for decoy in _decoys(code, changed)]
    lucky = _look_up(index, decoys, decoys * (scheme != _ID))
    chance = (sum(scheme in lucky.get(decoy, ()) for decoy in decoys) + 0.1) / (len(decoys) + 1)
    odds = 30 if has_prefix or longest >= _BARCODE else 1000
    return share > chance and len(sample) * _divergence(share, chance) >= math.log(odds)


def _divergence(share: float, chance: float) -> float:
    """The log-likelihood ratio, for each code, of hits at this share against hits by chance."""
    return sum(p * math.log(p / q) for p, q in ((share, chance), (1 - share, 1 - chance)) if p)


def _decoys(code: str, changed: Callable[[str], bool]) -> list[str]:
    decoys = []
    for at in [at for at, char in enumerate(code) if char in _NEXT and changed(char)][-6:]:
        char = code[at]
        for _ in range(4):
            char = _NEXT[char]
            decoys.append(code[:at] + char + code[at + 1 :])
    return decoys


def _are_consecutive(codes: list[str]) -> bool:
    """Whether numbers count rows or ranks, in which ties leave small gaps."""
    values = sorted(int(code) for code in codes if code.isdecimal())
    return len(values) > 1 and all(0 < after - before <= 2 for before, after in pairwise(values))


def _are_amounts(index: Index, scheme: int, codes: Iterable[str]) -> bool:
    """Populations and birthdays can be unique too, but are not identifiers."""
    if scheme != _ID and index.value_datatypes[scheme] in (Datatype.DATE, Datatype.YEAR):
        return True
    if scheme == _ID or _CODE_NAME.search(_name(index, scheme)):
        return False
    lengths = [len(code) for code in codes]
    is_padded = any(code.startswith("0") and len(code) > 2 for code in codes)
    is_even = min(lengths) >= _BARCODE and max(lengths) - min(lengths) <= (min(lengths) > 11)
    is_round = all(code.endswith("00") for code in codes)
    return all(map(_DATE.fullmatch, codes)) or is_round or not (is_padded or is_even)


def _name(index: Index, scheme: int) -> str:
    return str(index.value_property_names[scheme].as_py()).casefold().replace("_", " ")


def _says(column: CodeColumn, scheme: int, index: Index) -> bool:
    """Whether the header names the property. A header "id" may mean the table's own."""
    return scheme != _ID and _letters(column.header) == _letters(_name(index, scheme)) != ""


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _look_up(index: Index, ids: Iterable[str], values: Iterable[str]) -> Hits:
    """For each code, the schemes in which exactly one entity has it, with that entity."""
    hits: Hits = {}
    forms, listed = _id_forms(index), list(set(ids))
    for form in forms.spellings():
        asked = [(code, id) for code in listed if _shape(id := form(code)) in forms.shapes]
        for (code, _), entity in zip(asked, index.find([id for _, id in asked]), strict=True):
            if entity >= 0:
                hits.setdefault(code, {}).setdefault(_ID, int(entity))
    unique, listed = index.value_uniqueness >= _LEAST_UNIQUE, list(set(values))
    if listed and unique.any() and len(found := holders(index, listed, properties=unique)):
        owners: dict[tuple[str, int], set[int]] = {}
        for at, entity, scheme, value in zip(*found.to_pydict().values(), strict=True):
            if _CODE.match(value):
                owners.setdefault((listed[at], scheme), set()).add(entity)
        for (code, scheme), entities in owners.items():
            if len(entities) == 1:
                hits.setdefault(code, {})[scheme] = entities.pop()
    return hits


@dataclass(frozen=True)
class _IdForms:
    # Of the ids that are codes. Ids made from titles are found as names are.
    shapes: frozenset[str]
    # What people leave off: "http://www.wikidata.org/entity/", and the zeros of "0000001750".
    prefix: str
    width: int

    def spellings(self) -> list[Callable[[str], str]]:
        return [str, lambda code: self.prefix + code.zfill(self.width)] if self.shapes else []


def _shape(code: str) -> str:
    return re.sub(r"[^\W_]+", "a", code)


@lru_cache(maxsize=4)
def _id_forms(index: Index) -> _IdForms:
    [sampled] = _sampled_codes(index)
    if not (codes := sampled.to_pylist()):
        return _IdForms(frozenset(), "", 0)
    prefix = Counter(re.sub(r"[^/#:]*$", "", id) for id in codes).most_common(1)[0][0]
    padded = [len(rest) for id in codes if re.fullmatch(r"0\d+", rest := id.removeprefix(prefix))]
    return _IdForms(frozenset(map(_shape, codes)), prefix, max(padded, default=0))


@Summary
def _sampled_codes(index: Index) -> tuple[pa.Array]:
    """Some ids that are codes, unless those are rare."""
    sample = np.unique(np.linspace(0, len(index) - 1, 400).astype(int))
    ids, titles = (part.take(sample).to_pylist() for part in (index.entity_id, index.entity_title))
    codes = [
        id
        for id, title in zip(ids, titles, strict=True)
        if _CODE.match(id) and ("://" in id or _letters(title)[:4] not in _letters(id))
    ]
    return (pa.array(codes if 10 * len(codes) >= len(ids) else [], pa.string()),)
