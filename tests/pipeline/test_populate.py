import json
import shutil

import fsspec
import pyarrow.parquet as pq
import pytest

from tablelink.pipeline.cli import main

OUTPUTS = ("columns", "relations", "facts", "new_entities", "new_aliases")
ADDITIONS = ("additions/entities", "additions/aliases", "additions/links", "additions/values")


def populate(folder, *options):
    assert main(["populate", str(folder), *map(str, options)]) == 0
    return {
        name: sorted(pq.read_table(folder / name).to_pylist(), key=repr)
        for name in OUTPUTS + ADDITIONS
    }


def test_the_examples_give_types_relations_facts_and_new_entities(run_link, pages):
    found = populate(run_link(pages, "--method", "jhstabel").folder)
    types = {
        (row["table_id"].rpartition("/")[2], row["col"]): row["type"] for row in found["columns"]
    }
    assert types["countries.html#0", 0] == "Country"
    assert types["football.html#0", 0] == "FootballClub"
    assert {"capital", "director", "ground"} <= {row["property"] for row in found["relations"]}
    facts = [(row["subject"], row["property"], row["object"]) for row in found["facts"]]
    assert ("Fargo_(1996_film)", "director", "Joel_Coen") in facts
    assert ("Slovenia", "Country") in [(row["name"], row["type"]) for row in found["new_entities"]]


def test_units_buckets_and_workers_do_not_change_the_result(
    run_link, pages, small_units, monkeypatch
):
    folder = run_link(pages).folder
    twin = shutil.copytree(folder, folder.with_name("twin"))
    alone = populate(folder, "--workers", 1)
    monkeypatch.setattr("tablelink.pipeline.populate.MENTIONS_PER_BUCKET", 20)
    assert populate(twin, "--workers", 2) == alone
    assert len(list(twin.glob("facts/*"))) > len(list(folder.glob("facts/*")))
    assert not list(twin.glob(".tablelink/populate/s*/*"))


def test_running_again_follows_the_links_and_leaves_nothing_stale(run_link, pages, capfd):
    folder = run_link(pages).folder
    first = populate(folder)
    files = sorted(folder.glob("facts/*"))
    assert populate(folder) == first
    assert sorted(folder.glob("facts/*")) == files
    (pages / "countries.html").unlink()
    assert run_link(pages).code == 0
    kept = [row for row in first["columns"] if "countries" not in row["table_id"]]
    assert populate(folder)["columns"] == kept != first["columns"]
    assert capfd.readouterr().err == ""


def test_additions_grow_the_kb_and_never_become_their_own_evidence(run_link, examples, tmp_path):
    rows = [["France", "Paris"], ["Germany", "Berlin"], ["Italy", "Rome"], ["Spain", "Madrid"]]
    rows += [["Brazil", "São Paulo"], ["Slovenia", "Ljubljana"], ["Portugal", "Lisboa Antiga"]]
    tables = tmp_path / "capitals.jsonl"
    tables.write_text(json.dumps({"id": "t", "header": ["Country", "Capital"], "rows": rows}))
    fixes = tmp_path / "fixes.csv"
    fixes.write_text("table_id,row,col,mention,entity\nt,7,1,Lisboa Antiga,Lisbon\n")
    source = shutil.copytree(examples / "kb", tmp_path / "kb")
    before = {file: file.read_bytes() for file in source.iterdir()}

    def cycle(kb, *options):
        outcome = run_link(tables, "--kb", kb, *options)
        return outcome.rows(), populate(outcome.folder, "--threshold", 0.6)

    _, first = cycle(source, "--corrections", fixes)
    grown = str(tmp_path / "grown")
    assert (
        main(["kb", "build", str(source), str(tmp_path / "out/additions"), "--output", grown]) == 0
    )
    links, second = cycle(grown)

    answers = {link["mention"]: link["entity_id"] for link in links}
    assert answers["Slovenia"] in [entity["id"] for entity in first["new_entities"]]
    assert answers["Lisboa Antiga"] == "Lisbon"
    assert [alias["alias"] for alias in first["new_aliases"]] == ["Lisboa Antiga"]
    assert ("Brazil", "São_Paulo") in [(f["source"], f["target"]) for f in first["additions/links"]]
    # What was added is no longer new, stays added, and has made nothing surer.
    assert second["new_entities"] == second["new_aliases"] == []
    assert "Brazil" not in [fact["subject"] for fact in second["facts"]]
    assert [second[name] for name in ADDITIONS] == [first[name] for name in ADDITIONS]
    for output in ("columns", "relations"):
        for was, now in zip(first[output], second[output], strict=True):
            assert now["confidence"] <= was["confidence"] + 1e-6
    assert {file: file.read_bytes() for file in source.iterdir()} == before


def test_a_run_on_other_storage_is_populated_reported_and_exported(link_arguments, pages):
    folder = f"memory://{pages.parent.name}/run"
    assert main(link_arguments(pages, "--output", folder, "--workers", 1)) == 0
    assert main(["populate", folder, "--workers", "1"]) == main(["report", folder]) == 0
    assert main(["export", folder, "--format", "ntriples", "--min-confidence", "0"]) == 0
    assert b"Joel_Coen" in fsspec.filesystem("memory").cat_file(f"{folder}/export/facts.nt")


def test_a_run_without_mentions_gives_empty_outputs(run_link, tmp_path):
    (tmp_path / "numbers.csv").write_text("a,b\n1,2\n3,4\n")
    folder = run_link(tmp_path / "numbers.csv").folder
    assert not any(populate(folder).values())
    assert main(["report", str(folder)]) == main(["export", str(folder)]) == 0


@pytest.mark.parametrize("command", ["populate", "report", "export"])
def test_a_folder_that_is_no_finished_run_is_refused(command, tmp_path, capfd):
    assert main([command, str(tmp_path)]) == 2
    assert "not a finished run" in capfd.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["populate", "report"])
def test_another_kb_than_the_runs_is_refused(command, run_link, pages, tmp_path, capfd):
    (tmp_path / "parts.csv").write_text("id,title\n1,Bolt\n2,Nut\n")
    assert main([command, str(run_link(pages).folder), "--kb", str(tmp_path / "parts.csv")]) == 2
    assert "give the KB that the run was linked to" in capfd.readouterr().err


def test_rejections_apply_from_the_runs_folder_and_from_a_file(run_link, pages, tmp_path, capfd):
    folder = run_link(pages).folder
    first, second, *others = populate(folder)["facts"]
    lines = [
        ",".join(f'"{f[k]}"' for k in ("subject", "property", "object")) for f in (first, second)
    ]
    (folder / "rejected.csv").write_text(lines[0])
    (tmp_path / "more.csv").write_text(f"{lines[1]}\nNowhere,capital,Paris")
    kept = populate(folder, "--reject", tmp_path / "more.csv")["facts"]
    assert [fact["object"] for fact in kept] == [fact["object"] for fact in others]
    assert "more.csv: the KB has no id or property 'Nowhere'" in capfd.readouterr().err


def test_text_in_a_guessed_encoding_reaches_the_kb_only_if_accepted(run_link, tmp_path, capfd):
    path = tmp_path / "own.csv"
    path.write_bytes("Town;Country\nZürich;Switzerland\nSão Paulo;Brazil\n".encode("cp1252"))
    folder = run_link(path).folder
    assert main(["populate", str(folder)]) == 2
    assert "--encoding" in capfd.readouterr().err
    assert not (folder / "additions").exists()
    assert main(["populate", str(folder), "--accept-guess"]) == 0
    run_link(path, "--encoding", "cp1252")
    assert main(["populate", str(folder)]) == 0
