"""What every output is: something that is handed the steps of a run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from stream.core.results import Event, FrameResult

if TYPE_CHECKING:
    from stream.media.source import Source
    from stream.tracking.hindsight import SettledFrame


class CameraState(NamedTuple):
    state: Literal["connecting", "up", "down", "ended"]
    problem: str = ""


class Step(NamedTuple):
    result: FrameResult
    source: Source | None = None
    """None for a recording that another process has read."""
    settled: Sequence[SettledFrame] = ()
    """Frames whose names are final: a live source's at once, a recording's once its visits end."""
    is_last: bool = False
    """Of this source."""
    state: CameraState | None = None
    """Given when a camera's has changed, in a step that holds nothing else."""

    @property
    def is_live(self) -> bool:
        return self.source is not None and self.source.is_live


class Sink:
    """Making one checks it, and `open` is called before any work.

    `write` and `close` get a thread of the sink's own.
    """

    backlog = 4096
    """The steps that may wait for it. Past that a live source's are dropped; a recording waits."""
    holds_recordings_up = True
    """False for one that hangs on a reader, who may never come."""
    must_be_whole = True
    """False for one that shows only the present, and may miss steps without a word."""
    wants_settled_frames = False
    wide_crops = 0
    """Of each visit's best looks, how many it wants in colour."""
    tick_s: float | None = None
    """If given, `tick` is called about this often, between writes."""

    def open(self) -> None:
        pass

    def part_of(self, step: Step) -> Step | None:
        """What it needs of a step, if anything. That is kept until it has been written."""
        return None if step.state else step

    def write(self, step: Step) -> None:
        raise NotImplementedError

    def tick(self) -> None:
        pass

    def close(self) -> None:
        pass


class EventSink(Sink):
    """One that hears of visits and cameras, and keeps no frame alive however far behind it is."""

    backlog = 100_000
    holds_recordings_up = False

    def part_of(self, step: Step) -> Step | None:
        if not (step.result.events or step.state):
            return None
        events = [
            event if self.wide_crops else Event(event.kind, event.visit)
            for event in step.result.events
        ]
        return step._replace(result=FrameResult(step.result.source, None, [], events), settled=())
