"""Work units: the parts of a job that are committed, and later skipped, as a whole."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import xxhash

from tablelink.common.files import InputFile, split_name


class Piece(NamedTuple):
    """A range of the bytes of one version of an input file."""

    path: str
    size: int
    version: str
    name: str
    start: int
    end: int
    # The earlier unit from whose stored tables or texts it is read, in place of the file.
    stored: str = ""

    @classmethod
    def of(cls, file: InputFile) -> "Piece":
        # The name gives the ids of tables without a URL. A WARC has none of those, so its name is
        # left out, and naming it by another relative path does not link it again.
        is_crawl = split_name(file.path)[1] == ".warc"
        return cls(file.path, file.size, file.version, "" if is_crawl else file.name, 0, file.size)

    @property
    def file(self) -> InputFile:
        return InputFile(self.path, self.size, self.version, self.name)

    @property
    def span(self) -> tuple[int, int] | None:
        """The range, or None for the whole file."""
        return None if (self.start, self.end) == (0, self.size) else (self.start, self.end)


@dataclass(frozen=True)
class Unit:
    """`id` is 32 hex digits. A unit that regroups other units' records has no pieces."""

    id: str
    pieces: tuple[Piece, ...] = ()

    def to_json(self) -> list[Any]:
        return [self.id, self.pieces]

    @classmethod
    def from_json(cls, value: list[Any]) -> "Unit":
        return cls(value[0], tuple(Piece(*piece) for piece in value[1]))


def digest(value: Any) -> str:
    """32 hex digits that stand for a JSON value."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())
