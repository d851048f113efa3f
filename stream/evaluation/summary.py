"""Evaluates a folder of people, and puts the result into words."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stream.core.cells import printable
from stream.core.errors import FacestreamError
from stream.core.safe_files import replace_file, writing
from stream.core.settings import Settings
from stream.evaluation.methods import classic_methods, default_method
from stream.evaluation.plots import confusion_plot, roc_plot
from stream.evaluation.trials import Trials, cross_validate
from stream.faces.recogniser import Recogniser
from stream.faces.vectors import templates
from stream.media.files import MEDIA_SUFFIXES
from stream.people.enrolment import take_portraits
from stream.people.folders import files_by_person
from stream.store.gallery import MOST_PEOPLE


def evaluate_folder(
    folder: str, output: str, compare: bool, settings: Settings, recogniser_file: str | None = None
) -> str:
    recogniser, by_person = (
        Recogniser.load(recogniser_file),
        files_by_person([folder], MEDIA_SUFFIXES),
    )
    if len(by_person) > MOST_PEOPLE:
        raise FacestreamError(f"{folder}: a gallery holds at most {MOST_PEOPLE} people")
    with writing(output):
        Path(output).mkdir(parents=True, exist_ok=True)
    # A copy of a photo would sit on both sides of a fold.
    unique = {
        each.crops.tobytes(): each for each in take_portraits(by_person, recogniser, settings)
    }
    files = [each.crops for each in unique.values()]
    names, people = np.unique([each.name for each in unique.values()], return_inverse=True)
    if len(names) < 2:
        raise FacestreamError(f"{folder}: needs two people or more")
    has_second_photos = len(files) > len(names)
    if compare and not has_second_photos:
        raise FacestreamError(f"{folder}: --compare needs two photos or clips of someone")

    methods = [*(classic_methods() if compare else []), default_method(recogniser)]
    results = {method.name: cross_validate(method, files, people, True) for method in methods}
    threshold, default = 1 - settings.false_accept, results["default"]
    plots = {"roc.png": roc_plot(results)} if has_second_photos else {}
    plots["confusion.png"] = confusion_plot(default, names.tolist(), threshold)
    for name, png in plots.items():
        with writing(output):
            replace_file(Path(output, name), png)

    skipped = sum(map(len, by_person.values())) - len(files)
    lines = [
        f"{len(names)} people, {len(files)} photos and clips; {skipped} unusable or copies",
        "",
    ]
    lines += _rates(default, settings.false_accept)
    if not has_second_photos:
        lines.append("  How often people get their own name takes a second photo of them.")
    labels = np.repeat(people, list(map(len, files)))
    lines += _lookalikes(templates(recogniser.embed(np.concatenate(files)), labels), names.tolist())
    if compare:
        lines += ["", f"{'':16}{'best guess right':>22}{'named at 1% strangers':>26}"]
        lines += [f"{'mirror images':16}{'without':>14}{'with':>8}{'without':>18}{'with':>8}"]
        for method in methods:
            plain, mirrored = cross_validate(method, files, people, False), results[method.name]
            lines.append(
                f"{method.name:16}{plain.right.mean():14.1%}{mirrored.right.mean():8.1%}"
                f"{plain.named_at(0.01):18.1%}{mirrored.named_at(0.01):8.1%}"
            )
    return "\n".join([*lines, "", f"Plots: {', '.join(str(Path(output, n)) for n in plots)}"])


def _rates(trials: Trials, false_accept: float) -> list[str]:
    named = trials.score >= 1 - false_accept
    enrolled = named[~trials.stranger]
    rows = {
        "Accuracy (named rightly)": enrolled & trials.right,
        "Misses (left unknown)": ~enrolled,
        "Given another's name": enrolled & ~trials.right,
        "False accepts (strangers named)": named[trials.stranger],
    }
    return [f"At --false-accept {false_accept:g}:"] + [
        f"  {label:32}{hits.mean():7.1%}  ({hits.sum()} of {len(hits)})"
        for label, hits in rows.items()
        if len(hits)
    ]


def _lookalikes(centres: np.ndarray, names: Sequence[str]) -> list[str]:
    first, second = np.triu_indices(len(names), 1)
    cosines = (centres @ centres.T)[first, second]
    return ["", "Most easily confused (1 is the same face):"] + [
        printable(f"  {cosines[at]:5.2f}  {names[first[at]]} and {names[second[at]]}")
        for at in np.argsort(-cosines)[:5]
    ]
