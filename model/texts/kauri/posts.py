"""The mentions of posts, in the form in which they are grouped by user."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.model.texts.kauri.interests import NODES
from tablelink.model.texts.passages import Reading
from tablelink.model.texts.staged_method import PLACE, entities_of, places
from tablelink.model.texts.variants import surname

# `own` is the part of the final score that the post alone gives.
_CANDIDATE = pa.struct(
    [("entity", pa.int32()), ("probability", pa.float32()), ("own", pa.float32())]
)
POSTED = pa.schema(
    [
        *PLACE,
        # Hashes of the user, of the user with the name, and with its last word if a full name.
        ("user_key", pa.int64()),
        ("name_key", pa.int64()),
        ("surname_key", pa.int64()),
        ("candidates", pa.list_(_CANDIDATE)),
    ]
)


def posted(reading: Reading, candidates: pa.Table, own: np.ndarray) -> pa.Table:
    """A text without an author is the only post of a user of its own."""
    authors = reading.block.select(["user", "source"]).to_pydict().values()
    users = [f"user {user}" if user else source for user, source in zip(*authors, strict=True)]
    owners = [users[text] for text in reading.firsts.text.tolist()]

    def keys(owners: Sequence[str], names: Sequence[str | None]) -> pa.Array:
        hashes = [
            None if name is None else xxh3_64_intdigest(f"{owner}\0{name}".encode()) >> 1
            for owner, name in zip(owners, names, strict=True)
        ]
        return pa.array(hashes, pa.int64())

    entities = entities_of(candidates, len(reading.name))
    columns = {
        "user_key": keys(users, users).take(reading.mentions.text),
        "name_key": keys(owners, reading.written).take(reading.name),
        "surname_key": keys(owners, list(map(surname, reading.written))).take(reading.name),
        "candidates": candidate_lists(entities, numbers(candidates["probability"]), own),
    }
    return pa.table(places(reading) | columns, schema=POSTED)


def candidate_lists(entities: Ragged, probability: np.ndarray, own: np.ndarray) -> pa.Array:
    fields = pa.StructArray.from_arrays([entities.values, probability, own], _CANDIDATE.names)
    return pa.ListArray.from_arrays(entities.offsets.astype(np.int32), fields.cast(_CANDIDATE))


def candidates_of(part: pa.Table) -> tuple[Ragged, np.ndarray, np.ndarray]:
    """The inverse of `candidate_lists`."""
    lists = whole(part["candidates"])
    entity, probability, own = map(numbers, lists.flatten().flatten())
    return Ragged.of_lengths(numbers(lists.value_lengths()), entity), probability, own


def nodes_of(part: pa.Table) -> pa.Table:
    entities, probability, _ = candidates_of(part)
    keys = part.select(["user_key", "name_key"]).take(entities.rows)
    return pa.table([*keys.columns, entities.values, probability], schema=NODES)
