"""The review page in real browsers, as a file and served."""

import csv
import json
from urllib.parse import urlsplit

import pytest

from tablelink.corpus.mentions.answers.corrections import read_corrections
from tablelink.pipeline.cli import main

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "<!--<script>",
    '=HYPERLINK("x"), "y"; z',
    "'=already",
    " padded\r\nlines ",
    "$data ${script} \\u003c \u2028 __proto__",
]
COUNTRY, STATE = "Georgia_(country)", "Georgia_(U.S._state)"


@pytest.fixture
def corpus(tmp_path):
    """Writes 101 tables. By its prior, Georgia is doubtful and the rest are sure."""

    def write(rows_above=0):
        tables = []
        for n in range(101):
            names = ["Spain"] * rows_above + ["Georgia"] * {77: 3, 40: 2, 5: 1}.get(n, 0)
            rows = [[name, str(at - rows_above)] for at, name in enumerate([*names, "Germany"])]
            header = ["Región" if n == 99 else "Country", "Rank"]
            tables.append({"id": f"t{n:03}", "header": header, "rows": rows})
        (path := tmp_path / "tables.jsonl").write_text("\n".join(map(json.dumps, tables)))
        return path

    return write


def saved(path):
    return [(c.table_id, c.row, c.entity) for c in read_corrections(path).lines]


def linked(outcome, table_id):
    rows = [link for link in outcome.rows() if link["table_id"] == table_id]
    return [link["entity_id"] for link in sorted(rows, key=lambda r: (r["row"], r["start"]))]


def test_a_sampled_report_keeps_every_answer_through_rounds_and_tabs(
    browser, report, run_link, corpus, tmp_path
):
    fixes = tmp_path / "fixes.csv"
    url = report(run_link(corpus()).folder, "--mentions", 100)
    one, two = browser(url), browser(url)
    assert "5 of 101 tables" in one.shows("#tables-note", "leaves out 0 of 6 doubtful")
    assert one.texts("#tables button span")[:3] == ["t077", "t040", "t005"]
    one.answer("Georgia", STATE)
    two.answer("Georgia", "NIL", nth=2)
    one.answers(["Georgia", "Georgia"])
    one.click("#tables button", "t001")
    one.answer("Germany", "NIL")
    one.shows("#done", "3 answered, 4 doubtful left")
    two.shows("#saved", "3 answers to download")
    assert sorted(saved(two.download(fixes))) == [
        ("t001", 1, "NIL"),
        ("t077", 1, STATE),
        ("t077", 3, "NIL"),
    ]
    one.click("#tables button", "t040")
    one.answer("Georgia", STATE, nth=1)

    # Every row moves down, and the sample shrinks to the corrected tables and the worst one.
    outcome = run_link(corpus(rows_above=1), "--corrections", fixes)
    assert linked(outcome, "t077") == ["Spain", STATE, COUNTRY, None, "Germany"]
    report(outcome.folder, "--mentions", 1)
    one.reload()
    one.shows("#done", "4 answered")
    one.shows("#saved", "1 answer to download")
    assert sorted(one.texts("#tables button span")) == ["t001", "t040", "t077"]
    one.click("#tables button", "t001")
    one.cell("Germany")
    one.click("#withdraw")
    one.answers([])
    one.search("REGION")
    one.lists("#tables .absent span", ["t099"])
    one.search("Spian")
    one.shows("#tables", "The cells of the tables left out were not searched")

    outcome = run_link(corpus(rows_above=2), "--corrections", one.download(fixes))
    assert len(saved(fixes)) == 3
    assert linked(outcome, "t040")[2:4] == [COUNTRY, STATE]
    assert linked(outcome, "t077")[2:5] == [STATE, COUNTRY, None]
    assert linked(outcome, "t001")[-1] == "Germany"


