import json

import pyarrow as pa
import pytest

from tablelink.common.errors import ModelError
from tablelink.corpus.mentions.answers.corrections import read_corrections
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.schemas import TARGETS
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.index import Index
from tablelink.model.features.weights import Scorer, Weights
from tablelink.model.linking import link_tables
from tablelink.model.tables.liege import liege
from tablelink.model.tables.liege.liege import Liege
from tablelink.model.training.sets import read_inputs


@pytest.fixture(scope="module")
def index(example_index):
    return Index.open(example_index)


@pytest.fixture
def published(tmp_path):
    """The slides' three features, so that only substitution can overrule the prior."""
    first = Scorer({"prior": 1}, threshold=-1)
    last = Scorer({"prior": 1, "type_similarity": 4, "context_similarity": 2})
    Weights("liege", {"names": first, "table": first, "list": last}).save(str(tmp_path))
    return Liege(str(tmp_path))


def column(*items):
    return Table(table_id="t", grid=[[item] for item in items], body=list(range(len(items))))


def link(tables, index, method, corrections=None):
    arrow = to_arrow(tables)
    return link_tables(arrow, explode_mentions(arrow, None, corrections), index, method)


def ids(links):
    return links["entity_id"].to_pylist()


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (["Mercury", "Venus", "Mars", "Jupiter"], "Mercury_(planet)"),
        (["Mercury", "Gold", "Iron", "Lead"], "Mercury_(element)"),
        (["Chicago", "Alien", "Gladiator", "Fargo"], "Chicago_(2002_film)"),
        (["Chicago", "Houston", "Dallas", "Seattle"], "Chicago"),
    ],
)
def test_the_other_items_decide_between_namesakes(index, published, items, expected):
    assert ids(link([column(*items)], index, published))[0] == expected


def test_the_shipped_model_reads_the_list_and_answers_nil_for_strangers(index):
    lists = [column("Mercury", "Gold", "Iron", "Zzyzxium"), column("Mercury", "Venus", "Mars")]
    assert ids(link(lists, index, Liege())) == [
        *["Mercury_(element)", "Gold", "Iron", None],
        *["Mercury_(planet)", "Venus", "Mars"],
    ]


def test_a_correction_is_kept_and_informs_its_list(index, published):
    def answers(entity):
        rows = [{"table_id": "t", "row": 1, "col": 0, "entity": entity}]
        corrections = read_corrections(pa.Table.from_pylist(rows, TARGETS))
        return ids(link([column("Mercury", "Number two")], index, published, corrections))

    assert answers("Gold") == ["Mercury_(element)", "Gold"]
    assert answers("Venus") == ["Mercury_(planet)", "Venus"]
    assert answers("NIL")[1] is None


def test_a_column_past_the_longest_list_is_decided_in_parts(index, published, monkeypatch):
    items = column("Mercury", "Gold", "Iron", "MERCURY", "Venus", "Mars")
    monkeypatch.setattr(liege, "LONGEST_LIST", 3)
    assert ids(link([items], index, published))[::3] == ["Mercury_(element)", "Mercury_(planet)"]


def test_an_item_gets_one_answer_all_down_a_table_of_several_slices(index, monkeypatch):
    monkeypatch.setattr("tablelink.model.tables.layout.SLICE", 3)
    # Only in the first slice is "Jordan" looked up with the fuller name.
    items = column("Jordan", "Michael Jordan", "Scottie Pippen", "Jordan", "Seine", "Jordan")
    links = link([items], index, Liege()).drop_columns("row").to_pylist()
    assert links[0] == links[3] == links[5]


def test_a_tables_links_do_not_depend_on_its_neighbours(index, examples):
    tables = [*read_inputs(str(examples / "pages")), column("Qqqq", "Xxxx")]
    together = link(tables, index, Liege())
    alone = pa.concat_tables(link([table], index, Liege()) for table in tables)
    assert ids(together) == ids(alone)
    assert together["confidence"].to_numpy() == pytest.approx(
        alone["confidence"].to_numpy(), abs=1e-4
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model.update(format=99), "later format"),
        (lambda model: model.update(method="kauri"), "a model for kauri"),
        (lambda model: model["stages"].pop("list"), "damaged"),
        (lambda model: model["stages"]["list"]["weights"].update(luck=1), "called luck"),
        (lambda model: model["stages"]["list"].update(threshold="high"), "damaged"),
        (lambda model: model["stages"]["list"].update(scale=float("nan")), "not finite"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_with_the_cause(
    published, tmp_path, change, message
):
    model = json.loads((tmp_path / "weights.json").read_text())
    change(model)
    (tmp_path / "weights.json").write_text(json.dumps(model))
    with pytest.raises(ModelError, match=message):
        Liege(str(tmp_path))


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="tablelink train --method liege"):
        Liege(str(tmp_path))
