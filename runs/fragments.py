"""Large values in pieces for a shuffle. Flink refuses one that outgrows its share of memory."""

import struct
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator

_BYTES = 1 << 17
# The value's id, the fragment's place in it, and how many fragments it has.
_HEADER = struct.Struct("16sII")


def fragments(pairs: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    for key, value in pairs:
        id, starts = uuid.uuid4().bytes, range(0, max(len(value), 1), _BYTES)
        for place, start in enumerate(starts):
            yield key, _HEADER.pack(id, place, len(starts)) + value[start : start + _BYTES]


def reassembled(group: Iterable[bytes]) -> Iterator[bytes]:
    """Each value as soon as all its fragments have come, in whatever order."""
    waiting: dict[bytes, dict[int, bytes]] = defaultdict(dict)
    for fragment in group:
        id, place, count = _HEADER.unpack_from(fragment)
        waiting[id][place] = fragment[_HEADER.size :]
        if len(waiting[id]) == count:
            yield b"".join(part for _, part in sorted(waiting.pop(id).items()))
