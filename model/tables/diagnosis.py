"""Why a whole column may have found nothing, from its cells and the KB's own names."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from statistics import median

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import numbers
from tablelink.corpus.table import Table
from tablelink.kb.index import Index
from tablelink.kb.lookup.holders import holders
from tablelink.kb.lookup.lexicon import Texts
from tablelink.kb.lookup.retrieval import folded_openings, knows
from tablelink.kb.summaries.scripts import script_of
from tablelink.model.tables.constraints import Constraints

# So many cells of each column are looked at, in so many columns; and so many of the KB's titles.
_SAMPLED, _MOST_COLUMNS = 200, 100
_FEWEST_CELLS = 3
# The shares that count as next to none, and as most.
_FEW, _MOST = 0.1, 0.5
_SHOWN = 40


def found_links(links: pa.Table) -> np.ndarray:
    """Whether each is a link that is likelier right than wrong."""
    return np.asarray(
        numbers(links["entity_id"].is_valid()) & (numbers(links["confidence"]) >= 0.5)
    )


def finds_nothing(cells: int, found: int) -> bool:
    return cells >= _FEWEST_CELLS and found <= _FEW * cells


def sampled_columns(tables: Sequence[Table], without: Container[int]) -> dict[int, list[str]]:
    """Some distinct cells of each column of tables that have one header.

    Those that are linked already are of no use as advice, and are given as `without`.
    """
    columns: dict[int, dict[str, None]] = {}
    for table in tables[:_SAMPLED]:
        for row in table.body[:: 1 + len(table.body) * len(tables[:_SAMPLED]) // _SAMPLED]:
            for col, text in enumerate(table.grid[row]):
                columns.setdefault(col, {})[text.strip()] = None
    return {
        col: list(filter(None, texts))[:_SAMPLED]
        for col, texts in columns.items()
        if col not in without
    }


def diagnosis_line(
    columns: Mapping[int, Sequence[str]],
    col: int,
    header: Sequence[str],
    index: Index,
    constraints: Constraints,
) -> str:
    """For a summary, on one of `sampled_columns`."""
    reason = _reason(columns, col, header, index, constraints)
    return f"Column {_name(header, col)} found next to nothing. {reason}"


def _name(header: Sequence[str], col: int) -> str:
    return repr(header[col][:_SHOWN]) if col < len(header) and header[col] else str(col)


def _reason(
    columns: Mapping[int, Sequence[str]],
    col: int,
    header: Sequence[str],
    index: Index,
    constraints: Constraints,
) -> str:
    if not (texts := columns.get(col)):
        return "Its cells are empty."
    if knows(index, texts).mean() >= _MOST:
        if constraints.columns:
            return (
                "Its cells are names in the KB, so --require or --type may rule their bearers out."
            )
        return "Its cells are names in the KB, but the rest of each row settles on no bearer."
    shares = {
        other: knows(index, own).mean()
        for other, own in list(columns.items())[:_MOST_COLUMNS]
        if own and other != col
    }
    advice = ""
    if shares and shares[best := max(shares, key=shares.__getitem__)] >= _MOST:
        name = _name(header, best)
        advice = (
            f" Column {name} may be the one to link: the KB has {shares[best]:.0%} of its names."
        )
    return _difference(texts, index, bool(advice or constraints.closest)) + advice


def _difference(texts: Sequence[str], index: Index, has_advice: bool) -> str:
    """The plainest way in which the cells differ from the KB's names."""
    spread = np.linspace(0, len(index) - 1, min(len(index), _SAMPLED)).astype(np.int32)
    titles = index.entity_title.take(spread).to_pylist()
    example = repr(titles[len(titles) // 2][:_SHOWN])
    held = holders(index, texts)
    values = Counter(
        p for _, p in set(zip(held["at"].to_pylist(), held["property"].to_pylist(), strict=True))
    )
    for property, count in values.most_common(1):
        if count >= _MOST * len(texts):
            name = index.value_property_names[property].as_py()
            return f"Its cells are values of the KB's {name!r}, not names such as {example}."
    if _share(map(_is_code, texts)) >= _MOST > _share(map(_is_code, titles)):
        return f"Its cells are numbers or codes, and the KB has names such as {example}."
    if _share(map(_is_code, titles)) >= _MOST > _share(map(_is_code, texts)):
        return (
            f"The KB's names are numbers or codes such as {example}; "
            "--kb-column title=NAME takes them from another of its columns."
        )
    known = _known_share(texts, index)
    ours, theirs = _scripts(texts), _scripts(titles)
    if known < _MOST and ours and theirs:
        [(own, _)], [(usual, _)] = ours.most_common(1), theirs.most_common(1)
        if theirs[own] <= _FEW * theirs.total():
            return f"Its cells are in {own} script, and the KB's names in {usual}, as {example} is."
    lengths, longest = median(map(len, texts)), max(map(len, titles))
    if lengths > 2 * longest:
        return (
            f"Its cells are texts of about {lengths:.0f} characters, not names such as {example}."
        )
    if known < _MOST:
        return (
            f"The KB knows {known:.0%} of its words, so it may be in another language, or name "
            f"other things than {example}."
        )
    advice = "" if has_advice else " If it has them under other names, try --closest."
    return f"The KB knows {known:.0%} of its words but not its names, so it may lack them.{advice}"


def _share(flags: Iterable[bool]) -> float:
    return float(np.mean(list(flags)))


def _is_code(text: str) -> bool:
    """Whether it has no fewer digits than letters."""
    return sum(map(str.isdigit, text)) >= sum(map(str.isalpha, text))


def _scripts(texts: Iterable[str]) -> Counter[str]:
    """How many of them are in each script."""
    names = filter(None, map(script_of, texts))
    return Counter(name if name == "CJK" else name.title() for name in names)


def _known_share(texts: Sequence[str], index: Index) -> float:
    """Of their distinct words, numerals aside."""
    lexicon = Texts.of(index, folded_openings(texts)).lexicon
    known = lexicon.number[~lexicon.spellings.numeral] >= 0
    return float(known.mean()) if len(known) else 0.0
