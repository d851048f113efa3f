"""The commands that train models."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cascades.training.plan import TrainingPlan

Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model to write.")]
Effort = Annotated[float, Option(min=0.001, max=10, help="Scales the time spent training.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same model.")]
_DEFAULT = TrainingPlan()


class HaarFeatures(StrEnum):
    channels = "channels"
    haar = "haar"


_FACE_FEATURES = ("learned", "histograms", "morphology", "pixels")


def train_cascade(
    objects: Annotated[str, Argument(help="A CSV of file,x,y,w,h, or a folder of crops.")],
    backgrounds: Annotated[list[str], Argument(help="Folders of pictures without the object.")],
    output: Output = Path("cascade.npz"),
    features: Annotated[
        HaarFeatures, Option(help="Over gradient channels too, or over brightness alone.")
    ] = HaarFeatures.channels,
    min_hit_rate: Annotated[
        float, Option(min=0.5, max=1, help="The share of object windows that the trees keep.")
    ] = _DEFAULT.min_hit_rate,
    max_false_alarm: Annotated[
        float, Option(min=0, max=0.2, help="Boosting stops when this share of others passes.")
    ] = _DEFAULT.max_false_alarm,
    tilt: Annotated[
        float, Option(min=0, max=45, metavar="DEGREES", help="How far the object may lean.")
    ] = _DEFAULT.tilt,
    mirror: Annotated[bool, Option(help="Learn from mirror images too.")] = True,
    effort: Effort = 1,
    seed: Seed = 0,
) -> None:
    """Train a detector for any object. If interrupted, run the same command to resume."""
    from stream.training.jobs import cascade_job

    plan = TrainingPlan(features.value, min_hit_rate, max_false_alarm, tilt, mirror, effort, seed)
    typer.echo(cascade_job(objects, backgrounds, output, plan))


def train_aligner(
    faces: Annotated[str, Argument(help="A CSV of boxes and five points.")],
    output: Output = Path("aligner.npz"),
    effort: Effort = 1,
    seed: Seed = 0,
) -> None:
    """Train the network that finds eyes, nose and mouth."""
    from stream.training.jobs import aligner_job

    typer.echo(aligner_job(faces, output, effort, seed))


def train_recogniser(
    people: Annotated[list[str], Argument(metavar="DIR...", help="A folder for each person.")],
    output: Output = Path("recogniser.npz"),
    features: Annotated[
        str,
        Option(metavar="KIND", help=f"{', '.join(_FACE_FEATURES)}, or your own MODEL.onnx."),
    ] = "learned",
    filter_passes: Annotated[
        float, Option(min=0, help="Learn new filters, with PyTorch; 0 keeps the shipped ones.")
    ] = 0,
    varied: Annotated[
        str | None,
        Option(metavar="DIR", help="One photo each of people of all ages and origins."),
    ] = None,
    same_camera: Annotated[
        list[str] | None,
        Option(metavar="DIR", help="Other people, all before one camera, to calibrate on."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Fit the features and the PCA+LDA projection to a set of people."""
    if features not in _FACE_FEATURES and not features.lower().endswith(".onnx"):
        kinds = f"{', '.join(_FACE_FEATURES)} or an .onnx file"
        raise typer.BadParameter(f"{features!r} is not {kinds}", param_hint="--features")
    from stream.training.jobs import recogniser_job

    cameras = same_camera or []
    typer.echo(recogniser_job(people, varied, cameras, output, features, filter_passes, seed))
