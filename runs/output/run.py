"""One run of a job: what its workers need to know to write to the output folder."""

import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa

from tablelink.common.errors import JobError
from tablelink.common.retries import retry
from tablelink.corpus.schemas import REJECTS
from tablelink.corpus.table import Reject
from tablelink.runs.blocks import Counts
from tablelink.runs.output.folder import FORMAT, RECORDS_FILE, STATE, Folder, check_format
from tablelink.runs.output.lease import locked
from tablelink.runs.output.receipts import committed_ids, receipt_file
from tablelink.runs.units import Unit, digest

REJECTED = REJECTS.insert(2, pa.field("stage", pa.string()))


@dataclass(frozen=True)
class Findings:
    """The result of a check over the whole run: more rejects and totals, and files to write."""

    rejects: list[pa.Table] = field(default_factory=list)
    totals: dict[str, int] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Output:
    """What a job writes, and where."""

    folder: Folder
    command: str
    # A folder of Parquet files for each, from the blocks' parts of the same name.
    schemas: dict[str, pa.Schema]
    # All that the records depend on besides the inputs, as JSON. A change redoes every unit.
    settings: dict[str, Any] = field(default_factory=dict)
    # Further entries of the manifest, on which the records do not depend.
    notes: dict[str, Any] = field(default_factory=dict)
    # What becomes of the records of earlier inputs that are missing or spoilt: "keep", "retire",
    # or None to retire them only if the inputs were plainly deleted.
    missing: str | None = None
    max_rejects: float | None = None
    # Takes the URLs of the `audited` output and the units' notes, at the job's end. It may raise.
    audit: Callable[[list[str], Counts], Findings] | None = None
    audited: str = "tables"
    # Whether a unit leaves out the files for which it has no rows.
    sparse: bool = False

    @property
    def stored(self) -> str | None:
        """In a job that reads a corpus, the output that keeps what was read."""
        return next((name for name in ("tables", "texts") if name in self.schemas), None)

    @property
    def all_schemas(self) -> dict[str, pa.Schema]:
        return self.schemas | ({"rejects": REJECTED} if self.stored else {})

    @property
    def recipe(self) -> dict[str, str]:
        """A fingerprint of each thing that the records depend on, besides the inputs."""
        schemas = {name: str(schema) for name, schema in self.all_schemas.items()}
        named = self.settings | {"format": [FORMAT, version("tablelink"), schemas]}
        return {name: v if isinstance(v, str) else digest(v) for name, v in named.items()}


@dataclass(frozen=True)
class Run:
    output: Output
    id: str
    # Whether new records wait for the job's end, so that they never lie beside those they replace.
    hold: bool
    # A local folder that all workers share, if they run on the driver's machine.
    scratch: str | None = None
    # Whether one unit is so much of the work that the other workers would wait for it.
    is_uneven: bool = False

    @property
    def folder(self) -> Folder:
        return self.output.folder

    @property
    def plan_file(self) -> str:
        return self.folder.state("staging", f"{self.id}.plan.json")

    def write_plan(self, kept: list[str], units: Iterable[Unit]) -> None:
        plan = {"kept": kept, "units": [unit.to_json() for unit in units]}
        retry(lambda: self.folder.write_json(self.plan_file, plan), f"write to {self.folder.url}")

    def planned_units(self) -> Iterator[Unit]:
        plan = retry(lambda: self.folder.read_json(self.plan_file), f"read {self.folder.url}")
        if plan is None:
            raise JobError(f"a worker cannot see {self.folder.url}; use storage that all share")
        return map(Unit.from_json, plan["units"])

    def take_units(self) -> Iterator[Unit]:
        """Claims units one by one, skipping those that another local worker has claimed."""
        for unit in self.planned_units():
            try:
                Path(self.scratch or "", f"taken-{unit.id}").touch(exist_ok=False)
            except FileExistsError:
                continue
            yield unit

    def is_committed(self, unit_id: str) -> bool:
        receipt = receipt_file(self.folder, unit_id)
        return retry(lambda: self.folder.exists(receipt), f"read {self.folder.url}")


def rejects_table(rejects: Iterable[Reject], stage: str = "read") -> pa.Table:
    return pa.Table.from_pylist([asdict(r) | {"stage": stage} for r in rejects], REJECTED)


@contextmanager
def scratch_folder(folder: Folder) -> Iterator[str]:
    """For the job that has claimed the folder. Its place is fixed, so a killed job's is cleared."""
    path = folder.local_state() / "scratch"
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    try:
        yield str(path)
    finally:
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def claim(output: Output) -> Iterator[str]:
    """Checks and locks the folder, clears what a killed job left, and yields the new run's id."""
    folder, run_id = output.folder, uuid.uuid4().hex
    retry(lambda: check_owner(output), f"list {folder.url}")
    with locked(folder, run_id):
        folder.write_json(folder.state("owner.json"), {"format": FORMAT, "command": output.command})
        staging = folder.state("staging")
        folder.remove(f"{staging}/{name}" for name in folder.sizes(staging))
        if not folder.exists(folder.manifest):
            remove_other_records(output, committed_ids(folder))
        yield run_id


def remove_other_records(output: Output, unit_ids: set[str]) -> None:
    folder = output.folder
    places = [place for name in output.all_schemas for place in (name, folder.state("held", name))]
    folder.remove(
        f"{place}/{name}"
        for place in places
        for name in folder.sizes(place)
        if RECORDS_FILE.fullmatch(name) and name.removesuffix(".parquet") not in unit_ids
    )


def check_owner(output: Output) -> None:
    folder = output.folder
    if folder.is_local and folder.fs.isfile(folder.url):
        raise JobError(f"{folder.url} is a file; give a new or empty folder as the output")
    owner = folder.read_json(folder.state("owner.json"))
    if owner is not None:
        check_format(owner, folder.url)
        if owner["command"] != output.command:
            raise JobError(
                f"{folder.url} holds the results of `tablelink {owner['command']}`; "
                "give another output folder"
            )
    # Only `populate` writes into another command's folder.
    elif folder.name != "populate" or not folder.exists(STATE):
        _refuse_files(folder, list(folder.sizes("")))
    for name in output.all_schemas:
        files = folder.sizes(name)
        foreign = [file for file in files if not (owner and RECORDS_FILE.fullmatch(file))]
        _refuse_files(folder, [f"{name}/{file}" for file in foreign])


def _refuse_files(folder: Folder, names: Sequence[str]) -> None:
    if names:
        raise JobError(
            f"{folder.url} holds other files, such as {min(names)}; "
            "move them, or give a new or empty output folder"
        )
