"""The routes of the Reconciliation API 0.2 (https://reconciliation-api.github.io/specs/0.2/)."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import cached_property
from hashlib import sha256
from html import escape
from importlib.metadata import version
from typing import Any
from urllib.parse import unquote, unquote_plus

import numpy as np
import orjson
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from tablelink.common.errors import InputError
from tablelink.kb.words import fold
from tablelink.model.tables.properties import property_words
from tablelink.review.report.wording import Wording
from tablelink.review.server.entity_search import describe, search_entities
from tablelink.review.server.extension import SETTINGS, extend, named, propose
from tablelink.review.server.guard import RECONCILE
from tablelink.review.server.queries import ANY_TYPE, Json, answer_batch
from tablelink.runs.table_linker import TableLinker
from tablelink.sheets.entity_fields import (
    ABSTRACT,
    field_names,
    fields_of,
    read_field,
    types_of,
)

Parameters = Mapping[str, Any]

# OpenRefine sends batches of this size, which are quicker for each query than its usual 10.
_BATCH_SIZE = 50
# A batch holds whatever its cells do, so it may be far larger than other requests.
_MAX_BATCH_BYTES = 16 << 20
_PAGE, _MOST_SUGGESTED = 20, 200
_DEFAULT_TYPES = 10
_PREVIEW_FIELDS, _PREVIEW_VALUES = 12, 5
_CALLBACK = re.compile(r"[A-Za-z_$][\w$.]{0,100}", re.ASCII)
# OpenRefine leaves "#" in an id unescaped, and a browser does not send what follows it.
_SCRIPT = 'if(location.href.includes("#"))location.replace(location.href.replaceAll("#","%23"))'
_SCRIPT_HASH = b64encode(sha256(_SCRIPT.encode()).digest()).decode()
_POLICY = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'"
_STYLE = (
    "body{font:13px/1.35 system-ui,sans-serif;margin:6px}h1{font-size:15px;margin:0}"
    "p{margin:4px 0}small,th{color:#555;font-weight:400}th,td{text-align:left;vertical-align:top}"
)


def reconcile_routes(linker: TableLinker, name: str, closest: bool = False) -> list[Route]:
    """`name` is what clients call the KB."""
    service = _Service(linker, name, closest)
    answers = {
        "": service.main,
        "/": service.main,
        "/suggest/entity": service.suggest_entities,
        "/suggest/type": service.suggest_types,
        "/suggest/property": service.suggest_properties,
        "/properties": service.propose,
    }
    return [
        *(_route(RECONCILE + path, answer) for path, answer in answers.items()),
        Route(f"{RECONCILE}/preview", service.preview),
    ]


def home_route() -> Route:
    """What stands in for the review page when there is nothing to review."""
    text = f"In OpenRefine, add this address with {RECONCILE} at its end as a standard service.\n"
    return Route("/", lambda request: PlainTextResponse(text))


def _route(path: str, answer: Callable[[Parameters, str], Json]) -> Route:
    """`answer` takes the request's parameters and the service's address."""

    async def endpoint(request: Request) -> Response:
        if request.method == "OPTIONS":
            return Response(status_code=204)
        async with request.form(max_files=0, max_part_size=_MAX_BATCH_BYTES) as form:
            parameters = {**request.query_params, **form}
        callback = request.query_params.get("callback")
        if callback is not None and not _CALLBACK.fullmatch(callback):
            raise InputError("callback must be the name of a function")
        if request.method == "POST" and not parameters.keys() & {"queries", "query", "extend"}:
            raise InputError("send `queries` or `extend` as a field of a form")
        address = f"{request.url.scheme}://{request.url.netloc}{RECONCILE}"
        body = orjson.dumps(await run_in_threadpool(answer, parameters, address))
        if callback:
            return Response(b"/**/%b(%b)" % (callback.encode(), body), media_type="text/javascript")
        return Response(body, media_type="application/json")

    return Route(path, endpoint, methods=["GET", "POST", "OPTIONS"], max_body_size=_MAX_BATCH_BYTES)


def _json(parameters: Parameters, name: str) -> Any:
    try:
        return orjson.loads(parameters[name])
    except orjson.JSONDecodeError as error:
        raise InputError(f"{name} is not JSON: {error}") from error


def _count(parameters: Parameters, name: str, default: int) -> int:
    text = parameters.get(name) or str(default)
    if not (text.isdecimal() and len(text) < 10):
        raise InputError(f"{name} must be a whole number")
    return int(text)


class _Service:
    def __init__(self, linker: TableLinker, name: str, closest: bool) -> None:
        self._linker, self._index, self._name = linker, linker.index, name
        self._closest = closest

    def main(self, parameters: Parameters, address: str) -> Json:
        if "queries" in parameters:
            return answer_batch(_json(parameters, "queries"), self._linker, self._closest)
        if "extend" in parameters:
            return extend(_json(parameters, "extend"), self._index)
        if "query" in parameters:
            # Version 0.1 also had single queries, as JSON or as a bare name.
            text = parameters["query"]
            query = _json(parameters, "query") if text.startswith("{") else text
            return answer_batch({"": query}, self._linker, self._closest)[""]
        return self._manifest(address)

    def _manifest(self, address: str) -> Json:
        preview = f"{address}/preview?id={{{{id}}}}"
        return {
            "versions": ["0.1", "0.2"],
            "name": f"{self._name} (tablelink)",
            "serviceVersion": version("tablelink"),
            "identifierSpace": f"urn:tablelink:{fold(self._name).replace(' ', '-')}:entity",
            "schemaSpace": f"urn:tablelink:{fold(self._name).replace(' ', '-')}:property",
            "defaultTypes": [ANY_TYPE, *(kind for kind, _ in self._types[:_DEFAULT_TYPES])],
            "batchSize": _BATCH_SIZE,
            "view": {"url": preview},
            "preview": {"url": preview, "width": 420, "height": 200},
            "suggest": {
                kind: {"service_url": address, "service_path": f"/suggest/{kind}"}
                for kind in ("entity", "type", "property")
            },
            "extend": {
                "propose_properties": {"service_url": address, "service_path": "/properties"},
                "property_settings": SETTINGS,
            },
        }

    @cached_property
    def _types(self) -> list[tuple[Json, str]]:
        """The commonest first."""
        order = np.argsort(-self._index.type_counts, kind="stable")
        return self._searchable(self._index.type_names.take(order).to_pylist())

    @cached_property
    def _properties(self) -> list[tuple[Json, str]]:
        return self._searchable(field_names(self._index))

    def _searchable(self, ids: list[str]) -> list[tuple[Json, str]]:
        items = named(ids, self._index)
        return [(i, f" {fold(i['name'])} {fold(i['id'])} {property_words(i['id'])}") for i in items]

    def suggest_types(self, parameters: Parameters, address: str) -> Json:
        return _suggest(self._types, parameters)

    def suggest_properties(self, parameters: Parameters, address: str) -> Json:
        return _suggest(self._properties, parameters)

    def suggest_entities(self, parameters: Parameters, address: str) -> Json:
        start = _count(parameters, "cursor", 0)
        limit = min(start + _PAGE, _MOST_SUGGESTED)
        found = search_entities(self._index, parameters.get("prefix", ""), limit)[start:]
        types = types_of(self._index, np.array([each.entity for each in found], np.int32))
        return {
            "result": [
                {"id": e.id, "name": e.title, "description": e.description or e.id, "notable": own}
                for e, own in zip(found, types, strict=True)
            ]
        }

    def propose(self, parameters: Parameters, address: str) -> Json:
        kind, limit = parameters.get("type", ""), _count(parameters, "limit", 100)
        return {"type": kind, "limit": limit, "properties": propose(kind, self._index)[:limit]}

    def preview(self, request: Request) -> Response:
        index = self._index
        # OpenRefine leaves "&" and "+" in an id as they are. Other clients write a space as "+".
        written = request.scope["query_string"].decode(errors="replace").removeprefix("id=")
        known = index.find([id := unquote(written), unquote_plus(written)])
        if not len(entity := known[known >= 0][:1]):
            return _page("Not found", f"<p>The KB has no entity {escape(id[:200])}</p>", 404)
        [found], rows, wording = describe(index, entity), [], Wording.of(index)
        names = [name for name in fields_of(index, entity) if name != ABSTRACT]
        for field in named(names[:_PREVIEW_FIELDS], index):
            if values := read_field(index, entity, field["id"])[0][:_PREVIEW_VALUES]:
                text = ", ".join(wording.value(field["id"], str(value)) for value in values)
                rows.append(f"<tr><th>{escape(field['name'])}<td>{escape(text)}")
        body = (
            f"<h1>{escape(found.title)} <small>{escape(found.id)}</small></h1>"
            f"<p>{escape(found.description)}</p><table>{''.join(rows)}</table>"
        )
        return _page(found.title, body, 200)


def _page(title: str, body: str, status: int) -> Response:
    page = (
        f"<!doctype html><meta charset=utf-8><title>{escape(title)}</title>"
        f"<style>{_STYLE}</style><script>{_SCRIPT}</script>{body}"
    )
    return HTMLResponse(page, status, {"Content-Security-Policy": _POLICY})


def _suggest(items: list[tuple[Json, str]], parameters: Parameters) -> Json:
    """Those with a word that starts so, the whole name or id first."""
    prefix, start = fold(parameters.get("prefix", "")), _count(parameters, "cursor", 0)
    found = [item for item, words in items if f" {prefix}" in words]
    found.sort(key=lambda item: prefix not in (fold(item["name"]), fold(item["id"])))
    return {"result": found[start : start + _PAGE]}
