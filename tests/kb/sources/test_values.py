import datetime
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tablelink.common.errors import KbError
from tablelink.kb.sources.merged import VALUES
from tablelink.kb.sources.source import read_source
from tablelink.kb.sources.tables.table_reader import Catalogue


def values_of(*paths, columns=()):
    source = read_source([str(path) for path in paths], Catalogue(columns))
    assert source.values.schema == VALUES
    ids = source.entities["id"].to_pylist()
    return [(ids[row.pop("entity")], *row.values()) for row in source.values.to_pylist()]


def test_further_columns_keep_their_names_and_text(tmp_path):
    (tmp_path / "stock.csv").write_text(
        ",SKU,Name,Post code,C++,C#,title,\n0,b,Bolt,00501,yes,no,a|b; c,x\n1,a,Nut,NA,,,1.50,\n"
    )
    assert values_of(tmp_path, columns=(("id", "sku"), ("title", "name"))) == [
        ("a", "Post code", "NA", ""),
        ("a", "title", "1.50", ""),
        ("b", "C#", "no", ""),
        ("b", "C++", "yes", ""),
        ("b", "Post code", "00501", ""),
        ("b", "column 8", "x", ""),
        ("b", "title", "a|b; c", ""),
    ]


@pytest.mark.parametrize("name", ["entities.parquet", "entities.jsonl"])
def test_typed_columns_become_text_and_lists_several_values(tmp_path, name):
    record = {"id": "a", "title": "A", "n": 12345678901.0, "on": ["x", None, "y"], "box": {"w": 2}}
    if name.endswith(".jsonl"):
        record |= {"day": "1980-03-03", "share": 0.1}
        (tmp_path / name).write_text(json.dumps(record))
    else:
        record |= {"day": datetime.datetime(1980, 3, 3), "picture": b"\xff\xd8"}
        table = pa.Table.from_pylist([record]).append_column("share", pa.array([0.1], pa.float32()))
        pq.write_table(table, tmp_path / name)
    assert [row[1:3] for row in values_of(tmp_path)] == [
        ("box.w", "2"),
        ("day", "1980-03-03"),
        ("n", "12345678901"),
        ("on", "x"),
        ("on", "y"),
        ("share", "0.1"),
    ]


def test_a_source_of_values_alone_joins_the_others(tmp_path):
    for folder in ("kb", "facts"):
        (tmp_path / folder).mkdir()
    (tmp_path / "kb" / "entities.csv").write_text("id,title,code\na,A,07\nb,B,\n")
    (tmp_path / "kb" / "redirects.csv").write_text("source,target\nold,b\n")
    (tmp_path / "facts" / "values.csv").write_text(
        "entity,property,value,unit\nold,height,3,m\nb,height,3,ft\na,code,07,\nz,code,1,\na,x,,\n"
    )
    paths = [str(tmp_path / "facts"), str(tmp_path / "kb")]
    expected = [("a", "code", "07", ""), ("b", "height", "3", "ft"), ("b", "height", "3", "m")]
    assert values_of(*paths) == expected
    repairs = {"values of unknown entities dropped": 1, "duplicate values merged": 1}
    assert read_source(paths).repairs == repairs
    with pytest.raises(KbError, match="has no entities"):
        read_source(paths[:1])


def test_a_mark_for_no_value_is_none_but_a_code_like_it_stays(tmp_path):
    cells = ["n/a", "#DIV/0!", "NaN", "-", "NA", "Nan"]
    (tmp_path / "a.csv").write_text("id,title,x\n" + "".join(f"a,A,{cell}\n" for cell in cells))
    assert [row[2] for row in values_of(tmp_path)] == ["NA", "Nan"]
