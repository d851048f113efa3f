"""Builds the shipped recogniser from public photos: python -m stream.training.corpus --help."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from typer import Argument

from stream.core.errors import FacestreamError
from stream.core.progress_bar import progress_bar
from stream.faces.recogniser import SHIPPED_RECOGNISER, Recogniser
from stream.faces.vectors import unit
from stream.people.portraits import photo_portraits
from stream.training.corpus import lists, sources
from stream.training.corpus.sources import Photos
from stream.training.recogniser import (
    Material,
    People,
    level_and_calibrate,
    people_in,
    train_recogniser,
)

_FILTER_PASSES = 40


class Step(StrEnum):
    lists = "lists"
    score = "score"
    everything = "everything"


def main(
    step: Annotated[
        Step,
        Argument(help="Write the lists again; fit the score; or train the filters too, on a GPU."),
    ],
    clones: Annotated[Path, Argument(help="Holds a checkout of each repository in sources.py.")],
    data: Annotated[Path, Argument(help="Holds the unpacked people/ and varied/.")],
    output: Path = SHIPPED_RECOGNISER,
) -> None:
    web = sources.web_photos(clones, data / "people/train")
    varied = sources.varied_photos(data / "varied")
    if step is Step.lists:
        people, test = _templates(web), _templates(sources.named_folders(data / "people/test"))
        lists.list_merged(people)
        lists.list_dropped(people | _templates(varied[0] | varied[1]), test)
        return
    learning, held = lists.apply_lists(web)
    material = Material(
        _read(learning),
        _read(held),
        [_read(lists.apply_lists(part)[0]).wide for part in varied],
        [_read(sources.photos_in(copy, clones)) for copy in sources.ONE_CAMERA],
    )
    if step is Step.score:
        trained = level_and_calibrate(Recogniser.load().embed, material, np.random.default_rng(0))
    else:
        with progress_bar() as report:
            trained = train_recogniser(material, "learned", _FILTER_PASSES, 0, report)
    trained.save(output)


def _read(photos: Photos) -> People:
    return people_in([list(map(str, theirs)) for theirs in photos.values()])


def _templates(photos: Photos) -> dict[str, np.ndarray]:
    """Without levelling, so that the lists do not depend on the score that is fitted with them."""
    embed = Recogniser.load().embed.unlevelled()
    owners = {str(photo): person for person, theirs in photos.items() for photo in theirs}
    sums: dict[str, np.ndarray] = {}
    for file, crop in photo_portraits(list(owners)):
        sums[owners[file]] = sums.get(owners[file], 0) + embed(crop[None])[0]
    return {person: unit(total) for person, total in sums.items()}


if __name__ == "__main__":
    try:
        typer.run(main)
    except FacestreamError as error:
        raise SystemExit(f"error: {error}") from None
