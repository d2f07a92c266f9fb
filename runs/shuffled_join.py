"""The join against an index that is too large for a worker: blocks send requests to the shards.

A round is two shuffles. The first groups the requests (`Questions`) by shard, and the second the
`Answers` by block. A message is a key and bytes, whose first byte gives its kind.
"""

import logging
import os
import pickle
import tempfile
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from tablelink.common.retries import retry
from tablelink.kb.excerpt.excerpt import excerpt_of
from tablelink.kb.excerpt.fetched import Fetched
from tablelink.kb.excerpt.topics import Answers, Questions, answer
from tablelink.kb.index import Index
from tablelink.kb.shard import Shard
from tablelink.kb.store import Store
from tablelink.model.linking import Method, fetch_records
from tablelink.model.tables.candidates import Joined, Slice, slices_of
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.settling import settle_mentions
from tablelink.runs.blocks import Block, add_up
from tablelink.runs.resources import Resource
from tablelink.runs.steps import with_joined

_log = logging.getLogger(__name__)

Message: TypeAlias = tuple[str, bytes]
Group: TypeAlias = tuple[str, Iterable[bytes]]

# Lookup and the records take four, finding mentions two to six, and --require or corrections a few
# more. A round in which nothing is asked reads no shard.
ROUNDS = 14
_WAITING, _JOINED, _ASKED, _ANSWERED = b"w", b"j", b"q", b"a"
_SHARD = "shard-"
_LENGTH_BYTES = 8
# Some runners call a DoFn from many threads.
_ONE_SHARD = threading.Lock()
_HELD: list[Shard] = []


@dataclass
class _Joining:
    """A block, and the steps of its join that are done."""

    block: Block
    fetched: Fetched
    mentions: pa.Table | None = None
    slices: tuple[Slice, ...] | None = None


@dataclass(frozen=True)
class ShuffledJoin:
    kb: Resource[Index]
    constraints: Constraints
    search: bool
    model: Resource[Method]
    # The number of workers that answer each shard's requests.
    lanes: int = 1
    # The local runner keeps a shuffle in the driver's memory, so there bytes wait in this folder.
    scratch: str | None = None

    def start(self, block: Block) -> list[Message]:
        joining = _Joining(block, Fetched(("entity_title", "kind_words")))
        return self._sent(uuid.uuid4().hex, joining, time.thread_time())

    def answer(self, group: Group) -> Iterator[Message]:
        """Blocks only pass through this shuffle, so that the graph has no branch."""
        key, messages = group
        if not key.startswith(_SHARD):
            yield from ((key, message) for message in messages)
            return
        with _ONE_SHARD:
            store, number = self.kb.get().store, int(key.split("-")[1])
            for message in messages:
                started = time.thread_time()
                block, questions = self._unpacked(message)
                answers = _answered(store, number, questions), time.thread_time() - started
                yield block, self._packed(_ANSWERED, answers)

    def resume(self, group: Group) -> list[Message]:
        key, started, messages = group[0], time.thread_time(), list(group[1])
        if messages[0].startswith(_JOINED):
            return [(key, messages[0])]
        return self._sent(key, self._received(messages), started)

    def finish(self, group: Group) -> Block:
        """A block that is still waiting after the last round reads the shards itself, in turn."""
        started, messages = time.thread_time(), list(group[1])
        if messages[0].startswith(_JOINED):
            return _timed(self._unpacked(messages[0]), time.thread_time() - started)
        joining, store = self._received(messages), self.kb.get().store
        while not (block := self._advance(joining)):
            _log.warning("A block needs more than %d rounds, and reads the shards itself", ROUNDS)
            with _ONE_SHARD:
                asked = joining.fetched.questions(store).items()
                joining.fetched.receive(store, [_answered(store, n, q) for n, q in asked])
        return _timed(block, time.thread_time() - started)

    def _advance(self, joining: _Joining) -> Block | None:
        """Takes the steps of `steps.join` as far as the shards' answers allow."""
        index, method = excerpt_of(self.kb.get()), self.model.get()
        tables, typed = joining.block["tables"], ("own_types",) * bool(self.constraints.types)
        if (mentions := joining.mentions) is None:
            settle = partial(settle_mentions, tables, joining.block["mentions"], index)
            if (mentions := index.attempt(joining.fetched, settle)) is None:
                return None
            joining.mentions, joining.fetched = mentions, joining.fetched.of_names(typed)
        if (slices := joining.slices) is None:
            look_up = partial(slices_of, tables, mentions, index, self.constraints, self.search)
            if (slices := index.attempt(joining.fetched, look_up)) is None:
                return None
            # Drop what lookup fetched: most of it belongs to rejected names.
            joining.slices, joining.fetched = slices, Fetched(("roles",))
            # Fetching every candidate's records now, before screening, saves a round.
            for part in slices if hasattr(method, "fetch") else ():
                index.attempt(joining.fetched, partial(part.with_records, index))
            index.attempt(
                joining.fetched, partial(Joined.of_slices, tables, mentions, slices, index)
            )
            if joining.fetched.wanted:
                return None

        def with_records() -> Joined:
            return fetch_records(Joined.of_slices(tables, mentions, slices, index), index, method)

        joined = index.attempt(joining.fetched, with_records)
        return None if joined is None else with_joined(joining.block, joined)

    def _sent(self, key: str, joining: _Joining, started: float) -> list[Message]:
        if block := retry(partial(self._advance, joining), "read the index"):
            return [(key, self._packed(_JOINED, _timed(block, time.thread_time() - started)))]
        lane = int(key, 16) % self.lanes
        messages = [
            (f"{_SHARD}{shard}-{lane}", self._packed(_ASKED, (key, questions)))
            for shard, questions in joining.fetched.questions(self.kb.get().store).items()
        ]
        joining.block = _timed(joining.block, time.thread_time() - started)
        return [*messages, (key, self._packed(_WAITING, joining))]

    def _received(self, messages: list[bytes]) -> _Joining:
        joining: _Joining
        [joining] = [self._unpacked(m) for m in messages if m.startswith(_WAITING)]
        answers = [self._unpacked(m) for m in messages if m.startswith(_ANSWERED)]
        joining.fetched.receive(self.kb.get().store, (answered for answered, _ in answers))
        joining.block = _timed(joining.block, sum(seconds for _, seconds in answers))
        return joining

    def _packed(self, kind: bytes, value: object) -> bytes:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        if not self.scratch:
            return kind + len(data).to_bytes(_LENGTH_BYTES) + pa.compress(data, asbytes=True)
        with tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as file:
            file.write(data)
        return kind + os.fsencode(file.name)

    def _unpacked(self, message: bytes) -> Any:
        if not self.scratch:
            size, data = message[1 : 1 + _LENGTH_BYTES], memoryview(message)[1 + _LENGTH_BYTES :]
            return pickle.loads(pa.decompress(data, int.from_bytes(size)))
        with (path := Path(os.fsdecode(message[1:]))).open("rb") as file:
            value = pickle.load(file)
        path.unlink()
        return value


def _answered(store: Store, shard: int, questions: Questions) -> Answers:
    if not (_HELD and _HELD[0].store is store and _HELD[0].number == shard):
        # A worker may get any shard next. Free the last one first, to hold only one.
        _HELD.clear()
        _HELD.append(Shard(store, shard))
    return retry(partial(answer, _HELD[0], questions), "read the index")


def _timed(block: Block, seconds: float) -> Block:
    return replace(block, seconds=add_up([block.seconds, {"join": seconds}]))
