"""Which file holds a run's answers, and what the run itself was given."""

import os
from typing import NamedTuple

from tablelink.common.errors import InputError, TablelinkError
from tablelink.corpus.mentions.answers.corrections import Corrections, read_corrections
from tablelink.review.report.answer_file import AnswerFile, can_save_to
from tablelink.runs.audit import CORRECTIONS, anchored_corrections
from tablelink.runs.output.results import Results


class Given(NamedTuple):
    file: AnswerFile
    in_run: Corrections
    warnings: list[str]


def given_corrections(results: Results, chosen: str | None = None, earlier: str = "") -> Given:
    """The file is the `chosen` one, the run's own, the `earlier` run's, or one beside it."""
    folder, manifest = results.folder, results.manifest
    # Beside the output folder, since people delete that to start afresh.
    name = folder.url if folder.is_local else os.path.abspath(folder.url.rpartition("/")[2])
    beside, own = f"{name}.corrections.csv", manifest.get("paths", {}).get("corrections") or ""
    path, warnings = chosen or (own if can_save_to(own) else earlier or beside), []
    if chosen and not earlier:
        check_new_file(chosen, own or (beside if os.path.exists(beside) else None))
    seed = in_run = Corrections()
    if own and "corrections" in manifest["settings"] and folder.exists(CORRECTIONS):
        seed = in_run = read_corrections(folder.path(CORRECTIONS))
    elif own:
        # Version 0.1 kept no copy.
        try:
            seed = in_run = anchored_corrections(own, folder)
        except TablelinkError as error:
            warnings.append(f"The run's corrections file is left out: {error}")
    if own and not can_save_to(own):
        warnings.append(f"Answers are kept in {path}, since {own} is not a local CSV file.")
    file = AnswerFile(path, seed, folder)
    held = {line.subject for line in (*in_run.lines, *file.read().lines)}
    for other in dict.fromkeys([beside, earlier]):
        lines = anchored_corrections(other, folder).lines if has_content(other) else ()
        if count := sum(bool(line.entity) and line.subject not in held for line in lines):
            warnings.append(f"{other} has {count:,} answers that {path} lacks; they are left out.")
    return Given(file, in_run, warnings)


def check_new_file(path: str, holder: str | None) -> None:
    """If `holder` has answers already, a path that names no file is probably a typo."""
    if holder and can_save_to(path) and not os.path.exists(path):
        raise InputError(
            f"there is no file {path}, and {holder} holds answers already; leave out "
            "--corrections, or make an empty file of that name to start a new one"
        )


def has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0
