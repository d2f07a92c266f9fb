import gzip
import os
import shutil

import pyarrow.parquet as pq
import pytest


@pytest.fixture(params=["one unit", "a unit for each file"])
def any_units(request):
    if request.param != "one unit":
        request.getfixturevalue("small_units")
    return request.param


def test_a_rerun_with_nothing_new_links_nothing(run_link, pages):
    first = run_link(pages)
    links, written = (
        first.rows(),
        [file.stat().st_mtime_ns for file in first.folder.glob("links/*")],
    )
    again = run_link(pages)
    assert (again.code, again.manifest["this_run"]["inputs"], again.rows()) == (0, 0, links)
    assert [file.stat().st_mtime_ns for file in again.folder.glob("links/*")] == written


def test_a_rerun_links_only_what_changed_and_equals_a_clean_run(run_link, pages, any_units):
    (pages / "bad.jsonl").write_text("not JSON\n")
    run_link(pages)
    films = pages / "films.html"
    films.write_text(films.read_text().replace("Ridley Scott", "Wim Wenders"))
    shutil.copy(pages / "science.html", pages / "new.html")
    (pages / "countries.html").unlink()
    again, clean = run_link(pages), run_link(pages, output="clean")
    assert "2 of 6 inputs are to be read" in again.err
    # The rest of a changed unit is linked again from its stored tables.
    assert again.manifest["this_run"]["pages"] == (5 if any_units == "one unit" else 2)
    assert "Retiring the records of 1 input" in again.err
    for output in ("links", "tables", "rejects"):
        assert again.rows(output) == clean.rows(output) != []
    assert again.manifest["totals"] | {"units": 0} == clean.manifest["totals"] | {"units": 0}


def test_a_changed_index_or_setting_links_everything_again(run_link, pages, tmp_path):
    run_link(pages)
    assert run_link(pages, "--lists").manifest["this_run"]["pages"] == 5
    (tmp_path / "entities.csv").write_text("id,title\nQ90,Paris\n")
    run = run_link(pages, "--lists", "--kb", tmp_path / "entities.csv")
    assert {link["entity_id"] for link in run.rows()} == {"Q90", None}


@pytest.mark.parametrize("damage", ["delete", "cut"])
def test_a_lost_output_file_is_made_again(damage, run_link, pages, any_units):
    first = run_link(pages)
    links, file = first.rows(), next(first.folder.glob("links/*"))
    file.unlink() if damage == "delete" else file.write_bytes(b"PAR1")
    assert run_link(pages).rows() == links


def other_inputs(pages):
    return [shutil.copytree(pages, pages.parent / "others")]


def fewer_inputs(pages):
    return sorted(pages.iterdir())[1:]


def empty_storage(pages):
    for page in pages.iterdir():
        page.unlink()
    return [pages]


def nearly_empty_storage(pages):
    for page in sorted(pages.iterdir())[1:]:
        page.unlink()
    return [pages]


def a_lost_mount(pages):
    shutil.rmtree(pages / "mount")
    return [pages]


@pytest.mark.parametrize(
    "mishap", [other_inputs, fewer_inputs, empty_storage, nearly_empty_storage, a_lost_mount]
)
def test_earlier_results_are_not_deleted_by_accident(mishap, run_link, pages):
    if mishap is a_lost_mount:
        (pages / "mount").mkdir()
        (pages / "films.html").rename(pages / "mount" / "films.html")
    first = run_link(pages)
    links, manifest = first.rows(), first.manifest
    again = run_link(*mishap(pages))
    assert again.code == 2 and again.error
    assert (again.rows(), again.manifest) == (links, manifest)


def test_missing_inputs_can_be_kept_or_retired(run_link, pages):
    films, science = pages / "films.html", pages / "science.html"
    run_link(films)
    films.unlink()
    kept = run_link(science, "--missing=keep")
    assert {link["source"] for link in kept.rows()} == {str(films), str(science)}
    retired = run_link(science, "--missing=retire")
    assert {link["source"] for link in retired.rows()} == {str(science)}


