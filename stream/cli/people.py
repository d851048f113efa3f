"""The commands about enrolled people."""

from typing import Annotated

import typer
from typer import Argument, Option

from stream.cli import options
from stream.core.errors import FacestreamError
from stream.core.settings import FALSE_ACCEPT, Settings

app = typer.Typer(rich_markup_mode=None)


def enrol(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH...", help="A folder for each person; or photos, videos, a camera."),
    ] = None,
    name: Annotated[str | None, Option(help="Who all of these show.")] = None,
    gallery: options.GalleryFile = None,
    stranger: Annotated[
        list[int] | None, Option(metavar="N", help="Enrol the sightings of unknown-N.")
    ] = None,
    sightings: Annotated[str, Option(metavar="DIR", help="Where those are.")] = "sightings",
    cascade: options.CascadeFile = None,
    aligner: options.AlignerFile = None,
    recogniser: options.RecogniserFile = None,
) -> None:
    """Add people to the gallery."""
    if bool(paths) == bool(stranger) or (stranger and not name):
        raise FacestreamError("give photos, folders, videos or a camera; or --stranger and --name")
    from stream.people import enrolment
    from stream.people.review import enrol_strangers
    from stream.store.gallery import Gallery

    opened = Gallery(gallery, recogniser)
    if stranger and name:
        added = {name: enrol_strangers(sightings, stranger, name, opened)}
    else:
        settings = Settings(cascade=cascade, aligner=aligner)
        added = enrolment.enrol(*paths or (), name=name, gallery=opened, settings=settings)
    for person, faces in added.items():
        typer.echo(f"Enrolled {person} from {faces} face(s)")
    typer.echo(f"{opened.path} holds {len(opened.people())} in all")


@app.callback(invoke_without_command=True)
def people(context: typer.Context, gallery: options.GalleryFile = None) -> None:
    """List, rename, remove or forget enrolled people."""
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
    context: typer.Context, name: str, new_name: str, gallery: options.GalleryFile = None
) -> None:
    """Give a person another name. Logs keep the old one."""
    _gallery(context, gallery).rename(name, new_name)
    typer.echo(f"Renamed {name} to {new_name}")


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
    typer.echo(f"Not touched: {', '.join(others)}, frames CSVs, videos, snapshots and reports.")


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
