"""A finished run of `link`, as the commands that follow it need it."""

from tablelink.common.errors import JobError, KbError
from tablelink.kb.added import MARK
from tablelink.kb.index import Index
from tablelink.kb.sources.tables.table_reader import Catalogue
from tablelink.runs.output.folder import absolute
from tablelink.runs.output.results import Results, read_records
from tablelink.runs.resources import Resource, index_resource

_CHECKED = 1000


def run_index(results: Results, kb: str | None, catalogue: Catalogue | None = None) -> Index:
    return run_kb(results, kb, catalogue).get()


def run_kb(results: Results, kb: str | None, catalogue: Catalogue | None = None) -> Resource[Index]:
    """The KB given, or else the one that the run was linked to. It must hold the run's entities."""
    own = results.manifest.get("paths", {}).get("kb")
    if not (kb := kb or own):
        raise JobError(f"{results.folder.url} does not record its KB; give it as --kb")
    mapping = results.manifest.get("catalogue")
    if mapping and absolute(kb) == own and catalogue in (None, Catalogue()):
        catalogue = Catalogue(tuple(map(tuple, mapping["columns"])), mapping["list_separators"])
    index = index_resource(kb, catalogue, results.folder)
    linked = (read_records(links, ["entity_id"])[0].drop_null() for links, _ in results.pairs())
    ids = next(filter(len, linked), None)
    if ids is not None:
        # What `populate` once added may have been withdrawn since.
        sample = [id for id in ids.unique()[:_CHECKED].to_pylist() if not id.startswith(MARK)]
        unknown = [id for id, at in zip(sample, index.get().find(sample), strict=True) if at < 0]
        if 2 * len(unknown) > len(sample):
            raise KbError(
                f"{kb} lacks most of the entities in {results.folder.url}, such as "
                f"{unknown[0]!r}; give the KB that the run was linked to"
            )
    return index
