import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tablelink.common.errors import InputError, TablelinkError
from tablelink.pipeline import Linker

CLUBS = {
    "Club": ["Liverpool", "Chelsea", None, "Arsenal", "Tranmere Rovers"],
    "City": ["Liverpool", "London", None, "London", pd.NA],
    "Founded": [1892, 1905, None, 1886, 1884],
}


@pytest.fixture(scope="module")
def linker(example_index):
    return Linker(example_index)


def answers(rows):
    keys = ("row", "col", "mention", "start", "end", "entity_id", "entity_title", "confidence")
    return sorted((row["table_id"].partition("#")[2], *map(row.get, keys)) for row in rows)


def assert_same(links, outcome):
    ours, theirs = answers(links.to_pylist()), answers(outcome.rows())
    assert [row[:-1] for row in ours] == [row[:-1] for row in theirs] != []
    assert [row[-1] for row in ours] == pytest.approx([row[-1] for row in theirs], abs=1e-4)


def test_html_gives_the_commands_links(linker, run_link, examples):
    page = examples / "pages" / "united-states.html"
    outcome = run_link(page, "--method", "jhstabel")
    assert_same(linker.link(page.read_text("utf-8")), outcome)
    assert_same(linker.link(page.read_bytes()), outcome)


def test_dataframes_and_arrow_tables_give_the_commands_links(linker, run_link, tmp_path):
    frame = pd.DataFrame(CLUBS)
    frame.convert_dtypes().to_csv(tmp_path / "clubs.csv", index=False)
    outcome = run_link(tmp_path / "clubs.csv", "--method", "jhstabel")
    arrow = pa.Table.from_pandas(frame)
    for data in (frame, frame.convert_dtypes(), frame.set_index("Club"), arrow):
        assert_same(linker.link(data), outcome)


def test_levels_of_column_names_are_one_header(linker):
    rows = [["Liverpool"], ["Chelsea"]]
    levelled = pd.DataFrame(rows, columns=pd.MultiIndex.from_tuples([("Football", "club")]))
    assert linker.link(levelled) == linker.link(pd.DataFrame(rows, columns=["Football club"]))


@pytest.mark.parametrize("container", [list, tuple, iter, pd.Series, pa.array])
def test_a_list_gets_one_record_for_each_name_in_order(linker, container):
    names = ["Germany", None, "France", "Qqzzx", "Germany"]
    links = linker.link(container(names))
    assert links["row"].to_pylist() == [0, 1, 2, 3, 4]
    assert links["entity_id"].to_pylist() == ["Germany", None, "France", None, "Germany"]


def test_targets_and_corrections_apply_by_table_id(linker, tmp_path):
    (fixes := tmp_path / "fixes.csv").write_text("table_id,row,col,entity\nclubs,1,0,Liverpool\n")
    links = linker.link(pd.DataFrame(CLUBS), table_id="clubs", targets=fixes, corrections=fixes)
    assert links.select(["entity_id", "confidence"]).to_pylist() == [
        {"entity_id": "Liverpool", "confidence": 1.0}
    ]
    with pytest.raises(InputError, match="only other tables, such as 'clubs'"):
        linker.link(pd.DataFrame(CLUBS), corrections=fixes)


@pytest.mark.parametrize(
    "data", [[], pd.DataFrame(), pd.DataFrame({"a": []}), pa.table({}), "<p>No tables</p>"]
)
def test_nothing_to_link_gives_no_records(linker, data):
    assert linker.link(data).to_pylist() == []


@pytest.mark.parametrize("data", ["page.html", 7, None, {"a": ["Paris"]}, [["Paris", "France"]]])
def test_what_is_no_table_is_refused(linker, data):
    with pytest.raises(InputError):
        linker.link(data)


def test_it_takes_a_kb_source_and_needs_no_beam(examples):
    script = (
        "import sys; sys.modules['apache_beam'] = None\n"
        "from tablelink.pipeline import Linker\n"
        "print(Linker(sys.argv[1], method='prior').link(['France'])['entity_id'][0])"
    )
    result = subprocess.run([sys.executable, "-c", script, examples / "kb"], capture_output=True)
    assert result.stdout.split() == [b"France"], result.stderr


@pytest.fixture(scope="module")
def towns():
    catalogue = pd.DataFrame(
        {
            "Code": [1, 2, 3],
            "Name": ["Salem", "Salem", "Tucson"],
            "Other names": [["Cherry City"], "Witch City", pd.NA],
            "Kind": ["Capital", "Port", None],
            "state": ["Oregon", "Massachusetts", pd.NA],
            "size": [175535, "unknown", None],
        }
    ).set_index("Code")
    names = {"id": "Code", "title": "Name", "aliases": "Other names", "types": "Kind"}
    return Linker(catalogue, method="prior", kb_columns=names)


