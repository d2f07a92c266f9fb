"""The web application, and the server that runs it."""

import os
import socket
from collections.abc import Sequence

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from tablelink.common.errors import InputError, JobError, TablelinkError
from tablelink.review.server.guard import Access, Guard, error_response

MAX_BODY_BYTES = 1 << 20


def create_app(routes: Sequence[BaseRoute], access: Access = Access()) -> Starlette:  # noqa: B008
    """A route may raise a TablelinkError, whose text the client gets as `message` in JSON."""
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, access)],
        exception_handlers=dict.fromkeys((TablelinkError, OSError, HTTPException), _explain),
        max_body_size=MAX_BODY_BYTES,
    )


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.detail, error.status_code)
    return error_response(str(error), 400 if isinstance(error, InputError) else 500)


def listen(host: str, port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise JobError(
            f"cannot listen on {host} port {port}: {cause.lower()}; give another --host or --port"
        ) from error


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(app: Starlette) -> uvicorn.Server:
    """Start it with `.run([listener])`."""
    return uvicorn.Server(
        uvicorn.Config(
            app, ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=5
        )
    )
