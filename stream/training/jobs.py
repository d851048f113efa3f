"""Each training command, from files to a saved model and a few lines on how good it is."""

from collections.abc import Sequence
from pathlib import Path

from cascades.storage import check_replaceable
from cascades.training.plan import TrainingPlan
from stream.core.progress_bar import progress_bar
from stream.core.safe_files import replace_file, writing
from stream.faces import aligner, recogniser
from stream.training.labelled import read_backgrounds, read_objects


def cascade_job(objects: str, backgrounds: Sequence[str], output: Path, plan: TrainingPlan) -> str:
    from cascades.cascade import FORMAT_VERSION, KIND
    from cascades.training.portrait import draw_first_features
    from cascades.training.trainer import train_cascade

    check_replaceable(output, KIND, FORMAT_VERSION)
    with progress_bar() as report:
        report("reading the pictures", 0)
        scenes = read_backgrounds(backgrounds)
        examples = read_objects(objects, scenes)
        cascade, result = train_cascade(examples, scenes, output, plan, report)
    picture = output.with_name(f"{output.stem}-features.png")
    with writing(picture):
        replace_file(picture, draw_first_features(cascade.trees, examples))
    return (
        f"Wrote {output}, and its first features to {picture}\n"
        f"Of the examples held back, it finds {result.found} of {result.objects} objects, and "
        f"raises {result.false_alarms} false alarm(s) in {result.backgrounds} backgrounds"
    )


def aligner_job(faces: str, output: Path, effort: float, seed: int) -> str:
    from stream.training.aligner import mean_error, read_faces, train_aligner

    check_replaceable(output, aligner.KIND)
    training, held_back = read_faces(faces)
    with progress_bar() as report:
        trained = train_aligner(training, effort, seed, report)
    trained.save(output)
    if not held_back:
        return f"Wrote {output}"
    error = mean_error(trained, held_back)
    return f"Wrote {output}\nMean error on held-back faces: {error:.1%} of the eye distance"


def recogniser_job(
    folders: Sequence[str],
    varied: str | None,
    same_camera: Sequence[str],
    output: Path,
    features: str,
    filter_passes: float,
    seed: int,
) -> str:
    from stream.training.recogniser import (
        Material,
        read_people,
        read_varied,
        split,
        train_recogniser,
    )

    check_replaceable(output, recogniser.KIND, recogniser.FORMAT_VERSION)
    with progress_bar() as report:
        report("reading the photos", 0)
        material = Material(
            *split(read_people(folders)),
            read_varied(varied) if varied else (),
            [read_people([each]) for each in same_camera],
        )
        train_recogniser(material, features, filter_passes, seed, report).save(output)
    return f"Wrote {output}; give it to enrol, run, identify or evaluate with --recogniser"
