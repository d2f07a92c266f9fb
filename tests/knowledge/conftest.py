import json

import pyarrow.compute as pc
import pytest

from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.build.builder import build_index
from tablelink.kb.index import Index
from tablelink.kb.sources.source import read_source
from tablelink.knowledge.knowledge_records import OUTPUTS, as_tables
from tablelink.knowledge.merging import merge_entities, merge_statements
from tablelink.knowledge.observations import Observation, combine, from_arrow
from tablelink.knowledge.observations import to_arrow as stored
from tablelink.knowledge.ontology import ontology_of
from tablelink.knowledge.rejections import Rejections
from tablelink.knowledge.table_claims import read_tables
from tablelink.model.linking import link_tables, load_method

TAXONOMY = (
    "City,Settlement Settlement,Place Country,Place Mayor,Person Mountain,Place Film,Work Book,Work"
)


@pytest.fixture(scope="session")
def atlas(tmp_path_factory):
    """Land A to Z, whose capitals are Town A to T and unknown after that; people and films.

    Peak A to T have a height in metres, an area in square metres, a date and a code.
    Ship A to T fly the flag of Land Z, where the port of Ship U lies. No Boat has a flag.
    Ship A to G have one builder, and W another. Town A to T have mayors, and Boat A to T are
    steered by their owners.
    """
    folder = tmp_path_factory.mktemp("atlas")
    entities, links = [], ["source,target,property", "Film_A,Person_A,director"]
    values = ["entity,property,value,unit"]

    def add(kind, letter, *types, abstract=""):
        id = f"{kind}_{letter}"
        entities.append(
            {"id": id, "title": id.replace("_", " "), "types": types, "abstract": abstract}
        )

    for number, letter in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZ"):
        add("Land", letter, "Country")
        add("Town", letter, "Settlement" if number % 2 else "City")
        add("Tongue", letter, "Language")
        add("Person", letter, "Mayor" if letter == "Z" else "Person")
        add("Film", letter, abstract=f"Film {letter} is a 1990 drama film directed by somebody.")
        add("Peak", letter, "Mountain")
        add("Ship", letter, "Ship")
        add("Boat", letter, "Ship")
        if letter <= "T":
            values += [
                f"Peak_{letter},height,{900 + 137 * number},m",
                f"Peak_{letter},area,{(3 + number**2) * 1e6:g},",
                f"Peak_{letter},firstAscentDate,{1850 + 3 * number}-{number % 12 + 1:02}-05,",
                f"Peak_{letter},gridReference,N{letter}{number:03},",
            ]
            links.append(f"Land_{letter},Town_{letter},capital")
            tongues = letter, "Z" if letter < "H" or letter > "P" else "Y"
            links += [f"Land_{letter},Tongue_{tongue},language" for tongue in tongues]
            links.append(f"Ship_{letter},Land_Z,flag")
    links += ["Ship_U,Town_U,port", "Town_U,Land_Z,", "Ship_W,Town_V,builder"]
    links += [f"Ship_{letter},Town_A,builder" for letter in "ABCDEFG"]
    links += [f"Town_{letter},Person_{letter},mayor" for letter in "ABCDEFGHIJKLMNOPQRST"]
    links += [
        f"Boat_{a},Person_{a},{p}" for a in "ABCDEFGHIJKLMNOPQRST" for p in ("owner", "pilot")
    ]
    (folder / "entities.jsonl").write_text("\n".join(map(json.dumps, entities)))
    (folder / "links.csv").write_text("\n".join(links))
    (folder / "values.csv").write_text("\n".join(values))
    (folder / "taxonomy.csv").write_text("\n".join(["child,parent", *TAXONOMY.split()]))
    build_index(read_source([str(folder)]), str(folder / "index"))
    return Index.open(str(folder / "index"))


@pytest.fixture
def table():
    """A table of these kinds of name, with a row for each letter, then any further rows."""

    def make(kinds, letters, *more, header=None, across=False):
        kinds = kinds.split()
        grid = [header or [""] * len(kinds)]
        grid += [[f"{kind} {letter}" for kind in kinds] for letter in letters] + list(more)
        if across:
            grid = [list(row) for row in zip(*grid, strict=True)]
            return Table(grid=grid, body=list(range(len(grid))), across=True)
        return Table(header=grid[0], grid=grid, body=list(range(1, len(grid))))

    return make


@pytest.fixture
def populate(atlas):
    """Every output's rows for some tables, which are linked by lookup at a given confidence."""

    def run(*tables, confidence=0.99, rejected=Rejections()):  # noqa: B008
        for number, table in enumerate(tables):
            table.source, table.table_id = f"file {number}", f"table {number}"
        arrow = to_arrow(tables)
        links = link_tables(arrow, explode_mentions(arrow), atlas, load_method("prior"))
        sure = pc.add(pc.multiply(links["confidence"], 0.0), confidence)
        links = links.drop_columns("confidence").append_column("confidence", sure)
        records, mentions, observations = read_tables(arrow, links, atlas, 0.9, rejected)
        settings = ontology_of(atlas), 0.9, rejected
        for one in merge_entities(combine(from_arrow(stored(mentions))), *settings):
            (observations if isinstance(one, Observation) else records).append(one)
        records += merge_statements(combine(observations), *settings)
        found = {name: rows.to_pylist() for name, rows in as_tables(records).items()}
        return {name: found.get(name, []) for name in OUTPUTS}

    return run
