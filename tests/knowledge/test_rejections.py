import pytest

from tablelink.common.errors import InputError
from tablelink.knowledge.rejections import column_line, read_rejections, unknown_terms


@pytest.fixture
def read(tmp_path):
    def run(text):
        (tmp_path / "rejected.csv").write_text(text)
        return read_rejections(str(tmp_path / "rejected.csv"))

    return run


@pytest.fixture
def tables(table):
    heights = [[f"Peak {letter}", f"{900 + 137 * n}"] for n, letter in enumerate("ABCDEFGHIJ")]
    return (
        table("Land Town", "ABCDEFGHIJUV"),
        table("Peak x", "", *heights, ["Peak U", "2000"], ["Peak V", "2100"]),
        table("Person", "ABCDEF", ["Jane Quill"], ["Omar Haddad"]),
    )


def proposed(found):
    return {row["subject"] for row in found["facts"]} | {r["name"] for r in found["new_entities"]}


@pytest.mark.parametrize(
    ("text", "gone"),
    [
        ("Land_U,capital,Town_U", "Land_U"),
        ("Land_U,tablelink:capital", "Land_U"),
        ("Subject;Property;Object\r\nLand_U;capital;Town_U\r\n", "Land_U"),
        ("Peak_U,height,2000.0", "Peak_U"),
        ("Peak_U;height;2.000,0", "Peak_U"),
        ("subject,property,object,value,unit\nPeak_V,height,,2100,m", "Peak_V"),
        ('"QUILL, Jane"', "Jane Quill"),
        ("Land_U,capital,Town_V\nPeak_U,height,2001\n\nJane Quil", None),
        ("", None),
        (",site,example.com\n,column 1,table 9", None),
    ],
)
def test_a_line_takes_away_just_what_it_names(populate, tables, read, text, gone):
    everything = {"Land_U", "Land_V", "Peak_U", "Peak_V", "Jane Quill", "Omar Haddad"}
    assert proposed(populate(*tables, rejected=read(text))) == everything - {gone}


@pytest.mark.parametrize(
    "text", [",capital,", ",site,https://EXAMPLE.org/", ",column 1,table 0", ",Column 0,table 0"]
)
def test_a_line_rejects_a_property_a_site_or_a_column(populate, tables, read, text):
    tables[0].url, tables[1].url = "https://www.example.org/lands", "https://notexample.org/"
    kept = {"Peak_U", "Peak_V", "Jane Quill", "Omar Haddad"}
    assert proposed(populate(*tables, rejected=read(text))) == kept


@pytest.mark.parametrize(("number", "is_rejected"), [(1, True), (11, False)])
def test_where_entities_run_across_a_row_is_rejected_alike_by_populate_and_export(
    populate, table, read, number, is_rejected
):
    # The fact's source is in row 1 and column 11.
    across = table("Land Town", "ABCDEFGHIJU", header=["1", "2"], across=True)
    [fact] = populate(across)["facts"]
    rejected = read(",".join(column_line("table 0", number, across=True)))
    assert rejected.covers(fact | {"kind": "fact"}) == is_rejected
    assert (populate(across, rejected=rejected)["facts"] == []) == is_rejected


@pytest.mark.parametrize("date", ["6 May 1934", "06.05.1934", "5/6/1934"])
def test_a_date_may_be_saved_as_a_spreadsheet_writes_it(read, date):
    assert read(f"Zu\u0308rich,founded,{date}").statement("Zürich", "founded", "1934-05-06")


def test_a_new_entity_is_rejected_by_its_id_too(populate, tables, read):
    first, second = populate(*tables)["new_entities"]
    assert populate(*tables, rejected=read(first["id"]))["new_entities"] == [second]


@pytest.mark.parametrize("text", [",capital,Town_U", "Land_U,,Town_U", "Paris,_Texas,capital,X"])
def test_a_line_that_cannot_be_meant_is_refused(read, text):
    with pytest.raises(InputError, match=r"rejected\.csv, row 2 has"):
        read(f"Land_U,capital,Town_U\n{text}")


def test_lines_that_could_reject_nothing_are_found(read, atlas):
    rejected = read("Land U,capital,x\nLand_U,kapital,x\nPeak_U,height,\nLand_A,alias,x\nSome Name")
    assert unknown_terms(rejected, atlas) == ["Land U", "kapital"]
