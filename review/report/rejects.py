"""A run's rejects, counted by reason."""

import random
import re
from collections import Counter
from typing import Any

from tablelink.runs.output.results import Results, read_records

_REJECT_FILES = 200
_REASONS = 12
# What differs between rejects for one reason: numbers, quoted names, and a library's remarks.
_PARTICULARS = re.compile(
    r" \(.*\)|(?<=no input has the table ).*|(?<= is stale).*|(?<=\bline )\d+|(?<= at )\d+"
    r"|(?<=^row )\d+"
)


def reject_reasons(results: Results) -> list[dict[str, Any]]:
    """The commonest reasons, each with its count in the files that were read and an example."""
    files = results.files("rejects")
    counts, examples = Counter[str](), {}
    for file in random.Random(0).sample(files, min(_REJECT_FILES, len(files))):
        rejects = read_records(file, ["source", "reason"]).group_by("reason", use_threads=False)
        for row in rejects.aggregate([("source", "min"), ([], "count_all")]).to_pylist():
            reason = _PARTICULARS.sub("…", row["reason"]).partition(";")[0]
            counts[reason] += row["count_all"]
            examples[reason] = f"{row['source_min']}: {row['reason']}"
    common = counts.most_common(_REASONS)
    reasons = [{"reason": text, "count": n, "example": examples[text]} for text, n in common]
    if rest := counts.total() - sum(n for _, n in common):
        reasons.append({"reason": "other reasons", "count": rest, "example": ""})
    return reasons
