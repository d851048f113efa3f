"""The command that reviews strangers."""

from typing import Annotated

import typer
from typer import Argument, Option

from stream.cli import options


def strangers(
    folder: Annotated[
        str | None, Argument(metavar="[DIR]", help="The folder given to run --sightings.")
    ] = None,
    sightings: Annotated[str, Option(metavar="DIR", help="The same, as an option.")] = "sightings",
    not_this_person: Annotated[
        list[str] | None, Option(metavar="VISIT", help="Mark this sighting as a mistake.")
    ] = None,
    gallery: options.GalleryFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Group the strangers who were seen, and draw a contact sheet of each."""
    from stream.people.review import group_strangers, mark_wrong, write_sheets
    from stream.store.gallery import Gallery
    from stream.store.sightings import SightingsFolder

    opened = Gallery(gallery, recogniser)
    store = SightingsFolder(folder or sightings, opened.recogniser)
    for visit in not_this_person or ():
        wrong, name = mark_wrong(store.folder, visit, opened)
        typer.echo(f"Noted that {visit} is not {wrong}; it is now {name}")
    groups = group_strangers(store)
    typer.echo(f"{len(groups)} {'person' if len(groups) == 1 else 'people'}")
    for group, sheet in zip(groups, write_sheets(store, groups), strict=True):
        typer.echo(f"{' + '.join(group.names)}: {len(group.sightings)} sighting(s), {sheet}")
    if groups:
        numbers = " ".join(f"--stranger {name.split('-')[1]}" for name in groups[0].names)
        hint = f"facestream enrol {numbers} --name NAME --sightings {store.folder}"
        typer.echo(f"To name the first: {hint}", err=True)
