"""Learns corpus/shipped/stock_words.json: what tables say that names nothing, and small words.

    pip install wordfreq
    python benchmarks/stock_words.py

The labels are the editors' links in the training tables. A multilingual encoder then finds the
translations of the stock words among each language's commonest words.
"""

import calendar
import json
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow.csv
import wordfreq

from common import index, labelled
from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.finding.lines import lines_of
from tablelink.corpus.mentions.finding.vocabulary import (
    STOCK_WORDS_FILE,
    VALUE_WORDS_FILE,
    letters_of,
)
from tablelink.corpus.readers import read_tables
from tablelink.corpus.shape import is_numeric
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.index import Index
from tablelink.model.tables.index_names import IndexNames
from tablelink.model.tables.jhstabel.encoders.files import MULTILINGUAL, encoder_folder
from tablelink.model.tables.jhstabel.encoders.sentences import SentenceEncoder

SETS = "wikipages/train", "wikitables/train", "webtables/wiki-link-train"
SPACED, UNSPACED = "cs da de es fr it nl pl pt ru sv tr", "ja zh"
# Of each language, how many words may be translations, and the least cosine of one.
COMMONEST, LEAST_COSINE = 6000, 0.88
# A function word is at least this share of its language's running text.
FUNCTION_FREQUENCY = 0.002
MOST_LINKED = 0.25
SOURCE = (
    "Learned from tables of Wikipedia (CC BY-SA), with the word frequencies of wordfreq "
    f"(Speer 2022, CC BY-SA 4.0) and {MULTILINGUAL} (Apache 2.0)"
)
_INNER = re.compile(r"(?<!\S)[A-Z]\S*\w (?=([a-z]{1,10}) ([A-Z]\w*))")


def cldr_words(kind: str) -> list[str]:
    return json.loads(VALUE_WORDS_FILE.read_bytes())[kind].split("|")


def labelled_lines(name: str) -> pd.DataFrame:
    """The lines of a set's cells, with the texts that editors linked in each cell."""
    source, labels = labelled(name)
    tables = to_arrow([item for item in read_tables(str(source)) if isinstance(item, Table)])
    cells = Cells.of(tables)
    lines = lines_of(cells).select(["table", "row", "col", "mention"]).to_pandas()
    filled = np.flatnonzero(cells.in_body & (cells.text.to_pandas() != ""))
    column = cells.columns(filled)
    numeric = np.bincount(column, list(map(is_numeric, cells.text.take(filled).to_pylist())))
    shares = np.zeros(len(cells.text))
    shares[filled] = (numeric / np.bincount(column))[column]
    table, row, col = (lines[key].to_numpy() for key in ("table", "row", "col"))
    lines["among_numbers"] = shares[cells.number(table, row, col)] > 0.5
    lines["is_last"] = row == np.diff(cells.first_row)[table] - 1
    lines["page"], lines["table_id"] = (
        tables[key].to_numpy()[table] for key in ("url", "table_id")
    )
    gold = pd.read_csv(labels, keep_default_na=False, dtype={"mention": str})
    links = gold.groupby(["table_id", "row", "col"])["mention"].agg("\n".join).rename("links")
    lines = lines.join(links, on=links.index.names).fillna({"links": ""})
    return lines.assign(linked=lines["links"] != "", words=lines["mention"].map(letters_of))


def seldom_linked(lines: pd.DataFrame, key: str, least_pages: int) -> pd.DataFrame:
    """Pages count once, and as linked if any repeat is: editors link only the first."""
    lines = lines.assign(is_plain=lines["mention"].str[1:].str.islower())
    pages = (
        lines.groupby([key, "page"])[["linked", "among_numbers", "is_last", "is_plain"]]
        .max()
        .groupby(key)
    )
    found = pages.mean().assign(pages=pages.size())
    return found[(found["pages"] >= least_pages) & (found["linked"] <= MOST_LINKED)]


def written_forms(kb: Index) -> Counter[str]:
    """How often the abstracts write each word each way, inside a sentence."""
    abstracts = (text[:400].split() for text in kb.entity_abstract.to_pylist() if text)
    return Counter(w for words in abstracts for before, w in pairwise(words) if before[-1] != ".")


