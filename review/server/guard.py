"""Keeping the pages of other sites, open in the user's browser, away from the server."""

from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

RECONCILE = "/reconcile"
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PRIVATE_HEADERS = {"Cross-Origin-Resource-Policy": "same-origin", "X-Frame-Options": "DENY"}


@dataclass(frozen=True)
class Access:
    # Names by which the server may be called, besides localhost and any IP address.
    hosts: tuple[str, ...] = ()
    # Sites whose pages may use the Reconciliation API, besides those served from loopback.
    origins: tuple[str, ...] = ()


class Guard:
    """A run is for the server's own pages alone. The Reconciliation API, which changes nothing,
    is also for pages such as OpenRefine's. Programs that are not browsers may call both.
    """

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._hosts = {"localhost", *(host.lower() for host in access.hosts)}
        self._origins = set(map(_origin, access.origins))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        shared = f"{scope['path']}/".startswith(f"{RECONCILE}/")
        refusal = self._refusal(request, shared)
        added = _HEADERS | ({} if shared else _PRIVATE_HEADERS)
        if shared and not refusal and "origin" in request.headers:
            added["Access-Control-Allow-Origin"] = request.headers["origin"]
            added["Access-Control-Allow-Headers"] = "Accept-Language, Content-Type"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(added)
            await send(message)

        app = error_response(refusal, 403) if refusal else self._app
        return await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request, shared: bool) -> str | None:
        headers = request.headers
        own = headers.get("host", "").lower()
        # DNS rebinding gives another site's name to this address, but cannot hide that name.
        if (host := _host(f"//{own}")) not in self._hosts and not _address(host):
            return f"this server is not called {host!r}; start it with --allow-host NAME"
        page = _origin(headers.get("origin") or headers.get("referer", ""))
        site = headers.get("sec-fetch-site")
        if request.method == "GET" and headers.get("sec-fetch-dest") == "document":
            # Someone follows a link, and the page that held it sees nothing.
            return None
        if site in ("same-origin", "none") or (not site and page.partition("://")[2] == own):
            return None
        # JSONP is readable by any page, and a page can ask for it without saying who it is.
        if not (page or site or "origin" in headers or "callback" in request.query_params):
            return None
        if not shared:
            return "only this server's own pages may use it"
        address = _address(name := _host(page))
        if page in self._origins or name == "localhost" or (address and address.is_loopback):
            return None
        return f"{page or 'this page'} may not use the service; start it with --allow-origin URL"


def error_response(message: str, status: int) -> JSONResponse:
    return JSONResponse({"status": "error", "message": message}, status)


def _host(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _origin(url: str) -> str:
    return "/".join(url.lower().split("/")[:3]) if _host(url) else ""


def _address(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(host)
    return None
