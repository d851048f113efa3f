"""The command that turns a visit log into a page."""

from typing import Annotated

import typer

from stream.cli import options


def report(
    log: Annotated[str, typer.Argument(help="The visit log.")] = "visits.csv",
    output: Annotated[str, typer.Option("--output", "-o", help="The page.")] = "report.html",
    sightings: Annotated[
        str | None, typer.Option(metavar="DIR", help="Show faces from this folder of sightings.")
    ] = None,
    day_first: options.DayFirst = None,
    gallery: options.GalleryFile = None,
) -> None:
    """Write a visit log as one HTML page: who came, when, and for how long."""
    from stream.answers.report.page import write_report

    write_report(log, output, sightings, day_first, gallery)
    typer.echo(f"Wrote {output}")
