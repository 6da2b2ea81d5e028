"""Keeping the machine's other users, and other web pages, away from the server."""

import re
import secrets
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
EVERY_ADDRESS = ("0.0.0.0", "::")

_PAGES = re.compile(r"/|/home|/comparisons/\w+/")

_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    """Refuses a foreign Host, as DNS rebinding sends, a request that another site started, and
    one without the token. That comes once in an address, and from then on in a cookie.

    The ``ticket`` stands for the token once. It is for the address that a browser is started
    with, which every user of the machine can read among the processes.
    """

    def __init__(self, app: ASGIApp, host: str, token: str, ticket: str) -> None:
        self._app, self._host, self._token, self._ticket = app, host.lower(), token, ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            app = JSONResponse({"error": refusal}, status_code=403)
        elif scope["type"] == "http":
            app = self._admit(Request(scope))
        await app(scope, receive, send_with_headers)

    def _admit(self, request: Request) -> ASGIApp:
        # A browser shares its cookies among the ports of a host.
        cookie, is_page = f"terradiff-{request.url.port}", _PAGES.fullmatch(request.url.path)
        given = request.query_params.get("token", "")
        if is_page and _is_same(given, self._ticket):
            given = self._ticket = self._token
        is_given = _is_same(given, self._token)
        if is_given and is_page:
            response: Response = RedirectResponse(request.url.remove_query_params("token"))
            response.set_cookie(cookie, self._token, httponly=True)
            return response
        if is_given or _is_same(request.cookies.get(cookie, ""), self._token):
            return self._app
        refusal = "Open the address that terradiff review printed, with its token."
        return PlainTextResponse(refusal, 401) if is_page else JSONResponse({"error": refusal}, 401)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._is_own(host):
            return "This server answers only at the address that it printed."
        foreign_origin = headers.get("origin", f"http://{host}") != f"http://{host}"
        # An image or a link carries no Origin. A link to a page itself does no harm.
        foreign_site = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if foreign_origin or (foreign_site and not _PAGES.fullmatch(scope["path"])):
            return "This server answers only its own page."
        return None

    def _is_own(self, host: str) -> bool:
        """Any port will do, as a tunnel changes it. Only a name can be rebound, not an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in (*LOOPBACK_NAMES, self._host):
                return True
            ip_address(name)
        except ValueError:
            return False
        return self._host in EVERY_ADDRESS


def _is_same(text: str, secret: str) -> bool:
    return secrets.compare_digest(text.encode(errors="replace"), secret.encode())
