"""The command that marks who was there."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from stream.cli import options
from stream.cli.columns import in_columns
from stream.core.cells import printable
from stream.core.safe_files import refuse_to_replace

if TYPE_CHECKING:
    from stream.answers.attendance.sheet import Session


def attendance(
    log: Annotated[str, Argument(help="The visit log.")] = "visits.csv",
    start: Annotated[
        str | None, Option("--from", metavar="TIME", help="As 2026-03-04, 09:00, both, or today.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="TIME", help="A day counts whole.")] = None,
    day: Annotated[str | None, Option(metavar="DATE", help="Only this day.")] = None,
    source: Annotated[str | None, Option(help="Only this recording or camera.")] = None,
    late_after: Annotated[
        str | None, Option(metavar="MINUTES", help="After the start; or a time, as 09:10.")
    ] = None,
    csv: Annotated[str | None, Option("--csv", metavar="CSV", help="Also write this.")] = None,
    day_first: options.DayFirst = None,
    gallery: options.GalleryFile = None,
) -> None:
    """List everyone who is enrolled as present, late, absent, or probably there."""
    from stream.answers.attendance import sheet, tables

    if day:
        start, end = (f"{day} {time}" if time else day for time in (start, end))
    sessions = sheet.attendance(log, start, end, late_after, source, gallery, day_first)
    if csv:
        refuse_to_replace(csv, log)
        tables.write_csv(sessions, csv)
    if len(sessions) == 1:
        typer.echo(printable(tables.heading(sessions[0])))
    typer.echo(in_columns(tables.rows_of(sessions)) if sessions else "Nobody was seen then.")
    if confirmations := _confirmations(sessions, log, gallery):
        typer.echo("\n".join(["", "If these were who they seem, confirm that:", *confirmations]))


def _confirmations(sessions: list[Session], log: str, gallery: str | None) -> list[str]:
    places = ["--log", log, *(["--gallery", gallery] if gallery else [])]
    return [
        printable(shlex.join(["facestream", "correct", mark.confirm, "--name", name, *places]))
        for session in sessions
        for name, mark in session.marks.items()
        if mark.confirm
    ]
