"""The command that shows the whole tool at work on the samples."""

import typer


def demo() -> None:
    """Enrol the sample people and label the sample video, in ./facestream-demo/."""
    from stream.figures.demo import run_demo

    typer.echo(run_demo())
