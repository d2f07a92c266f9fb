from pathlib import Path

import pytest

from tablelink.pipeline.cli import main

KB = str(Path(__file__).parents[2] / "towns")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a run or a matched file"),
        ([f"{KB}/entities.csv", "--columns", "title"], "give one as --kb"),
        ([f"{KB}/entities.csv", "--kb", KB], "has no column with answers of `match`"),
        ([KB], "not a finished run"),
    ],
)
def test_what_cannot_be_served_is_one_line(arguments, message, capsys):
    assert main(["serve", "--port", "0", *arguments]) == 2
    assert message in capsys.readouterr().err
