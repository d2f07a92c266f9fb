import json

import pytest
from pyoxigraph import RdfFormat, parse

from tablelink.pipeline.cli import main

ENTITY = "http://www.wikidata.org/entity/"
ODD_ID = 'odd> <id "x" .'
COUNTRIES = ["Aland", "Bland", "Cland", "Dland", "Eland", "Fland"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Four capitals that the KB knows, one that it lacks, one with an odd id, and a conflict."""
    folder = tmp_path_factory.mktemp("statements")
    (folder / "kb").mkdir()
    entities = [{"id": f"Q{n}", "title": name} for n, name in enumerate(COUNTRIES, 1)]
    entities += [{"id": f"Q1{n}", "title": f"{name}ia"} for n, name in enumerate(COUNTRIES, 1)]
    entities[-1]["id"] = ODD_ID
    entities = [entity | {"types": ["Q99"]} for entity in entities]
    (folder / "kb/entities.jsonl").write_text("\n".join(map(json.dumps, entities)))
    links = "".join(f"Q{n},Q1{n},P36\n" for n in range(1, 5))
    (folder / "kb/links.csv").write_text(f"source,target,property\n{links}")
    rows = [[name, f"{name}ia"] for name in COUNTRIES] + [["Aland", "Blandia"]]
    url = 'https://example.org/"a"|b\tQ1'
    (folder / "t.jsonl").write_text(
        json.dumps({"id": "t", "url": url, "header": ["a", "b"], "rows": rows})
    )
    options = ["--kb", str(folder / "kb"), "--method", "prior", "--output", str(folder / "out")]
    assert main(["link", str(folder / "t.jsonl"), *options]) == 0
    assert main(["populate", str(folder / "out"), "--threshold", "0.1"]) == 0
    return folder / "out"


def export(run, format, *options):
    assert main(["export", str(run), "--format", format, *options]) == 0
    return run / "export"


def test_semtab_files_have_a_line_for_each_cell_column_and_pair(run):
    folder = export(run, "semtab")
    cea, cta, cpa = ((folder / f"{n}.csv").read_text().splitlines() for n in ("cea", "cta", "cpa"))
    assert (len(cea), cea[:2]) == (14, [f"t,1,0,{ENTITY}Q1", f"t,1,1,{ENTITY}Q11"])
    assert cta == [f"t,0,{ENTITY}Q99", f"t,1,{ENTITY}Q99"]
    assert cpa == ["t,0,1,http://www.wikidata.org/prop/direct/P36"]


def test_ntriples_parse_whatever_the_ids_and_leave_conflicts_out(run):
    path = export(run, "ntriples", "--namespace", "https://example.org/id/") / "facts.nt"
    triples = parse(path.read_bytes(), RdfFormat.N_TRIPLES)
    assert {(triple.subject.value, triple.object.value) for triple in triples} == {
        (f"{ENTITY}Q5", f"{ENTITY}Q15"),
        (f"{ENTITY}Q6", "https://example.org/id/odd%3E%20%3Cid%20%22x%22%20."),
    }
    assert (export(run, "ntriples", "--min-confidence", "1") / "facts.nt").read_text() == ""


def test_quickstatements_take_wikidatas_ids_only_and_cite_the_page(run, capfd):
    text = (export(run, "quickstatements") / "facts.qs").read_text()
    assert text == 'Q5\tP36\tQ15\tS854\t"https://example.org/%22a%22%7Cb%09Q1"\n'
    assert "1 without Wikidata's ids" in capfd.readouterr().out


def test_facts_that_are_missing_stale_or_not_wikidatas_are_refused(run_link, pages, capfd):
    folder = str(run_link(pages).folder)

    def refusal(format):
        assert main(["export", folder, "--format", format, "--min-confidence", "0"]) == 2
        return capfd.readouterr().err

    assert "run `tablelink populate` on it first" in refusal("ntriples")
    assert main(["populate", folder]) == 0
    assert "use --format ntriples" in refusal("quickstatements")
    (pages / "films.html").unlink()
    run_link(pages)
    assert "have changed" in refusal("ntriples")
