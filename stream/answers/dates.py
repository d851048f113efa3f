"""Dates as the log writes them, and as spreadsheets rewrite them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache

import dateutil.parser

from stream.core.spreadsheet import Row

_DAY_AND_TIME = re.compile(
    r"(?P<day>.+?)(?:,?\s+|T)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<zone>Z|UTC|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d\d(?:\d\d)?\b")
_DOTTED = re.compile(r"\d\d?\.\s?\d\d?\.")
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_SERIAL_ZERO = datetime(1899, 12, 30)
_DATE_COLUMNS = ("start", "end")


def infer_day_first(rows: Iterable[Row]) -> bool:
    """Whether 01/02/2024 is in February, going by the log's other dates. It never guesses."""
    proofs: dict[bool, tuple[Row, str]] = {}
    doubt = None
    for row in rows:
        for column in _DATE_COLUMNS:
            if match := _YEAR_LAST.match(row[column]):
                first, second = int(match[1]), int(match[2])
                if max(first, second) > 12:
                    proofs.setdefault(first > 12, (row, column))
                elif first != second:
                    doubt = doubt or (row, column)
    if len(proofs) == 2:
        (row, column), (other, other_column) = proofs[True], proofs[False]
        raise row.error(
            f"{row[column]!r} has the day first, but {other[other_column]!r} on line "
            f"{other.line} has the month first; write the dates one way"
        )
    if doubt and not proofs:
        row, column = doubt
        raise row.error(
            f"{row[column]!r} may have the day or the month first; "
            "say which with --day-first or --month-first"
        )
    return True in proofs


def is_ambiguous(text: str) -> bool:
    """Whether a date could have either the day or the month first."""
    match = _YEAR_LAST.match(text)
    return bool(match and int(match[1]) != int(match[2]) and max(map(int, match.groups())) <= 12)


def read_moment(row: Row, column: str, day_first: bool) -> datetime | None:
    if not (text := row[column]):
        return None
    with suppress(ValueError, OverflowError):
        if 1900 <= (moment := parse_moment(text, day_first)).year < 3000:
            return moment
    raise row.error(
        f"{column} is {text!r}, which is not a date and time such as 2024-02-01 09:30:00"
    )


def parse_moment(text: str, day_first: bool) -> datetime:
    if ":" in text:
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if _SERIAL.fullmatch(text):
        return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if not (match := _DAY_AND_TIME.fullmatch(text)):
        raise ValueError(text)
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    clock = f"{hour:02}:{match['minute']}:{match['second'] or '00'}"
    zone = match["offset"] or ("Z" if match["zone"] else "")
    return datetime.fromisoformat(f"{parse_day(match['day'], day_first)}T{clock}{zone}")


@lru_cache(maxsize=4096)
def parse_day(text: str, day_first: bool) -> date:
    day_first = bool(_DOTTED.match(text)) or (day_first and not text[:4].isdigit())
    # dateutil fills in what is missing from its default, so two defaults expose a partial date.
    one, other = (
        dateutil.parser.parse(text, dayfirst=day_first, default=default).date()
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if one != other:
        raise ValueError(text)
    return one
