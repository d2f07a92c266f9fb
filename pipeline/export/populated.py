"""Reading what `populate` found in a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tablelink.common.errors import JobError
from tablelink.knowledge.knowledge_records import LEDGER, Kind, Status
from tablelink.knowledge.ledger import key_of
from tablelink.runs.ledger_file import own_rejections, read_ledger
from tablelink.runs.output.results import Results, open_results, read_records

Row = dict[str, Any]
# As `since`, this stands for the start of the second-to-last run of `populate`.
LAST_RUN = "last run"


def is_populated(results: Results) -> bool:
    return results.folder.exists("populate.json")


def open_populated(results: Results) -> Results:
    url = results.folder.url
    if not is_populated(results):
        raise JobError(f"{url} has no facts yet; run `tablelink populate` on it first")
    knowledge = open_results(url, "populate")
    if knowledge.manifest["links"] != results.manifest["units"]:
        raise JobError(f"the links in {url} have changed; run `tablelink populate` on it again")
    return knowledge


def found_rows(knowledge: Results, output: str, least: float | None) -> Iterator[Row]:
    least = knowledge.manifest["settings"]["threshold"] if least is None else least
    for file in knowledge.files(output):
        records = read_records(file)
        yield from records.filter(records["confidence"].to_numpy() >= least).to_pylist()


@dataclass(frozen=True)
class Additions:
    """The ledger's standing entries, less those rejected since. Rows have the ledger's columns.

    A `least` confidence below the threshold adds the proposals that reach it.
    """

    knowledge: Results
    least: float | None = None
    # Only what was added after this time.
    since: str | None = None

    def facts(self) -> Iterator[Row]:
        return self._rows((Kind.FACT, Kind.VALUE), "facts")

    def entities(self) -> Iterator[Row]:
        """These have `id`, `name` and `type` too."""
        for row in self._rows((Kind.ENTITY,), "new_entities"):
            yield row | {"id": row["subject"], "name": row["value"], "type": row["object"]}

    def aliases(self) -> Iterator[Row]:
        return self._rows((Kind.ALIAS,), "new_aliases")

    def _rows(self, kinds: tuple[Kind, ...], output: str) -> Iterator[Row]:
        folder, manifest, seen = self.knowledge.folder, self.knowledge.manifest, set()
        since = manifest.get("since", "") if self.since == LAST_RUN else self.since or ""
        rejected = own_rejections(folder).with_entities(read_ledger(folder))
        for entry in read_ledger(folder):
            if entry["kind"] in kinds and entry["status"] == Status.ADDED:
                seen.add(key_of(entry))
                is_wanted = entry["confidence"] >= (self.least or 0) and entry["changed"] > since
                if is_wanted and not rejected.covers(entry):
                    yield entry
        # Earlier releases kept no ledger, so for them these are all there is.
        for row in found_rows(self.knowledge, output, self.least) if not since else ():
            entry = dict.fromkeys(LEDGER.names) | row | _as_entry(kinds[0], row)
            if not (row.get("conflict") or key_of(entry) in seen or rejected.covers(entry)):
                yield entry


def _as_entry(kind: Kind, row: Row) -> Row:
    if kind == Kind.ENTITY:
        return {"kind": kind, "subject": row["id"], "object": row["type"], "value": row["name"]}
    if kind == Kind.ALIAS:
        return {"kind": kind, "subject": row["entity_id"], "value": row["alias"]}
    return {"kind": Kind.FACT if row["object"] else Kind.VALUE}
