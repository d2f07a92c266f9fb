"""Statistics of a whole index. The build stores them, as one shard cannot give them."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index

if TYPE_CHECKING:
    from tablelink.kb.store_writer import StoreWriter

# The modules that declare summaries.
_MODULES = (
    *("summaries.kinds", "summaries.obsolete", "summaries.scripts", "summaries.traits"),
    *("lookup.identifiers", "lookup.wiki_language"),
)


@dataclass(frozen=True)
class Summary:
    """Decorates a function from a whole index to some arrays of numbers or of strings."""

    compute: Callable[[Index], tuple[Any, ...]]

    def name(self, part: int) -> str:
        return f"summary.{self.compute.__name__.strip('_')}.{part}"

    def __call__(self, index: Index) -> tuple[Any, ...]:
        store = index.store
        parts: list[Any] = []
        while (name := self.name(len(parts))) in store or f"{name}.offsets" in store:
            parts.append(store.array(name) if name in store else store.ragged(name).strings())
        return tuple(parts) or self.compute(index)


def write_summaries(index: Index, store: "StoreWriter") -> None:
    for module in _MODULES:
        for summary in vars(import_module(f"tablelink.kb.{module}")).values():
            if isinstance(summary, Summary):
                for at, part in enumerate(summary.compute(index)):
                    is_text = isinstance(part, pa.Array)
                    store.put(summary.name(at), Ragged.of_strings(part) if is_text else part)
