"""The ledger of a run's folder: reading it, and bringing it up to date at the end of `populate`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from tablelink.common.errors import JobError
from tablelink.common.files import file_system
from tablelink.knowledge.knowledge_records import LEDGER, PASSED, Status
from tablelink.knowledge.ledger import Entry, changes, conflicts, updated
from tablelink.knowledge.rejections import FILE_NAME, Rejections, read_rejections
from tablelink.runs.blocks import Counts
from tablelink.runs.output.folder import Folder
from tablelink.runs.output.run import Findings

# One file, so that it is replaced whole or not at all. Nothing else could restore it.
LEDGER_FILE = "ledger/ledger.parquet"
_BATCH = 2000


def read_ledger(folder: Folder, columns: list[str] | None = None) -> Iterator[Entry]:
    """Empty if the folder has no ledger yet."""
    return _entries([folder.path(LEDGER_FILE)] if folder.exists(LEDGER_FILE) else [], columns)


def own_rejections(folder: Folder) -> Rejections:
    return read_rejections(folder.path(FILE_NAME)) if folder.exists(FILE_NAME) else Rejections()


def _entries(urls: Sequence[str], columns: list[str] | None) -> Iterator[Entry]:
    for url in urls:
        system, path = file_system(url)
        with system.open(path) as file:
            try:
                stored = pq.ParquetFile(file, pre_buffer=False)
                for batch in stored.iter_batches(_BATCH, columns=columns, use_threads=False):
                    yield from batch.to_pylist()
            except (pa.ArrowInvalid, KeyError) as error:
                raise JobError(
                    f"{url} is damaged; restore it, or delete it and lose the history of additions"
                ) from error


@dataclass(frozen=True)
class LedgerUpdate:
    """The last step of `populate`. A retry gives the same ledger and counts."""

    folder: Folder
    rejected: Rejections
    # When this run started, and when the last one that finished did.
    now: str
    since: str

    def __call__(self, files: list[str], _: Counts) -> Findings:
        folder, passed = self.folder, partial(_entries, files)
        ledger = partial(read_ledger, folder)
        entries = updated(ledger, passed, self.rejected, self.now)
        with (
            folder.create(LEDGER_FILE) as file,
            pq.ParquetWriter(file, LEDGER, compression="zstd") as writer,
        ):
            while some := list(islice(entries, _BATCH)):
                writer.write_table(pa.Table.from_pylist(some, LEDGER))
        # The last run's files are still in their places, while this run's are held.
        before = [folder.path(f"{PASSED}/{name}") for name in folder.sizes(PASSED) if self.since]
        changed = changes(ledger, self.since)
        totals = {f"newly {status}": changed[status] for status in Status}
        totals["newly in conflict"] = len(conflicts(passed) - conflicts(partial(_entries, before)))
        return Findings(totals=totals)
