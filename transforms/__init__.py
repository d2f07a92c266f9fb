"""Beam transforms.

(p | ExtractTables(inputs) | ExplodeMentions() | JoinCandidates(kb)
   | ScoreCandidates(kb, model) | DecideColumns(kb, model) | WriteLinks(output))
"""

from tablelink.runs.blocks import Block
from tablelink.transforms.link_tables import (
    DecideColumns,
    ExplodeMentions,
    ExtractTables,
    JoinCandidates,
    LearnFromAnswers,
    ScoreCandidates,
)
from tablelink.transforms.write import WriteLinks

__all__ = [
    "Block",
    "DecideColumns",
    "ExplodeMentions",
    "ExtractTables",
    "JoinCandidates",
    "LearnFromAnswers",
    "ScoreCandidates",
    "WriteLinks",
]
