"""How a file was matched, as its receipt records it."""

import os
from dataclasses import asdict, dataclass, field
from typing import Any

from tablelink.common.errors import InputError
from tablelink.common.files import local_path
from tablelink.common.outputs import is_own, read_record

_FORMAT = 1
_PATHS = ("kb", "model", "corrections")


@dataclass(frozen=True)
class Recipe:
    # The command's options. The columns and fields are known from the answers' headers.
    options: dict[str, Any]
    # By sheet: the id and the source of the table that was first matched.
    tables: dict[str, tuple[str, str]] = field(default_factory=dict)
    # By sheet, where there is no header: the one that the answers would have.
    labels: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, path: str) -> "Recipe | None":
        if not (record := read_record(path)):
            return None
        if record.get("format") != _FORMAT:
            raise InputError(f"{path} was matched by a later version of tablelink; upgrade")
        options = dict(record["options"])
        for name in filter(options.get, _PATHS):
            if (file := local_path(path)) and local_path(options[name]):
                options[name] = os.path.join(os.path.dirname(file), options[name])
        # The recorded positions of the answers hold only while the file is unedited.
        labels = record["labels"] if record["labels"] and is_own(path) else {}
        return cls(options, {sheet: (a, b) for sheet, (a, b) in record["tables"].items()}, labels)

    def as_record(self, output: str) -> dict[str, Any]:
        """Paths inside the output's folder are relative to it, so that the folder can move."""
        options, file = dict(self.options), local_path(output)
        folder = os.path.join(os.path.dirname(os.path.abspath(file)), "") if file else ""
        for name in filter(options.get, _PATHS):
            if local := local_path(options[name]):
                options[name] = os.path.abspath(local).removeprefix(folder)
        return {"format": _FORMAT, **asdict(self), "options": options}
