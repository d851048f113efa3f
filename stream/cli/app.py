"""The table of commands."""

import typer

from stream.cli import (
    attendance,
    cameras,
    correct,
    demo,
    export,
    figures,
    find,
    people,
    photos,
    redact,
    report,
    run,
    serve,
    strangers,
    train,
)
from stream.cli.censoring import CensoringGroup

app = typer.Typer(
    cls=CensoringGroup,
    help="Tells who is on camera. Try `facestream demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (
    demo.demo,
    people.enrol,
    run.run,
    serve.serve,
    find.find,
    attendance.attendance,
    correct.correct,
    photos.detect,
    photos.identify,
    redact.redact,
    people.evaluate,
    strangers.strangers,
    report.report,
    export.export,
    cameras.cameras,
    cameras.trust,
    train.train_cascade,
    train.train_aligner,
    train.train_recogniser,
    figures.eigenfaces,
    figures.segment,
):
    app.command()(command)
app.add_typer(people.app, name="people")
