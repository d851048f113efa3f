"""A progress bar with the time left. Without a terminal, an occasional line."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic

Report = Callable[[str, float], None]
"""Takes what is being done, and the share of the whole that is finished."""
_LINE_EVERY_S = 20
"""Often enough to show life in a log file, without filling it."""


@contextmanager
def progress_bar() -> Iterator[Report]:
    if not sys.stderr.isatty():
        yield _line_reporter()
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, redirect_stdout=False, speed_estimate_period=120) as progress:
        task = progress.add_task("", total=1)
        yield lambda doing, share: progress.update(task, description=doing, completed=share)


def _line_reporter() -> Report:
    started = printed = monotonic()

    def report(doing: str, share: float) -> None:
        nonlocal printed
        if monotonic() - printed >= _LINE_EVERY_S and share > 0:
            printed = monotonic()
            left = (printed - started) * (1 - share) / share
            with suppress(OSError):  # A full disk under standard error is no reason to stop.
                print(f"{doing} ({share:.0%}, about {left / 60:.0f} min left)", file=sys.stderr)

    return report
