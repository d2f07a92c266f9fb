"""The curator's page, and what it asks of the server."""

from functools import lru_cache
from importlib.resources import files

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from tablelink.common.errors import InputError
from tablelink.kb.index import Index
from tablelink.knowledge.rejections import Rejections, fault_of
from tablelink.review.additions.listing import Listing
from tablelink.review.additions.rejection_file import save_line, saved_lines
from tablelink.runs.output.folder import Folder
from tablelink.runs.output.results import Results, open_results

_ASSETS = {
    "": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"


def additions_routes(results: Results, index: Index) -> list[BaseRoute]:
    # With staging files of its own, which no job clears away.
    folder = Folder(results.folder.url, "review")

    @lru_cache(maxsize=1)
    def listing(started: str, since: str, links: str) -> Listing:
        """Read again once either job has run."""
        return Listing(open_results(folder.url), index, since)

    def asset(request: Request) -> Response:
        name, kind = _ASSETS[request.url.path.removeprefix("/additions")]
        content = files(__package__).joinpath(name).read_bytes()
        return Response(content, headers={"Content-Security-Policy": _POLICY}, media_type=kind)

    def entries(request: Request) -> Response:
        manifest = folder.read_json("populate.json") or {}
        if "started" not in manifest:
            raise InputError(f"there is no ledger yet; run `tablelink populate {folder.url}`")
        if not (start := request.query_params.get("start", "0")[:12]).isdecimal():
            raise InputError("give start as a number")
        lines, links = saved_lines(folder), open_results(folder.url).manifest["run"]
        shown = listing(manifest["started"], manifest["since"], links)
        page = shown.page(Rejections.of(lines), dict(request.query_params), int(start))
        return JSONResponse(page | {"lines": lines})

    async def rejections(request: Request) -> Response:
        try:
            given = orjson.loads(await request.body())
            subject, property, object = map(str.strip, given["line"])
            line, is_rejected = (subject, property, object), bool(given["rejected"])
        except (KeyError, TypeError, ValueError):
            raise InputError("send a `line` of three texts, and whether it is `rejected`") from None
        if fault := fault_of(line):
            raise InputError(f"the line has {fault}")
        await run_in_threadpool(save_line, folder, line, is_rejected)
        return JSONResponse({})

    return [
        *(Route(f"/additions{path}", asset) for path in _ASSETS),
        Route("/additions/entries", entries),
        Route("/additions/rejections", rejections, methods=["POST"]),
    ]
