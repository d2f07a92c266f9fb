"""The review page in real browsers, as a file and served."""

import csv
import json
from urllib.parse import urlsplit

import pytest

from tablelink.corpus.mentions.answers.corrections import read_corrections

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
    two.shows("#done", "4 answered, 3 doubtful left")
    with serve(run_link(corpus(), output="other").folder, port=urlsplit(url).port):
        two.shows("#saved", "1 answer not saved yet: this address now serves another file")
    assert not (tmp_path / "other.corrections.csv").exists()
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
    tab.shows("#heading", "Row 2, column Country")
    assert tab.texts("#options kbd") == ["1", "2", "3", "0"]
    tab.press("0", "n", "2", "a")
    tab.shows("#reach", "This changes 1 other row")
    tab.press("Enter")
    tab.lists("#grid .answered small", ["NIL", *["Georgia (U.S. state)"] * 2])
    tab.press("u")
    tab.lists("#grid .answered small", ["NIL", "Georgia (U.S. state)"])
    tab.press("n", "y")
    tab.shows("#about", "t040")
    tab.press("b")
    tab.shows("#heading", "Row 4, column Country: answered")
    tab.reload()
    tab.shows("#heading", "Row 4")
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
    tab = chromium(report(run_link(table).folder, "--entities", 1000))
    tab.cell("Paris", nth=1)
    tab.press("e", "s")
    tab.click("#more-found")
    tab.shows("#found > :nth-child(12)", "s")
    tab.press("Escape", "e", *"Nowhe", "Enter")
    tab.shows("#found", "No entity has such a name")
    tab.press(*["Backspace"] * 5, *"münich bay", "Enter")
    tab.lists("#found b", ["FC Bayern Munich"])
    tab.answers([])
    tab.press("Enter")
    tab.lists("#grid .answered small", ["FC Bayern Munich"])
    outcome = run_link(table, "--corrections", tab.download(tmp_path / "fixes.csv"))
    assert linked(outcome, "t") == ["Paris", "Rome", "FC_Bayern_Munich", "Madrid"]
    tab.search("bayern")
    tab.lists("#grid .mention:not(.muted) span", ["Paris"])


def test_a_download_keeps_the_lines_of_the_file_and_is_due_again_after_an_undo(
    chromium, report, run_link, corpus, tmp_path
):
    lines = f"table_id,row,col,mention,entity,Note\nt090,1,0,,NIL,sic\n,,,Georgia,{STATE},\n"
    (fixes := tmp_path / "fixes.csv").write_text(lines)
    tab = chromium(report(run_link(corpus(), "--corrections", fixes).folder))
    tab.click("#tables button", "t077")
    tab.answers(["Georgia"] * 3)
    tab.cell("Georgia", nth=1)
    tab.press("x")
    tab.answers(["Georgia"] * 2)
    outcome = run_link(corpus(), "--corrections", tab.download(fixes))
    assert linked(outcome, "t077") == [STATE, COUNTRY, STATE, "Germany"]
    assert linked(outcome, "t090") == [None]
    assert read_corrections(fixes).lines[0].others == (("Note", "sic"),)
    tab.shows("#saved", "All answers are downloaded")
    tab.press("u")
    tab.shows("#saved", "1 answer to download")


def test_a_search_selects_the_cell_that_has_the_name_however_sure(
    chromium, report, run_link, tmp_path
):
    (table := tmp_path / "t.csv").write_text("Country,City\nGeorgia,Madrid\nItaly,Rome\n")
    tab = chromium(report(run_link(table).folder))
    tab.search("madrid")
    tab.shows("#detail h2", "Madrid")
    tab.click("#doubtful")
    tab.search("italy")
    tab.shows("#detail h2", "Italy")
    tab.press("0")
    tab.lists("#totals dd", ["1", "4", "3", "1"])


def test_text_typed_while_a_table_loads_is_no_shortcut(chromium, serve, run_link, corpus, tmp_path):
    with serve(run_link(corpus()).folder) as url:
        tab, held = chromium(url), []
        tab.shows("#about", "t077")
        tab.page.route("**/review/table?*", lambda route: held.append(route))
        tab.click("#tables button", "t040")
        tab.press("e", *"italy 10", "Escape", "/", *"t0")
        while not held:
            tab.page.wait_for_timeout(20)
        tab.page.unroute("**/review/table?*")
        tab.shows("#about", "t040")
        assert tab.js("[search.value, steps.length]") == ["t0", 0]
    assert not (tmp_path / "out.corrections.csv").exists()
    tab.page.set_viewport_size({"width": 820, "height": 700})
    tab.press("Escape", "0")
    tab.shows("#saved", "not saved yet")
    assert tab.js("saved.scrollWidth <= saved.clientWidth && saved.clientWidth > 400")


def test_answers_that_version_01_kept_in_the_browser_are_taken_over(chromium, report, released):
    tab = chromium(report(released / "out"))
    tab.shows("#done", "answered")
    run, table_id, mention = tab.js("[data.run, view.part.table_id, view.mention]")
    place = json.dumps([table_id, mention["row"], mention["col"], mention["mention"]])
    item = json.dumps(json.dumps([[place, "NIL"]]))
    tab.js(f"localStorage.setItem('tablelink-choices-1-{run}', {item})")
    tab.reload()
    tab.shows("#why", "The answer")
    new = (table_id, mention["row"], "NIL")
    earlier = [line for line in saved(released / "corrections.csv") if line[:2] != new[:2]]
    assert saved(tab.download(released / "new.csv")) == [*earlier, new]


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
    assert (len(tab.texts("img, main a")), len(tab.texts("script"))) == (0, 2)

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
    tab.shows("#about", "rows 2501 to 5001")
    for width, height in ((1400, 800), (960, 600), (375, 667)):
        tab.page.set_viewport_size({"width": width, "height": height})
        tab.press("ArrowUp", "n")
        tab.shows("#heading", "Row 5001")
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
