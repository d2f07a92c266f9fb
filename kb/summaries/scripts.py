"""The scripts that a KB's names are written in."""

import unicodedata
from collections import Counter
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.kb.index import Index
from tablelink.kb.summaries.stored import Summary

_SAMPLE = 1000
# A KB has a script if this share of its names are in it.
_LEAST_SHARE = 0.02


@Summary
def name_scripts(index: Index) -> tuple[pa.Array]:
    names = index.name_text.take(np.arange(0, size := index.info["names"], 1 + size // _SAMPLE))
    counts = Counter(map(script_of, names.to_pylist()))
    scripts = [name for name, count in counts.items() if count >= _LEAST_SHARE * len(names)]
    return (pa.array(scripts, pa.large_string()),)


@lru_cache(maxsize=4)
def _scripts(index: Index) -> list[str]:
    return list(name_scripts(index)[0].to_pylist())


def in_other_script(texts: pa.Array, index: Index) -> np.ndarray:
    """Whether most letters of each text are of a script that the KB's names lack."""
    scripts, is_other = _scripts(index), np.zeros(len(texts), bool)
    pattern = r"[^\p{Latin}\PL]" if "LATIN" in scripts else r"\pL"
    at = np.flatnonzero(numbers(pc.match_substring_regex(texts, pattern)))
    is_other[at] = [script_of(text) not in scripts for text in texts.take(at).to_pylist()]
    return is_other


def script_of(text: str) -> str:
    """That of most of its letters, by the first word of their Unicode names; "" without any."""
    scripts = Counter(map(_script_of_letter, filter(str.isalpha, text)))
    return max(scripts, key=scripts.__getitem__, default="")


@cache
def _script_of_letter(letter: str) -> str:
    return unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "?").split()[0]
