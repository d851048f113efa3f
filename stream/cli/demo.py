"""The command that shows the whole tool at work on the samples."""

from typing import Annotated

import typer
from typer import Option

from stream.cli import options


def demo(
    serve: Annotated[
        bool, Option("--serve", help="Play it as a camera, and serve the web page.")
    ] = False,
    host: options.Host = None,
    port: options.Port = None,
) -> None:
    """Enrol the sample people and label the sample video, in ./facestream-demo/."""
    from stream.figures.demo import run_demo, serve_demo

    if serve:
        serve_demo(host, port)
    else:
        typer.echo(run_demo())
