"""The recipe in docs/guides/nightly.md, run as it is written there."""

import bz2
import hashlib
import json
import re
import shlex
from pathlib import Path

import pyarrow.parquet as pq

from tablelink.pipeline.cli import main

DOCS = Path(__file__).parents[2] / "docs/guides/nightly.md"
KNOWN = [
    "Ada Lovelace",
    "Alan Turing",
    "Grace Hopper",
    "John Backus",
    "Barbara Liskov",
    "Edsger Dijkstra",
    "Frances Allen",
    "Donald Knuth",
]


def write_mirror(folder):
    pages = "".join(
        f"<page><title>{name}</title><ns>0</ns><revision><text>'''{name}''' is a computer "
        f"scientist. See [[{other}]].</text></revision></page>\n"
        for name, other in zip(KNOWN, KNOWN[1:] + KNOWN[:1], strict=True)
    )
    dump = bz2.compress(
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="en"><siteinfo>'
        f"<dbname>simplewiki</dbname></siteinfo>\n{pages}</mediawiki>".encode()
    )
    name = "simplewiki-20260101-pages-articles-multistream.xml.bz2"
    job = {"status": "done", "files": {name: {"sha1": hashlib.sha1(dump).hexdigest()}}}
    (folder := folder / "simplewiki/20260101").mkdir(parents=True)
    (folder / name).write_bytes(dump)
    (folder / "dumpstatus.json").write_text(json.dumps({"jobs": {"articlesmultistreamdump": job}}))


def run(script):
    """Adds a mirror, a method whose confidences are fixed, and a threshold for so few pages."""
    extra = {"fetch": "--mirror mirror", "link": "--method prior", "populate": "--threshold 0.55"}
    for line in script.splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "tablelink"
        assert main([*words, *" ".join(extra.get(word, "") for word in words[:2]).split()]) == 0


def crawl(name, people):
    rows = "".join(f"<tr><td>{person}<td>{1950 + n}" for n, person in enumerate(people))
    Path("crawl", name).write_text(f"<table><tr><th>Scientist<th>Prize{rows}</table>")


def rows(folder):
    return pq.read_table(f"out/{folder}").to_pylist()


def test_the_kb_grows_night_by_night_and_forgets_what_is_rejected(tmp_path, monkeypatch, capfd):
    recipe = DOCS.read_text().partition("## On a schedule")[2]
    once, nightly = re.findall(r"```sh\n(.*?)```", recipe, re.DOTALL)[:2]
    monkeypatch.chdir(tmp_path)
    write_mirror(tmp_path / "mirror")
    Path("crawl").mkdir()
    run(once)

    crawl("1.html", [*KNOWN, "Jane Quill", "Omar Haddad"])
    run(nightly)
    added = {entity["title"]: entity["id"] for entity in rows("additions/entities")}
    assert added.keys() == {"Jane Quill", "Omar Haddad"}

    crawl("2.html", [*KNOWN[3:], "Jane Quill", "Omar Haddad"])
    Path("out/rejected.csv").write_text("Omar Haddad\n")
    run(nightly)
    jane = {
        link["table_id"]: link["entity_id"]
        for link in rows("links")
        if link["mention"] == "Jane Quill"
    }
    assert jane == {"crawl/1.html#0": None, "crawl/2.html#0": added["Jane Quill"]}
    assert [entity["id"] for entity in rows("additions/entities")] == [added["Jane Quill"]]
    assert rows("new_entities") == []

    assert "retiring" not in capfd.readouterr().err
    for name, is_found in (("Jane Quill", True), ("Omar Haddad", False)):
        main(["kb", "search", name, "--kb", "index"])
        assert (added[name] in capfd.readouterr().out) == is_found
