"""Learning from corrections by whole input file, even where a block holds only part of one.

So a file's links depend on neither the other inputs nor the number of workers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa

from tablelink.common.files import split_name
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.columns import Column
from tablelink.corpus.mentions.explode import pinned_mentions
from tablelink.corpus.mentions.targets import Targets
from tablelink.corpus.table import ReadOptions
from tablelink.kb.index import Index
from tablelink.model.learning import Learner, name_lessons
from tablelink.model.linking import Method
from tablelink.model.tables.constraints import Constraints
from tablelink.runs.blocks import Block
from tablelink.runs.output.folder import Folder
from tablelink.runs.packing import read_unit, table_corpus
from tablelink.runs.resources import Resource
from tablelink.runs.splitting import LONGEST_UNIT, estimate_seconds
from tablelink.runs.units import Piece, Unit

# A cache of one entry: the lessons of the file that this process last reread.
_LATEST: dict[str, pa.Table] = {}


def has_series(piece: Piece) -> bool:
    """Whether the file's tables learn together. Those of a crawl or a large file learn alone."""
    is_crawl = split_name(piece.path)[1] == ".warc"
    return not is_crawl and estimate_seconds(Piece.of(piece.file)) <= LONGEST_UNIT


@dataclass(frozen=True)
class FileLessons:
    """A step that adds the part `lessons` to a block of tables."""

    corrections: Resource[Corrections]
    kb: Resource[Index]
    model: Resource[Method]
    constraints: Constraints
    targets: Resource[Targets] | None
    columns: Sequence[Column] | None
    # As the block's tables were read.
    options: ReadOptions
    folder: Folder | None

    def __call__(self, block: Block) -> Block:
        tables, pieces = block["tables"], {piece.path: piece for piece in block.unit.pieces}
        lessons = [name_lessons(tables, self.corrections.get())]
        sizes = [counts.get("tables", 0) for counts in block.counts.values()]
        is_whole, is_alone = np.zeros((2, len(tables)), bool)
        for at, (path, end) in enumerate(zip(block.counts, accumulate(sizes), strict=True)):
            own, piece = slice(end - sizes[at], end), pieces[path]
            may_go_on = (at == 0 and block.sequence) or (at == len(sizes) - 1 and not block.last)
            # A page from a user's own source has no size, and cannot be read again.
            if not has_series(piece):
                is_alone[own] = True
            elif sizes[at] and piece.size and (piece.span or may_go_on):
                lessons.append(self._of_file(piece, block.unit.id))
            else:
                is_whole[own] = True
        for chosen, in_series in ((is_whole, True), (is_alone, False)):
            if chosen.any():
                some = tables if chosen.all() else tables.filter(chosen)
                lessons.append(self._of_tables(some, in_series))
        return block.with_parts(lessons=pa.concat_tables(lessons))

    def _of_tables(self, tables: pa.Table, in_series: bool) -> pa.Table:
        learner = Learner(self.kb.get(), self.model.get(), self.constraints)
        pins = pinned_mentions(tables, self.corrections.get())
        targets = self.targets.get() if self.targets else None
        return learner.column_lessons(tables, pins, targets, self.columns, in_series)

    def _of_file(self, piece: Piece, unit_id: str) -> pa.Table:
        whole = Piece.of(piece.file) if piece.span else piece
        if (key := repr((self, whole))) not in _LATEST:
            blocks = read_unit(Unit(unit_id, (whole,)), table_corpus(self.options), self.folder)
            tables = pa.concat_tables(block["tables"] for block in blocks)
            _LATEST.clear()
            _LATEST[key] = self._of_tables(tables, True)
        return _LATEST[key]
