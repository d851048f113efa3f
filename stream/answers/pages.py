"""Writes a self-contained HTML page from one of our templates."""

import secrets
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from stream.core.errors import FacestreamError
from stream.core.safe_files import StrPath, replace_file, writing


def check_page(output: StrPath) -> None:
    """Only a page may be replaced."""
    with writing(output):
        if Path(output).is_file():
            with open(output, "rb") as file:
                start = file.read(14).lower()
            if start not in (b"", b"<!doctype html"):
                raise FacestreamError(f"{output} exists and is not a page; choose another output")


def write_page(template: str, output: StrPath, shows_faces: bool, **values: object) -> None:
    """A page that shows faces is private."""
    page = (
        templates(__package__)
        .get_template(template)
        .render(nonce=secrets.token_urlsafe(), **values)
    )
    with writing(output):
        replace_file(output, page.encode(errors="backslashreplace"), private=shows_faces)


def templates(package: str, folder: str = ".") -> Environment:
    environment = Environment(
        loader=PackageLoader(package, folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = _count
    return environment


def _count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
