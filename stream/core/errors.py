"""The error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cascades.errors import CascadeError


class FacestreamError(Exception):
    """Bad input or a broken environment. The message names the file and the cause."""


class UnusablePicture(FacestreamError):
    """A picture does not show what is needed. The caller knows, and adds, which file it is."""


def check_type(what: str, value: object, kinds: Any, described: str) -> None:
    if not isinstance(value, kinds):
        raise FacestreamError(f"{what} must be {described}, not {type(value).__name__}")


@contextmanager
def reading_a_model() -> Iterator[None]:
    """So that a program has one kind of error to catch."""
    try:
        yield
    except CascadeError as error:
        raise FacestreamError(error) from None
