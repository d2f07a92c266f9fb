"""What every step of a build works with."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.sources.merged import ChunkedSource
from tablelink.kb.store_writer import StoreWriter
from tablelink.kb.workspace import Workspace

# Some rows of each of some arrays of the index, by the array's name.
Part: TypeAlias = Mapping[str, np.ndarray | Ragged]


class Build(NamedTuple):
    source: ChunkedSource
    store: StoreWriter
    work: Workspace

    def write(
        self, part: Callable[[int], Part], doing: str, count: int | None = None
    ) -> dict[str, np.ndarray]:
        """Stores `part` of each chunk, or of each number below `count`, end to end."""
        parts = self.work.map(part, count or self.source.chunks, doing)
        return self.store.put_parts(parts, self.work.folder)


def written_lists(written: Mapping[str, np.ndarray], name: str) -> Ragged:
    return Ragged(written[f"{name}.offsets"], written[f"{name}.values"])
