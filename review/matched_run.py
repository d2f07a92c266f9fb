"""A matched file as a run, which the review page can show.

`match` keeps no candidates, so the file is linked again.
"""

import io
import os
import re
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tablelink.common.files import split_name
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections, read_corrections
from tablelink.corpus.mentions.answers.outcomes import outcome
from tablelink.corpus.mentions.answers.pins import row_keys
from tablelink.corpus.table import to_arrow
from tablelink.model.records import NIL
from tablelink.model.tables.constraints import Constraints
from tablelink.review.report.answer_file import AnswerFile, can_save_to, known_lines
from tablelink.review.report.given import Given, check_new_file, has_content
from tablelink.runs.output.folder import FORMAT, Folder, records_file
from tablelink.runs.output.results import Results
from tablelink.runs.table_linker import Linked, TableLinker
from tablelink.sheets.annotated import SURE
from tablelink.sheets.match_file import Matching
from tablelink.sheets.targets import Target

_UNIT = "0" * 16
_CERTAIN = re.compile(r"1([.,]0*)?")
_NAMED = 3


@dataclass(frozen=True)
class MatchedFile:
    matching: Matching
    linker: TableLinker
    constraints: Constraints
    workers: int | None

    @property
    def corrected_name(self) -> str:
        file = self.matching.file
        extension = file.extension if file.can_splice(file.extension) else ".xlsx"
        return f"{split_name(file.path)[0].removesuffix('-corrected')}-corrected{extension}"

    def link(self, corrections: Corrections) -> Linked:
        known = self._known(corrections)
        return self.matching.link(self.linker, known, self.constraints, self.workers)

    def _known(self, corrections: Corrections) -> Corrections:
        return Corrections(tuple(known_lines(corrections.lines, self.linker.index)))

    def corrected(self, corrections: Corrections) -> tuple[str, bytes]:
        """The name and content of the file with these answers in the place of its own."""
        self.matching.write(self.link(corrections).links, self.linker.index, sink := io.BytesIO())
        return self.corrected_name, sink.getvalue()

    def open(
        self, folder: str, chosen: str | None, own: str | None, beside: str
    ) -> tuple[pa.Table, Given]:
        """Its links, and the file that keeps the answers.

        That is the one `chosen` by the user, else its `own` from the receipt, else `beside`.
        """
        path = chosen or (own if own and can_save_to(own) else beside)
        name = self.matching.file.path
        # Its own may have been left behind when the file was moved.
        own = own if own and ("://" in own or has_content(own)) else None
        check_new_file(path, chosen and own)
        seed = read_corrections(own) if own and not has_content(path) else Corrections()
        file, notes = AnswerFile(path, seed, Folder.at(folder)), []
        linked = self.link(file.read())
        if not (own or file.version) and (recovered := self._recovered(linked)):
            check_new_file(path, chosen and name)
            with file.editing() as lines:
                lines.update((line.subject, line) for line in recovered.lines)
            linked = self.link(file.read())
            notes.append(
                f"{name} came without its corrections, so its answers were saved to {path}."
            )
        saved = file.read()
        return linked.links, Given(file, saved, notes + self._warnings(linked, saved))

    def _recovered(self, linked: Linked) -> Corrections:
        """The reviewers' answers that the file holds, where linking differs or is in doubt."""
        lines = []
        for target in self.matching.targets:
            held, table, certain = target.held(), target.table, _certain(target)
            keys = row_keys(table.grid) if certain else []
            for link in _links(linked, target):
                cell, entity = (link["row"], link["col"]), link["entity_id"] or NIL
                is_lost = held.get(cell) != entity or link["confidence"] < SURE
                if cell in certain and cell in held and is_lost:
                    said = link["mention"], held[cell], link["start"], keys[link["row"]]
                    lines.append(Correction(table.table_id, *cell, *said))
        return Corrections.of(known_lines(lines, self.linker.index))

    def _warnings(self, linked: Linked, corrections: Corrections) -> list[str]:
        """Of stale lines, and of answers that differ from the file's though nobody gave them."""
        tables = (to_arrow([target.table]) for target in self.matching.targets)
        stale = outcome(self._known(corrections), linked.lines, tables).stale
        warnings = [f"{corrections.source}, {reject.reason}." for reject in stale[:_NAMED]]
        if len(stale) > _NAMED:
            warnings.append(f"{len(stale) - _NAMED:,} more lines are stale.")
        rows = []
        for target in self.matching.targets:
            held = target.held()
            for link in _links(linked, target):
                entity = link["entity_id"] or NIL
                differs = held.get((link["row"], link["col"]), entity) != entity
                if differs and link["confidence"] < 1:
                    rows.append(f"{target.sheet} row {link['row'] + 1}".strip())
        if rows:
            warnings.append(
                f"{len(rows):,} of the answers in {self.matching.file.path} differ from those here "
                f"({', '.join(rows[:_NAMED])}): it, its corrections, the KB or the model has "
                "changed since it was matched."
            )
        return warnings

    def as_run(self, links: pa.Table, folder: str, entries: dict[str, Any]) -> Results:
        """Writes a run into an empty folder. `entries` complete its manifest."""
        tables = [target.table for target in self.matching.targets]
        outputs = {"tables": to_arrow(tables), "links": links}
        for name, records in outputs.items():
            os.mkdir(f"{folder}/{name}")
            pq.write_table(records, f"{folder}/{records_file(name, _UNIT)}")
        manifest = {
            "format": FORMAT,
            "command": "match",
            "run": uuid.uuid4().hex,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "outputs": list(outputs),
            "units": [_UNIT],
            "totals": {"tables": len(tables), "mentions": len(links)},
            **entries,
        }
        run = Folder.at(folder)
        run.write_json(run.manifest, manifest)
        return Results(run, manifest)


def _links(linked: Linked, target: Target) -> list[dict[str, Any]]:
    links = linked.links.filter(pc.equal(linked.links["table_id"], target.table.table_id))
    names = ["row", "col", "mention", "start", "entity_id", "confidence"]
    return list(links.select(names).to_pylist())


def _certain(target: Target) -> set[tuple[int, int]]:
    """The cells whose confidence in the file is 1, as a reviewer's is."""
    return {
        (row, answers.col)
        for answers in target.earlier
        if answers.col is not None and (at := answers.places.get(f"{answers.stem} confidence"))
        for row in target.table.body
        if _CERTAIN.fullmatch(target.home.table.grid[row][at])
    }
