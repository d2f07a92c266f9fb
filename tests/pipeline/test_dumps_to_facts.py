"""From a dump to exported facts: import, index, link, populate, export."""

import json
from xml.sax.saxutils import escape

import pyarrow.parquet as pq
import pytest
from pyoxigraph import RdfFormat, parse

from tablelink.pipeline.cli import main

CITIES = [
    a + b
    for a in ("Rim", "Viv", "Kob", "Tur", "Muh", "Ban")
    for b in ("eslo", "adorf", "iton", "ugal", "owick")
]
COUNTRIES = ["Aland", "Bland", "Cland"]
EMPIRES = ["Oldavia", "Pastia"]
KNOWN = 26


def populated(folder, dump, tables):
    (folder / "vectors.txt").write_text("city 1 0\nof 0 1\n")
    (folder / "dump").write_text(dump, "utf-8")
    lines = [
        json.dumps({"id": id, "url": f"https://{id}.example/", "header": rows[0], "rows": rows[1:]})
        for id, rows in tables.items()
    ]
    (folder / "tables.jsonl").write_text("\n".join(lines))
    for command in (
        "kb build @/dump --vectors @/vectors.txt --workers 1 --output @/index",
        "link @/tables.jsonl --kb @/index --method prior --columns 0 1 --output @/out",
        "populate @/out --threshold 0.5",
    ):
        assert main([word.replace("@", str(folder)) for word in command.split()]) == 0
    return folder / "out"


def exported(out, format, name):
    assert main(["export", str(out), "--format", format]) == 0
    return (out / "export" / name).read_text("utf-8")


def founded(n):
    return 1300 + 23 * n


def postal_code(n):
    return str(1000 + n * 7919 % 9000)


def population(n):
    return str(20_000 + 997 * n**2)


@pytest.fixture(scope="module")
def wikidata(tmp_path_factory):
    """The last cities have no statements but their type. One of them has a former country."""

    def claim(kind, value, rank="normal"):
        return {"rank": rank, "mainsnak": {"datavalue": {"type": kind, "value": value}}}

    def thing(number, rank="normal"):
        return claim("wikibase-entityid", {"entity-type": "item", "id": f"Q{number}"}, rank)

    def entity(id, label, **claims):
        return {"type": "item", "id": id, "labels": {"en": {"value": label}}, "claims": claims}

    labels = {"P17": "country", "P571": "inception", "P281": "postal code", "P1813": "short name"}
    labels |= {"P1082": "population", "Q515": "city", "Q6256": "country"}
    items = [entity(id, label) for id, label in labels.items()]
    items += [
        entity(f"Q{n}", name, P31=[thing(6256)]) for n, name in enumerate(COUNTRIES + EMPIRES, 1)
    ]
    for n, name in enumerate(CITIES):
        time = {"time": f"+{founded(n)}-03-14T00:00:00Z", "precision": 9 if n % 3 else 11}
        claims = {
            "P17": [thing(1 + n % 3, "preferred"), thing(4 + n % 2)],
            "P571": [claim("time", time)],
            "P281": [claim("string", postal_code(n))],
            "P1082": [claim("quantity", {"amount": f"+{population(n)}", "unit": "1"})],
            "P1813": [claim("monolingualtext", {"language": "en", "text": f"X{n}"})],
        }
        if n == KNOWN:
            none = {"rank": "preferred", "mainsnak": {"snaktype": "novalue"}}
            claims = {"P17": [none, thing(1 + n % 3)]}
        items.append(entity(f"Q{1000 + n}", name, P31=[thing(515)], **claims if n <= KNOWN else {}))
    now = [
        [name, COUNTRIES[n % 3], str(founded(n)), postal_code(n), f"X{n}", population(n)]
        for n, name in enumerate([*CITIES, "Zanzeworth"])
    ]
    now[28][2], now[29][2] = "1410", "15 July 1410"
    tables = {
        "now": [
            ["City", "Country", "Inception", "Postal code", "Short name", "Population (2020)"],
            *now,
        ],
        "then": [["City", "Country"], *([name, EMPIRES[n % 2]] for n, name in enumerate(CITIES))],
    }
    return populated(
        tmp_path_factory.mktemp("wikidata"),
        "\n".join(map(json.dumps, items)),
        tables,
    )


