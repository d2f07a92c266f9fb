"""The page's HTML, which holds its script, its style and what it is told of the run."""

import base64
import hashlib
from importlib.resources import files
from string import Template
from typing import Any

import orjson

from tablelink.review.report.rejects import reject_reasons
from tablelink.review.report.review import Review
from tablelink.review.report.search import LETTERS
from tablelink.runs.output.results import Results
from tablelink.runs.units import digest
from tablelink.sheets.annotated import SURE

SIGNATURE = rb"<title>tablelink report</title>"
Json = dict[str, Any]


def _place(results: Results) -> str:
    # A matched file's run is made anew, in another folder, whenever it is served.
    return str(results.manifest.get("paths", {}).get("matched") or results.folder.url)


def storage_name(results: Results) -> str:
    """The key under which the browser keeps answers. It is the same after a rerun."""
    return digest([_place(results)])


def about_run(review: Review) -> Json:
    manifest = review.results.manifest
    return {
        "run": manifest["run"],
        "name": _place(review.results).rpartition("/")[2],
        "storage": storage_name(review.results),
        "finished": manifest.get("finished"),
        "method": manifest["settings"].get("method"),
        "totals": manifest["totals"],
        "warnings": manifest.get("warnings", []),
        "rejects": reject_reasons(review.results),
        "sure": SURE,
        "letters": LETTERS,
    }


def render_page(data: Json, served: bool) -> bytes:
    folder = files(__package__)
    source = "served" if served else "mailed"
    names = f"dom answers summary tables grid detail find widen {source} keys".split()
    script = "\n".join(folder.joinpath(f"{name}.js").read_text("utf-8") for name in names)
    style = folder.joinpath("report.css").read_text("utf-8")
    page = Template(folder.joinpath("report.html").read_text("utf-8"))
    return page.substitute(
        script=script,
        style=style,
        # Without "<", no text of a table can close the element that holds the data.
        data=orjson.dumps(data).decode().replace("<", "\\u003c"),
        script_hash=_sha256(script),
        style_hash=_sha256(style),
        connect="'self'" if served else "'none'",
    ).encode()


def _sha256(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
