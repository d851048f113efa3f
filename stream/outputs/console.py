"""The live view in the terminal."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from stream.core.cells import printable
from stream.core.results import Face, Visit, is_stranger
from stream.media.source import Source
from stream.outputs.sink import Sink, Step
from stream.tracking.loop import FrameLoop

_RECENT_VISITS = 8


class Counters(NamedTuple):
    """A source's running totals."""

    frames: int
    dropped: int
    seconds: dict[str, float]


class LiveConsole(Sink):
    holds_recordings_up = False
    must_be_whole = False

    def __init__(self, running: Callable[[], dict[Source, FrameLoop]]) -> None:
        self._running = running
        self._history: deque[tuple[float, dict[str, Counters]]] = deque(maxlen=6)
        self._in_view: dict[str, list[Face]] = {}
        self._recent: deque[Visit] = deque(maxlen=_RECENT_VISITS)

    def __str__(self) -> str:
        return "the live view"

    def part_of(self, step: Step) -> Step | None:
        """It is drawn only a few times a second, so most frames can pass it by."""
        shown = [face.name for face in self._in_view.get(step.result.source, ())]
        is_news = step.result.events or shown != [face.name for face in step.result.faces]
        return step._replace(result=step.result._replace(frame=None)) if is_news else None

    def open(self) -> None:
        console = Console(stderr=True)
        self._live = Live(console=console, get_renderable=self._draw, redirect_stdout=False)
        self._live.start()

    def close(self) -> None:
        self._live.stop()

    def write(self, step: Step) -> None:
        result = step.result
        self._in_view[result.source] = result.faces
        for event in result.events:
            if event.kind == "departure":
                self._recent.appendleft(event.visit)

    def _counters(self) -> dict[str, Counters]:
        return {
            source.name: Counters(loop.frames, source.dropped, dict(loop.seconds))
            for source, loop in self._running().items()
        }

    def _draw(self) -> Group:
        self._history.append((monotonic(), self._counters()))
        (then, before), (now, after) = self._history[0], self._history[-1]
        stages = ("read", "detect", "recognise", "output")
        headings = ("frames/s", *(f"{stage} ms" for stage in stages), "dropped")
        speed = Table("source", box=box.SIMPLE_HEAD, collapse_padding=True)
        for heading in headings:
            speed.add_column(heading, justify="right")
        in_view = Text("  In view: ", "bold")
        for source, totals in after.items():
            earlier = before.get(source, Counters(0, 0, {}))
            frames = totals.frames - earlier.frames
            spent = (totals.seconds[stage] - earlier.seconds.get(stage, 0) for stage in stages)
            times = (f"{1000 * seconds / max(frames, 1):.2f}" for seconds in spent)
            rate = f"{frames / max(now - then, 1e-3):.0f}"
            speed.add_row(Text(printable(source)), rate, *times, str(totals.dropped))
            for face in self._in_view.get(source, ()):
                in_view += _name(face.name) + Text(
                    f" ({printable(source)})" * (len(after) > 1) + "  "
                )
        visits = Table("recent visits", "source", "from", "seconds", "score", box=box.SIMPLE_HEAD)
        for visit in list(self._recent):
            start = f"{visit.start:%H:%M:%S}" if visit.start else f"{visit.start_s:.1f} s"
            numbers = f"{visit.end_s - visit.start_s:.1f}", f"{visit.score:.3f}"
            visits.add_row(_name(visit.name), Text(printable(visit.source)), start, *numbers)
        return Group(speed, in_view, visits)


def _name(name: str) -> Text:
    return Text(printable(name), "yellow" if is_stranger(name) else "green")
