"""What must hold before a run's records replace the folder's earlier ones."""

from collections.abc import Container, Sequence

from tablelink.common.errors import InputError, JobError, TooManyRejects
from tablelink.runs.blocks import CUT_PAGES, DAMAGED, SKIPPED, Counts, add_up, merged
from tablelink.runs.output.receipts import Receipt, locate, rows_by_input
from tablelink.runs.output.run import Run

MAX_REJECTS = 0.1
# A few bad pages in a small job say little about the rest.
TOLERATED_REJECTS = 20
TOLERATED_BYTES = 10_000_000


def check_corpus(run: Run, receipts: Sequence[Receipt], earlier: Sequence[Receipt]) -> None:
    """`receipts` are those of the run's results, and `earlier` those of the folder's."""
    before, after = (merged(receipt.counts for receipt in each) for each in (earlier, receipts))
    accepted = {piece.file for receipt in earlier for piece in receipt.unit.pieces}
    new = {p.path: p.size for r in receipts for p in r.unit.pieces if p.file not in accepted}
    if run.output.missing != "retire":
        _check_losses(run, before, after, new)
    has_records = any("records" in counts for counts in after.values())
    strict = run.output.max_rejects is not None or not has_records
    _check_rejects(run, receipts, after, 0 if strict else TOLERATED_REJECTS)
    # One night's bad delivery is a small share of a large folder.
    _check_rejects(run, receipts, {p: after[p] for p in new if p in after}, TOLERATED_REJECTS)
    _check_unread(run, new, after)
    if not has_records:
        _check_formats(after)


def check_same_inputs(run: Run, receipts: Sequence[Receipt], earlier: Sequence[Receipt]) -> None:
    """For a user's own pipeline, where no planner has checked for missing inputs."""
    ours, theirs = ({p.path for r in each for p in r.unit.pieces} for each in (receipts, earlier))
    if run.output.missing != "retire" and theirs - ours:
        raise JobError(
            f"{run.folder.url} holds the links of other inputs, such as {min(theirs - ours)}; "
            "give another folder, or delete them with WriteLinks(..., retire=True)"
        )


def _check_losses(run: Run, before: Counts, after: Counts, changed: Container[str]) -> None:
    both = [path for path in before if path in after and before[path].get("records")]
    lost = [path for path in both if _is_spoilt(before[path], after[path])]
    lost = lost or [p for p in both if p in changed and _is_newly_cut(before[p], after[p])]
    # One page may drop its table. When most do, the site has sent error pages.
    rows = run.output.stored or ""
    filled = [path for path in both if before[path].get(rows)]
    emptied = [path for path in filled if not after[path].get(rows)]
    if lost := lost or (emptied if 2 * len(emptied) > len(filled) else []):
        raise TooManyRejects(
            f"{len(lost):,} of {len(both):,} earlier inputs are now empty, cut short or "
            f"unreadable, such as {lost[0]}; their earlier records are kept, and nothing was "
            "published. Restore them, or accept the loss with `--missing retire`"
        )


def _is_spoilt(before: dict[str, int], after: dict[str, int]) -> bool:
    """Whether an input lost records through damage, and not through an edit."""
    had, has = before["records"], after.get("records", 0)
    more_rejects = after.get("rejects", 0) > before.get("rejects", 0)
    return has < had and (not has or DAMAGED in after or (more_rejects and 2 * has <= had))


def _is_newly_cut(before: dict[str, int], after: dict[str, int]) -> bool:
    """Whether more of its pages end inside a table, though it has gained no page."""
    more_cut = after.get(CUT_PAGES, 0) > before.get(CUT_PAGES, 0)
    return more_cut and after.get("records", 0) <= before["records"]


def _check_rejects(run: Run, receipts: Sequence[Receipt], inputs: Counts, tolerated: int) -> None:
    totals = add_up(inputs.values())
    rejects, read = totals.get("rejects", 0), totals.get("records", 0)
    if rejects <= max(tolerated, _limit(run) * (rejects + read)):
        return
    worst = max(inputs, key=lambda path: inputs[path].get("rejects", 0))
    unit_id = next(r.unit.id for r in receipts if "rejects" in r.counts.get(worst, ()))
    path = run.folder.path(locate(run.folder, "rejects", unit_id))
    _, parts = rows_by_input(run.folder, unit_id, ["rejects"])[worst]
    [first] = parts["rejects"].slice(0, 1).to_pylist()
    raise TooManyRejects(
        f"{rejects:,} of {rejects + read:,} input records were rejected, such as "
        f"{first['source']}: {first['reason']} (all are in {path.rpartition('/')[0]}); "
        "mend the input, or accept this with --max-rejects 1"
    )


def _check_unread(run: Run, sizes: dict[str, int], inputs: Counts) -> None:
    """A file that cannot be read at all is one reject, though it may be most of the crawl."""
    unread = {
        path: size
        for path, size in sizes.items()
        if DAMAGED in inputs.get(path, ()) and "records" not in inputs[path]
    }
    if (lost := sum(unread.values())) > max(TOLERATED_BYTES, _limit(run) * sum(sizes.values())):
        raise TooManyRejects(
            f"{lost / sum(sizes.values()):.0%} of the new bytes are in files that cannot be "
            f"read, such as {min(unread)}; fetch them again, or accept this with --max-rejects 1"
        )


def _limit(run: Run) -> float:
    return MAX_REJECTS if run.output.max_rejects is None else run.output.max_rejects


def _check_formats(inputs: Counts) -> None:
    for path, counts in inputs.items():
        for name in counts:
            if name.startswith(f"{SKIPPED}unknown format"):
                raise InputError(
                    f"nothing could be read: {path} has an {name.removeprefix(SKIPPED)}; "
                    "see --help for the formats"
                )
