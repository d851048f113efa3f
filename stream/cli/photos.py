"""The commands for photos."""

from typing import Annotated

from typer import Argument, Option

from stream.cli import options
from stream.core.settings import FALSE_ACCEPT, MIN_SIZE, Settings

Paths = Annotated[list[str], Argument(metavar="PATH...", help="Photos, or folders of them.")]
Csv = Annotated[str, Option(metavar="FILE", help="Gets a row for each face.")]


def detect(
    paths: Paths,
    csv: Csv,
    min_size: options.MinSize = MIN_SIZE,
    weak: Annotated[bool, Option("--all", help="Keep weak hits too, for a ROC curve.")] = False,
    cascade: options.CascadeFile = None,
) -> None:
    """Find the faces in photos."""
    from stream.outputs.photo_tables import detect_to_csv

    detect_to_csv(paths, csv, Settings(min_size, cascade=cascade), weak)


def identify(
    paths: Paths,
    csv: Csv,
    gallery: options.GalleryFile = None,
    false_accept: options.FalseAccept = FALSE_ACCEPT,
    min_size: options.MinSize = MIN_SIZE,
    cascade: options.CascadeFile = None,
    aligner: options.AlignerFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Name the faces in photos."""
    from stream.outputs.photo_tables import identify_to_csv
    from stream.store.gallery import Gallery

    settings = Settings(min_size, false_accept, cascade=cascade, aligner=aligner)
    identify_to_csv(paths, csv, Gallery(gallery, recogniser), settings)
