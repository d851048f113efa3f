"""Events as JSON lines on standard output."""

import errno
import json
import os
import sys

from stream.core.results import Event
from stream.core.safe_files import writing
from stream.outputs.sink import EventSink, Step

_STANDARD_OUTPUT = 1
_READER_HAS_GONE = (errno.EPIPE, errno.EINVAL) if os.name == "nt" else (errno.EPIPE,)


class JsonLines(EventSink):
    def __str__(self) -> str:
        return "--json"

    def write(self, step: Step) -> None:
        """A reader that has gone away, as `head` does, is no error."""
        with writing("standard output"):
            try:
                for event in step.result.events:
                    _print(event_json(event) + "\n")
            except OSError as error:
                if error.errno not in _READER_HAS_GONE:
                    raise


def event_json(event: Event) -> str:
    """An event as every output spells it."""
    visit = event.visit
    record = {
        "event": event.kind,
        "visit": visit.id,
        "source": visit.source,
        "name": visit.name,
        "start": visit.start and visit.start.isoformat(timespec="milliseconds"),
        "end": visit.end and visit.end.isoformat(timespec="milliseconds"),
        "start_s": round(visit.start_s, 3),
        "end_s": round(visit.end_s, 3),
        "frames": visit.frames,
        "score": round(visit.score, 4),
    }
    return json.dumps(record)


def _print(line: str) -> None:
    """Past Python's buffer: a thread that is stuck holding its lock would abort the exit."""
    if sys.stdout is not sys.__stdout__:
        print(line, end="", flush=True)
        return
    rest = line.encode()
    while rest:
        rest = rest[os.write(_STANDARD_OUTPUT, rest) :]