def stock_words(lines: pd.DataFrame, kb: Index, lower: set[str]) -> dict[str, set[str]]:
    has_digit, size = lines["mention"].str.contains(r"\d"), lines["words"].map(len)
    bare = lines[~has_digit & size.between(1, 3)]
    texts = seldom_linked(bare.assign(text=bare["words"].map(" ".join)), "text", 3)
    # "Gold" and "Actor" are seldom linked too, but they are things, and the KB has them.
    is_thing = kb.find([text.capitalize().replace(" ", "_") for text in texts.index]) >= 0
    namesakes = IndexNames(kb).namesakes(list(texts.index))
    is_thing |= np.array([any(each.is_title for each in found) for found in namesakes]) & (
        texts["pages"] < 15
    )
    is_common = np.array([lower.issuperset(text.split()) for text in texts.index]) & (
        texts["is_plain"] > 0.3
    )
    is_placeholder = texts["among_numbers"] * texts["pages"] >= 4
    is_placeholder &= is_common | (texts["among_numbers"] >= 0.25)
    # Two letters are more often a state or a position than a word.
    stock = texts[
        ((is_common & ~is_thing & (texts["linked"] <= 0.15)) | is_placeholder)
        & (texts.index.str.len() > 2)
    ]
    answers = texts.index[texts["pages"] >= 20].intersection(cldr_words("answers"))
    reader = pyarrow.csv.ConvertOptions()
    said = filter(str.isalpha, reader.null_values + reader.true_values + reader.false_values)

    counted = lines[has_digit & size.between(1, 2)].explode("words")
    counted["is_small"] = list(map(str.__contains__, counted["mention"], counted["words"]))
    beside = seldom_linked(counted, "words", 4).query("linked <= 0.2").index
    small = counted.groupby("words")["is_small"].mean()
    # In the tables' own language a month may come before its day, or stand alone.
    dates = calendar.month_name, calendar.month_abbr, calendar.day_name
    dated = {name.lower() for names in dates for name in names}
    return {
        "stock": {*stock.index, *answers, *dated, *map(str.lower, said)},
        "totals": set(stock.query("is_last >= 0.8 and pages >= 15").index),
        "with_numbers": {*dated, *(w for w in beside if w in lower or small[w] > 0.5)},
    }


def small_words(lines: pd.DataFrame, kb: Index, forms: Counter[str]) -> dict[str, set[str]]:
    """`lines` are of pages whose labels are the links' own texts."""
    met = pd.DataFrame(
        (match[1], f"{match[0]}{match[1]} {match[2]}", links, line.count(" ") > 8)
        for line, links in lines.loc[lines["linked"], ["mention", "links"]].to_numpy()
        for match in _INNER.finditer(line)
    ).drop_duplicates(1)
    met["inside"] = list(map(str.__contains__, met[2], met[1]))
    anywhere, in_prose = (
        rows.groupby(0)["inside"].agg(["size", "mean"]).query("size >= 15")["mean"]
        for rows in (met, met[met[3]])
    )
    titles = kb.entity_title.to_pylist()
    counts = Counter(match[1] for title in titles for match in _INNER.finditer(title))
    in_titles = {word for word, uses in counts.items() if uses >= 40 and len(word) < 5}
    english = function_words("en", FUNCTION_FREQUENCY / 2)
    # "plus" and "hat" are function words elsewhere, and "Ben" and "Will" start names.
    others = {w for code in SPACED.split() for w in function_words(code, FUNCTION_FREQUENCY)}
    prose = english | {word for word in others if len(word) > 1 and forms[word] < 100}
    prose.update(anywhere.index[anywhere < 0.1])
    # A title's small words join capitals, but for English ones that editors' links stop at.
    joining = {word for word in in_titles if forms[word] < 20 * counts[word]} - english
    return {
        "in_names": joining | set(in_prose.index[in_prose >= 0.5]),
        # The KB has too few titles in other languages to show theirs: "Museum voor Schone Kunsten".
        "in_titles": in_titles | (others & prose) - english,
        "in_sentences": {word for word in prose if forms[word.title()] < 100 + forms[word] / 20},
    }


def function_words(language: str, least: float) -> set[str]:
    words = filter(str.isalpha, wordfreq.top_n_list(language, 200))
    return {word for word in words if wordfreq.word_frequency(word, language) >= least}


def translations(stock: set[str], forms: Counter[str]) -> set[str]:
    """In each language, a stock word's two nearest words, if it is their nearest English one."""
    english = sorted(stock | set(wordfreq.top_n_list("en", COMMONEST)))
    encode = SentenceEncoder(encoder_folder(MULTILINGUAL)).encode
    own, found = encode(english), set()
    stock = stock.difference(*map(cldr_words, ("months", "weekdays")))
    for language in f"{SPACED} {UNSPACED}".split():
        words = filter(str.isalpha, wordfreq.top_n_list(language, COMMONEST))
        # What English abstracts often have is English, or a name.
        words = [word for word in words if forms[word] + forms[word.title()] < 10]
        cosines = encode(words) @ own.T
        cosine, nearest = cosines.max(axis=1), cosines.argmax(axis=1)
        pairs = pd.DataFrame({"word": words, "cosine": cosine, "of": np.array(english)[nearest]})
        pairs = pairs[pairs["of"].isin(stock) & (pairs["cosine"] >= LEAST_COSINE)]
        found.update(pairs.sort_values("cosine").groupby("of").tail(2)["word"])
    return found


def main() -> None:
    sets, kb = list(map(labelled_lines, SETS)), Index.open(index("web"))
    forms = written_forms(kb)
    lower = {word for word, uses in forms.items() if word.islower() and uses > forms[word.title()]}
    words = stock_words(pd.concat(sets, ignore_index=True), kb, lower)
    words |= small_words(sets[0], kb, forms) | {"translated": translations(words["stock"], forms)}
    content = {kind: "|".join(sorted(found - {""})) for kind, found in words.items()}
    text = json.dumps({"source": SOURCE} | content, ensure_ascii=False, indent=0)
    STOCK_WORDS_FILE.write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
