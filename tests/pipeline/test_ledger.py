"""Nights of linking, populating and building, with the ledger that they leave."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyoxigraph import RdfFormat, parse

from tablelink.pipeline.cli import main

TOWNS = [
    f"{start}{end}" for start in ("Ash", "Crew", "Hove", "Luth") for end in ("by", "ford", "ham")
]
TOWNS.append("Malton")
MAYORS = [
    f"{first} {last}"
    for first in ("Ann", "Bob", "Cyd")
    for last in ("Hale", "Moss", "Pike", "Reed")
]


def tablelink(command):
    assert main(command.split()) == 0


def crawl(name, title, *rows):
    rows = [*zip(TOWNS, MAYORS, strict=False), *rows]
    table = {"id": name, "url": f"https://{name}.example/", "title": title, "rows": rows}
    Path("crawl", f"{name}.jsonl").write_text(json.dumps(table | {"header": ["Town", "Mayor"]}))


def night():
    options = "--method prior --relink new --missing retire --workers 1"
    tablelink(f"link crawl --kb index {options} --output out")
    tablelink("populate out --threshold 0.6 --workers 1")
    tablelink("kb build index out/additions --output index")


def ledger():
    rows = pq.read_table("out/ledger").to_pylist()
    names = {row["subject"]: row["value"] for row in rows if row["kind"] == "entity"}
    return {(row["kind"], names.get(row["object"], row["value"])): row for row in rows}


def exported(options=""):
    tablelink(f"export out --format ntriples {options}")
    return [
        len(list(parse(path=f"out/export/{n}.nt", format=RdfFormat.N_TRIPLES)))
        for n in ("facts", "entities")
    ]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """After a night on which Malton got a mayor that the KB lacks."""
    for folder in ("kb", "crawl"):
        (tmp_path / "project" / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    lines = [
        f"{name},{name},{kind}"
        for kind, own in (("Town", TOWNS), ("Person", MAYORS))
        for name in own
    ]
    Path("kb/entities.csv").write_text("\n".join(["id,title,types", *lines]))
    links = (f"{town},{mayor},mayor" for town, mayor in zip(TOWNS, MAYORS, strict=False))
    Path("kb/links.csv").write_text("\n".join(["source,target,property", *links]))
    tablelink("kb build kb --output index")
    crawl("first", "Mayors in 2010", ("Malton", "Jane Quill"))
    night()
    return tmp_path / "project"


def test_the_ledger_keeps_every_addition_and_export_gives_all_or_the_new(project, capfd):
    first = ledger()
    assert first.keys() == {("entity", "Jane Quill"), ("fact", "Jane Quill")}
    assert first["fact", "Jane Quill"]["as_of"] == "2010"
    assert first["fact", "Jane Quill"]["sources"][0]["url"] == "https://first.example/"
    assert exported("--new") == [1, 2]

    night()
    assert "new 0, withdrawn 0, rejected 0, in conflict 0" in capfd.readouterr().out
    assert ledger() == first
    assert (exported(), exported("--new"), exported("--since 2000-01-01")) == (
        [1, 2],
        [0, 0],
        [1, 2],
    )

    crawl("second", "Mayors in 2020", ("Malton", "Omar Haddad"))
    night()
    assert "new 2, withdrawn 1, rejected 0" in capfd.readouterr().out
    now = ledger()
    assert [key for key in now if now[key]["status"] != "added"] == [("fact", "Jane Quill")]
    withdrawn = now["fact", "Jane Quill"]
    assert (
        withdrawn["changed"] > withdrawn["first_seen"] == first["fact", "Jane Quill"]["first_seen"]
    )
    assert now["entity", "Jane Quill"]["changed"] == first["entity", "Jane Quill"]["changed"]
    assert (exported(), exported("--new")) == ([1, 4], [1, 2])


@pytest.mark.parametrize("moved", [False, True])
def test_a_rejected_entity_leaves_the_links_and_the_index(project, monkeypatch, capfd, moved):
    def answers():
        links = pq.read_table("out/links").to_pylist()
        return {link["entity_id"] for link in links if link["mention"] == "Jane Quill"}

    crawl("second", "", ("Malton", "Jane Quill"))
    night()
    id = ledger()["entity", "Jane Quill"]["subject"]
    assert id in answers()
    Path("out/rejected.csv").write_text("Jane Quill\n")
    assert exported() == [0, 0]
    if moved:
        monkeypatch.chdir(project.rename(project.with_name("elsewhere")))
    night()
    assert answers() == {None}
    assert {row["status"] for row in ledger().values()} == {"rejected"}
    capfd.readouterr()
    main(["kb", "search", "Jane Quill", "--kb", "index"])
    assert id not in capfd.readouterr().out
