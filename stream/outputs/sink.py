"""What every output is: something that is handed the steps of a run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from stream.core.results import FrameResult
    from stream.media.source import Source
    from stream.tracking.hindsight import SettledFrame


class Step(NamedTuple):
    result: FrameResult
    source: Source | None = None
    """None for a recording that another process has read."""
    settled: Sequence[SettledFrame] = ()
    """Frames whose names are final: a live source's at once, a recording's once its visits end."""
    is_last: bool = False
    """Of this source."""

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
    wants_wide_crops = False

    def open(self) -> None:
        pass

    def wants(self, step: Step) -> bool:
        return True

    def write(self, step: Step) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass
