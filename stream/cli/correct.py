"""The command that changes who a visit was."""

from typing import Annotated

import typer
from typer import Argument, Option

from stream.cli import options
from stream.core.cells import printable
from stream.core.errors import FacestreamError


def correct(
    visits: Annotated[list[str], Argument(metavar="VISIT...", help="Ids from the log.")],
    name: Annotated[str | None, Option(help="Who they really were.")] = None,
    unknown: Annotated[bool, Option("--unknown", help="They were nobody enrolled.")] = False,
    log: Annotated[str, Option(metavar="CSV", help="The log that holds them.")] = "visits.csv",
    sightings: Annotated[
        str | None, Option(metavar="DIR", help="Where their faces are, if that has moved.")
    ] = None,
    gallery: options.GalleryFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Change the name of visits, and teach the gallery if their faces were kept."""
    if (name is not None) == unknown:
        raise FacestreamError("say who they were with either --name NAME or --unknown")
    from stream.people import corrections
    from stream.store.gallery import Gallery

    opened = Gallery(gallery, recogniser)
    for each in corrections.correct(
        *visits, name=name, log=log, gallery=opened, sightings=sightings
    ):
        lesson = "the gallery has learned from it" if each.taught else "the gallery is as it was"
        typer.echo(printable(f"{each.visit} was {each.was}, and is now {each.name}; {lesson}"))
