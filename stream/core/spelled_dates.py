"""Reads a date and time as recorders, phones and people spell it, in a path or on its own."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from pathlib import PurePath

from stream.core.clocks import Stamp, UnclearDate, fixed_offset

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_YEAR = r"(?P<year>(?:199|20\d)\d)"
_MONTH = r"(?P<month>0[1-9]|1[0-2])"
_DAY = r"(?P<day>0[1-9]|[12]\d|3[01])"
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_DATES = (
    rf"{_YEAR}[-_./ ]?{_MONTH}[-_./ ]?{_DAY}",
    rf"{_YEAR}[-_./](?P<month>\d\d?)[-_./](?P<day>\d\d?)",
    rf"(?P<either>\d\d?)[-_./](?P<other>\d\d?)[-_./]{_YEAR}",
    rf"(?P<day>\d\d?)[-_. ]*{_MONTH_NAME}[-_., ]*{_YEAR}",
    rf"{_MONTH_NAME}[-_. ]*(?P<day>\d\d?)[-_., ]+{_YEAR}",
)
_SPACED_TIME = (
    r"(?P<hour>\d\d?)(?:[.:h-]|_(?=\d\d_\d))(?P<minute>\d\d)(?:[.:_m-](?P<second>\d\d)s?)?"
    r"(?:\.(?P<thousandths>\d{3})\d{0,3})?(?!\d)(?:[\s_]?(?P<half>[ap])\.?m(?![a-z]))?"
)
_PACKED_TIME = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?P<thousandths>\d{3})?(?!\d)"
_NAMED_ZONE = r"z(?![a-z])|(?:utc|gmt)(?:[+-]\d\d?(?::?[034][05])?)?|\+\d\d:?[034][05]"
_WEST = r"(?<=\d\d\D\d\d\D\d\d)-\d\d[03]0"
"""Only after a spaced time with its seconds. Elsewhere, -0100 is a count or the end's time."""
_TIMES = (
    rf"{_SPACED_TIME}(?:[\s_]?(?P<zone>{_NAMED_ZONE}|-\d\d:[03]0(?![:.]\d)|{_WEST})(?!\d))?",
    rf"{_PACKED_TIME}(?:[\s_]?(?P<zone>{_NAMED_ZONE})(?!\d))?",
)
_BETWEEN = r"(?:[\s_,.t-]{0,3}|,?\s[a-zà]{1,3}\s)"
"""Also the word for "at", as a Mac puts it."""
_MOMENTS = [re.compile(rf"(?<!\d){date}{_BETWEEN}{time}") for date in _DATES for time in _TIMES]
_DAYS = [re.compile(rf"(?<!\d){date}(?!\d)") for date in _DATES]
_TIMES_OF_DAY = [re.compile(rf"(?<!\d){time}") for time in _TIMES]
_DAY_FOLDER = re.compile(
    rf"/{_YEAR}[-_./y]?{_MONTH}[-_./m]?{_DAY}d?(?:[/_-]?(?P<hour>[01]\d|2[0-3])h?)?(?=/)"
)
_INTO_THE_HOUR = re.compile(r"(?P<minute>[0-5]\d)(?:[.m_-](?P<second>[0-5]\d)(?:s.*)?)?")
_SHORT_YEAR = re.compile(r"(?<!\d)\d\d[-.]?\d\d[-.]?\d\d[_ -]\d\d[-.]?\d\d[-.]?\d\d(?!\d)")
_UNIX_TIME = re.compile(r"(?<![0-9a-z])(1[5-9]\d{8})(?:\.?(\d{3})\d{0,3})?(?![0-9a-z])")
"""From 2017. Many a smaller number is an id."""
_NAMED_IN_UTC = ("pxl_", "gmt")
"""A Pixel phone's files, and Zoom's."""
_COUNT = re.compile(r"[0-9a-f]*\d{3}[0-9a-f]*")


def stamp_in_text(text: str) -> Stamp | None:
    """The first date with a time. Raises UnclearDate if it can be read in two ways."""
    text = text.casefold()
    for found in _moments_in(text):
        if moment := _moment(found.groupdict(), found[0]):
            is_in_utc = text.startswith(_NAMED_IN_UTC) and not moment.tzinfo
            return Stamp(moment.replace(tzinfo=UTC) if is_in_utc else moment)
    return None


