"""An index in shards gives the answers of one, whether a worker holds all of them or one."""

import csv
import json
import random
import weakref

import fsspec
import pyarrow.parquet as pq
import pytest

from tablelink.kb.index import Index
from tablelink.kb.layout import ROWS, default_shards
from tablelink.kb.shard import Shard
from tablelink.kb.store import Store
from tablelink.model.tables.jhstabel.encoders import retrieval
from tablelink.pipeline.cli import main
from tablelink.runs import join_choice, shuffled_join
from tablelink.transforms import shuffled_join as rounds


def build(*arguments):
    assert main(["kb", "build", *map(str, arguments)]) == 0


@pytest.fixture(scope="module")
def shop(examples, tmp_path_factory):
    """The example KB and products with codes and namesakes, in one shard and in three."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("shop")
    towns = [f"{a}{b}" for a in ("Ash", "Bel", "Cor", "Dun", "Elm") for b in ("ford", "ton", "by")]
    products = [
        [f"{rng.choice('AMZ')}{n:04}", name, rng.choice(["kettle", "lamp"]), code, town, n]
        for n in range(300)
        for name in ["Classic" if n < 90 else f"Acme {rng.choice(towns)} SD-P{n}S"]
        for code, town in [(f"40{rng.randrange(10**11):011}", f"{rng.choice(towns)} {n}")]
    ]
    tables = {
        "kb/entities.csv": [["id", "title", "types", "barcode", "maker", "popularity"], *products],
        "tables/named.csv": [
            ["Product", "Maker"],
            *([p[1].replace("-", "").replace("Acme", "Acne"), p[4]] for p in products[::9]),
        ],
        "tables/coded.csv": [["Barcode", "Product"], *([p[3], p[1]] for p in products[::15])],
        "corrections.csv": [["mention", "entity"], ["Classic", products[9][0]]],
    }
    for name, rows in tables.items():
        (folder / name).parent.mkdir(exist_ok=True)
        with open(folder / name, "w", newline="") as file:
            csv.writer(file).writerows(rows)
    for shards in (1, 3):
        build(examples / "kb", folder / "kb", "--shards", shards, "--output", folder / str(shards))
    return folder


@pytest.fixture
def link(run_link, shop, examples, monkeypatch):
    # An index that is large enough to need shards is too large for the encoders.
    for limit in ("_FEW_NAMES", "_MANY_NAMES", "_MOST_NAMES"):
        monkeypatch.setattr(retrieval, limit, 0)

    def run(kb, *options, output, more=()):
        inputs = examples / "pages", shop / "tables", *more
        defaults = "--kb", kb, "--method", "jhstabel", "--workers", 1
        outcome = run_link(*inputs, *defaults, *options, output=output)
        assert outcome.code == 0, outcome.err
        return outcome

    return run


def answers(outcome):
    return [(row["mention"], row["entity_id"], row["confidence"]) for row in outcome.rows()]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--method prior",
        "--columns Product --type Product=lamp --require Maker=maker",
        "--corrections {shop}/corrections.csv",
    ],
)
def test_both_joins_give_the_links_of_one_shard(link, shop, options):
    options = options.format(shop=shop).split()
    one = link(shop / "1", *options, output="one")
    local = link(shop / "3", *options, output="local")
    shuffled = link(shop / "3", *options, "--join", "shuffle", output="shuffled")
    assert one.manifest["totals"]["linked"] > 10
    assert shuffled.rows() == local.rows()
    assert [link[:2] for link in answers(local)] == [link[:2] for link in answers(one)]
    assert (local.manifest["join"], shuffled.manifest["join"]) == ("local", "shuffle")


def test_a_worker_fetches_one_shard_at_a_time_and_no_column_whole(
    link, shop, tmp_path, monkeypatch
):
    Store(str(shop / "3")).copy_to(remote := f"memory://{tmp_path.name}/index")
    held, most, whole = weakref.WeakSet(), [], set()

    class Watched(Shard):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            held.add(self)
            most.append(len(held))

    array = Store.array
    monkeypatch.setattr(shuffled_join, "Shard", Watched)
    with monkeypatch.context() as patch:
        patch.setattr(Store, "array", lambda store, name: whole.add(name) or array(store, name))
        shuffled = link(remote, "--join", "shuffle", output="shuffled")
    assert max(most) == 1
    own = ("names.", "names_by_", "entities_by_", "source.")
    assert [name for name in whole if name.partition(".")[0] in ROWS or name.startswith(own)] == []
    assert shuffled.rows() == link(shop / "3", output="local").rows()


def test_a_damaged_piece_of_a_remote_shard_is_named(run_link, shop, tmp_path):
    Store(str(shop / "3")).copy_to(remote := f"memory://{tmp_path.name}/index")
    system, file = fsspec.filesystem("memory"), Store(remote).files["name_entity"]
    system.pipe(f"{remote}/{file}", system.cat(f"{remote}/{file}")[:-1] + b"\x7f")
    outcome = run_link(shop / "tables", "--kb", remote, "--join", "shuffle", "--workers", 1)
    assert f"damaged at {file}" in outcome.error


def test_a_block_that_outlasts_the_rounds_is_still_joined(link, shop, monkeypatch):
    monkeypatch.setattr(rounds, "ROUNDS", 1)
    shuffled = link(shop / "3", "--join", "shuffle", output="shuffled")
    assert shuffled.rows() == link(shop / "3", output="local").rows()


def test_two_workers_shuffle_a_long_table(run_link, shop, tmp_path):
    rows = (shop / "tables/named.csv").read_text().splitlines()
    lines = [f"{rows[1 + n % 30]},{n}" for n in range(9000)]
    (table := tmp_path / "long.csv").write_text("\n".join(["Product,Maker,Lot", *lines]))
    local, shuffled = (
        run_link(table, "--kb", shop / "3", "--join", join, "--workers", workers, output=join)
        for join, workers in (("local", 1), ("shuffle", 2))
    )
    assert shuffled.rows() == local.rows() != []


def test_the_job_shuffles_where_the_index_does_not_fit_and_says_so(link, shop, monkeypatch):
    assert "The join is local, since" in link(shop / "3", output="fits").err
    monkeypatch.setattr(join_choice, "_memory", lambda: 1e5)
    assert "The join is shuffled by 3 shards, since" in link(shop / "3", output="large").err
    assert "kb build --shards" in link(shop / "1", output="whole").err
    assert "use jhstabel" in link(shop / "3", "--method", "liege", output="liege").err


def test_both_joins_find_what_was_added_and_hide_other_types(link, shop, tmp_path):
    (tmp_path / "more.csv").write_text(
        "id,title,types,maker\nB1,Zephyr,lamp,Ashby\nB2,Zephyr,van,Elmby\n"
    )
    (tmp_path / "aliases.csv").write_text("alias,entity\nCity of Light,Paris\n")
    (table := tmp_path / "new.csv").write_text(
        "Product,Town\nZephyr,City of Light\nZephir,Berlin\n"
    )
    build(shop / "3", tmp_path / "more.csv", tmp_path / "aliases.csv", "--output", tmp_path / "kb")
    local, shuffled = (
        link(tmp_path / "kb", "--type", "Product=lamp", "--join", join, output=join, more=[table])
        for join in ("local", "shuffle")
    )
    assert shuffled.rows() == local.rows()
    assert {("Zephyr", "B1"), ("City of Light", "Paris")} < {link[:2] for link in answers(local)}


def test_a_beam_job_builds_the_same_shards(shop, examples, tmp_path):
    options = "--shards", 3, "--workers", 2, "--runner", "DirectRunner"
    build(examples / "kb", shop / "kb", *options, "--output", tmp_path / "index")
    assert Store(str(tmp_path / "index")).files == Store(str(shop / "3")).files
    assert not list(tmp_path.glob("index/.*"))


def test_an_index_of_one_shard_cannot_be_shuffled(run_link, shop):
    assert "--shards" in run_link(shop / "tables", "--join", "shuffle").error


def test_the_number_of_shards_follows_from_the_size():
    assert default_shards(6_650_000, 4_000_000, 3_000_000) == 1
    assert default_shards(120_000_000, 600_000_000, 1_000_000_000) == 52


def test_names_keep_their_order_of_fame_across_shards(shop):
    one, three = (Index.open(str(shop / shards)) for shards in "13")
    for start in (0, 200):
        names = [i.name_text.take(i.best_known_names(start, start + 900)) for i in (one, three)]
        assert names[0] == names[1]


def test_the_other_commands_give_the_same_with_shards(shop, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "news.jsonl").write_text(json.dumps({"text": "Liverpool beat Chelsea in Paris."}))
    results = []
    for shards in "13":
        for command in (
            f"link-text news.jsonl --workers 1 --output text{shards}",
            f"match {shop}/tables/named.csv --columns Product --output {shards}.csv",
            f"link {examples}/pages --workers 1 --output out{shards}",
        ):
            assert main([*command.split(), "--kb", str(shop / shards)]) == 0
        assert main(["populate", f"out{shards}", "--workers", "1"]) == 0
        tables = (pq.read_table(f) for f in (f"text{shards}/links", f"out{shards}/columns"))
        results.append([(tmp_path / f"{shards}.csv").read_text(), *(t.to_pylist() for t in tables)])
    assert results[0] == results[1]
    assert all(results[0])