def test_served_answers_survive_a_second_tab_a_reload_a_crash_and_a_rerun(
    browser, serve, run_link, corpus, tmp_path
):
    folder, fixes = run_link(corpus()).folder, tmp_path / "out.corrections.csv"
    with serve(folder) as url:
        one, two = browser(url), browser(url)
        one.answer("Georgia", STATE)
        two.answer("Georgia", "NIL", nth=1)
        one.reload()
        one.answers(["Georgia", "Georgia"])
        one.search("region")
        one.lists("#tables button span", ["t099"])
        one.shows("#about", "t099")
        one.answer("Germany", "NIL")
        two.shows("#done", "3 answered, 4 doubtful left")
        one.shows("#saved", "Saved to out.corrections.csv")
    assert saved(fixes) == [("t077", 1, STATE), ("t077", 2, "NIL"), ("t099", 1, "NIL")]

    two.answer("Georgia", COUNTRY, nth=2)
    two.shows("#saved", "1 answer not saved yet: the server does not answer")
    with serve(folder, port=urlsplit(url).port):
        two.shows("#saved", "Saved to")
        outcome = run_link(corpus(rows_above=1), "--corrections", fixes)
        assert linked(outcome, "t077") == ["Spain", STATE, None, COUNTRY, "Germany"]
        two.shows("#grid", "Spain")
        two.answers(["Georgia"] * 3)
        two.cell("Georgia", nth=1)
        two.press("x")
        two.shows("#done", "3 answered, 4 doubtful left")
    assert [entity for *_, entity in saved(fixes)] == [STATE, "NIL", COUNTRY]


def test_keys_answer_repeat_undo_and_lead_back(chromium, report, run_link, corpus):
    tab = chromium(report(run_link(corpus()).folder))
    tab.shows("#heading", "Row 1, column Country")
    assert tab.texts("#options kbd") == ["1", "2", "3", "0"]
    tab.press("0", "n", "2", "a")
    tab.lists("#grid .answered small", ["NIL", *["Georgia (U.S. state)"] * 2])
    tab.press("u")
    tab.lists("#grid .answered small", ["NIL", "Georgia (U.S. state)"])
    tab.press("n", "y")
    tab.shows("#about", "t040")
    tab.press("b")
    tab.shows("#heading", "Row 3, column Country: answered")
    tab.reload()
    tab.shows("#heading", "Row 3")
    tab.press("Control+z", "u", "u")
    tab.answers([])
    tab.press("ArrowDown", "ArrowDown", "ArrowDown")
    tab.shows("#detail h2", "Germany")
    tab.click("#doubtful")
    tab.lists("#grid .mention span", ["Georgia"] * 3)
    tab.press(*"yyyyyy")
    tab.shows("#notice", "No doubtful cell is left")
    assert tab.js("bar.position") == 1
    tab.press("?")
    tab.shows("dialog[open]", "Undo the last answer")


def test_only_a_picked_entity_is_an_answer_and_it_lands_on_its_own_mention(
    chromium, report, run_link, tmp_path
):
    (table := tmp_path / "t.csv").write_text("Route\nParis; Rome; Paris\nMadrid\n")
    tab = chromium(report(run_link(table).folder))
    tab.cell("Paris", nth=1)
    tab.press("e", *"Nowhe", "Enter")
    tab.shows("#found", "No entity has such a name")
    tab.press(*["Backspace"] * 5, *"münich bay", "Enter")
    tab.lists("#found b", ["FC Bayern Munich"])
    tab.answers([])
    tab.press("Enter")
    tab.answers(["Paris"])
    outcome = run_link(table, "--corrections", tab.download(tmp_path / "fixes.csv"))
    assert linked(outcome, "t") == ["Paris", "Rome", "FC_Bayern_Munich", "Madrid"]
    tab.search("bayern")
    tab.lists("#grid .mention:not(.muted) span", ["Paris"])


