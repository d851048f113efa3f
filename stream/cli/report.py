"""The command that turns a visit log into a page."""

from typing import Annotated

import typer


def report(
    log: Annotated[str, typer.Argument(help="The visit log.")] = "visits.csv",
    output: Annotated[str, typer.Option("--output", "-o", help="The page.")] = "report.html",
    sightings: Annotated[
        str | None, typer.Option(metavar="DIR", help="Show faces from this folder of sightings.")
    ] = None,
    day_first: Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2024."),
    ] = None,
) -> None:
    """Write a visit log as one HTML page: who came, when, and for how long."""
    from stream.answers.report.page import write_report

    write_report(log, output, sightings, day_first)
    typer.echo(f"Wrote {output}")
