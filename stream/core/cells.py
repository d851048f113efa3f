"""People's text as CSV cells that a spreadsheet shows and never runs."""

import re
from functools import lru_cache

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NEEDS_QUOTES = re.compile(r'[",;\t|]|^ ')


@lru_cache(maxsize=1024)
def text_cell(text: str) -> str:
    """The cell as it stands in the file, quoted to be safe under any usual separator."""
    text = on_one_line(text)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def cell_text(cell: str) -> str:
    """The text of a cell that a CSV reader has unquoted."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def on_one_line(text: str) -> str:
    """Escape line breaks, and the bytes of a file name that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode().replace("\r", r"\r").replace("\n", r"\n")


def clock_text(seconds: float) -> str:
    """A time into a recording, as a player shows it, to a tenth of a second."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"


def printable(text: str) -> str:
    """Escape whatever a terminal would obey instead of showing."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
