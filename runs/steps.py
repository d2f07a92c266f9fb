"""Each linking stage as a plain function from block to block."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.columns import Column
from tablelink.corpus.mentions.targets import Targets
from tablelink.corpus.mentions.windows import Window, as_written, explode_windows
from tablelink.corpus.schemas import TABLES
from tablelink.kb.index import Index
from tablelink.model.linking import (
    Method,
    decide_columns,
    fetch_records,
    join_candidates,
    score_candidates,
)
from tablelink.model.tables.candidates import Joined
from tablelink.model.tables.constraints import Constraints
from tablelink.runs.blocks import APPLIED, MATCHES, Block
from tablelink.runs.resources import Resource
from tablelink.runs.units import Unit

if TYPE_CHECKING:
    from tablelink.model.texts.kauri.kauri import Kauri
    from tablelink.model.texts.text_methods import TextMethod


def explode(
    block: Block,
    targets: Resource[Targets] | None,
    corrections: Resource[Corrections] | None,
    columns: Sequence[Column] | None,
) -> Iterator[Block]:
    """Cuts a long table into windows, and drops the layout tables in which no cell is named."""
    wanted = targets.get() if targets else None
    fixes = corrections.get() if corrections else None
    tables = block["tables"]
    kept = [
        position
        for position, (id, source, layout) in enumerate(
            zip(*tables.select(["table_id", "source", "layout"]).to_pydict().values(), strict=True)
        )
        if not layout
        or (wanted and wanted.name_of(id, source) in wanted)
        or (fixes and fixes.of_table(id, source))
    ]
    if len(kept) < len(tables):
        rows = np.array(kept, int)
        tables, block = tables.take(rows), block.with_counts("tables", tables=rows)
    count, windows = explode_windows(tables, wanted, fixes, columns)
    if count == 1:
        yield block.with_parts(**_parts(next(windows)), written=tables)
        return
    block = replace(block, windows=count + 1)
    shared = {name: part for name, part in block.parts.items() if name == "lessons"}
    for number, window in enumerate(windows, 1):
        files = block.with_counts("tables", tables=np.array(window.positions)).counts
        yield replace(
            block,
            parts=_parts(window) | shared | {"rejects": block["rejects"][:0]},
            counts={path: {"tables": counts["tables"]} for path, counts in files.items()},
            seconds={},
            notes={},
            window=number,
            position=window.positions[0],
        )
    _, nothing = explode_windows(tables[:0])
    yield block.with_parts(**_parts(next(nothing)), written=tables)


def _parts(window: Window) -> dict[str, pa.Table]:
    keys = pa.Table.from_pylist([{"line": line, "key": key} for line, key in window.row_keys])
    names = "tables", "mentions", "copies", "rewritten"
    return {name: getattr(window, name) for name in names} | {"row_keys": keys}


def join(
    block: Block,
    kb: Resource[Index],
    constraints: Constraints,
    search: bool,
    model: Resource[Method] | None = None,
) -> Block:
    joined = join_candidates(block["tables"], block["mentions"], kb.get(), constraints, search)
    return with_joined(block, fetch_records(joined, kb.get(), model.get()) if model else joined)


def with_joined(block: Block, joined: Joined) -> Block:
    mentions = joined.mentions
    keys = {row["line"]: row["key"] for row in block["row_keys"].to_pylist()}
    met = set(mentions["line"].drop_null().to_pylist()) if "line" in mentions.column_names else ()
    notes = (f"{line} {keys.get(line) or ''}" for line in sorted(met))
    return _with_candidates(block, joined).with_notes(APPLIED, notes)


def _with_candidates(block: Block, joined: Joined) -> Block:
    block = block.with_parts(mentions=joined.mentions, candidates=joined.candidates)
    return replace(block, records=(joined.slices, joined.labels))


def _joined(block: Block) -> Joined:
    return Joined(block["tables"], block["mentions"], block["candidates"], *block.records)


def score(block: Block, kb: Resource[Index], model: Resource[Method]) -> Block:
    scored = score_candidates(_joined(block), kb.get(), model.get())
    notes = (f"{header[:40]} = {name}" for header, name in scored.matched if header)
    return _with_candidates(block, scored).with_notes(MATCHES, notes)


def decide(
    block: Block, kb: Resource[Index], model: Resource[Method], constraints: Constraints
) -> Block:
    lessons = block.parts.get("lessons")
    links = decide_columns(_joined(block), kb.get(), model.get(), constraints, lessons)
    links = as_written(links, block["mentions"], block["copies"], block["rewritten"])
    written = TABLES.empty_table() if block.window else block["written"]
    block = _with_links(block, links.drop_columns("table"), "tables", links["table"].to_numpy())
    if block.window:
        block = block.with_counts("tables", tables=np.zeros(0, int))
    return block.with_parts(tables=written)


def link_texts(block: Block, kb: Resource[Index], model: "Resource[TextMethod]") -> Block:
    links = model.get().link(block["texts"], kb.get())
    texts = pc.index_in(links["source"], block["texts"]["source"]).to_numpy()
    return _with_links(block, links, "texts", texts)


def score_posts(block: Block, kb: Resource[Index], model: "Resource[Kauri]") -> Block:
    return block.with_parts(posts=model.get().post(block["texts"], kb.get()))


def link_users(
    posts: Iterable[pa.Table], kb: Resource[Index], model: "Resource[Kauri]"
) -> Iterator[Block]:
    """`posts` hold all the posts of their users."""
    for links in model.get().link_users(posts, kb.get()):
        nil = links["entity_id"].null_count
        counts = {"mentions": len(links), "linked": len(links) - nil, "nil": nil}
        yield Block(Unit(""), {"links": links}, {"": counts})


def _with_links(block: Block, links: pa.Table, part: str, rows: np.ndarray) -> Block:
    """`rows` has, for each link, a row of `part` that came from the same input."""
    nil = links["entity_id"].is_null().to_numpy()
    block = block.with_counts(part, mentions=rows, linked=rows[~nil], nil=rows[nil])
    return replace(
        block, records=(), parts={part: block[part], "rejects": block["rejects"], "links": links}
    )
