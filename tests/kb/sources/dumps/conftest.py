import itertools
from types import SimpleNamespace
from xml.sax.saxutils import escape, quoteattr

import pytest

from tablelink.kb.datatypes import declared_datatypes
from tablelink.kb.sources.dumps.options import ImportOptions
from tablelink.kb.sources.source import read_source
from tablelink.kb.sources.tables.discovery import find_files
from tablelink.pipeline.importing import import_dumps
from tablelink.pipeline.runners import Runner
from tablelink.runs.output.results import open_results


@pytest.fixture
def imported(tmp_path):
    """Imports dumps, given as paths or as (name, content), and returns the KB in terms of ids."""
    runs = itertools.count()

    def run(*dumps, **options):
        output, paths = str(tmp_path / f"source-{next(runs)}"), []
        for dump in dumps:
            if isinstance(dump, tuple):
                content, dump = dump[1], tmp_path / dump[0]
                dump.write_bytes(content if isinstance(content, bytes) else content.encode())
            paths.append(str(dump))
        runner = Runner.from_flags(workers=1)
        counts = import_dumps(find_files(paths).dumps, output, ImportOptions(**options), runner)
        source = read_source([output])
        ids = dict(enumerate(source.entities["id"].to_pylist()))
        return SimpleNamespace(
            entities={row["id"]: row for row in source.entities.to_pylist()},
            aliases={
                (a["alias"], ids[a["entity"]]): a["count"] for a in source.aliases.to_pylist()
            },
            links={
                (ids.get(link["source"]), ids[link["target"]], link["property"])
                for link in source.links.to_pylist()
            },
            values={(ids[row.pop("entity")], *row.values()) for row in source.values.to_pylist()},
            labels=dict(zip(*source.property_labels.to_pydict().values(), strict=True)),
            datatypes=declared_datatypes(source.property_datatypes),
            wikis=source.wikis["host"].to_pylist(),
            taxonomy={tuple(edge.values()) for edge in source.taxonomy.to_pylist()},
            counts=counts,
            repairs=source.repairs,
            units=open_results(output, "import").manifest["totals"]["units"],
        )

    return run


@pytest.fixture
def wiki():
    """The XML of a wiki, from wikitext by title. Text of "-> Title" makes a redirect."""

    def xml(pages, language="en", category="Category"):
        parts = [
            f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="{language}">'
            f"<siteinfo><dbname>{language}wiki</dbname><case>first-letter</case><namespaces>"
            f'<namespace key="0"/><namespace key="1">Talk</namespace>'
            f'<namespace key="14">{category}</namespace></namespaces></siteinfo>'
        ]
        for title, text in pages.items():
            redirect = f"<redirect title={quoteattr(text[3:])}/>" if text.startswith("->") else ""
            namespace = {"Talk": 1, "Template": 10}.get(title.partition(":")[0], 0)
            parts.append(
                f"<page><title>{escape(title)}</title><ns>{namespace}</ns>"
                f"{redirect}<revision><text>{escape(text)}</text></revision></page>"
            )
        return "\n".join([*parts, "</mediawiki>"])

    return xml