def test_a_download_keeps_the_answers_of_a_replaced_file_and_those_by_value(
    chromium, report, run_link, corpus, tmp_path
):
    (fixes := tmp_path / "fixes.csv").write_text("table_id,row,col,entity,Note\nt090,1,0,NIL,sic\n")
    folder = run_link(corpus(), "--corrections", fixes).folder
    fixes.write_text(f"mention,entity\nGeorgia,{STATE}\n")
    tab = chromium(report(folder, "--mentions", 30))
    tab.shows("#warnings", "no longer has 1 of the answers that the run was given")
    tab.answers(["Georgia"] * 3)
    tab.cell("Georgia", nth=1)
    tab.press("x")
    tab.answers(["Georgia"] * 2)
    outcome = run_link(corpus(), "--corrections", tab.download(fixes))
    assert linked(outcome, "t077") == [STATE, COUNTRY, STATE, "Germany"]
    assert linked(outcome, "t090") == [None]
    assert read_corrections(fixes).lines[0].others == (("Note", "sic"),)


def test_answers_that_version_01_kept_in_the_browser_are_taken_over(chromium, report, released):
    tab = chromium(report(released / "out"))
    tab.shows("#done", "answered")
    run, table_id, mention = tab.js("[data.run, view.part.table_id, view.mention]")
    place = json.dumps([table_id, mention["row"], mention["col"], mention["mention"]])
    item = json.dumps(json.dumps([[place, "NIL"]]))
    tab.js(f"localStorage.setItem('tablelink-choices-1-{run}', {item})")
    tab.reload()
    tab.shows("#why", "The answer")
    earlier = saved(released / "corrections.csv")
    assert saved(tab.download(released / "new.csv")) == [
        *earlier,
        (table_id, mention["row"], "NIL"),
    ]


def test_hostile_text_stays_text_in_the_page_and_in_the_download(
    chromium, report, run_link, tmp_path
):
    table = {"id": f"@{HOSTILE[1]}", "url": "javascript:alert(1)", "title": HOSTILE[0]}
    table |= {"header": [HOSTILE[1]], "rows": [[text] for text in HOSTILE] + [["😀😀 Paris!"]]}
    (tables := tmp_path / "t.jsonl").write_text(f"{json.dumps(table)}\n{HOSTILE[0]}")
    entity = {"id": f"-{HOSTILE[0]}", "title": HOSTILE[1], "abstract": HOSTILE[0]}
    entity |= {"aliases": HOSTILE, "types": HOSTILE[:2]}
    (kb := tmp_path / "entities.jsonl").write_text(json.dumps(entity))
    with open(targets := tmp_path / "targets.csv", "w", newline="", encoding="utf-8") as file:
        cells = [[table["id"], row, 0, "Paris" * (row == 8)] for row in (*range(1, 9), 99)]
        csv.writer(file).writerows([["table_id", "row", "col", "mention"], *cells])
    options = (tables, "--kb", kb, "--targets", targets)
    tab = chromium(report(run_link(*options).folder))

    tab.lists("#grid .mention span", [*HOSTILE, "Paris", "(empty)"])
    assert tab.texts("#grid td:nth-child(2)")[-2] == "😀😀 Paris!"
    tab.click("#grid .mention")
    tab.press(*["1", "ArrowDown"] * len(HOSTILE), "b")
    tab.shows("#detail", HOSTILE[0])
    assert (len(tab.texts("img, a")), len(tab.texts("script"))) == (0, 2)

    fixes = tab.download(tmp_path / "fixes.csv")
    with open(fixes, encoding="utf-8-sig", newline="") as file:
        assert not [
            text for row in csv.reader(file) for text in row if text.startswith(tuple("=+-@"))
        ]
    assert fixes.read_bytes() == read_corrections(fixes).to_csv().encode()
    assert saved(fixes) == [(table["id"], row, entity["id"]) for row in range(1, 8)]
    assert run_link(*options, "--corrections", fixes).code == 0


