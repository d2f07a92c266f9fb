"""Whether each worker joins against the whole index, or the job shuffles by shard."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tablelink.common.errors import JobError
from tablelink.kb.index import Index
from tablelink.model.linking import Method, Prior

JOINS = ("auto", "local", "shuffle")
# A driver cannot see a cluster's machines. This much of an index fits an ordinary one.
CLUSTER_BYTES = 8e9
_SHARE_OF_MEMORY = 0.75


class JoinChoice(NamedTuple):
    shuffles: bool
    # For the user; empty if there was nothing to choose.
    reason: str

    def report(self) -> None:
        if self.reason:
            logging.getLogger(__name__).info("The join is %s", self.reason)


def choose_join(index: Index, method: Method | None, wanted: str, is_local: bool) -> JoinChoice:
    """`is_local` says whether the workers run on this machine."""
    if wanted not in JOINS:
        raise JobError(f"there is no join {wanted!r}; choose {', '.join(JOINS)}")
    size = index.store.linked_size
    room = _memory() * _SHARE_OF_MEMORY if is_local else CLUSTER_BYTES
    shuffled = f"shuffled by {index.shards} shards"
    obstacle = _obstacle(index, method)
    if wanted == "shuffle":
        if obstacle:
            raise JobError(f"the join cannot be shuffled: {obstacle}")
        return JoinChoice(True, f"{shuffled}, as asked")
    if wanted == "local":
        return JoinChoice(False, "local, as asked")
    sizes = f"the index of {size / 1e9:.1f} GB {{}} the {room / 1e9:.1f} GB that a worker may hold"
    if size <= room:
        return JoinChoice(False, f"local, since {sizes.format('fits in')}" * (not obstacle))
    if obstacle:
        return JoinChoice(False, f"local, though {sizes.format('exceeds')}: {obstacle}")
    return JoinChoice(True, f"{shuffled}, since {sizes.format('exceeds')}")


def _obstacle(index: Index, method: Method | None) -> str:
    if index.store.base().info.get("shards", 1) < 2:
        return "the index was built in one shard; cut it with `tablelink kb build --shards N`"
    if method is None:
        return "JoinCandidates was not given the job's method, whose records it must fetch"
    if not (hasattr(method, "fetch") or isinstance(method, Prior)):
        return "this method reads the index after the join; use jhstabel or prior"
    return ""


def _memory() -> float:
    """This machine's, or its container's if that is less."""
    if not hasattr(os, "sysconf"):
        return CLUSTER_BYTES / _SHARE_OF_MEMORY
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory
