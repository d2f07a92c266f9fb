"""The report that is one file: the most doubtful tables, and a list of those left out."""

import logging
import time
from typing import Any

import numpy as np

from tablelink.common.ragged import numbers
from tablelink.corpus.formats.formulas import FORMULA
from tablelink.kb.index import Index
from tablelink.review.report.answer_file import FIELDS, line_json, unknown_warnings
from tablelink.review.report.given import given_corrections
from tablelink.review.report.page_html import about_run, render_page
from tablelink.review.report.ranking import Ranking, doubtful, histogram_of
from tablelink.review.report.review import Review
from tablelink.review.report.wording import clipped
from tablelink.runs.output.results import Results
from tablelink.sheets.annotated import SURE

Json = dict[str, Any]
# What a table costs beside its mentions, so that tiny ones do not come by the ten thousand.
_TABLE_COST = 20
_LISTED_ABSENT = 5000
# Up to this many entities, each name comes with a line that tells it from its namesakes.
_DESCRIBED, _DESCRIPTION = 10_000, 120
_log = logging.getLogger(__name__)


def mailed_report(results: Results, index: Index, mentions: int, names: int) -> tuple[bytes, str]:
    """The page, and what it leaves out."""
    given = given_corrections(results)
    review = Review(results, index, given.in_run)
    corrections = given.file.read()
    warnings = [*given.warnings, *unknown_warnings(corrections, index)]
    for warning in warnings:
        _log.warning("%s", warning)
    ranking = review.ranking
    corrected = [key for key in review.named(corrections) if review.parts[key].pins(corrections)]
    chosen = choose_parts(ranking, corrected, mentions)
    parts = review.shown(np.flatnonzero(chosen).tolist(), corrections)
    entities = review.entities(parts)
    data = about_run(review)
    data |= {
        "warnings": [*data["warnings"], *warnings],
        "written": int(1000 * time.time()),
        "parts": parts,
        "entities": entities,
        "histogram": _histogram_of_others(review, chosen).tolist(),
        "absent": ranking.listed(np.flatnonzero(~chosen)[:_LISTED_ABSENT], ranking.bins, SURE),
        "corrections": list(map(line_json, corrections.lines)),
        "fields": FIELDS,
        "formula": FORMULA,
        "next": "Download the corrections and give them to tablelink link with --corrections.",
        **_left_out(ranking, chosen),
        **_names(review, names, {entity["id"] for entity in entities}),
    }
    return render_page(data, served=False), data["left_out"]


def choose_parts(ranking: Ranking, corrected: list[int], mentions: int) -> np.ndarray:
    """Every corrected part, and others with about so many mentions.

    Half go to the top of the ranking. The rest go to the highest shares of doubtful mentions,
    or a few long tables would be all that there is.
    """
    chosen = np.zeros(len(ranking), bool)
    chosen[corrected] = True
    costs = (ranking.bins.sum(axis=1) + _TABLE_COST) * ~chosen
    top = costs.cumsum() - costs < mentions / 2
    order = np.argsort(-doubtful(ranking.bins) / costs.clip(1), kind="stable")
    others = (costs * ~top)[order]
    chosen[order] |= others.cumsum() - others < mentions - costs[top].sum()
    return chosen | top


def _histogram_of_others(review: Review, chosen: np.ndarray) -> np.ndarray:
    """The page counts its own mentions, as they are answered."""
    histogram = review.ranking.histogram.copy()
    for key in review.in_reading_order(np.flatnonzero(chosen).tolist()):
        links = review.parts[key].links
        histogram -= histogram_of(
            numbers(links["confidence"]), numbers(links["entity_id"].is_null())
        )
    return histogram


def _left_out(ranking: Ranking, chosen: np.ndarray) -> Json:
    if chosen.all():
        return {"left_out": ""}
    parts, doubts = ranking.parts, doubtful(ranking.bins)
    tables = parts["unit"].to_numpy().astype(np.int64) << 32 | parts["position"].to_numpy()
    shown, missing = np.unique(tables[chosen]), np.unique(tables[~chosen])
    cut = len(np.intersect1d(shown, missing))
    share = f"{len(shown):,} of {len(shown) + len(missing) - cut:,}"
    unlisted = (~chosen).sum() - _LISTED_ABSENT
    sentences = [
        f"This file has {share} tables{f' ({cut:,} only in part)' if cut else ''}: "
        "those with the most doubtful mentions or the highest share, and all with corrections.",
        f"It leaves out {doubts[~chosen].sum():,} of {doubts.sum():,} doubtful mentions.",
        f"{unlisted:,} tables are not even listed." if unlisted > 0 else "",
        "“tablelink serve” shows the whole run.",
    ]
    return {"left_out": " ".join(filter(None, sentences)), "share": share}


def _names(review: Review, most: int, candidates: set[str]) -> Json:
    """What the search for an entity has beside the candidates: [id, title, description]."""
    index = review.index
    best = np.argsort(-index.popularity, kind="stable")[:most]
    ids = index.entity_id.take(best).to_pylist()
    names: list[list[str]]
    if len(ids) == len(index) <= _DESCRIBED:
        described = review.described(ids)
        names = [[e["id"], e["label"], clipped(e["about"], _DESCRIPTION)] for e in described]
    else:
        pairs = zip(ids, index.entity_title.take(best).to_pylist(), strict=True)
        names = [[id] if title == id.replace("_", " ") else [id, title] for id, title in pairs]
    names = [name for name in names if name[0] not in candidates]
    held, note = len(names) + len(candidates), ""
    if held < len(index):
        note = (
            f"This file knows {held:,} of the KB's {len(index):,} entities; "
            "“tablelink serve” searches them all."
        )
    return {"names": names, "names_note": note}
