"""Opens a file, camera, stream or pipe as a source of frames."""

from __future__ import annotations

import os
import threading
from concurrent.futures import Future, wait

from av.container import InputContainer

from stream.core.clocks import Clock, Stamp
from stream.core.errors import FacestreamError, check_type
from stream.core.settings import DEFAULTS, Settings
from stream.core.stopping import POLL_S, Stopper
from stream.media.address import Address, Kind
from stream.media.connection import connect, is_a_snapshot
from stream.media.live import LiveSource
from stream.media.recording import RecordedSource, explaining_dates
from stream.media.source import Source
from stream.media.stretches import Chooser

__all__ = ["Source", "clock_from", "is_live", "open_source", "source_name", "source_spec"]


def open_source(
    spec: str,
    *,
    size: tuple[int, int] | None = None,
    rate: float | None = None,
    title: str | None = None,
    settings: Settings = DEFAULTS,
    threaded: bool = True,
    quiet: bool = False,
    stopper: Stopper | None = None,
    chooser: Chooser | None = None,
    dated: bool = True,
) -> Source:
    """Open a source, or raise FacestreamError.

    `size` and `rate` are asked of a camera. Messages call it `title`, if that is given.
    Without `threaded`, decoding keeps to one core.
    A `quiet` recording does not report its damage, as befits a second reading.
    With a `chooser`, a recording gives only the frames of the stretches that it wants.
    Unless it is `dated`, its frames get no dates, and its stamp is left to the caller.
    """
    address = Address(spec, size, rate, title, settings)
    is_file = address.kind is Kind.FILE
    container = connect(address) if is_file else _connect_interruptibly(address, stopper)
    source: Source
    if is_file or _is_a_download(spec, container):
        source = RecordedSource(address, container, threaded, quiet, chooser)
    elif settings.start and address.kind is not Kind.PIPE:
        container.close()
        raise FacestreamError(f"{address.name}: is live, and --start is for a recording or a pipe")
    else:
        source = LiveSource(address, container, threaded=threaded)
    if dated:
        source.clock = clock_from(source.stamp, settings, source.name, quiet)
    return source


def clock_from(
    stamp: Stamp | None, settings: Settings, name: str, quiet: bool = False
) -> Clock | None:
    with explaining_dates(name, quiet):
        return stamp and stamp.clock(settings.timezone)
    return None


def source_spec(source: str | os.PathLike[str] | int) -> str:
    """A source that a program gave, as the text that a user would type."""
    check_type("a source", source, str | os.PathLike | int, "a path, a URL or a camera's number")
    return str(source) if isinstance(source, int) else os.fsdecode(source)


def is_live(spec: str) -> bool:
    """False for a local file. A URL counts as live, though it may open as a recording."""
    return Address(spec).kind is not Kind.FILE


def source_name(spec: str) -> str:
    """The source as given, without its password and secret query values."""
    return Address(spec).name


def _is_a_download(spec: str, container: InputContainer) -> bool:
    has_an_end = bool(container.duration) and not is_a_snapshot(container)
    return spec.lower().startswith("http") and has_an_end


def _connect_interruptibly(address: Address, stopper: Stopper | None) -> InputContainer:
    """Wait outside FFmpeg, which would sit through Ctrl-C."""
    outcome: Future[InputContainer] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(connect(address))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    while not wait([outcome], POLL_S).done:
        if stopper and stopper.requested:
            raise FacestreamError(f"{address.name}: stopped while connecting")
    return outcome.result()
