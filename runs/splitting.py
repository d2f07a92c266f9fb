"""Cutting large inputs and grouping small ones, into work units of even cost."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from tablelink.common import common_crawl
from tablelink.common.files import split_name
from tablelink.corpus.readers import can_split
from tablelink.runs.units import Piece

T = TypeVar("T")

# At the end a worker waits for half a unit, on average.
UNITS_PER_WORKER = 16
# Estimated CPU seconds. Less is not worth a commit; more is a lot to lose to a failure.
SHORTEST_UNIT, LONGEST_UNIT = 1.0, 60.0
_SECONDS_PER_FILE = 0.002
_SECONDS_PER_MB = {"markup": 0.3, "text": 3.0}
_COMPRESSION_RATIO = 6
# The most pieces of a file that cannot seek, since each piece reads it from the start.
_MOST_RESCANS = 16
_STRIPED = (".jsonl", ".ndjson", ".tar", ".zip")
_STRIPE_RECORDS = 8
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


def estimate_seconds(piece: Piece) -> float:
    _, extension, compression = split_name(piece.path)
    is_markup = extension in (".html", ".htm", ".warc", ".tar")
    is_packed = compression or extension in (".zip", ".xlsx", ".parquet")
    megabytes = (piece.end - piece.start) / 1e6 * (_COMPRESSION_RATIO if is_packed else 1)
    return _SECONDS_PER_FILE + megabytes * _SECONDS_PER_MB["markup" if is_markup else "text"]


def most_corpus_pieces(piece: Piece, workers: int) -> int | None:
    # The size of a file on Common Crawl's lists is only an estimate.
    if piece.version == common_crawl.VERSION:
        return 1
    # Reading a remote file through again is another download.
    if "://" in piece.path and not can_split(piece.path):
        return 1
    if is_striped(piece.path):
        return min(workers, _MOST_RESCANS)
    if split_name(piece.path)[1:] == (".warc", None):
        return _MOST_RESCANS
    return None if can_split(piece.path) else 1


def is_striped(path: str) -> bool:
    """Whether a file has many records but no way to seek to them, so that `stripe` splits it."""
    return not can_split(path) and split_name(path)[1] in _STRIPED


def stripe(records: Iterable[T], piece: Piece) -> Iterator[T]:
    """The piece's records: those whose number hashes into its range of bytes."""
    for number, record in enumerate(records):
        fraction = number // _STRIPE_RECORDS * _GOLDEN_RATIO % 2**64
        if piece.start <= fraction * piece.size >> 64 < piece.end:
            yield record


@dataclass(frozen=True)
class Splitting:
    """How a job's inputs may be cut up. The default suits files of tables and texts."""

    # Into how many parts a piece can well be cut for so many workers; None for any number.
    most_pieces: Callable[[Piece, int], int | None] = most_corpus_pieces
    seconds: Callable[[Piece], float] = estimate_seconds

    def split(self, pieces: Sequence[Piece], workers: int) -> list[list[Piece]]:
        """The pieces of each unit, in the order given."""
        share = sum(map(self.seconds, pieces)) / (workers * UNITS_PER_WORKER)
        target = min(max(share, SHORTEST_UNIT), LONGEST_UNIT)
        units: list[list[Piece]] = []
        room = 0.0
        for piece in pieces:
            seconds = self.seconds(piece)
            if piece.span or seconds >= target:
                most = 1 if piece.stored else self.most_pieces(piece, workers)
                size = piece.end - piece.start
                count = max(1, min(round(seconds / target), size, most or size))
                cuts = [piece.start + size * n // count for n in range(count + 1)]
                units += [[piece._replace(start=start, end=end)] for start, end in pairwise(cuts)]
                room = 0
                continue
            if room <= 0:
                units.append([])
                room = target
            units[-1].append(piece)
            room -= seconds
        return units
