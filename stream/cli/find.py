"""The command that finds a person in recordings and photos."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from stream.cli import options
from stream.cli.columns import in_columns
from stream.core.cells import printable
from stream.core.progress_bar import progress_bar
from stream.core.settings import FALSE_ACCEPT, MIN_SIZE, SCAN_INTERVAL_S, Settings

if TYPE_CHECKING:
    from stream.answers.find.finding import Found


def find(
    who: Annotated[str, Argument(help="A photo, a folder of photos, or an enrolled name.")],
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Recordings, photos, folders.")],
    index: Annotated[
        str | None, Option(metavar="FILE", help="The index; by default, one in your data folder.")
    ] = None,
    face: Annotated[
        int | None, Option(metavar="N", help="Which face of the photo, from the left.")
    ] = None,
    csv: Annotated[str | None, Option("--csv", metavar="CSV", help="Gets the moments.")] = None,
    page: Annotated[
        str, Option("--page", "--html", metavar="HTML", help="Shows their faces.")
    ] = "found.html",
    no_page: Annotated[bool, Option("--no-page", help="Write no such page.")] = False,
    clips: Annotated[str | None, Option(metavar="DIR", help="Gets a video of each.")] = None,
    subtitles: Annotated[
        str | None, Option(metavar="DIR", help="Gets an SRT for each recording with one.")
    ] = None,
    quick: options.Quick = False,
    rotate: options.Rotate = None,
    aspect: options.Aspect = None,
    timezone: options.Timezone = None,
    rate: options.TrueRate = None,
    false_accept: Annotated[
        float, Option(metavar="RATE", help="The chance that any stranger at all is listed.")
    ] = FALSE_ACCEPT,
    min_size: options.MinSize = MIN_SIZE,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    gallery: options.GalleryFile = None,
    cascade: options.CascadeFile = None,
    aligner: options.AlignerFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """List every moment of a person in recordings and photos, the surest first."""
    settings = Settings(min_size, false_accept, SCAN_INTERVAL_S, cascade, aligner, quick)
    settings = replace(settings, rotate=rotate, aspect=aspect, timezone=timezone, rate=rate)
    from stream.answers.find import excerpts, finding, results
    from stream.answers.pages import check_page
    from stream.media.files import counting_passed_over
    from stream.store.gallery import Gallery

    if csv:
        results.check_csv(csv)
    if not no_page:
        check_page(page)
    with progress_bar() as report, counting_passed_over() as passed_over:
        found = finding.find(
            who,
            *paths,
            gallery=Gallery(gallery, recogniser),
            settings=settings,
            index=index,
            face=face,
            workers=workers,
            cluster=cluster,
            on_progress=report,
        )
    typer.echo(_listing(found))
    written = []
    if csv:
        results.write_csv(found, csv)
        written.append(csv)
    if not no_page:
        results.write_found_page(found, page)
        written.append(page)
    if subtitles:
        written.append(f"{len(excerpts.write_subtitles(found, subtitles))} SRT(s) to {subtitles}")
    if clips:
        with progress_bar() as report:
            cut = excerpts.write_clips(found, clips, settings, report)
        written.append(f"{len(cut)} clip(s) to {clips}")
    if written or passed_over:
        typer.echo(printable(f"Wrote {', '.join(written) or 'nothing'}{passed_over}"), err=True)


def _listing(found: Found) -> str:
    from stream.answers.find.results import when

    lines = [
        printable(f"{found.name}: {len(found.moments)} moment(s) among {found.searched} faces")
    ]
    for heading, moments in (("", found.moments), ("\nPossibly:\n", found.possibly)):
        if moments:
            rows = [[f"{each.score:.4f}", each.source, when(each)] for each in moments]
            lines.append(heading + in_columns(rows))
    return "\n".join(lines)
