"""What was found, as lines of text, a CSV and a page."""

from __future__ import annotations

import base64
import os
from pathlib import Path

import cv2
import numpy as np

from stream.answers.find.finding import MOST_PICTURES, Found
from stream.core.cells import clock_text
from stream.core.errors import FacestreamError
from stream.core.log_rows import Layout, LogRow, layout_of
from stream.core.results import Visit
from stream.core.safe_files import StrPath, replace_file, writing
from stream.media.files import is_photo
from stream.store.record import Record


def when(moment: Visit) -> str:
    if is_photo(moment.source):
        return "photo"
    into = f"{clock_text(moment.start_s)} to {clock_text(moment.end_s)}"
    return f"{into} ({moment.start:%Y-%m-%d %H:%M:%S})" if moment.start else into


def check_csv(path: StrPath) -> None:
    """Only an earlier answer may be replaced, and a log has the same columns."""
    if Record(path).path.exists():
        raise FacestreamError(f"{path} is a visit log; choose another file for the answer")
    with writing(path):
        if os.path.isfile(path) and os.path.getsize(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                head = file.read(4096)
            if layout_of(head, os.fspath(path)).has_added_columns:
                raise FacestreamError(f"{path} has columns that someone added; choose another file")


def write_csv(found: Found, path: StrPath) -> None:
    """The sure moments, in the form of a log."""
    content = Layout().header() + b"".join(Layout().line(LogRow.of(m)) for m in found.moments)
    with writing(path):
        replace_file(path, content if content.isascii() else content.decode().encode("utf-8-sig"))


def write_found_page(found: Found, path: StrPath) -> None:
    from stream.answers.pages import write_page

    def card(moment: Visit) -> dict[str, object]:
        link = Path(moment.source).absolute().as_uri()
        link += "" if is_photo(moment.source) else f"#t={moment.start_s:.1f}"
        face = _base64(found.crops[moment.id])
        return {"moment": moment, "when": when(moment), "link": link, "face": face}

    moments = list(map(card, found.moments[:MOST_PICTURES]))
    possibly = list(map(card, found.possibly))
    write_page("find/page.html.jinja", path, True, found=found, moments=moments, possibly=possibly)


def _base64(crop: np.ndarray) -> str:
    return base64.b64encode(cv2.imencode(".jpg", crop)[1].tobytes()).decode()
