"""Keeping the entities that a curator has rejected out of `link`'s records."""

from functools import partial

import pyarrow.compute as pc

from tablelink.common.retries import retry
from tablelink.kb.added import MARK
from tablelink.kb.index import Index
from tablelink.knowledge.knowledge_records import Kind, Status
from tablelink.runs.ledger_file import own_rejections, read_ledger
from tablelink.runs.output.folder import Folder
from tablelink.runs.output.receipts import locate
from tablelink.runs.output.results import read_records
from tablelink.runs.resources import Resource


def without_rejected(kb: Resource[Index], folder: Folder) -> Resource[Index]:
    """Hides rejected entities, which stay in the index until it is rebuilt."""
    ids = retry(partial(_rejected_ids, folder), f"read {folder.path('')}")
    hidden = tuple(entity for entity in kb.get().find(ids).tolist() if entity >= 0)
    return Resource(kb.path, _without, (kb, hidden)).loaded() if hidden else kb


def _rejected_ids(folder: Folder) -> list[str]:
    rejected = own_rejections(folder)
    return [
        entry["subject"]
        for entry in read_ledger(folder)
        if entry["kind"] == Kind.ENTITY
        if entry["status"] == Status.REJECTED or rejected.covers(entry)
    ]


def _without(kb: Resource[Index], entities: tuple[int, ...]) -> Index:
    return kb.get().hide(entities)


def links_to_removed(unit_id: str, kb: Resource[Index], folder: Folder) -> bool:
    """Whether a committed unit links to an added entity that the index has lost or hides."""
    ids = read_records(folder.path(locate(folder, "links", unit_id)), ["entity_id"])[0]
    index = kb.get()
    entities = index.find(ids.filter(pc.starts_with(ids, MARK)).unique().to_pylist())
    return bool((entities < 0).any() or (len(index.hidden) and index.hidden[entities].any()))
