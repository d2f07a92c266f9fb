"""Counting which edits of a name leave its entity the same, for the features of word edits.

    python -m tablelink.model.training.edit_counts OUTPUT KB...

Two names are an edit apart if they are equal but for one word, which one of them may lack. The edit
is harmless where one entity bears both.
"""

import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.numpy
from scipy import sparse

from tablelink.common.ragged import number_groups
from tablelink.kb.build.name_table import ALIAS, FROM_ABSTRACT, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.keys import word_keys
from tablelink.kb.resolve import resolve_kb
from tablelink.kb.words import fold_all, spell, split_words
from tablelink.model.tables.jhstabel.features.word_edits import SCALE, EditTable, edit_keys
from tablelink.model.training.name_variants import Variants, nicknames

_MOST_WORDS = 6
# What is left of a name without one word says little if more names than this share it.
_MOST_SHARING = 40
# A word with fewer uses is not taken for a real one, and a swap needs this many cases,
# of which a harmless one counts twice.
_LEAST_USES, _LEAST_CASES = 6, 3
# Before any case is seen, an edit has these many harmless and harmful ones.
_PRIOR = 0.1, 1.5
# KBs seldom list a firm with each legal form, or a person with each honour, so some are generated.
_RESTATED = 60_000
# The log odds of a listed nickname that the KBs are silent on.
_NICKNAME = 0.5


def count_edits(indexes: Sequence[Index]) -> EditTable:
    parts = [part for index in indexes for part in _names(index)]
    split, words = split_words(pa.concat_arrays([texts for texts, _ in parts]))
    owners = [np.stack([np.full(len(e), at // 2), e]) for at, (_, e) in enumerate(parts)]
    entity = number_groups(*np.hstack(owners))[0]
    uses = np.bincount(split.values)
    is_short = split.lengths <= _MOST_WORDS
    split, entity = split.take(np.flatnonzero(is_short)), entity[is_short]

    # A name's hash is the sum of its words', so their order does not count.
    spellings = spell(words)
    hashes = word_keys(spellings.hash)[split.values]
    whole = np.zeros(split.size, np.uint64)
    np.add.at(whole, split.rows, hashes)
    # One entry for each name less each word, and one less no word, which is the last word number.
    several = split.lengths[split.rows] > 1
    rest = np.append((whole[split.rows] - hashes)[several], whole)
    word = np.append(split.values[several], np.full(split.size, len(words)))
    entity = np.append(entity[split.rows][several], entity)
    context = np.unique(rest, return_inverse=True)[1]
    sharing = np.bincount(context[number_groups(context, word)[1]])[context]
    kept = (sharing > 1) & (sharing <= _MOST_SHARING)
    context, word, entity = context[kept], word[kept], entity[kept]

    def together(rows: np.ndarray) -> sparse.csr_array:
        """How many rows have each two words."""
        at = number_groups(rows, word)[1]
        has = sparse.csr_array(
            (np.ones(len(at)), (rows[at], word[at])), (rows.max() + 1, len(words) + 1)
        )
        return sparse.csr_array(sparse.triu(has.T @ has, 1))

    cases, harmless = together(context).tocoo(), together(number_groups(context, entity)[0])
    first, second = cases.coords
    same = np.minimum(harmless[first, second], cases.data)
    odds = np.log((same + _PRIOR[0]) / (cases.data - same + _PRIOR[1]))
    is_drop = second == len(words)
    dropping = np.full(len(words), np.log(_PRIOR[0] / _PRIOR[1]))
    dropping[first[is_drop]] = odds[is_drop]
    real = np.flatnonzero(uses >= _LEAST_USES)
    swaps = np.flatnonzero(~is_drop & (cases.data + same >= _LEAST_CASES))
    swaps = swaps[~spellings.numeral[first[swaps]] | ~spellings.numeral[second[swaps]]]
    keys = edit_keys(spellings.hash)
    keys = np.append(keys[real], keys[first[swaps]] + keys[second[swaps]])
    keys, odds = np.append(keys, _nickname_keys()), np.append(dropping[real], odds[swaps])
    odds = np.append(odds, np.full(len(keys) - len(odds), _NICKNAME))
    # Where the KBs have counted a nickname, that comes first and stands.
    keys, at = np.unique(keys, return_index=True)
    return EditTable(keys, np.rint(SCALE * odds[at]).clip(-127, 127).astype(np.int8))


def _nickname_keys() -> np.ndarray:
    pairs = [(name, short) for name, shorts in nicknames().items() for short in shorts]
    names, shorts = (edit_keys(spell(fold_all(side)).hash) for side in zip(*pairs, strict=True))
    return names + shorts


def _names(index: Index) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """Folded names with their entities: the KB's own, and then some that are made from those."""
    listed = np.flatnonzero(index.name_origin & (TITLE | ALIAS | FROM_ABSTRACT))
    yield index.name_text.take(listed), index.name_entity[listed]
    # A middle name would hide that "William Jefferson Clinton" is "Bill Clinton".
    full = np.flatnonzero((index.name_origin == FROM_ABSTRACT) & (index.name_words.lengths == 3))
    made = [" ".join(name.split()[::2]) for name in index.name_text.take(full).to_pylist()]
    rng = random.Random(0)
    drawn = rng.choices(range(len(index)), k=min(_RESTATED, len(index)))
    made += map(Variants(rng).affixed, index.entity_title.take(drawn).to_pylist())
    yield fold_all(made), np.append(index.name_entity[full], drawn)


if __name__ == "__main__":
    table = count_edits([Index.open(resolve_kb(kb)) for kb in sys.argv[2:]])
    Path(sys.argv[1]).write_bytes(safetensors.numpy.save(table._asdict()))
