"""Reading a finished run."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tablelink.common.errors import InputError, JobError
from tablelink.common.files import file_system
from tablelink.runs.blocks import GUESSED_ENCODINGS
from tablelink.runs.output.folder import Folder, check_format, records_file


@dataclass(frozen=True)
class Results:
    folder: Folder
    manifest: dict[str, Any]

    def files(self, output: str) -> list[str]:
        """The URLs of an output's Parquet files, in the same order of units for every output."""
        if output == "rejects":
            return [
                self.folder.path(f"rejects/{name}") for name in sorted(self.folder.sizes(output))
            ]
        if output not in self.manifest["outputs"]:
            raise JobError(
                f"{self.folder.url} was written by `tablelink {self.manifest['command']}` "
                f"and has no {output}/; give the output of another command"
            )
        files = [records_file(output, unit) for unit in self.manifest["units"]]
        present = {f"{output}/{name}" for name in self.folder.sizes(output)}
        if missing := set(files) - present:
            raise JobError(
                f"{self.folder.path(min(missing))} is missing; "
                f"run `tablelink {self.manifest['command']}` again to restore it"
            )
        return [self.folder.path(file) for file in files]

    def pairs(self) -> list[tuple[str, str]]:
        """Each links file, with the file of the tables that it refers to."""
        return list(zip(self.files("links"), self.files("tables"), strict=True))

    def check_encodings(self) -> None:
        """For a command that would carry wrongly decoded text into a file or a KB."""
        if guesses := self.manifest["totals"].get(GUESSED_ENCODINGS):
            raise InputError(
                f"`link` guessed the encoding of {guesses:,} of the tables in {self.folder.url}, "
                "so their text may be garbled; link them again with --encoding, "
                "or give --accept-guess"
            )


def open_results(location: str, name: str = "manifest") -> Results:
    folder = Folder.at(location, name)
    manifest = None if folder.fs.isfile(folder.url) else folder.read_json(folder.manifest)
    if manifest is None:
        raise JobError(
            f"{location} has no readable {folder.manifest}, so it is not a finished run; "
            "give a job's output folder, or run that job again to finish it"
        )
    check_format(manifest, location)
    return Results(folder, manifest)


def read_records(url: str, columns: list[str] | None = None) -> pa.Table:
    fs, path = file_system(url)
    with fs.open(path) as file:
        try:
            # A thread of Arrow's that frees Python's bytes while Python exits aborts the process.
            return pq.ParquetFile(file, pre_buffer=False).read(columns, use_threads=False)
        except pa.ArrowInvalid as error:
            raise JobError(f"{url} is damaged; delete it and run its job again") from error
