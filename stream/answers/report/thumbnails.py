"""Each person's latest sightings, small enough to embed in the page."""

import base64
import io
import logging
import os
from pathlib import Path

from PIL import Image

from stream.answers.presence import Person
from stream.core.errors import FacestreamError
from stream.core.safe_files import StrPath
from stream.media.photos import read_grey

_MOST_FOR_A_PERSON = 8
"""One row of faces."""
_MOST_IN_A_PAGE = 2000
"""Keeps the page to a few megabytes."""


def read_thumbnails(people: list[Person], folder: StrPath) -> dict[str, list[str]]:
    """Base64 JPEGs by name. Visits whose sightings have expired are passed over."""
    try:
        # Matching ids against a listing keeps an id such as ../x from reaching outside.
        stored = set(os.listdir(folder))
    except OSError as error:
        raise FacestreamError(f"Cannot read the sightings in {folder}: {error.strerror}") from error
    files = {
        person.name: found
        for person in people
        if (found := [name for v in person.visits if (name := f"{v.id}.png") in stored])
    }
    each = min(max(_MOST_IN_A_PAGE // max(len(files), 1), 1), _MOST_FOR_A_PERSON)
    return {
        name: [jpeg for file in found[::-1][:each] if (jpeg := _encode(Path(folder, file)))]
        for name, found in list(files.items())[:_MOST_IN_A_PAGE]
    }


def _encode(path: Path) -> str | None:
    jpeg = io.BytesIO()
    try:
        Image.fromarray(read_grey(path)).resize((92, 112)).save(jpeg, "JPEG", quality=80)
    except FacestreamError as error:
        logging.getLogger(__name__).warning("Left out the sighting %s", error)
        return None
    return base64.b64encode(jpeg.getvalue()).decode()
