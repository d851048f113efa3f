"""The command that watches cameras and recordings."""

from __future__ import annotations

import sys
from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

from stream.cli import options
from stream.core.settings import FALSE_ACCEPT, MIN_SIZE, SCAN_INTERVAL_S, Settings


class Blur(StrEnum):
    unknown = "unknown"
    all = "all"


def run(
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="Cameras (0 or door=0), streams, files or folders."),
    ],
    gallery: options.GalleryFile = None,
    log: Annotated[str, Option(metavar="CSV", help="Gets a row for each visit.")] = "visits.csv",
    frames: Annotated[
        str | None, Option(metavar="CSV", help="Gets a row for each face in each frame.")
    ] = None,
    output: Annotated[str | None, Option(metavar="VIDEO", help="The labelled video.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that video.")] = False,
    blur: Annotated[Blur | None, Option(help="Hide these faces in the picture.")] = None,
    window: Annotated[bool, Option(help="Show the picture, if there is a display.")] = True,
    json: Annotated[bool, Option("--json", help="Print events as JSON lines.")] = False,
    min_size: options.MinSize = MIN_SIZE,
    false_accept: options.FalseAccept = FALSE_ACCEPT,
    scan_interval: Annotated[
        float, Option(metavar="SECONDS", help="Between full scans; 0 scans every frame.")
    ] = SCAN_INTERVAL_S,
    sightings: Annotated[
        str | None, Option(metavar="DIR", help="Keep a face of each visit, and number strangers.")
    ] = None,
    keep_days: options.KeepDays = None,
    mqtt: options.Mqtt = None,
    webhook: options.Webhooks = None,
    size: Annotated[str | None, Option(metavar="WxH", help="Ask a camera for this size.")] = None,
    rate: Annotated[
        float | None,
        Option(metavar="FPS", help="Ask a camera for this rate; or a time-lapse's true one."),
    ] = None,
    rotate: options.Rotate = None,
    aspect: options.Aspect = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="When the recording began, as 2026-03-04T09:15.")
    ] = None,
    timezone: options.Timezone = None,
    wait: Annotated[bool, Option("--wait", help="Keep trying a camera that is down.")] = False,
    redo: Annotated[bool, Option("--redo", help="Replace the rows of logged recordings.")] = False,
    quick: options.Quick = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    cascade: options.CascadeFile = None,
    aligner: options.AlignerFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Name the people in front of cameras or in recordings, and log their visits."""
    settings = Settings(min_size, false_accept, scan_interval, cascade, aligner, quick)
    settings = replace(
        settings, rotate=rotate, aspect=aspect, start=start, timezone=timezone, rate=rate
    )
    from stream.media.files import counting_passed_over
    from stream.running import Job, run_job
    from stream.running.job import named_camera, size_from
    from stream.store.gallery import Gallery

    job = Job(
        [named_camera(source) for source in sources],
        log=log,
        frames=frames,
        output=output,
        overwrite=overwrite,
        blur=blur.value if blur else None,  # type: ignore[arg-type]
        window=window,
        console=sys.stderr.isatty() and not (json and sys.stdout.isatty()),
        json=json,
        sightings=sightings,
        keep_days=keep_days,
        size=size_from(size, "--size") if size else None,
        rate=rate,
        wait=wait,
        redo=redo,
        workers=workers,
        cluster=cluster,
        mqtt=mqtt,
        webhooks=webhook or (),
    )
    if any(camera.has_own_clock for camera in job.cameras):
        settings = replace(settings, rate=None)
    with counting_passed_over() as passed_over:
        summary = run_job(job, Gallery(gallery, recogniser), settings)
    typer.echo(f"{summary} The log is {log}{passed_over}", err=True)
    if summary.has_many_near_misses:
        typer.echo(
            f"{summary.near_misses} visits narrowly missed a name. Enrol photos from this camera, "
            f"or see whom they may be with `facestream attendance {log}`, and confirm them with "
            "`facestream correct`.",
            err=True,
        )
    if summary.interrupted_by:
        raise typer.Exit(128 + summary.interrupted_by)