def test_candidates_and_headers_stay_in_view_at_any_size_and_in_the_dark(
    chromium, report, run_link, tmp_path
):
    (tmp_path / "long.csv").write_text("Country\n" + "Germany\n" * 4999 + "Georgia\n")
    (tmp_path / "bad.jsonl").write_text('{"id": "a", "rows": [["1"]]}\n{cut\n{short\n')
    tab = chromium(report(run_link(tmp_path / "long.csv", tmp_path / "bad.jsonl").folder))
    tab.shows("#about", "rows 2500 to 5000")
    for width, height in ((1400, 800), (960, 600), (375, 667)):
        tab.page.set_viewport_size({"width": width, "height": height})
        tab.press("ArrowUp", "n")
        tab.shows("#heading", "Row 5000")
        for selector in ("#grid th div", "#grid [aria-current=true]", "#options button", "#next"):
            for box in (one.bounding_box() for one in tab.page.locator(selector).all()):
                middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
                assert tab.js(f"!!document.elementFromPoint{middle}?.closest('{selector}')")
        assert tab.js("document.documentElement.scrollWidth") == width
    shown = len(tab.texts("#grid tr"))
    tab.click("#grid > button", "Show earlier rows")
    assert shown < len(tab.texts("#grid tr")) < 400

    colour = "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)"
    assert min(tab.js(colour)) > 200
    tab.page.emulate_media(color_scheme="dark")
    assert max(tab.js(colour)) < 50
    tab.click("#show-summary")
    assert "mentions5,000" in tab.shows("dialog[open]", "Rejects")
    assert tab.texts("#rejects b") == ["2"]
    tips = [tip.split() for tip in tab.js("[...histogram.children].map((bin) => bin.title)")]
    assert sum(int(tip[n].replace(",", "")) for tip in tips for n in (3, 5)) == 5000


def test_answers_for_a_matched_file_hold_for_the_next_one(chromium, serve, tmp_path):
    towns = ["id,title,state", "1,Salem,Oregon", "2,Salem,Massachusetts", "3,Eugene,Oregon"]
    towns += ["4,Boston,Massachusetts", "5,Austin,Texas", "6,Bend,Oregon"]
    (kb := tmp_path / "towns.csv").write_text("\n".join(towns))

    def match(rows, *options):
        (file := tmp_path / "in.csv").write_text("\n".join(["Town,State,Paid", *rows]))
        given = [file, "--kb", kb, "--columns", "Town", "--output", tmp_path / "out.csv", *options]
        assert main(["match", "--workers", "1", *map(str, given)]) == 0
        with open(tmp_path / "out.csv", encoding="utf-8-sig") as output:
            return [row["Town id"] for row in csv.DictReader(output)]

    known = ["Eugene,Oregon,1", "Boston,Massachusetts,2", "Austin,Texas,3", "Bend,Oregon,4"]
    match(["Salem,Oregon,5", "Salem,Texas,6", "Bostn,Massachusetts,7", "Salem,Texas,8", *known])
    with serve(tmp_path / "out.csv", "--kb", kb) as url:
        tab = chromium(url)
        tab.cell("Salem")
        tab.shows("#options", "✗State “Oregon” is not its state, “Massachusetts”")
        tab.cell("Salem", nth=1)
        tab.press("e", *"aus", "Enter")
        tab.lists("#found b", ["Austin"])
        tab.click("#found button")
        tab.answers(["Salem", "Salem"])
        tab.press("a")
        tab.shows("#notice", "No other cell is waiting")
        tab.answer("Bostn", "NIL")
        tab.click("#scope input")
        tab.shows("#scope", "or only where")
        tab.shows("#saved", "Saved to")
    rows = ["Bostn,Texas,9", "Salem,Massachusetts,10", "Salem,Texas,11", *known]
    typo, namesake, answered, *_ = match(rows, "--corrections", tmp_path / "out.corrections.csv")
    assert (typo, answered) == ("NIL", "5") and namesake != "5"
