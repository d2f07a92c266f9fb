"""The review page of a whole run, and what it asks of the server."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Route

from tablelink.common.errors import InputError
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.kb.index import Index
from tablelink.review.report.answer_file import Answer, parse_answer
from tablelink.review.report.given import Given
from tablelink.review.report.live import LiveReview
from tablelink.review.report.page_html import render_page
from tablelink.review.server.entity_search import search_entities
from tablelink.runs.output.results import Results
from tablelink.runs.table_linker import ONE_AT_A_TIME

_LONGEST_QUERY = 300
# The name and content of a matched file with these corrections.
Corrected = Callable[[Corrections], tuple[str, bytes]]


def review_routes(
    results: Results, index: Index, given: Given, corrected: Corrected | None = None
) -> list[BaseRoute]:
    live = LiveReview(results, index, given)
    news = "" if live.file.version else " (a new file)"
    print(f"Answers are saved to {live.file.path}{news}", flush=True)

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
        text, limit = request.query_params.get("text", ""), _number(request, "limit", int, 10**4)
        with ONE_AT_A_TIME:
            found = search_entities(live.review.index, text, limit + 1)
            described = live.review.described([entity.id for entity in found[:limit]])
            return _json({"found": described, "more": len(found) > limit})

    async def answers(request: Request) -> Response:
        return _json({"refused": await run_in_threadpool(live.save, await _answers(request, live))})

    async def reach(request: Request) -> Response:
        def preview(answer: Answer) -> Response:
            with ONE_AT_A_TIME:
                return _json(live.reach(answer))

        return await run_in_threadpool(preview, (await _answers(request, live))[0])

    def matched(request: Request) -> Response:
        assert corrected
        with ONE_AT_A_TIME:
            _check_run(request, live)
            name, content = corrected(live.file.read())
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
        return Response(content, media_type="application/octet-stream", headers=headers)

    gets = [state, tables, table, entities, *([matched] if corrected else [])]
    posts = [answers, *([reach] if corrected else [])]
    return [
        Route("/", page),
        *(Route(f"/review/{get.__name__}", get) for get in gets),
        *(Route(f"/review/{post.__name__}", post, methods=["POST"]) for post in posts),
    ]


async def _answers(request: Request, live: LiveReview) -> list[Answer]:
    """A page may outlive its server, and find another at the same address."""
    if request.query_params.get("storage") != live.storage:
        raise HTTPException(409, "this address now serves another file; serve this one again")
    try:
        given = orjson.loads(await request.body())
    except orjson.JSONDecodeError:
        given = None
    if not (isinstance(given, list) and given):
        raise InputError("send a JSON list of answers")
    return list(map(parse_answer, given))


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
