"""The command that hides faces."""

import signal
import sys
from typing import Annotated

import typer
from typer import Argument, Option

from stream.cli import options
from stream.core.cells import printable
from stream.core.progress_bar import progress_bar
from stream.core.settings import FALSE_ACCEPT, Settings


def redact(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Videos, photos or folders.")],
    output: Annotated[
        str, Option("--output", "-o", metavar="PATH", help="The copy, or a folder for the copies.")
    ],
    clear: Annotated[
        list[str] | None,
        Option("--except", metavar="NAME", help="Leave this enrolled person clear; repeatable."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier copies.")] = False,
    rotate: options.Rotate = None,
    aspect: options.Aspect = None,
    gallery: options.GalleryFile = None,
    false_accept: options.FalseAccept = FALSE_ACCEPT,
    cascade: options.CascadeFile = None,
    aligner: options.AlignerFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Copy videos and photos with the faces hidden, and list what to check."""
    settings = Settings(
        false_accept=false_accept, cascade=cascade, aligner=aligner, rotate=rotate, aspect=aspect
    )
    from stream.media.files import counting_passed_over
    from stream.redaction import job
    from stream.store.gallery import Gallery

    # As Ctrl-C does, so that the unfinished copy is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with progress_bar() as report, counting_passed_over() as passed_over:
        done = job.redact(
            *paths,
            output=output,
            clear=clear or (),
            gallery=Gallery(gallery, recogniser) if clear else None,
            settings=settings,
            overwrite=overwrite,
            on_progress=report,
        )
    for number, moment in enumerate(done.unsure, 1):
        typer.echo(printable(f"{number:3}  {moment}"))
    wrote = done.written[0] if len(done.written) == 1 else f"{len(done.written)} files to {output}"
    to_check = f"Check {len(done.unsure)} unsure moment(s), shown in {done.sheet}"
    ending = to_check if done.unsure else "No moment is unsure, but look before you publish."
    typer.echo(printable(f"Wrote {wrote}{passed_over}. {ending}"))
