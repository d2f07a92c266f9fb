import runpy
import sqlite3
from contextlib import closing


def test_the_example_counts_entities_of_pages_in_a_database(examples, example_index, tmp_path):
    pages = [(f"https://example.org/{p.name}", p.read_text()) for p in examples.glob("pages/*")]
    with closing(sqlite3.connect(tmp_path / "pages.db")) as connection, connection:
        connection.execute("CREATE TABLE pages (url, html)")
        connection.executemany("INSERT INTO pages VALUES (?, ?)", pages)
    main = runpy.run_path(str(examples / "own_pipeline.py"))["main"]
    main([str(tmp_path / "pages.db"), example_index, str(tmp_path / "counts.tsv")])
    counts = dict(line.split("\t") for line in (tmp_path / "counts.tsv").read_text().splitlines())
    assert counts["Ridley_Scott"] == "1"
    assert len(counts) > 40
