"""The lines that close a job."""

from collections.abc import Sequence
from typing import Any

from tablelink.pipeline.commands import for_terminal
from tablelink.runs.blocks import HEADERS, MATCHES, SKIPPED

_READ = {"pages": "page", "tables": "table", "documents": "document", "mentions": "mention"}
_NOTES_SHOWN = 5


def summarise(
    manifest: dict[str, Any], output: str, seconds: float, empty: Sequence[str] = ()
) -> str:
    """`empty` are lines on the columns that found nothing."""
    totals, notes = manifest["totals"], manifest["notes"]
    read = [_counted(totals[name], noun) for name, noun in _READ.items() if name in totals]
    linked, nil, rejects = (totals.get(name, 0) for name in ("linked", "nil", "rejects"))
    lines = [
        f"{', '.join(read) or 'Nothing to link'}: "
        f"{linked:,} linked, {nil:,} NIL, {rejects:,} rejected, in {seconds:.1f} s"
    ]
    lines += empty
    skipped = [
        f"{count:,} {name.removeprefix(SKIPPED)}"
        for name, count in sorted(totals.items())
        if name.startswith(SKIPPED)
    ]
    if skipped:
        lines.append(f"Skipped: {'; '.join(skipped)}")
    if calls := totals.get("close_calls"):
        noun = "document" if "documents" in totals else "table"
        lines.append(f"Reading was a close call in {_counted(calls, noun)}:")
        lines += [f"  {note}" for note in list(notes.get(HEADERS, ()))[:_NOTES_SHOWN]]
    if MATCHES in notes:
        lines.append(f"Columns matched to properties: {', '.join(notes[MATCHES])}")
    if "corrections_applied" in totals:
        applied, stale = totals["corrections_applied"], totals["corrections_stale"]
        unused = totals["corrections_unused"]
        more = f", {unused:,} by value that no cell holds" if unused else ""
        lines.append(f"Corrections: {applied:,} applied, {stale:,} stale{more}")
    lines += manifest["warnings"]
    latest = manifest["settings"]["index"]
    if earlier := sum(len(ids) for index, ids in manifest["indexes"].items() if index != latest):
        share = f"{earlier:,} of {_counted(totals['units'], 'file')}"
        lines.append(f"An earlier index made {share} of links; `--relink all` renews them")
    if rejects:
        lines.append(f"Rejects, with their reasons: {output}/rejects")
    lines.append(f"Links: {output}/links")
    return "\n".join(map(for_terminal, lines))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
