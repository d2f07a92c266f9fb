import shutil
import threading

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright

from tablelink.kb.index import Index
from tablelink.pipeline.cli import main
from tablelink.review.additions.routes import additions_routes
from tablelink.review.server.app import address_of, create_app, create_server, listen
from tablelink.runs.output.results import open_results

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(run_link, pages, example_index):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    rows = [f"{name},{HOSTILE}" for name in ("France", "Italy", "Spain", "Germany", "Ruritania")]
    (pages / "more.csv").write_text("\n".join(["Country,Note", *rows]))
    folder = run_link(pages).folder
    assert main(["populate", str(folder), "--threshold", "0.1"]) == 0
    routes = additions_routes(open_results(str(folder)), Index.open(example_index))
    with listen("127.0.0.1", 0) as listener, sync_playwright() as playwright:
        server = create_server(create_app(routes))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            flags = ["--disable-background-networking", "--disable-component-update"]
            page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
            expect.set_options(timeout=60_000)
            page.goto(f"{address_of(listener)}/additions")
            yield page
        finally:
            server.should_exit = True
            thread.join()


def test_a_curator_reads_additions_beside_their_cells_and_rejects_them(page, tmp_path):
    file = tmp_path / "out/rejected.csv"
    file.write_text("subject,property,object,why\nNobody,,,my note\n")
    page.locator("#source button", has_text="more").click()
    entity = page.locator("article", has=page.locator("h3", has_text="Ruritania"))
    expect(entity.locator("td")).to_have_text(["Ruritania", HOSTILE])
    entity.get_by_role("button", name="Reject column").click()
    expect(entity).to_have_count(0)
    page.get_by_role("button", name="Undo", exact=True).click()
    entity.get_by_role("button", name="Reject", exact=True).click()
    expect(entity).to_have_count(0)

    page.locator("#source button[aria-pressed=true]").click()
    page.locator("#relation button", has_text="director").click()
    expect(page.locator("#relation button[aria-pressed=true]")).to_have_count(1)
    page.get_by_role("button", name="Reject property").first.click()
    expect(page.locator("#count")).to_have_text("None")

    assert "my note" in file.with_name("rejected.csv.bak").read_text()
    assert main(["populate", str(file.parent), "--threshold", "0.1"]) == 0
    ledger = pq.read_table(file.parent / "ledger").to_pylist()
    rejected = [row for row in ledger if row["status"] == "rejected"]
    assert {row["property"] or row["value"] for row in rejected} == {"director", "Ruritania"}
