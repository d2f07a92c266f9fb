"""Scoring a run's records against labels."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import starmap
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.corpus.mentions.targets import read_targets
from tablelink.model.linking import NIL
from tablelink.model.training.labelled_texts import read_labelled_texts

Record = dict[str, Any]
Figures = dict[str, float | None]

_CALIBRATION_BINS = 10


def evaluate(labels: str, links: pa.Table, found: bool = False) -> Figures:
    """Accuracy where the mentions were given; precision and recall where they were `found`."""
    if "doc_id" in links.column_names:
        place, span, gold = ["doc_id"], ["start", "end"], _text_labels(labels)
    else:
        place, span = ["table_id", "row", "col"], ["mention"]
        targets = read_targets(labels)
        gold = [row for row in targets.rows.to_pylist() if row["entity"]]
        tables = zip(links["table_id"].to_pylist(), links["source"].to_pylist(), strict=True)
        names = pa.array(list(starmap(cache(targets.name_of), tables)), pa.string())
        links = links.set_column(links.column_names.index("table_id"), "table_id", names)
    if not gold:
        raise InputError(f"{labels} has no labels; it needs a column `entity`")
    records = defaultdict(list)
    for record in links.to_pylist():
        records[tuple(record[key] for key in place)].append(record)
    near = [records.get(tuple(label[key] for key in place), []) for label in gold]
    if found:
        return _found(gold, near, len(links) - links["entity_id"].null_count)
    answers = [
        next((r for r in others if all(label[key] in (None, r[key]) for key in span)), None)
        for label, others in zip(gold, near, strict=True)
    ]
    return score_given(gold, answers, place[0])


def _text_labels(path: str) -> list[Record]:
    return [
        {"doc_id": text.doc_id, "start": start, "end": end, "entity": entity}
        for text, entities in read_labelled_texts(path)
        for (start, end), entity in zip(text.spans or (), entities, strict=True)
    ]


def score_given(gold: list[Record], answers: list[Record | None], source: str) -> Figures:
    """A mention with no record is wrong, even if its label is NIL."""
    linkable: list[bool] = []
    absent: list[bool] = []
    by_source, recalled, judged = defaultdict(list), [], []
    for label, answer in zip(gold, answers, strict=True):
        right = answer is not None and (answer["entity_id"] or NIL) == label["entity"]
        by_source[label[source]].append(right)
        (absent if label["entity"] == NIL else linkable).append(right)
        if label["entity"] != NIL:
            listed = answer["candidates"] if answer else []
            recalled.append(label["entity"] in {candidate["entity_id"] for candidate in listed})
        if answer:
            judged.append((answer["confidence"], right))
    return {
        "mentions": len(gold),
        "unanswered": len(gold) - len(judged),
        "micro": _mean(linkable + absent),
        "macro": _mean([fmean(rights) for rights in by_source.values()]),
        "linkable": _mean(linkable),
        "nil": _mean(absent),
        "top_k_recall": _mean(recalled),
        "calibration_error": calibration_error(*np.array(judged).T) if judged else None,
    }


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of like confidence."""
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _found(gold: list[Record], near: list[list[Record]], links: int) -> Figures:
    """Labels are incomplete, so only links that overlap one are judged."""
    judged, right, recalled = set(), set(), []
    for label, records in zip(gold, near, strict=True):
        shares = [(record, _covered(label, record)) for record in records if record["entity_id"]]
        judged |= {id(record) for record, share in shares if share > 0}
        hits = [id(r) for r, share in shares if share >= 0.5 and r["entity_id"] == label["entity"]]
        right |= set(hits[:1])
        if label["entity"] != NIL:
            recalled.append(bool(hits))
    precision, recall = len(right) / max(len(judged), 1), _mean(recalled) or 0.0
    return {
        "links": links,
        "unjudged": links - len(judged),
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall) if right else 0.0,
    }


def _covered(label: Record, record: Record) -> float:
    """The share of a labelled mention that a record's mention covers."""
    if "start" in label:
        shared = min(label["end"], record["end"]) - max(label["start"], record["start"])
        return float(shared / (label["end"] - label["start"]))
    labelled = label["mention"] or record["mention"]
    short, long = sorted((labelled, record["mention"]), key=len)
    return len(short) / len(labelled) if short in long else 0.0


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
