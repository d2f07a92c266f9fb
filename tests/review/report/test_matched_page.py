"""A spreadsheet's review, over two months' files that share names."""

import csv
import shutil
from pathlib import Path

import pytest

from tablelink.pipeline.cli import main

TOWNS = Path(__file__).parents[2] / "towns"
KNOWN = ["Dyno,Portland,Maine,4", "Echo,Portland,Oregon,5", "Flux,Tucson,Arizona,6"]
JANUARY = ["Acme,Salem,Oregon,1", "Bolt,Salem,Massachusetts,2", "Cogs,Salem,,3", *KNOWN]
JANUARY += ["Gear,Salem,,7", "Hull,Old Pueblo,Arizona,8", "Iris,Old Pueblo,Texas,9"]
FEBRUARY = [
    "Jolt,Salem,,1",
    "Kiln,Salem,,2",
    "Acme,Salem,Oregon,3",
    "Loom,Old Pueblo,Ohio,4",
    *KNOWN,
]


@pytest.fixture
def match(tmp_path):
    def match(name, rows, *options):
        (file := tmp_path / f"{name}.csv").write_text("\n".join(["Client,City,State,Paid", *rows]))
        output = tmp_path / f"{name}-matched.csv"
        given = [file, "--kb", TOWNS, "--columns", "City", "--output", output, *options]
        assert main(["match", "--workers", "1", *map(str, given)]) == 0
        return output

    return match


def answered(path):
    """By client, the ids that a reviewer gave."""
    with open(path, encoding="utf-8-sig") as file:
        rows = csv.DictReader(file)
        return {row["Client"]: row["City id"] for row in rows if row["City confidence"] == "1"}


def test_an_answer_reaches_the_rows_that_it_was_meant_for(browser, serve, match, tmp_path):
    fixes = tmp_path / "january-matched.corrections.csv"
    with serve(match("january", JANUARY)) as url:
        tab = browser(url)
        tab.cell("Salem")
        tab.shows("#heading", "Row 2, column City: Salem (Oregon)")
        tab.shows("#options", "✗State “Oregon” differs from state “Massachusetts”")
        tab.shows("#options", "population: 175,535 · state: Oregon · zip: 97301")
        tab.cell("Salem", nth=2)
        tab.shows("#scope", "An answer is for every “Salem” where State is empty.")
        tab.answer("Salem", "T2", nth=2)
        tab.shows("#scope", "2 rows here")
        tab.lists("#grid .answered small", ["Salem (Massachusetts)"] * 2)

        tab.answer("Salem", "T1", nth=3)
        tab.shows("#scope", "1 row here")
        tab.lists("#grid .answered small", ["Salem (Massachusetts)", "Salem (Oregon)"])

        tab.cell("Old Pueblo")
        tab.shows("#why", "No candidate has this name")
        tab.press("e", *"tucs", "Enter")
        tab.click("#found button", "Tucson")
        tab.click("#repeat")
        tab.shows("#reach", "No other row here changes")
        tab.click("#conditions input:checked")
        tab.shows("#reach", "10Iris · Old Pueblo · Texas · 9NIL → Tucson")
        tab.click("#confirm")
        tab.answers(["Salem", "Salem", "Old Pueblo", "Old Pueblo"])
        tab.press("u")
        tab.answers(["Salem", "Salem", "Old Pueblo"])
        tab.shows("#done", "3 answered")
        january = {"Cogs": "T2", "Gear": "T1", "Hull": "T5"}
        assert answered(tab.download(tmp_path / "corrected.csv")) == january

    february = match("february", FEBRUARY, "--corrections", fixes)
    assert answered(february) == {"Jolt": "T2", "Kiln": "T2"}
    with serve(february) as url:
        tab = browser(url)
        tab.answers(["Salem", "Salem"])
        tab.answer("Salem", "NIL")
        tab.cell("Salem", nth=1)
        tab.press("x")
        tab.lists("#grid .answered small", ["NIL"])
        assert answered(tab.download(tmp_path / "corrected.csv")) == {"Jolt": "NIL"}
    assert answered(match("january", JANUARY[::-1], "--corrections", fixes)) == january


def test_a_file_that_came_without_its_corrections_keeps_its_answers(
    chromium, serve, match, tmp_path, capsys
):
    (fixes := tmp_path / "fixes.csv").write_text("mention,entity,Client\nSalem,T2,Acme\n")
    matched = match("january", JANUARY, "--corrections", fixes)
    assert (
        main(["serve", str(matched), "--port", "0", "--corrections", f"{tmp_path}/fxes.csv"]) == 2
    )
    assert "fixes.csv holds answers already" in capsys.readouterr().err
    with serve(shutil.copy(matched, tmp_path / "mailed.csv"), "--kb", TOWNS) as url:
        tab = chromium(url)
        tab.lists("#grid .answered small", ["Salem (Massachusetts)"])
        assert answered(tab.download(tmp_path / "corrected.csv")) == {"Acme": "T2"}


def test_a_releases_file_opens_with_its_answers_and_says_which_no_longer_hold(
    chromium, serve, tmp_path
):
    folder = shutil.copytree(TOWNS.parent / "released" / "matched-2", tmp_path / "stored")
    with open(folder / "matched.corrections.csv", "a", encoding="utf-8") as file:
        file.write(",,,Eugene,T99,,,\n")
    with serve(folder / "matched.csv", "--kb", TOWNS) as url:
        tab = chromium(url)
        tab.answers(["Salem", "Salem", "Tucsn", "Old Pueblo"])
        assert tab.texts("#grid .mention small")[0] == "Salem (Oregon)"
        assert "row 2 is stale" in tab.shows("#warnings", "the KB lacks 'T99'")


def test_the_page_asks_what_teaches_most_and_shows_what_was_taught(browser, serve, match, tmp_path):
    shop = "Salem Market"
    rows = [*KNOWN, "Acme,Salem,,1", *(f"Shop {n},Portland,,{n}" for n in range(4))]
    rows += [f"Hull,{shop},Arizona,8", f"Iris,{shop}s,Arizona,9", f"Jolt,{shop},Maine,9"]
    with serve(match("january", rows)) as url:
        tab = browser(url)
        # Not the first doubtful cell, but one that many rows share.
        tab.shows("#heading h2", "Portland")
        tab.cell(shop)
        tab.press("e", *"tucs", "Enter")
        tab.click("#found button", "Tucson")
        tab.shows("#notice", "The model has changed its mind")
        tab.cell(f"{shop}s")
        tab.shows("#heading", "Tucson")
        tab.shows("#options", f"Was the answer for “{shop}”")
        tab.shows("#why", "Without the other answers, the model had")
        tab.answers([shop])
        with open(tab.download(tmp_path / "corrected.csv"), encoding="utf-8-sig") as file:
            ids = {row["Client"]: row["City id"] for row in csv.DictReader(file)}
        assert ids["Iris"] == "T5" != ids["Jolt"]
        tab.press("u")
        tab.lists("#grid .updated", [])
