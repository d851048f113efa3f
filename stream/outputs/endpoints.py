"""The address of a broker or a webhook, which may hold a secret anywhere but in its host."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from stream.core.errors import FacestreamError


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    parts: SplitResult = field(repr=False)

    @staticmethod
    def of(url: str, option: str, ports: Mapping[str, int], example: str) -> Endpoint:
        """`ports` has the usual one for each scheme that is allowed."""
        try:
            parts = urlsplit(url.strip())
            # An unescaped mark in a password ends the host early, and would have it shown.
            if parts.hostname and parts.scheme in ports and not _is_cut_short(parts):
                parts.hostname.encode("idna")
                return Endpoint(parts.hostname, parts.port or ports[parts.scheme], parts)
        except ValueError:
            pass
        raise FacestreamError(
            f"{option} is not like {example}. In a password, write / ? # as %2F %3F %23"
        )

    @property
    def user(self) -> str:
        return unquote(self.parts.username or "")

    @property
    def password(self) -> str:
        return unquote(self.parts.password or "")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def _is_cut_short(parts: SplitResult) -> bool:
    rest = parts.path + parts.query + parts.fragment
    return parts.scheme.startswith("mqtt") and "@" in rest