def stamp_in_path(path: PurePath) -> Stamp | None:
    """Raises UnclearDate if it has a date that cannot be trusted."""
    name, folder = path.stem.casefold(), path.parent.as_posix().casefold() + "/"
    if stamp := stamp_in_text(name) or _unix_time_in(name) or _stamp_by_folders(folder, name):
        return stamp
    if found := _SHORT_YEAR.search(name):
        raise UnclearDate(f"{found[0]} does not say which number is the year")
    if _moments_in(path.parent.name.casefold()):
        raise UnclearDate("the time in its folder's name may not be its own")
    if any(day.search(name) for day in _DAYS) or _DAY_FOLDER.search(folder):
        raise UnclearDate("its path gives a day, but no clear time")
    return None


def series_of(path: PurePath) -> str:
    """What the paths of one camera's recordings share: all but their times and counts."""
    name, folder = path.stem.casefold(), path.parent.as_posix().casefold() + "/"
    folder = re.sub(r"/dav/\d\d/$", "/", _DAY_FOLDER.sub("", folder))  # Dahua's hours come last.
    timed = _moments_in(name) or [m for each in _TIMES_OF_DAY if (m := each.search(name))]
    if not timed:
        return folder + re.sub(r"\d+(?=\D*$)", "", _UNIX_TIME.sub("0", name))
    rest = name[timed[0].end() :]
    for pattern in (*_MOMENTS, *_TIMES_OF_DAY, _COUNT):
        rest = pattern.sub("", rest)
    return folder + name[: timed[0].start()] + rest


def _moments_in(text: str) -> list[re.Match[str]]:
    found = (each for pattern in _MOMENTS for each in pattern.finditer(text))
    return sorted(found, key=lambda each: (each.start(), -each.end()))


def _unix_time_in(name: str) -> Stamp | None:
    if not (found := _UNIX_TIME.search(name)):
        return None
    moment = datetime.fromtimestamp(int(found[1]) + int(found[2] or 0) / 1000, UTC)
    return Stamp(moment) if moment < datetime.now(UTC) else None


def _stamp_by_folders(folder: str, name: str) -> Stamp | None:
    """A folder for the day, perhaps one for the hour, and the rest of the time in the name."""
    if not (days := list(_DAY_FOLDER.finditer(folder))):
        return None
    day, below = days[-1].groupdict(), folder[days[-1].end() :].count("/") - 1
    if day["hour"] and (found := _INTO_THE_HOUR.fullmatch(name)):
        is_frigates = below == 1 and "." in name
        is_wyzes = not below and days[-1][0][1:9].isdecimal()
        if (found["second"] or is_wyzes) and (moment := _moment(day | found.groupdict(), name)):
            return Stamp(moment.replace(tzinfo=UTC), True) if is_frigates else Stamp(moment)
    for found in filter(None, (time.search(name) for time in _TIMES_OF_DAY)):
        may_be_a_count = found[0].startswith("000") or found["thousandths"]
        if found["second"] and not (found[0].isdecimal() and may_be_a_count):
            moment = _moment(day | found.groupdict(), name)
            return Stamp(moment) if moment else None
    return None


def _moment(parts: dict[str, str], spelling: str) -> datetime | None:
    """None if the calendar has no such moment."""
    if "either" in parts:
        month, day = sorted((int(parts["either"]), int(parts["other"])))
        if month < day <= len(_MONTHS):
            raise UnclearDate(f"{spelling} may have its day or its month first")
    else:
        day, month_text = int(parts["day"]), parts["month"]
        month = int(month_text) if month_text.isdecimal() else _MONTHS.index(month_text) + 1
    hour, minute, second, thousandths = (
        int(parts.get(part) or 0) for part in ("hour", "minute", "second", "thousandths")
    )
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half == "p")
    zone = fixed_offset(parts["zone"]) if parts.get("zone") else None
    try:
        year = int(parts["year"])
        return datetime(year, month, day, hour, minute, second, 1000 * thousandths, zone)
    except ValueError:
        return None
