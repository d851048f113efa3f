"""Time zones, and how a recorder's stamp becomes the moment at which a recording began."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple

from stream.core.errors import FacestreamError

_OFFSET = re.compile(r"(?:UTC|GMT)?(?:([+-])(\d\d?)(?::?([0-5]\d))?)?|Z", re.IGNORECASE)


class UnclearDate(FacestreamError):
    """Its text says why a recording is left without a date."""


class Clock(NamedTuple):
    """Gives a source's seconds their dates."""

    origin: datetime
    zone: tzinfo | None
    """None is this computer's."""

    def at(self, seconds: float) -> datetime:
        return (self.origin + timedelta(seconds=seconds)).astimezone(self.zone)


class Stamp(NamedTuple):
    """When a recording began, as its recorder put it. With no offset, that is local time."""

    moment: datetime
    is_utc_by_custom: bool = False
    """Its kind of stamp ought to be in UTC, but some recorders put their local time there."""

    def clock(self, zone_name: str | None) -> Clock:
        """`zone_name` is the zone that the user says the recorder's clock was in."""
        zone, moment = zone_called(zone_name), self.moment
        if moment.tzinfo is None or (zone_name and self.is_utc_by_custom):
            moment, other = (moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
            if moment.timestamp() != other.timestamp():
                raise UnclearDate(f"{moment:%Y-%m-%d %H:%M} is in the hour when the clocks change")
        return Clock(moment.astimezone(UTC), zone)


@cache
def zone_called(name: str | None) -> tzinfo | None:
    """None for this computer's."""
    if name is None or (wanted := name.strip().replace(" ", "_").casefold()) == "local":
        return None
    if wanted and (offset := fixed_offset(wanted)):
        return offset
    from zoneinfo import ZoneInfo, available_timezones

    for key in available_timezones():
        if key.casefold() == wanted:
            return ZoneInfo(key)
    raise FacestreamError(f"--timezone: {name!r} is not like Europe/Berlin, +02:00, UTC or local")


def fixed_offset(text: str) -> timezone | None:
    """For such as Z, UTC, GMT+1 and -05:30."""
    if not (found := _OFFSET.fullmatch(text)) or int(found[2] or 0) > 14:
        return None
    ahead = timedelta(hours=int(found[2] or 0), minutes=int(found[3] or 0))
    return timezone(-ahead if found[1] == "-" else ahead)
