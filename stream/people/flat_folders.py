"""Tells a folder of `Name.jpg`, one photo a person, from the folder of one person's photos."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stream.core.errors import FacestreamError
from stream.core.names import name_key
from stream.faces.calibration import Bars
from stream.media.files import MEDIA_SUFFIXES, suffix_of

_COPY_NUMBER = re.compile(r"\s*\(\d+\)$")
_NUMBER = re.compile(r"[\s_-]*\d+$")
_NOT_A_NAME = re.compile(
    r"""(img|dsc[nf]?|pxl|mvimg|vid|dcim|gopr|p|pic|picture|photo|foto|image|frame|face|scan|snapshot
    |screenshot|whatsapp|selfie|portrait|passport|front|frontal|side|left|right|up|down|profile
    |smile|smiling|neutral|glasses|untitled|download|images|clip|video)(?![^\W\d_])
    |[\W\d_]*[a-z]?[\W\d_]*$|[\da-f-]{16,}$""",
    re.IGNORECASE | re.VERBOSE,
)
"""What cameras and people call a photo, when they do not say whose it is."""
_MOST_PAIRED = 2000
"""More photos than this show no better whether they are of one person."""


def is_flat(folder: str, files: Sequence[str], embeddings: np.ndarray, bars: Bars) -> bool:
    """Raises FacestreamError where it could be either."""
    stems, owner = list(map(_stem, files)), name_key(Path(os.path.abspath(folder)).name)
    names = [s for s in stems if not _NOT_A_NAME.match(s) and owner not in _word_starts(s)]
    if len(set(names)) < 2 or 2 * len(names) <= len(stems):
        return False
    likeness = _usual_likeness(embeddings)
    if likeness >= bars.look_alike:
        return False
    if likeness < bars.someone_else and len(files) > 2:
        return True
    is_numbered_series = len({_NUMBER.sub("", name) for name in names}) == 1
    is_written_as_names = not any(name[0].islower() for name in names)
    if likeness < bars.someone_else or (is_written_as_names and not is_numbered_series):
        return True
    if is_numbered_series or len(files) > 2:
        return False
    raise FacestreamError(
        f"{folder}: may hold one person's photos, or one photo of each. For the first, say who "
        "with --name; for the second, pass --flat"
    )


def names_from_files(files: Sequence[str], embeddings: np.ndarray, bars: Bars) -> list[str]:
    """`Ada 1` and `Ada 2` are Ada if their faces agree; `Pupil 1` and `Pupil 2` stay two people."""
    names, series = list(map(_stem, files)), defaultdict(list)
    for at, name in enumerate(names):
        series[os.path.dirname(files[at]), name_key(_NUMBER.sub("", name))].append(at)
    for (_, base), members in series.items():
        if base and len(members) > 1 and _usual_likeness(embeddings[members]) >= bars.someone_else:
            for at in members:
                names[at] = _NUMBER.sub("", names[at])
    return names


def _stem(file: str) -> str:
    stem = Path(file).stem if suffix_of(file) in MEDIA_SUFFIXES else Path(file).name
    return _COPY_NUMBER.sub("", stem).replace("_", " ").strip()


def _word_starts(stem: str) -> set[str]:
    """`Ada Byron 2` starts with `Ada` and with `Ada Byron`."""
    words = re.findall(r"[^\W\d]+|\d+", name_key(stem))
    return {" ".join(words[:count]) for count in range(1, len(words) + 1)}


def _usual_likeness(embeddings: np.ndarray) -> float:
    some = embeddings[:_MOST_PAIRED]
    return float(np.median((some @ some.T)[np.triu_indices(len(some), 1)]))
