"""The review page of a whole run, and what it asks of the server."""

from collections.abc import Callable
from typing import Any

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Route

from tablelink.common.errors import InputError
from tablelink.kb.index import Index
from tablelink.review.report.answer_file import parse_answer
from tablelink.review.report.live import LiveReview
from tablelink.review.report.page_html import render_page
from tablelink.review.server.entity_search import search_entities
from tablelink.runs.output.results import Results
from tablelink.runs.table_linker import ONE_AT_A_TIME

_LONGEST_QUERY = 300


def review_routes(results: Results, index: Index, corrections: str | None) -> list[BaseRoute]:
    """Saving takes no turn behind the model, so an answer is on the disk at once."""
    live = LiveReview(results, index, corrections)
    print(f"Answers are saved to {live.file.path}", flush=True)

    def page(request: Request) -> Response:
        with ONE_AT_A_TIME:
            return HTMLResponse(render_page(live.page_data(), served=True))

    def state(request: Request) -> Response:
        with ONE_AT_A_TIME:
            return _json(live.state())

    def tables(request: Request) -> Response:
        query = request.query_params.get("query", "")[:_LONGEST_QUERY]
        below, limit = _number(request, "below", float, 1), _number(request, "limit", int, 10**9)
        with ONE_AT_A_TIME:
            _check_run(request, live)
            return _json(live.tables(query, below, limit))

    def table(request: Request) -> Response:
        with ONE_AT_A_TIME:
            _check_run(request, live)
            return _json(live.table(_number(request, "key", int, len(live.review.ranking) - 1)))

    def entities(request: Request) -> Response:
        with ONE_AT_A_TIME:
            found = search_entities(live.review.index, request.query_params.get("text", ""))
            return _json({"found": live.review.described([entity.id for entity in found])})

    async def answers(request: Request) -> Response:
        try:
            given = orjson.loads(await request.body())
        except orjson.JSONDecodeError:
            given = None
        if not isinstance(given, list):
            raise InputError("send a JSON list of answers")
        refused = await run_in_threadpool(live.save, list(map(parse_answer, given)))
        return _json({"refused": refused})

    def restore(request: Request) -> Response:
        live.restore()
        return _json({})

    def download(request: Request) -> Response:
        headers = {"Content-Disposition": 'attachment; filename="corrections.csv"'}
        return Response(live.file.read().to_csv(), media_type="text/csv", headers=headers)

    return [
        Route("/", page),
        *(Route(f"/review/{get.__name__}", get) for get in (state, tables, table, entities)),
        *(Route(f"/review/{post.__name__}", post, methods=["POST"]) for post in (answers, restore)),
        Route("/review/corrections.csv", download),
    ]


def _check_run(request: Request, live: LiveReview) -> None:
    """Each run numbers its tables anew."""
    if request.query_params.get("run", live.run) != live.run:
        raise HTTPException(409, "the run has been linked again; reload the page")


def _number(request: Request, name: str, kind: Callable[[str], Any], most: float) -> Any:
    try:
        if 0 <= (value := kind(request.query_params.get(name, ""))) <= most:
            return value
    except ValueError:
        pass
    raise InputError(f"give {name} as a number from 0 to {most}")


def _json(value: Any) -> Response:
    return Response(orjson.dumps(value), media_type="application/json")
