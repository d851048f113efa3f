"""Fetches the parts of an HLS stream over HTTPS.

FFmpeg does not pass its TLS options on to them: PyAV 18 would take any certificate, and 19 none.
"""

from __future__ import annotations

import io
import logging
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPException
from http.cookiejar import CookieJar
from ssl import SSLCertVerificationError
from urllib import request
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from stream.media.trust import Server, how_to_trust, tls_context

_MOST_BYTES = 256 << 20
"""Of one segment."""

log = logging.getLogger(__name__)


class Fetcher:
    """PyAV's `io_open`."""

    def __init__(self, name: str, timeout_s: float) -> None:
        self._name, self._timeout_s, self._cookies = name, timeout_s, CookieJar()
        self._openers: dict[str, request.OpenerDirector] = {}
        self.problem: str | None = None
        self.is_playing = False

    def __call__(self, url: str, _: int, options: Mapping[str, str]) -> io.BytesIO:
        """What fails is given as empty, since PyAV would print an exception's traceback."""
        problem: str | None = "its parts are encrypted, or not on the web"
        try:
            if url.startswith(("https://", "http://")):
                return io.BytesIO(self._fetch(url, options))
        except (OSError, HTTPException, ValueError) as error:
            is_a_gap = getattr(error, "code", None) == HTTPStatus.NOT_FOUND and ".m3u8" not in url
            problem = None if is_a_gap else _cause_of(error, url)
        if self.is_playing and problem and problem != self.problem:
            log.warning("%s: a part is missing: %s", self._name, problem)
        self.problem = problem or self.problem
        return io.BytesIO()

    def _fetch(self, url: str, options: Mapping[str, str]) -> bytes:
        parts = urlsplit(url)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        if parts.netloc not in self._openers:
            passwords = request.HTTPPasswordMgrWithDefaultRealm()
            if parts.username:
                login = unquote(parts.username), unquote(parts.password or "")
                passwords.add_password(None, bare.netloc, *login)
            self._openers[parts.netloc] = request.build_opener(
                request.HTTPSHandler(context=tls_context(url)),
                request.HTTPCookieProcessor(self._cookies),
                request.HTTPBasicAuthHandler(passwords),
                request.HTTPDigestAuthHandler(passwords),
            )
        asked = request.Request(bare.geturl())
        if "end_offset" in options:
            asked.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
        with self._openers[parts.netloc].open(asked, timeout=self._timeout_s) as answer:
            return bytes(answer.read(_MOST_BYTES))


def _cause_of(error: Exception, url: str) -> str:
    """Never the error's own text, which may quote the address."""
    if isinstance(error, HTTPError):
        is_refused = error.code == HTTPStatus.UNAUTHORIZED
        return "wrong user name or password" if is_refused else f"the server answers {error.code}"
    reason = getattr(error, "reason", error)
    if isinstance(reason, SSLCertVerificationError) and (server := Server.of(url)):
        return how_to_trust(server)
    return str(getattr(reason, "strerror", None) or "the connection failed").lower()
