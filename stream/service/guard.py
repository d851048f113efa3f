"""Stands before every route: checks the token, bounds the upload, and sets the browser's rules."""

from __future__ import annotations

from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stream.service.access import Access, is_from_our_page
from stream.service.uploads import MOST_BYTES

DEEPSTACK_PREFIX = "/v1/"
_COOKIE_DAYS = 400
"""The longest that browsers allow."""
_TOO_LARGE = f"the request is larger than the limit of {MOST_BYTES // 10**6} MB"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self' blob:; style-src 'self'; "
    "script-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(
        self, app: ASGIApp, access: Access, refusal: Callable[[Request, int, str], Response]
    ) -> None:
        self._app, self._access, self._refusal = app, access, refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_rules(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self._early_answer(Request(scope)) or self._app
        await answer(scope, _bounded(receive), send_with_rules)

    def _early_answer(self, request: Request) -> Response | None:
        path, access = request.scope["path"], self._access
        has_token = request.state.has_token = access.has_token(request)
        if has_token and "token" in request.query_params and is_page(request):
            return self._signed_in(request)
        # DeepStack's clients put their key in the body, so those routes check it themselves.
        is_open = path == "/health" or path.startswith(("/static/", DEEPSTACK_PREFIX))
        if not (is_open or has_token):
            if not access.has_cookie(request):
                return self._refusal(request, 401, "this needs the token")
            if not is_from_our_page(request):
                return self._refusal(request, 403, "another website may not ask this")
        length = request.headers.get("content-length", "")
        if length.isdecimal() and int(length) > MOST_BYTES:
            return self._refusal(request, 413, _TOO_LARGE)
        return None

    def _signed_in(self, request: Request) -> Response:
        """Swaps the token in a link for a cookie, so that it leaves the address bar."""
        query = request.url.remove_query_params("token").query
        path = "/" + request.url.path.lstrip("/\\")
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(
            self._access.cookie_name,
            self._access.cookie,
            max_age=_COOKIE_DAYS * 86400,
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="lax",
        )
        return response


def is_page(request: Request) -> bool:
    is_call = request.scope["path"].startswith(("/api/", "/metrics", "/openapi", DEEPSTACK_PREFIX))
    return request.method == "GET" and not is_call


def _bounded(receive: Receive) -> Receive:
    """For a body that does not state its length."""
    received = 0

    async def receive_some() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MOST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_some
