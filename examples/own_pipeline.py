"""tablelink's transforms in a pipeline of your own, between your own source and sink.

It reads pages from a SQLite database, and writes how often each entity is mentioned:

    python examples/own_pipeline.py pages.db examples/kb counts.tsv [any Beam option]
"""

import argparse
import sqlite3
from collections.abc import Iterator
from contextlib import closing

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from tablelink.transforms import (
    Block,
    DecideColumns,
    ExplodeMentions,
    ExtractTables,
    JoinCandidates,
    ScoreCandidates,
)


def read_pages(database: str) -> Iterator[tuple[str, str]]:
    with closing(sqlite3.connect(database)) as connection:
        yield from connection.execute("SELECT url, html FROM pages")


def linked_entities(block: Block) -> list[str]:
    return block["links"]["entity_id"].drop_null().to_pylist()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("database", "kb", "output"):
        parser.add_argument(name)
    args, beam_args = parser.parse_known_args(argv)
    # Beam's default runner starts by downloading Prism.
    with beam.Pipeline(options=PipelineOptions(["--runner=FnApiRunner", *beam_args])) as pipeline:
        (
            pipeline
            | beam.Create([args.database])
            | beam.FlatMap(read_pages)
            | ExtractTables()
            | ExplodeMentions()
            | JoinCandidates(args.kb)
            | ScoreCandidates(args.kb)
            | DecideColumns(args.kb)
            | beam.FlatMap(linked_entities)
            | beam.combiners.Count.PerElement()
            | beam.MapTuple(lambda entity, count: f"{entity}\t{count}")
            | beam.io.WriteToText(args.output, shard_name_template="")
        )


if __name__ == "__main__":
    main()
