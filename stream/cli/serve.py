"""The command that runs the service."""

from typing import Annotated

from typer import Argument, Option

from stream.cli import options


def serve(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE...]", help="Cameras (0 or door=0) and streams."),
    ] = None,
    config: Annotated[
        str | None, Option(metavar="FILE", help="A TOML file of cameras and settings.")
    ] = None,
    host: options.Host = None,
    port: options.Port = None,
    gallery: options.GalleryFile = None,
    log: Annotated[str | None, Option(metavar="CSV", help="visits.csv by default.")] = None,
    sightings: Annotated[
        str | None, Option(metavar="DIR", help="Where faces are kept; by default, beside the log.")
    ] = None,
    keep_days: options.KeepDays = None,
    mqtt: options.Mqtt = None,
    webhook: options.Webhooks = None,
    min_size: Annotated[int | None, Option(metavar="PX", help="As for run.")] = None,
    false_accept: Annotated[float | None, Option(metavar="RATE", help="As for run.")] = None,
    scan_interval: Annotated[float | None, Option(metavar="SECONDS", help="As for run.")] = None,
    rotate: options.Rotate = None,
    aspect: options.Aspect = None,
    timezone: options.Timezone = None,
    cascade: options.CascadeFile = None,
    aligner: options.AlignerFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Watch cameras for good, with a web page, an HTTP API and Home Assistant."""
    from stream.service import server
    from stream.service.config import read_config

    given = {"min_size": min_size, "false_accept": false_accept, "scan_interval_s": scan_interval}
    overrulings = {"rotate": rotate, "aspect": aspect, "timezone": timezone}
    from_file = read_config(
        config, sources or [], given | {"cascade": cascade, "aligner": aligner} | overrulings
    )
    server.serve(
        from_file.overruled(
            host=host,
            port=port,
            gallery=gallery,
            log=log,
            sightings=sightings,
            keep_days=keep_days,
            mqtt=mqtt,
            webhooks=webhook or None,
            recogniser=recogniser,
        )
    )