def test_a_bad_delivery_fails_and_leaves_earlier_results(run_link, pages, write_warc):
    write_warc(pages / "large.warc.gz", 300)
    first = run_link(pages)
    links, manifest = first.rows(), first.manifest
    (pages / "films.html").write_text("<table><tr><td>Paris</table>")
    (pages / "tonight.jsonl").write_text('{"rows": [["Rome"]]}\n' + "not JSON\n" * 25)
    for _ in range(2):
        again = run_link(pages)
        assert again.code == 3 and "tonight.jsonl" in again.error
        assert (again.rows(), again.manifest) == (links, manifest)
    assert run_link(pages, "--max-rejects=1").manifest["totals"]["rejects"] == 25


@pytest.fixture
def cities(tmp_path):
    """Three compressed tables."""
    (folder := tmp_path / "cities").mkdir()
    for name in "abc":
        (folder / f"{name}.csv.gz").write_bytes(gzip.compress(b"City\nParis\nBerlin\nRome\n"))
    return folder


@pytest.fixture
def other_kb(tmp_path):
    (tmp_path / "entities.csv").write_text("id,title\nQ90,Paris\n")
    return f"--kb={tmp_path}/entities.csv"


@pytest.mark.parametrize(
    "spoil",
    [lambda _: b"", lambda whole: whole[:-12], lambda _: gzip.compress(b" \n")],
    ids=["emptied", "cut short", "blank"],
)
def test_an_input_that_turns_empty_or_unreadable_keeps_its_records(spoil, run_link, cities):
    first = run_link(cities)
    links, manifest, file = first.rows(), first.manifest, cities / "b.csv.gz"
    file.write_bytes(spoil(file.read_bytes()))
    for options in ([], ["--missing=keep", "--max-rejects=1"]):
        again = run_link(cities, *options)
        assert again.code == 3 and "b.csv.gz" in again.error
        assert (again.rows(), again.manifest) == (links, manifest)
    assert len(run_link(cities, "--missing=retire").rows()) == len(links) * 2 // 3


def test_a_spoilt_input_that_is_then_deleted_is_kept_as_it_was_published(run_link, cities):
    links = run_link(cities).rows()
    (cities / "b.csv.gz").write_bytes(b"")
    assert run_link(cities).code == 3
    (cities / "b.csv.gz").unlink()
    assert run_link(cities, "--missing=keep").rows() == links


def test_a_crawl_may_shrink_but_not_be_cut(run_link, write_warc, tmp_path):
    warc = write_warc(tmp_path / "crawl.warc.gz", 10)
    run_link(warc)
    assert run_link(write_warc(warc, 9)).manifest["totals"]["pages"] == 9
    warc.write_bytes(warc.read_bytes()[:-100])
    assert run_link(warc).code == 3


def test_a_page_that_now_ends_inside_a_table_is_spoilt(run_link, pages, other_kb):
    links, film = run_link(pages).rows(), (pages / "films.html").read_text()
    (pages / "films.html").write_text(film[: film.index("Ridley Scott") + 6])
    again = run_link(pages)
    assert (again.code, again.rows()) == (3, links) and "films.html" in again.error
    [reject] = run_link(pages, "--missing=retire").rows("rejects")
    assert "ends inside a table" in reject["reason"]
    assert run_link(pages, "--lists").code == run_link(pages, "--lists", other_kb).code == 0


def test_one_page_may_lose_its_table_but_not_most(run_link, pages):
    run_link(pages)
    (pages / "films.html").write_text("<h1>Moved</h1>")
    assert run_link(pages).code == 0
    for page in pages.iterdir():
        page.write_text("<h1>503 Service Unavailable</h1>")
    assert run_link(pages).code == 3


def test_inputs_that_are_gone_are_linked_again_from_stored_tables(
    run_link, pages, write_warc, other_kb, any_units
):
    write_warc(pages / "crawl.warc.gz", 10)
    (pages / "lines.jsonl").write_text('{"id": "t", "rows": [["Paris"], ["Rome"]]}\nnot JSON\n')
    run_link(pages)
    clean = run_link(pages, other_kb, output="clean")
    for name in ("crawl.warc.gz", "lines.jsonl", "films.html"):
        (pages / name).unlink()
    again = run_link(pages, other_kb, "--missing=keep")
    assert "0 of 7 inputs are to be read" in again.err
    for output in ("links", "tables", "rejects"):
        assert again.rows(output) == clean.rows(output) != []
    assert again.manifest["totals"] | {"units": 0} == clean.manifest["totals"] | {"units": 0}


