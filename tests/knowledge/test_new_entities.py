import pytest

STRANGERS = ["Jane Quill", "Omar Haddad", "Ingrid Solheim", "Tomás Ferreira", "Mei Tanaka"]


def named(found):
    return {row["name"]: row for row in found["new_entities"]}


def test_nil_mentions_of_one_name_and_type_are_one_new_entity(populate, table):
    found = populate(
        table("Person", "ABCDEF", ["Jane Quill"]),
        table("Person", "GHIJKL", ["Quill, Jane"], header=["Mayor"]),
        table("Land", "ABCDEF", ["Jane Quill"]),
    )
    entities = {row["type"]: row for row in found["new_entities"]}
    assert entities.keys() == {"Mayor", "Country"}
    assert entities["Mayor"]["id"] != entities["Country"]["id"]
    person = entities["Mayor"]
    assert (person["name"], person["aliases"]) == ("Jane Quill", ["Quill, Jane"])
    assert {cell["table_id"] for cell in person["sources"]} == {"table 0", "table 1"}
    sure = [row["id"] for row in entities.values() if row["confidence"] >= 0.9]
    assert [row["id"] for row in found["additions/entities"]] == sure


def test_text_in_a_column_without_entities_is_not_added(populate, table):
    found = populate(table("Remark", "ABC"))
    assert len(found["new_entities"]) == 3
    assert found["additions/entities"] == []


@pytest.fixture
def roster(table):
    """Known people and strangers, each with a country in brackets, under a row of two labels."""

    def make(page, letters="ABCDEFGHIJKL"):
        people = [f"Person {letter}" for letter in letters] + STRANGERS
        rows = [[f"{name} (KEN)", f"{number}"] for number, name in enumerate(people)]
        return table(
            "a b",
            "",
            ["Top passers of page", "Top passers of page"],
            *rows,
            header=["Name", f"Rank {page}"],
        )

    return make


def test_names_rank_above_the_labels_and_codes_among_them(populate, roster):
    found = named(populate(roster(0)))
    junk = [row["confidence"] for name, row in found.items() if name not in STRANGERS]
    assert "KEN" in found
    assert max(junk) < min(found[name]["confidence"] for name in STRANGERS)


def test_no_number_of_pages_makes_an_entity_of_a_recurring_code(populate, roster):
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    pages = [roster(page, letters[page % 3 :: 3][page // 3 :]) for page in range(12)]
    assert named(populate(*pages))["KEN"]["confidence"] < 0.9


def test_a_name_does_not_take_the_type_of_what_stands_in_brackets_after_it(populate, table):
    rows = [[f"{name} (Land {letter})"] for name, letter in zip(STRANGERS, "ABCDE", strict=True)]
    found = named(populate(table("Name", "", *rows, ["Olga Brandt (Ruritania)"])))
    assert {found[name]["type"] for name in STRANGERS} == {None}
    assert found["Ruritania"]["type"] == "Country"


def test_names_that_are_unlike_the_linked_ones_do_not_take_their_type(populate, table):
    people = ["John Smith", "James Smith", "John Brown", "James Brown", "Robert Smith"]
    found = named(populate(table("Land", "ABCDEF", *([name] for name in people))))
    assert {row["type"] for row in found.values()} == {None}


def test_a_name_with_lost_letters_is_not_added(populate, table):
    found = named(populate(table("Person", "ABCDEFGHIJKL", ["Tom?s Ferreira"], ["Omar Haddad"])))
    assert found["Tom?s Ferreira"]["confidence"] <= 0.5 < found["Omar Haddad"]["confidence"]


@pytest.fixture
def peaks(table):
    """Known peaks with their heights and codes, and then further rows."""

    def make(numbers, *rows):
        known = [
            [f"Peak {chr(65 + n)}", f"{900 + 137 * n}", f"N{chr(65 + n)}{n:03}"] for n in numbers
        ]
        return table("a b c", "", *known, *rows, header=["Name", "Height", "Grid reference"])

    return make


def test_a_new_entity_comes_with_its_row(populate, table, peaks):
    found = populate(
        peaks(range(20), ["Mount Orvell", "2,750", "NX900"]),
        table("Town Person", "ABCDEFGHIJKL", ["Town U", "Jane Quill"], header=["Town", "Mayor"]),
    )
    peak, mayor = named(found)["Mount Orvell"], named(found)["Jane Quill"]
    assert {(f["subject"], f["property"], f["object"] or f["value"]) for f in found["facts"]} == {
        (peak["id"], "height", "2750"),
        (peak["id"], "gridReference", "NX900"),
        ("Town_U", "mayor", mayor["id"]),
    }
    assert max(f["confidence"] for f in found["facts"]) <= max(
        peak["confidence"], mayor["confidence"]
    )


@pytest.mark.parametrize(
    ("row", "entities"),
    [
        (["Mount Orvell", "2750", ""], 1),
        (["Mount Orvell", "1210", "NY100"], 2),
        (["Mount Orvel", "2750", "NX900"], 1),
        (["Mount Orvel", "", ""], 2),
        (["Mount Orvell 2", "2750", "NX900"], 2),
    ],
)
def test_rows_keep_namesakes_apart_and_bring_spellings_together(populate, peaks, row, entities):
    found = populate(peaks(range(12), ["Mount Orvell", "2750", "NX900"]), peaks(range(8, 20), row))
    assert len({e["id"] for e in found["new_entities"] if "Orvel" in e["name"]}) == entities


def test_a_name_whose_row_is_a_known_entitys_is_no_new_entity(populate, peaks):
    twin, new = ["Ben Tarsuinn", f"{900 + 137 * 19}", ""], ["Mount Orvell", "2750", "NX900"]
    found = named(populate(peaks(range(18), twin, new)))
    assert found["Ben Tarsuinn"]["confidence"] < 0.6 < found["Mount Orvell"]["confidence"]


def test_a_new_entity_gets_only_a_type_that_nearly_all_its_peers_have(populate, table):
    found = populate(table("Town", "ABCDEFGHIJKL", ["Port Orvell"], header=["City"]))
    assert (found["columns"][0]["type"], named(found)["Port Orvell"]["type"]) == (
        "City",
        "Settlement",
    )


def test_a_ditto_mark_is_read_as_the_cell_above(populate, table):
    rows = [["Land U", "Jane Quill"], ["Land V", "Do."], ["Land W", "Do."]]
    found = populate(table("Land Person", "ABCDEF", *rows))
    assert named(found).keys() == {"Jane Quill"}


def test_a_second_column_of_the_rows_own_names_gives_no_entity(populate, table):
    rows = ["Town U", "Uppsala"], ["Port Orvell", "Orvellhamn"]
    assert named(populate(table("Town Town", "ABCDEF", *rows))).keys() == {"Port Orvell"}


def test_a_type_whose_usual_properties_the_peers_lack_is_not_passed_on(populate, table):
    assert named(populate(table("Land", "UVWXYZ", ["Ruritania"])))["Ruritania"]["type"] == "Place"
