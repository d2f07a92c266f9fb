"""Beam transforms.

(p | ExtractTables(inputs) | ExplodeMentions() | JoinCandidates(kb)
   | ScoreCandidates(kb, model) | DecideColumns(kb, model) | WriteLinks(output))
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tablelink.transforms.blocks import Block
    from tablelink.transforms.extract import ExtractTables
    from tablelink.transforms.linking import (
        DecideColumns,
        ExplodeMentions,
        JoinCandidates,
        ScoreCandidates,
    )
    from tablelink.transforms.write import WriteLinks

__all__ = [
    "Block",
    "DecideColumns",
    "ExplodeMentions",
    "ExtractTables",
    "JoinCandidates",
    "ScoreCandidates",
    "WriteLinks",
]

_MODULES = {"Block": "blocks", "ExtractTables": "extract", "WriteLinks": "write"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that reading a finished run does not import Beam.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES.get(name, 'linking')}"), name)
