"""A mention with all that is known of its candidates, from which its reasons are made."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tablelink.review.report.profiles import Profile


class Fact(NamedTuple):
    """Another cell of the row, beside what the KB says of a candidate."""

    header: str
    cell: str
    property: str
    # Empty for a link or a description.
    value: str
    agrees: bool


@dataclass
class Candidate:
    entity: Profile
    score: float
    # Its share of the uses of exactly this name; 0 if it has no such name.
    prior: float
    facts: list[Fact] = field(default_factory=list)


@dataclass
class Case:
    row: int
    col: int
    text: str
    confidence: float
    # The likeliest first. That one is the answer, if `linked`.
    candidates: list[Candidate]
    linked: bool
    # What gave the answer away, if the model did not have to choose.
    given_by: str = ""
