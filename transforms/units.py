"""Work units: the parts of a job that are committed, and later skipped, as a whole."""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import xxhash


class Piece(NamedTuple):
    """A range of the bytes of one version of an input file."""

    path: str
    size: int
    version: str
    start: int
    end: int

    @property
    def span(self) -> tuple[int, int] | None:
        """The range, or None for the whole file."""
        return None if (self.start, self.end) == (0, self.size) else (self.start, self.end)


@dataclass(frozen=True)
class Unit:
    """`id` is a `digest`. A unit that regroups other units' records has no pieces."""

    id: str
    pieces: tuple[Piece, ...] = ()

    @classmethod
    def planned(cls, pieces: Iterable[Piece], settings: str) -> "Unit":
        """A unit whose id says what its records depend on, so that they can be reused."""
        pieces = tuple(pieces)
        return cls(digest([settings, pieces]), pieces)

    @classmethod
    def unplanned(cls, pieces: Iterable[Piece]) -> "Unit":
        return cls(uuid.uuid4().hex, tuple(pieces))

    def to_json(self) -> list[Any]:
        return [self.id, self.pieces]

    @classmethod
    def from_json(cls, value: list[Any]) -> "Unit":
        return cls(value[0], tuple(Piece(*piece) for piece in value[1]))


def digest(value: Any) -> str:
    """32 hex digits that stand for a JSON value."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())
