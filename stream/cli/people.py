"""The commands about enrolled people."""

import os
from typing import Annotated

import typer
from typer import Argument, Option

from stream.cli import options
from stream.core.cells import printable
from stream.core.errors import FacestreamError
from stream.core.settings import FALSE_ACCEPT, Settings

app = typer.Typer(rich_markup_mode=None)


def enrol(
    paths: Annotated[
        list[str] | None,
        Argument(
            metavar="PATH...",
            help="Folders of people or of Name.jpg; photos, clips, a camera.",
        ),
    ] = None,
    name: Annotated[str | None, Option(help="Who all of these show.")] = None,
    gallery: options.GalleryFile = None,
    stranger: Annotated[
        list[int] | None, Option(metavar="N", help="Enrol the sightings of unknown-N.")
    ] = None,
    sightings: Annotated[
        str | None, Option(metavar="DIR", help="Where those are; by default, in sightings.")
    ] = None,
    flat: Annotated[bool, Option("--flat", help="Name each person after their file.")] = False,
    log: options.Logs = None,
    cascade: options.CascadeFile = None,
    aligner: options.AlignerFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Add people to the gallery."""
    if bool(paths) == bool(stranger) or (stranger and not name):
        raise FacestreamError("give photos, folders, videos or a camera; or --stranger and --name")
    from stream.media.files import PassedOver, counting_passed_over
    from stream.people import enrolment
    from stream.people.history import History
    from stream.people.review import enrol_strangers
    from stream.store.gallery import Gallery

    opened, passed_over = Gallery(gallery, recogniser), PassedOver()
    if stranger and name:
        folder = sightings or "sightings"
        history = History(opened, _or_the_log_here(log), folder)
        added = {name: enrol_strangers(folder, stranger, name, opened, history)}
    else:
        settings = Settings(cascade=cascade, aligner=aligner)
        with counting_passed_over() as passed_over:
            added = enrolment.enrol(
                *paths or (),
                name=name,
                gallery=opened,
                settings=settings,
                flat=flat,
                logs=log or (),
                sightings=sightings,
            )
    for person, faces in added.items():
        typer.echo(f"Enrolled {person} from {faces} face(s)")
    typer.echo(printable(f"{opened.path} holds {len(opened.people())} in all{passed_over}"))


def _or_the_log_here(logs: list[str] | None) -> list[str]:
    """It may be from before the gallery noted its logs."""
    return logs or [path for path in ["visits.csv"] if os.path.isfile(path)]


@app.callback(invoke_without_command=True)
def people(context: typer.Context, gallery: options.GalleryFile = None) -> None:
    """List, rename, merge, remove or forget enrolled people."""
    context.obj = gallery
    if context.invoked_subcommand is None:
        list_people(context)


def _gallery(context: typer.Context, path: str | None, recogniser: str | None = None):  # type: ignore[no-untyped-def]
    from stream.store.gallery import Gallery

    return Gallery(context.obj if path is None or _from_environment(context) else path, recogniser)


def _from_environment(context: typer.Context) -> bool:
    source = context.get_parameter_source("gallery")
    return source is not None and source.name == "ENVIRONMENT"


@app.command("list")
def list_people(context: typer.Context, gallery: options.GalleryFile = None) -> None:
    """Each person, with the number of their faces."""
    rows = [f"{faces:5}  {name}" for name, faces in _gallery(context, gallery).people().items()]
    typer.echo("\n".join(["faces  name", *rows]) if rows else "Nobody is enrolled.")


@app.command()
def rename(
    context: typer.Context,
    name: str,
    new_name: str,
    log: options.Logs = None,
    gallery: options.GalleryFile = None,
) -> None:
    """Give a person another name. Their earlier rows follow."""
    from stream.people import corrections

    corrections.rename(name, new_name, _gallery(context, gallery), _or_the_log_here(log))
    typer.echo(f"Renamed {name} to {new_name}")


@app.command()
def merge(
    context: typer.Context,
    name: str,
    into: str,
    log: options.Logs = None,
    gallery: options.GalleryFile = None,
) -> None:
    """Join two entries of one person, under the second name. Their earlier rows follow."""
    from stream.people import corrections

    corrections.merge(name, into, _gallery(context, gallery), _or_the_log_here(log))
    typer.echo(f"Merged {name} into {into}")


@app.command()
def faces(
    context: typer.Context,
    name: str,
    remove: Annotated[
        list[str] | None, Option(metavar="FACE", help="Erase this face; may be repeated.")
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="PNG", help="Draw them on this sheet.")
    ] = None,
    gallery: options.GalleryFile = None,
) -> None:
    """List the faces that a person is enrolled from, show them, or remove one."""
    from stream.people.contact_sheet import write_face_sheet

    opened = _gallery(context, gallery)
    if remove:
        opened.remove_faces(name, *remove)
    crops = opened.faces(name)
    typer.echo("\n".join(crops))
    if output:
        write_face_sheet(crops, output)
    typer.echo(f"Wrote {output}" if output else "To see them, add --output faces.png", err=True)


@app.command()
def remove(context: typer.Context, names: list[str], gallery: options.GalleryFile = None) -> None:
    """Erase people from the gallery."""
    _gallery(context, gallery).remove(*names)
    typer.echo(f"Removed {', '.join(names)} from the gallery")
    typer.echo(
        "Logs still hold their visits, and folders of sightings their faces. To remove those: "
        "facestream people forget NAME --log CSV --sightings DIR"
    )


@app.command()
def forget(
    context: typer.Context,
    names: list[str],
    log: Annotated[list[str] | None, Option(metavar="CSV", help="A log; may be repeated.")] = None,
    sightings: Annotated[
        list[str] | None, Option(metavar="DIR", help="A folder of sightings; may be repeated.")
    ] = None,
    gallery: options.GalleryFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Erase people from the gallery, and from these logs and sightings."""
    from stream.people import forgetting

    opened = _gallery(context, gallery, recogniser)
    for name in names:
        typer.echo("\n".join(forgetting.forget(name, opened, log or (), sightings or ())))
    others = ["other logs" if log else "logs", "other sightings" if sightings else "sightings"]
    others += ["indexes", "frames CSVs", "videos", "snapshots and reports"]
    typer.echo(f"Not touched: {', '.join(others)}.")


def evaluate(
    folder: Annotated[str, Argument(metavar="DIR", help="A folder for each person.")],
    output: Annotated[
        str, Option("--output", "-o", metavar="DIR", help="The folder for the plots.")
    ] = "evaluation",
    compare: Annotated[bool, Option("--compare", help="Beside the classic methods.")] = False,
    false_accept: options.FalseAccept = FALSE_ACCEPT,
    cascade: options.CascadeFile = None,
    aligner: options.AlignerFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Measure how well your own people are told apart, and from strangers."""
    from stream.evaluation.summary import evaluate_folder

    settings = Settings(false_accept=false_accept, cascade=cascade, aligner=aligner)
    typer.echo(evaluate_folder(folder, output, compare, settings, recogniser))
