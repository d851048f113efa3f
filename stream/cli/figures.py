"""The commands that show the maths at work."""

from pathlib import Path
from typing import Annotated

import typer


def eigenfaces(
    people: Annotated[str, typer.Argument(metavar="DIR", help="A folder for each person.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="DIR", help="The folder for the pictures.")
    ] = "eigenfaces",
) -> None:
    """Draw the mean face, eigenfaces, Fisherfaces, and a face rebuilt from few components."""
    from stream.figures.eigenface_figures import draw_people_folder, rebuild_table

    typer.echo(rebuild_table(draw_people_folder(people, output)))
    typer.echo(f"Wrote the pictures into {output}")


def segment(
    image: Annotated[str, typer.Argument(help="A photo.")],
    colours: Annotated[
        int, typer.Option("-k", min=1, max=256, metavar="K", help="How many colours.")
    ] = 5,
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="The folder to write; NAME-segments by default."
        ),
    ] = None,
) -> None:
    """Segment a picture by K-means on colour: the picture, a label map and the palette."""
    from stream.figures.segment_files import palette_csv, write_segments

    output = output or f"{Path(image).stem}-segments"
    typer.echo(palette_csv(write_segments(image, colours, output)), nl=False)
    typer.echo(f"Wrote the pictures and the palette into {output}", err=True)
