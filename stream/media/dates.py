"""When a recording began, from the best evidence: its frames, its container, or its path."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import PurePath

from av import VideoFrame
from av.container import InputContainer

from stream.core.clocks import Stamp, UnclearDate
from stream.core.spelled_dates import stamp_in_path
from stream.media.timeline import start_of

_IPHONES_TAG = "com.apple.quicktime.creationdate"
_LAST_YEAR_OF_UNSET_CLOCKS = 1980
"""A clock that was never set says 1904, 1970 or 1980."""
_UNIX_TIMES = range(1_000_000_000, 4_000_000_000)
"""A first timestamp in this range is a date, from 2001 on."""
_MAKERS_TAGS = ("make", "encoder", "handler_name", "compatible_brands", "major_brand", "comment")
_LOCAL_AS_UTC = ("gopro", "niko")
"""Marks of the cameras that stamp their local time as UTC."""
_AGREEING_S = 3.0
"""A recorder names a file and stamps it within this time."""
_CAMCORDERS_MARK = b"MDPM"
_CAMCORDERS_DATE_TAGS = (0x18, 0x19)


def stamp_of(
    container: InputContainer, first: VideoFrame, duration_s: float, path: PurePath
) -> Stamp | None:
    """Raises UnclearDate if the only evidence is unclear."""
    if stamp := _in_timestamps(container) or _in_camcorders_frame(first):
        return stamp
    # An iPhone's own tag comes first, because exporting a clip resets the other.
    if moment := _tagged(container, _IPHONES_TAG):
        return Stamp(moment)
    if moment := _tagged(container, "creation_time"):
        return _as_its_maker_meant(moment, container, duration_s, path)
    return stamp_in_path(path)


def _in_timestamps(container: InputContainer) -> Stamp | None:
    if int(start_s := start_of(container)) not in _UNIX_TIMES:
        return None
    moment = datetime.fromtimestamp(start_s, UTC)
    # Dahua stamps each frame with local time, which FFmpeg counts as if it were UTC.
    return Stamp(moment.replace(tzinfo=None) if container.format.name == "dhav" else moment)


def _in_camcorders_frame(first: VideoFrame) -> Stamp | None:
    """AVCHD has a count, then entries of a tag and four bytes: a zone, and the date's digits."""
    message = bytes(first.side_data.get("SEI_UNREGISTERED") or b"")
    table = message.partition(_CAMCORDERS_MARK)[2][1:]
    entries = {table[at]: table[at + 1 : at + 5] for at in range(0, len(table), 5)}
    digits = b"".join(entries.get(tag, b"") for tag in _CAMCORDERS_DATE_TAGS)[1:].hex()
    with suppress(ValueError):
        return Stamp(datetime.strptime(digits, "%Y%m%d%H%M%S")) if digits else None
    return None


def _tagged(container: InputContainer, tag: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        # FFmpeg joins the values of a tag that a file has twice.
        moment = datetime.fromisoformat(container.metadata.get(tag, "").partition(";")[0])
        if _LAST_YEAR_OF_UNSET_CLOCKS < moment.year < datetime.max.year:
            return moment
    return None


def _as_its_maker_meant(
    moment: datetime, container: InputContainer, duration_s: float, path: PurePath
) -> Stamp:
    tags = [each for part in (container, *container.streams) for each in part.metadata.items()]
    if any(key.lower().startswith("com.android.") for key, _ in tags):
        return Stamp(moment - timedelta(seconds=duration_s))  # Android stamps the end.
    marks = " ".join(value for key, value in tags if key.lower().endswith(_MAKERS_TAGS)).lower()
    local = moment.replace(tzinfo=None)
    if any(mark in marks for mark in _LOCAL_AS_UTC) or _is_named_for(path, local):
        return Stamp(local)
    return Stamp(moment, is_utc_by_custom=moment.utcoffset() == timedelta())


def _is_named_for(path: PurePath, local: datetime) -> bool:
    """A name is in local time, so a stamp with the same digits is too."""
    with suppress(UnclearDate):
        if (named := stamp_in_path(path)) and named.moment.tzinfo is None:
            return abs((named.moment - local).total_seconds()) <= _AGREEING_S
    return False
