"""The corrections that a run was given, beside its corrections file as that is now."""

import os
from typing import NamedTuple

from tablelink.common.errors import TablelinkError
from tablelink.corpus.mentions.answers.corrections import Corrections, read_corrections
from tablelink.review.report.answer_file import lost_lines
from tablelink.runs.audit import CORRECTIONS, anchored_corrections
from tablelink.runs.output.results import Results
from tablelink.runs.resources import file_resource


class Given(NamedTuple):
    # The run's own file, or else where `serve` saves its answers.
    path: str
    in_run: Corrections
    now: Corrections
    warnings: list[str]


def default_answers(results: Results) -> str:
    """Beside the output folder, since people delete that to start afresh."""
    url = results.folder.url
    name = url if results.folder.is_local else os.path.abspath(url.rpartition("/")[2])
    return f"{name}.corrections.csv"


def given_corrections(results: Results) -> Given:
    folder, manifest, beside = results.folder, results.manifest, default_answers(results)
    path = manifest.get("paths", {}).get("corrections")
    served = anchored_corrections(beside, folder) if os.path.exists(beside) else Corrections()
    if path is None:
        return Given(beside, Corrections(), served, [])
    now, checksum, warnings = Corrections(), None, []
    try:
        if file := file_resource(anchored_corrections, path, folder):
            now, checksum = file.get(), file.fingerprint
    except TablelinkError as error:
        warnings.append(f"The run's corrections file is left out: {error}")
    in_run = now
    if "corrections" in manifest["settings"] and folder.exists(CORRECTIONS):
        in_run = read_corrections(folder.path(CORRECTIONS))
    elif checksum and checksum != manifest["settings"].get("corrections", checksum):
        # Version 0.1 kept no copy.
        warnings.append(
            f"{path} has changed since the run. Answers that it no longer holds are left out."
        )
    if others := lost_lines(served, now):
        warnings.append(
            f"{beside} has {len(others):,} answers that {path} lacks; they are left out."
        )
    return Given(path, in_run, now, warnings)