def test_match_adds_answers_and_leaves_the_frame_as_it_was(towns):
    frame = pd.DataFrame(
        {
            "Tags": [np.array([1, 2]), ["a", pd.NA], (), None, {"b"}],
            "City": pd.array(["Cherry City", pd.NA, "Witch City", "City", " "], "string"),
            "When": pd.to_datetime(["2024-02-01", None, None, None, None]),
        },
        index=[5, 5, 2, 1, 0],
    )
    before = frame.copy()
    matched = towns.match(frame, columns=["City"], fields="state")
    added = ["City id", "City title", "City confidence", "City KB state"]
    assert matched.columns.tolist() == ["Tags", "City", *added, "When"]
    assert matched["City id"].fillna("-").tolist() == ["1", "-", "2", "NIL", "-"]
    assert matched[added].iloc[2].tolist() == ["2", "Salem", 1.0, "Massachusetts"]
    pd.testing.assert_frame_equal(matched.drop(columns=added), before)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("kind", [pd.DataFrame, pa.table])
def test_matching_a_matched_frame_replaces_its_answers(kind, towns):
    first = towns.match(kind({"City": ["Tucson"], "Other": ["Tucson"]}), ["City"], fields="state")
    fixes = pd.DataFrame({"mention": ["Tucson"], "entity": ["1"]})
    [row] = pa.table(towns.match(first, ["City", 5], corrections=fixes)).to_pylist()
    assert list(row)[:7] == [*pa.table(first).column_names, "Other id"]
    assert (row["City id"], row["City KB state"], row["Other id"]) == ("1", "Oregon", "1")


def test_match_names_columns_as_pandas_and_arrow_do(towns):
    frame = pd.DataFrame([["a", "Tucson"]], columns=[7, 0]).rename_axis("key")
    assert towns.match(frame, [0]).columns[:3].tolist() == [7, 0, "0 id"]
    assert towns.match(frame.set_index(0).rename_axis("City"), "City").iloc[0, 0] == "3"
    frame.columns = pd.MultiIndex.from_tuples([("Who", "name"), ("Where", "city")])
    assert towns.match(frame, [("Where", "city")])["Where", "city id"].tolist() == ["3"]
    assert towns.match(pa.table({"a": ["Tucson"], "b": [1]}), ["a"]).to_pylist() == [
        {"a": "Tucson", "a id": "3", "a title": "Tucson", "a confidence": 1.0, "b": 1}
    ]
    assert towns.match(pd.DataFrame({"a": []}), ["a"]).shape == (0, 4)


def test_constraints_and_a_frame_of_corrections_decide_between_namesakes(towns):
    frame = pd.DataFrame({"City": ["Salem", "Salem"], "State": ["Massachusetts", "Oregon"]})
    fixes = pd.DataFrame({"mention": "Salem", "entity": [2, 1], "State": [pd.NA, "Oregon"]})
    for options, expected in [
        ({"types": {"City": ["Port"]}}, ["2", "2"]),
        ({"corrections": fixes}, ["2", "1"]),
    ]:
        assert towns.match(frame, ["City"], **options)["City id"].tolist() == expected
        assert towns.link(frame, columns=["City"], **options)["entity_id"].to_pylist() == expected
    required = towns.link(frame, columns=["City"], require={"State": "state"})["candidates"]
    assert [[c["entity_id"] for c in row] for row in required.to_pylist()] == [["2"], ["1"]]


def test_a_stale_correction_is_a_warning(towns):
    fixes = pa.table({"table_id": ["table"], "row": [1], "col": [0], "mention": ["Gone"]})
    with pytest.warns(UserWarning, match="'Gone'"):
        towns.match(
            pa.table({"a": ["Tucson"]}), ["a"], corrections=fixes.append_column("entity", [["1"]])
        )


@pytest.mark.parametrize(
    "options",
    [
        {"frame": ["Salem"]},
        {"columns": []},
        {"columns": None},
        {"columns": ["Town"]},
        {"columns": [-1]},
        {"require": "State=state"},
        {"types": {"City": "Planet"}},
        {"fields": ["mayor"]},
        {"runners_up": "two"},
        {"corrections": {"Salem": "1"}},
        {"corrections": pd.DataFrame({"mention": ["Salem"], "entity": ["9"]})},
    ],
)
def test_what_match_cannot_use_is_refused(towns, options):
    with pytest.raises(TablelinkError):
        towns.match(**{"frame": pd.DataFrame({"City": ["Salem"]}), "columns": ["City"]} | options)


def test_on_macos_openmp_gets_one_thread(example_index, monkeypatch):
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(
        "tablelink.pipeline.linker.sys", SimpleNamespace(platform="darwin", modules=sys.modules)
    )
    Linker(example_index, method="prior")
    assert (os.environ["OMP_NUM_THREADS"], torch.get_num_threads()) == ("1", 1)
    torch.set_num_threads(threads)
