"""Names a stream by its address, without anything that may be a secret."""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache

_WORDS = """
    access api asf av axis bcs bin cam camera capture cgi ch channel codec default defaultprimary
    enable ext feed flv fmt format h hd hevc high hls id image img index isapi ism jpeg jpg live
    low m3u8 main master media medium mjpeg mjpg mkv mp4 mpeg my ng onvif output picture play
    playlist preview primary profile proto quality real monitor realmonitor res resolution rtp rtsp
    sd sdp second secondary snap snapshot srtp stream streaming sub substream subtype tcp test track
    transportmode true false ts type udp unicast video view webcam amp action mode auto
    back basement bedroom desk door doorbell drive driveway east entrance entry exit front garage
    garden gate hall hallway home house inside kitchen left living lobby north office outside patio
    porch rear reception right room shop side south street west yard
"""
_WORD = "|".join(sorted(_WORDS.split(), key=len, reverse=True))
_NUMBER = r"\d{3,4}[xp]\d{0,4}|(?:\d\d0[1-3]|\d{1,3})(?!\d)"
"""A size, a channel, or too few digits for a PIN."""
_PLAIN = re.compile(rf"[a-z]?(?:(?:{_WORD})s?|{_NUMBER}|[-_.])*[a-z]?", re.IGNORECASE)
"""A bare secret looks like any other part of a path, so only what cameras commonly use is shown."""
_LONGEST_PLAIN = 40

# A password may hold any character, so it runs to the last @, unless that @ lies in a query.
_LOGIN = re.compile(r"^([^/:\[]*):(?!\d+/[^@]*[?=]).*@", re.DOTALL)
_NO_PORT = re.compile(r":(?!\d{0,5}$)[^\]]*$")
"""What is left of a password when the @ was forgotten, or a shell cut the address short."""
_NEXT_FIELD = rf"[_;,/](?=(?:{_WORD}|user|username|password|pwd)s?\d*(?:[=/.]|$))"
_VALUE = rf"(?:(?!{_NEXT_FIELD})[^&])*"
_PASSWORD_FIELD = re.compile(rf"((?:pas|pwd?|psk)[a-z-]*=){_VALUE}", re.IGNORECASE)
_TOKEN_FIELD = re.compile(
    rf"((?:(?<![a-z])p|(?:token|key|secret|auth|sig|credential|session|jwt|streamid)[\w-]*)=)"
    rf"({_VALUE})",
    re.IGNORECASE,
)
_SEPARATORS = re.compile(r"([/?&;#]|_(?=(?:password|pwd|channel|stream)=))", re.IGNORECASE)
_USERS_FIELD = re.compile(r"(?:login)?use?r(?:_?name)?|loginuse|u", re.IGNORECASE)
_USUAL_USERS = ("admin", "root", "user")
_LONE_USER = re.compile(r"[\w.-]{0,20}")
"""Anything else without a password is a token, or has a password after a mistyped colon."""
_HIDDEN = "***"
_TAG_DIGITS = 5
_TAG_ROUNDS = 100_000
"""With so few digits and so much work for each guess, a tag does not give its secret away."""


@lru_cache(maxsize=256)
def without_secrets(url: str) -> str:
    """Where more than a password is left out, a tag keeps the names of two cameras apart."""
    scheme, _, rest = url.partition("://")
    rest, has_password = _LOGIN.subn(r"\1@", rest)
    host = re.split(r"[/?#]", rest, maxsplit=1)[0]
    whole = _PASSWORD_FIELD.sub(r"\1", rest[len(host) :])
    user, _, bare_host = host.rpartition("@")
    shown = host if has_password or _LONE_USER.fullmatch(user) else bare_host
    shown = _NO_PORT.sub(f":{_HIDDEN}", shown) + _plain_parts(whole)
    return f"{scheme}://{shown}{_tag(host + whole) if shown != host + whole else ''}"


def mistyped_without_secrets(text: str) -> str:
    """Nobody can say which part is which, so little is left."""
    start = re.match(r"(?:rt[sm]p|http)s?[:;/\\]*", text, re.IGNORECASE)
    before, at, rest = text[start.end() if start else 0 :].rpartition("@")
    host = "" if "=" in before else re.split(r"[^\w.-]", rest, maxsplit=1)[0]
    return f"{start[0] if start else ''}{_HIDDEN + at if at else ''}{host}/{_HIDDEN}"


def _plain_parts(path: str) -> str:
    parts = _SEPARATORS.split(_TOKEN_FIELD.sub(r"\1", path))
    for at in reversed(range(0, len(parts), 2)):
        is_after_a_user = at and parts[at - 2].lower() in _USUAL_USERS
        parts[at] = _HIDDEN if is_after_a_user else _shown(parts[at])
    return "".join(parts)


def _shown(part: str) -> str:
    key, equals, value = part.partition("=")
    if not equals:
        return part if _is_plain(part) else _HIDDEN
    if not value.strip("="):  # It was a secret's field, or it is base64.
        is_a_field = _PASSWORD_FIELD.search(part) or _TOKEN_FIELD.search(part) or _is_plain(key)
        return part if is_a_field else _HIDDEN
    return part if _is_plain(value) or _USERS_FIELD.fullmatch(key) else f"{key}={_HIDDEN}"


def _is_plain(text: str) -> bool:
    return len(text) <= _LONGEST_PLAIN and bool(_PLAIN.fullmatch(text))


def _tag(text: str) -> str:
    digest = hashlib.pbkdf2_hmac("sha256", ascii(text).encode(), b"facestream", _TAG_ROUNDS)
    return "#" + digest.hex()[:_TAG_DIGITS]
