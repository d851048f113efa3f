"""Who may ask: the holder of the token, and never another website through their browser."""

from __future__ import annotations

import hmac
import os
import secrets
from base64 import b64decode
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from stream.core.errors import FacestreamError
from stream.core.private import data_folder, private_folder
from stream.core.safe_files import replace_file, writing

TOKEN_VARIABLE = "FACESTREAM_TOKEN"
PAGE_HEADER = "x-facestream-page"
"""Our script sends it. Another site's script cannot, without a consent that we never give."""


def own_token() -> str:
    """The one that was made at the first start."""
    path = data_folder() / "token"
    try:
        with writing(path):
            if not (path.exists() and (token := path.read_text("ascii").strip())):
                private_folder(path.parent)
                replace_file(path, (token := secrets.token_urlsafe(24)).encode(), private=True)
    except (FacestreamError, UnicodeError):
        raise FacestreamError(f"{path}: cannot keep a token there; set ${TOKEN_VARIABLE}") from None
    return token


class Access:
    def __init__(self, token: str) -> None:
        self._token = os.fsencode(token)
        # A browser sends its cookies to every port of a host, so this is not the token itself.
        self.cookie = hmac.new(self._token, b"cookie", "sha256").hexdigest()
        self.cookie_name = f"facestream-{hmac.new(self._token, b'name', 'sha256').hexdigest()[:8]}"

    def is_token(self, given: object) -> bool:
        if not isinstance(given, str):
            return False
        return hmac.compare_digest(given.strip().encode(errors="replace"), self._token)

    def has_token(self, request: HTTPConnection) -> bool:
        """As a bearer token, as the password of an address, or in the query."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                given = b64decode(given).decode().partition(":")[2]
        return self.is_token(given) or self.is_token(request.query_params.get("token"))

    def has_cookie(self, request: HTTPConnection) -> bool:
        given = request.cookies.get(self.cookie_name, "").encode(errors="replace")
        return hmac.compare_digest(given, self.cookie.encode())


def is_from_our_page(request: HTTPConnection) -> bool:
    """Whether a request that has only the cookie is the user's own doing.

    A link from elsewhere may open a page, since that site cannot read it.
    """
    headers, site = request.headers, request.headers.get("sec-fetch-site")
    is_reading = request.scope["method"] in ("GET", "HEAD")
    if site:
        is_a_link = is_reading and headers.get("sec-fetch-dest") == "document"
        return site == "same-origin" or is_a_link or (is_reading and site == "none")
    # Over plain HTTP on a network, browsers do not say where a request comes from.
    if origin := headers.get("origin"):
        hosts = headers.get("host"), headers.get("x-forwarded-host")
        with suppress(ValueError):
            return urlsplit(origin).netloc in hosts
        return False
    return is_reading or PAGE_HEADER in headers