def test_a_kept_input_is_read_again_for_new_settings_if_it_is_still_there(run_link, tmp_path):
    for name in ("gone", "there", "new"):
        (tmp_path / f"{name}.html").write_text(
            "<table><tr><th>City<tr><td>Paris<tr><td>Rome</table><ul><li>Bern<li>Tokyo<li>Oslo</ul>"
        )
    run_link(tmp_path / "gone.html", tmp_path / "there.html")
    (tmp_path / "gone.html").unlink()
    links = run_link(tmp_path / "new.html", "--missing=keep", "--lists").rows()
    files = {n: {r["table_id"][:-2] for r in links if r["mention"] == n} for n in ("Paris", "Bern")}
    assert [len(files["Paris"]), len(files["Bern"])] == [3, 2]


def test_a_kept_input_of_which_no_copy_is_left_is_not_dropped(run_link, cities):
    folder = run_link(cities).folder
    shutil.rmtree(folder / "tables")
    (cities / "a.csv.gz").unlink()
    again = run_link(cities, "--missing=keep")
    assert again.code == 2 and "a.csv.gz is gone" in again.error


def test_relink_new_keeps_earlier_records_and_marks_their_index(run_link, cities, other_kb):
    first = run_link(cities)
    links, old = first.rows(), first.manifest["settings"]["index"]
    shutil.copy(cities / "a.csv.gz", cities / "d.csv.gz")
    night = run_link(cities, other_kb, "--relink=new")
    assert [r for r in night.rows() if r["table_id"] != "d"] == links
    assert {r["entity_id"] for r in night.rows() if r["table_id"] == "d"} == {"Q90", None}
    assert "An earlier index made 1 of 2 files" in night.out
    new = night.manifest["settings"]["index"]
    assert list(night.manifest["indexes"]) == [old, new]
    for index, [unit] in night.manifest["indexes"].items():
        metadata = pq.read_schema(night.folder / f"links/{unit}.parquet").metadata
        assert metadata[b"tablelink.index"] == index.encode()
    full = run_link(cities, other_kb)
    assert (full.manifest["this_run"]["tables"], list(full.manifest["indexes"])) == (3, [new])
    assert {r["entity_id"] for r in full.rows()} == {"Q90", None}


def test_a_correction_follows_its_row_and_is_reported_once_stale(run_link, tmp_path):
    table, fixes = tmp_path / "t.csv", tmp_path / "fixes.csv"
    fixes.write_text("table_id,row,col,entity\nt,1,0,NIL\n")
    for names, nil, line in [
        ("Paris Rome Bern", ["Paris"], "1 applied, 0 stale"),
        ("Tokyo Paris Rome Bern", ["Paris"], "1 applied, 0 stale"),
        ("Tokyo Rome Bern", [], "0 applied, 1 stale"),
    ]:
        table.write_text("\n".join(["City", *names.split()]))
        run = run_link(table, "--corrections", fixes)
        assert [link["mention"] for link in run.rows() if link["entity_id"] is None] == nil
        assert f"Corrections: {line}" in run.out
    assert [reject["stage"] for reject in run.rows("rejects")] == ["corrections"]


def test_a_large_file_that_cannot_be_read_fails_the_job(run_link, cities, monkeypatch):
    (cities / "large.parquet").write_bytes(b"?" * 2000)
    monkeypatch.setattr("tablelink.runs.output.checks.TOLERATED_BYTES", 1000)
    assert "large.parquet" in run_link(cities).error
    assert run_link(cities, "--max-rejects=1").manifest["totals"]["rejects"] == 1


def test_an_input_that_is_restored_with_its_old_time_is_read_again(run_link, cities):
    run_link(cities)
    file = cities / "b.csv.gz"
    whole = file.read_bytes()
    for content, code in [(b"?" * len(whole), 3), (whole, 0)]:
        file.write_bytes(content)
        os.utime(file, (10**9, 10**9))
        assert run_link(cities).code == code


def test_records_without_a_receipt_are_not_dropped_while_keeping(run_link, cities):
    first = run_link(cities)
    links = first.rows()
    next(first.folder.glob(".tablelink/manifest/units/*")).write_text("{")
    again = run_link(cities / "a.csv.gz", "--missing=keep")
    assert (again.code, again.rows()) == (2, links)
