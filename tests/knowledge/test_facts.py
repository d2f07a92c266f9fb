import pytest

KNOWN = "ABCDEFGHIJKLMNOPQRST"


def facts(found):
    return {(row["subject"], row["property"], row["object"]): row for row in found["facts"]}


def test_only_what_the_kb_lacks_is_a_fact_and_a_sure_one_is_added(populate, table):
    found = populate(table("Land Town", KNOWN + "U"))
    [fact] = found["facts"]
    assert list(facts(found)) == [("Land_U", "capital", "Town_U")]
    assert fact["confidence"] > 0.9
    assert not fact["conflict"]
    assert [(c["table_id"], c["row"], c["col"]) for c in fact["sources"]] == [("table 0", 21, 1)]
    assert found["additions/links"] == [
        {"source": "Land_U", "target": "Town_U", "property": "tablelink:capital"}
    ]


def test_no_number_of_tables_makes_a_fact_surer_than_its_links(populate, table):
    tables = [table("Land Town", KNOWN[n : n + 4] + "U") for n in range(0, 20, 4)]
    [fact] = populate(*tables, confidence=0.7)["facts"]
    assert fact["support"] == 5
    assert fact["confidence"] <= 0.7


def test_copies_count_once_even_when_sorted_or_a_row_short(populate, table):
    letters = KNOWN[:15] + "U"
    [alone] = populate(table("Land Town", letters))["facts"]
    copies = table("Land Town", letters), table("Town Land", letters[::-1])
    [copied] = populate(*copies, table("Land Town", letters[1:]))["facts"]
    [confirmed] = populate(table("Land Town", letters), table("Land Town", "QRSTU"))["facts"]
    assert (copied["support"], len(copied["sources"]), confirmed["support"]) == (1, 3, 2)
    assert copied["confidence"] == pytest.approx(alone["confidence"])
    assert confirmed["confidence"] > alone["confidence"]


def test_a_second_value_conflicts_only_where_subjects_have_one(populate, table):
    found = populate(table("Land Town Tongue", KNOWN[1:], ["Land A", "Town Y", "Tongue Y"]))
    assert facts(found)["Land_A", "capital", "Town_Y"]["conflict"]
    assert not facts(found)["Land_A", "language", "Tongue_Y"]["conflict"]
    assert found["additions/links"] == []


def test_tables_that_disagree_about_a_single_value_add_neither(populate, table):
    found = populate(
        table("Land Town", KNOWN + "U"), table("Land Town", KNOWN, ["Land U", "Town V"])
    )
    assert len(found["facts"]) == 2
    assert sum(fact["confidence"] for fact in found["facts"]) < 1


def test_tables_of_one_page_are_one_observation(populate, table):
    tables = table("Land Town", KNOWN[:10] + "U"), table("Land Town", KNOWN[10:] + "U")
    [apart] = populate(*tables)["facts"]
    for own in tables:
        own.url = "https://example.org/page"
    [together] = populate(*tables)["facts"]
    assert (apart["support"], together["support"], len(together["sources"])) == (2, 1, 2)
    assert together["confidence"] < apart["confidence"]


@pytest.mark.parametrize("row", [["Land U", "Person A"], ["Tongue B", "Town U"]])
def test_a_row_whose_types_do_not_fit_the_property_gives_no_fact(populate, table, row):
    found = populate(table("Land Town", KNOWN + "V", row))
    assert list(facts(found)) == [("Land_V", "capital", "Town_V")]


def test_a_relation_that_fits_few_rows_is_doubtful(populate, table):
    strays = [[f"Person {letter}", f"Tongue {letter}"] for letter in "ABCDEFGH"]
    [pure], [mixed] = (
        populate(table("Land Town", "ABCD", *more))["relations"] for more in ([], strays)
    )
    assert mixed["confidence"] < 0.5 < pure["confidence"]


def test_an_object_is_written_as_the_kb_writes_it_for_other_rows(populate, table):
    rows = [[f"Land {letter}", "Z"] for letter in "ABCU"] + [["Land D", "Tongue D"]]
    rows = [[land, text.replace("Z", "Tongue")] for land, text in rows]
    found = populate(table("Land Tongue", "", *rows))
    assert list(facts(found)) == [("Land_U", "language", "Tongue_Z")]


@pytest.mark.parametrize(("header", "least", "most"), [("", 0.3, 0.5), ("Pilot", 0.9, 1)])
def test_properties_that_fit_equally_share_the_confidence(populate, table, header, least, most):
    found = populate(table("Boat Person", KNOWN + "U", header=["", header]))
    [relation], [fact] = found["relations"], found["facts"]
    assert fact["property"] == relation["property"]
    assert least < fact["confidence"] < most


def test_a_pattern_that_few_rows_show_gives_no_sure_fact(populate, table):
    found = populate(table("Land Town", "ABCDEFGHUVWXYZ"))
    assert len(found["facts"]) == 6
    assert found["additions/links"] == []


@pytest.fixture
def mayors(table):
    def make(mayor, letters, **about):
        made = table("Town Person", letters, ["Town U", mayor], header=["Town", "Mayor"])
        for name, value in about.items():
            setattr(made, name, value)
        return made

    return make


@pytest.mark.parametrize(
    ("field", "earlier", "later", "as_of"),
    [
        ("title", "Mayors in 2010", "Mayors, 2020", "2020"),
        ("date", "2020-01-05", "2020-09-01", "2020-09-01"),
    ],
)
def test_a_later_page_supersedes_an_earlier_one(populate, mayors, field, earlier, later, as_of):
    found = populate(
        mayors("Person V", KNOWN[:12], **{field: later}),
        mayors("Person U", KNOWN[8:], **{field: earlier}),
    )
    assert facts(found)["Town_U", "mayor", "Person_V"]["as_of"] == as_of
    assert [link["target"] for link in found["additions/links"]] == ["Person_V"]


def test_pages_of_one_crawl_compete(populate, mayors):
    found = populate(
        mayors("Person V", KNOWN[:12], date="2020-01-20"),
        mayors("Person U", KNOWN[8:], date="2020-01-05"),
    )
    assert found["additions/links"] == []


def test_a_fact_has_the_date_of_its_row(populate, table):
    rows = [[f"Town {letter}", f"Person {letter}", "2001"] for letter in KNOWN]
    rows += [["Town U", "Person U", "1998–2004"], ["Town U", "Person V", "5 May 2004"]]
    found = populate(table("a b c", "", *rows, header=["Town", "Mayor", "Term"]))
    assert {f["object"]: f["as_of"] for f in found["facts"]} == {
        "Person_U": "1998",
        "Person_V": "2004-05-05",
    }
    assert [link["target"] for link in found["additions/links"]] == ["Person_V"]
