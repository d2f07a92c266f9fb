"""The language of an index's titles: "Rat" is a rodent in English and a council in German."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa

from tablelink.kb.index import Index
from tablelink.kb.summaries.stored import Summary

_HOST = re.compile(r"https?://([^/?#]+)/", re.IGNORECASE)
_WIKIPEDIA = re.compile(r"([\w-]+)\.(?:m\.)?wikipedia\.org")
_SAMPLE = 200
# What most of a language's abstracts hold and few others do: its script, or its words for "is".
_MARKS = {
    "en": r"\b(?:the|is an?|was)\b",
    "de": r"\b(?:ist|und|eine?)\b",
    "fr": r"\b(?:est|sont|une)\b",
    "es": r"\b(?:es una?|fue|los)\b",
    "it": r"\b(?:è|sono|della)\b",
    "pt": r"\b(?:é|uma?|foi)\b",
    "nl": r"\b(?:een|het)\b",
    "sv": r"\b(?:är|och)\b",
    "pl": r"\b(?:w|się|jest)\b",
    "uk": "[іїє]",
    "ru": "[а-я]",
    "fa": "[پچگی]",
    "ar": "[\u0621-\u064a]",
    "ko": "[\uac00-\ud7a3]",
    "ja": "[\u3041-\u30ff]",
    "zh": "[\u4e00-\u9fff]",
}


def wikipedia_language(url: str) -> str | None:
    """None for a URL that is not of a Wikipedia."""
    wiki = _WIKIPEDIA.fullmatch(host_of(url))
    return wiki and ("en" if wiki[1] in ("simple", "www") else wiki[1])


def host_of(url: str) -> str:
    return host[1].lower() if (host := _HOST.match(url)) else ""


def is_foreign(url: str, index: Index) -> bool:
    """Whether a URL is of a Wikipedia in another language than the index's titles."""
    language = wikipedia_language(url)
    return language is not None and language not in _languages(index)


def is_own_wiki(url: str, index: Index) -> bool:
    """Whether a URL is of a wiki that the index is from, or of its language's Wikipedia."""
    is_wiki = wikipedia_language(url) or host_of(url) in index.store.info.get("wikis", {})
    return bool(is_wiki) and not is_foreign(url, index)


@lru_cache(maxsize=4)
def _languages(index: Index) -> frozenset[str]:
    """Those of the wikis that it was imported from, or else the one that its texts are in."""
    wikis = index.store.info.get("wikis", {})
    stated = {wikipedia_language(f"https://{host}/") or wikis[host] for host in wikis} - {""}
    if stated:
        return frozenset(stated)
    return frozenset(_written_language(index)[0].to_pylist())


@Summary
def _written_language(index: Index) -> tuple[pa.Array]:
    sample = np.unique(np.linspace(0, len(index) - 1, _SAMPLE).astype(int))
    texts = [text for text in index.entity_abstract.take(sample).to_pylist() if text]
    texts = texts or index.entity_title.take(sample).to_pylist()
    counts = {
        language: sum(re.search(mark, text) is not None for text in texts)
        for language, mark in _MARKS.items()
    }
    # A language that shares its script with a later one is listed first, and needs fewer texts.
    enough = max(0.7 * max(counts.values()), len(texts) / 3)
    return (pa.array([next((code for code, count in counts.items() if count >= enough), "en")]),)
