"""What people and strangers may be called."""

import unicodedata

from stream.core.errors import FacestreamError, check_type
from stream.core.results import UNKNOWN, is_stranger

_LONGEST_NAME = 100
"""Longer text is a pasted path or a mistake."""


def checked_name(name: str) -> str:
    check_type("a name", name, str, "text")
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not name or len(name) > _LONGEST_NAME:
        raise FacestreamError(f"{name!r}: a name has 1 to {_LONGEST_NAME} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise FacestreamError(f"{name!r}: a name cannot hold control characters or broken text")
    if is_stranger(name):
        raise FacestreamError(f"{name}: names that start with 'unknown' are kept for strangers")
    return name


def name_key(name: str) -> str:
    """Names that differ only in letter case or spacing are one person."""
    check_type("a name", name, str, "text")
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def stranger_name(number: int) -> str:
    return f"{UNKNOWN}-{number}"


def is_numbered(name: str) -> bool:
    return name.startswith(f"{UNKNOWN}-")
