"""The `facestream` command. Commands import what they need when called, to keep `--help` quick."""

import gc
import io
import logging
import os
import sys
from glob import glob

from cascades.errors import CascadeError
from stream.cli.app import app
from stream.cli.censoring import censored
from stream.core.cells import printable
from stream.core.errors import FacestreamError

_OBJECTS_A_COLLECTION = 100_000
"""At Python's 700, a seventh of the start-up goes on searching fresh modules for garbage."""
_OPENCV_LIBRARIES = ("libGL", "libglib", "libgthread", "libxcb")


class _Messages(logging.Handler):
    """Looks up standard error each time, since a live view redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


class _ForgivingFile(io.FileIO):
    """Standard error on a full disk loses its messages, and ends nothing."""

    def write(self, text: bytes) -> int:  # type: ignore[override]
        try:
            return super().write(text)
        except OSError:
            return len(text)


def _with_wildcards(arguments: list[str]) -> list[str]:
    """Windows' shells leave these to the program. Typer would also change $ and % in passwords."""
    expanded = []
    for argument in arguments:
        if argument == "~" or argument.startswith(("~/", "~\\")):
            argument = os.path.expanduser(argument)
        is_pattern = ("*" in argument or "?" in argument) and "://" not in argument
        # Brackets are no wildcards there, and Dahua's files have them.
        matches = glob(argument.replace("[", "[[]"), recursive=True) if is_pattern else []
        expanded += sorted(matches) or [argument]
    return expanded


def main() -> None:
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # OpenCV 4 prints what it also raises.
    if sys.stderr and not sys.stderr.isatty():
        file = _ForgivingFile(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(
            file, sys.stderr.encoding, "backslashreplace", write_through=True
        )
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for package in ("stream", "cascades"):
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).addHandler(_Messages())
        logging.getLogger(package).propagate = False
    try:
        app(_with_wildcards(sys.argv[1:]) if os.name == "nt" else None)
    except (FacestreamError, CascadeError) as error:
        sys.exit(f"error: {printable(censored(str(error)))}")
    except ImportError as error:
        if not any(library in str(error) for library in _OPENCV_LIBRARIES):
            raise
        sys.exit(
            f"error: OpenCV lacks a system library ({error}). On Debian or Ubuntu, run "
            "`apt install libgl1 libglib2.0-0`; on Fedora, `dnf install mesa-libGL glib2`"
        )
    finally:
        gc.freeze()  # Python would search every module for garbage several times as it exits.