def test_quickstatements_have_wikidatas_datatypes_precision_and_calendar(wikidata):
    lines = exported(wikidata, "quickstatements", "facts.qs").splitlines()
    statements = {tuple(line.split("\t")[:3]) for line in lines}
    assert {s for s in statements if s[1] not in ("P17", "P1082")} == {
        ("Q1026", "P571", "+1898-00-00T00:00:00Z/9"),
        ("Q1027", "P571", "+1921-00-00T00:00:00Z/9"),
        ("Q1028", "P571", "+1410-00-00T00:00:00Z/9/J"),
        ("Q1029", "P571", "+1410-07-15T00:00:00Z/11/J"),
        *((f"Q{1000 + n}", "P281", f'"{postal_code(n)}"') for n in range(KNOWN, len(CITIES))),
    }


def test_a_new_item_comes_with_its_row_and_a_quantity_with_its_year(wikidata):
    lines = exported(wikidata, "quickstatements", "new_entities.qs").splitlines()
    assert lines[:2] == ["CREATE", 'LAST\tLen\t"Zanzeworth"']
    assert {line.removesuffix('\tS854\t"https://now.example/"') for line in lines[2:]} == {
        "LAST\tP31\tQ515",
        "LAST\tP17\tQ1",
        "LAST\tP571\t+1990-00-00T00:00:00Z/9",
        f'LAST\tP281\t"{postal_code(30)}"',
        f"LAST\tP1082\t{population(30)}\tP585\t+2020-00-00T00:00:00Z/9",
    }


def test_ntriples_have_them_too(wikidata):
    triples = parse(exported(wikidata, "ntriples", "facts.nt"), RdfFormat.N_TRIPLES)
    literals = [t.object for t in triples if hasattr(t.object, "datatype")]
    found = {(literal.value, literal.datatype.value.partition("#")[2]) for literal in literals}
    assert {("1410", "gYear"), ("1410-07-24", "date"), (postal_code(29), "string")} <= found


def test_a_former_country_is_neither_current_nor_new_and_a_year_fits_its_date(wikidata):
    facts = pq.read_table(wikidata / "facts").to_pylist()
    assert not [fact for fact in facts if fact["conflict"] and fact["value"]]
    assert not [fact for fact in facts if "." in fact["property"]]
    lines = exported(wikidata, "quickstatements", "facts.qs").splitlines()
    countries = {tuple(line.split("\t")[0:3:2]) for line in lines if "\tP17\t" in line}
    assert countries == {("Q1027", "Q1"), ("Q1028", "Q2"), ("Q1029", "Q3")}


def test_wikipedia_alone_gives_types_and_facts(tmp_path):
    pages = dict.fromkeys(COUNTRIES, "{{Infobox Staat|Sprache=Deutsch}}Ein Staat.")
    rows = [["Ort", "Staat", "Gründung", "Fläche (ha)"]]
    for n, name in enumerate(CITIES):
        fields = [f"[[{COUNTRIES[n % 3]}]]", f"14. März {1800 + 7 * n}", f"{n**2 + 3},5 km²"]
        staat, day, area = fields if n < len(CITIES) - 1 else [""] * 3
        pages[name] = (
            f"{{{{Infobox Ort\n| Staat = {staat}\n| Gründung = {day}\n| Fläche = {area}\n}}}}\n"
            f"'''{name}''' ist ein Ort."
        )
        rows.append([name, COUNTRIES[n % 3], f"{1800 + 7 * n}-03-14", f"{n**2 + 3}50"])
    dump = "".join(
        f"<page><title>{title}</title><revision><text>{escape(text)}</text></revision></page>"
        for title, text in pages.items()
    )
    out = populated(tmp_path, f'<mediawiki xml:lang="de">{dump}</mediawiki>', {"t": rows})
    assert pq.read_table(out / "columns")["type"].to_pylist() == [
        "Infobox:Ort",
        "Infobox:Staat",
    ]
    facts = pq.read_table(out / "facts").to_pylist()
    assert {(f["subject"], f["property"], f["object"] or f["value"], f["unit"]) for f in facts} == {
        ("Banowick", "staat", "Cland", None),
        ("Banowick", "gründung", "2003-03-14", None),
        ("Banowick", "fläche", "844.50", "km2"),
    }
