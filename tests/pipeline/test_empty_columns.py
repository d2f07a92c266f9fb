"""The summaries of `match` and `link` say why a column found nothing."""

from pathlib import Path

import pandas as pd
import pytest

from tablelink.pipeline.cli import main

KB = str(Path(__file__).parents[1] / "towns")
TOWNS = ["Tucson", "Eugene", "Salem"]


@pytest.fixture(params=["match", "link"])
def summary(request, tmp_path, capfd):
    def run(columns, *options):
        pd.DataFrame(columns).to_csv(path := tmp_path / "in.csv", index=False)
        output = tmp_path / ("out.csv" if request.param == "match" else "out")
        given = [path, "--kb", KB, "--method", "prior", "--output", output, "--header-rows", 1]
        assert main([request.param, *map(str, given), "--columns", "A", *options]) == 0
        return "".join(line for line in capfd.readouterr().out.splitlines() if "nothing" in line)

    return run


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["Тусон", "Юджин", "Сейлем"], "in Cyrillic script, and the KB's names in Latin"),
        (["A-1041", "B-2210", "77310"], "numbers or codes"),
        (["Oregon", "Maine", "Arizona"], "values of the KB's 'state'"),
        (["Apfelbaum", "Birnbaum", "Nussbaum"], "knows 0% of its words, so it may be in another"),
        ([f"{word} went home early " * 4 for word in ("Ann", "Bob", "Cy")], "texts of about"),
        (["Port Salem", "Portland Bay", "Tucson Desert"], "its words but not its names"),
    ],
)
def test_the_reason_comes_from_the_cells_and_the_kb(summary, cells, reason):
    said = summary({"A": cells})
    assert "Column 'A' found next to nothing" in said and reason in said


def test_a_column_that_holds_the_kbs_names_is_suggested(summary):
    assert "Column 'B' may be the one" in summary({"A": ["Ann", "Bob", "Cy"], "B": TOWNS})


def test_a_constraint_that_rules_out_every_bearer_is_named(summary):
    assert "--require or --type" in summary({"A": TOWNS, "B": "Ohio"}, "--require", "B=state")


def test_a_column_that_finds_something_gets_no_line(summary):
    assert not summary({"A": [*TOWNS, "Oz", "Atlantis", "Mordor"]})


def test_link_explains_a_table_in_which_it_finds_no_mention(run_link, tmp_path):
    (path := tmp_path / "in.csv").write_text("Amount\n1041.5\n2210\n77310\n")
    assert "'Amount' found next to nothing. Its cells are numbers" in run_link(path).out
