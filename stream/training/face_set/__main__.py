"""Writes what `train-cascade` takes: python -m stream.training.face_set."""

import csv
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from PIL import Image
from typer import Argument

from cascades.training.examples import cut_out
from stream.media.photos import read_grey
from stream.training.face_set import held_back, retouching, sources
from stream.training.face_set.labels import Labeller, box_around
from stream.training.face_set.sources import Scene
from stream.training.labelled import BOX_COLUMNS

_FACE_SIDE = 52
"""More than any of the networks sees."""
_SCENE_PIXELS = 150_000
_MASKED_SHARE = 0.15
"""Of the faces with points, the share that is also learned with a mask drawn on."""
_MOST_VARIED = 2000


class FaceSet:
    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count()
        self._rows: list[list[object]] = [["file", *BOX_COLUMNS]]
        for part in ("faces", "backgrounds", "held-back"):
            (folder / part).mkdir(parents=True)

    def add_face(self, grey: np.ndarray, box: np.ndarray, weight: int = 1) -> None:
        """Training draws it `weight` times as often as another."""
        centre = box[:2] + box[2:] / 2
        if (centre >= 0).all() and (centre <= grey.shape[::-1]).all():
            picture, kept = cut_out(grey, box, _FACE_SIDE)
            self._rows += [[self._save("faces", picture, 85), *kept.round(2)]] * weight

    def add_background(self, grey: np.ndarray, is_held: bool) -> None:
        scale = min(np.sqrt(_SCENE_PIXELS / grey.size), 1)
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._save("held-back" if is_held else "backgrounds", small, 65)

    def add_scenes(self, scenes: Iterable[Scene]) -> None:
        for position, scene in enumerate(scenes):
            is_held = held_back.is_held_scene(position)
            self.add_background(retouching.without_faces(scene.grey, scene.outlines), is_held)
            for face in [] if is_held else scene.faces:
                self.add_face(scene.grey, face.box)

    def write_table(self) -> None:
        with (self._folder / "boxes.csv").open("w", newline="") as file:
            csv.writer(file).writerows(self._rows)

    def _save(self, part: str, grey: np.ndarray, quality: int) -> str:
        name = f"{part}/{next(self._numbers):06}.webp"
        Image.fromarray(grey).save(self._folder / name, quality=quality, method=2)
        return name


def main(
    clones: Annotated[Path, Argument(help="Holds a checkout of each repository in sources.py.")],
    data: Annotated[Path, Argument(help="Holds faces, backgrounds, profiles, masks and varied.")],
    output: Annotated[Path, Argument(help="A new folder.")],
) -> None:
    out, label = FaceSet(output), Labeller(clones / sources.LABELLER)
    rng = np.random.default_rng(0)
    for position, photo in enumerate(sources.plain_backgrounds(data)):
        out.add_background(read_grey(photo), held_back.is_held_scene(position))
    scenery = sorted((output / "backgrounds").iterdir())

    def add_in_a_scene(crop: np.ndarray, points: np.ndarray) -> None:
        grey, shift = retouching.in_a_scene(crop, read_grey(rng.choice(np.array(scenery))), rng)
        out.add_face(grey, box_around(points + shift))

    for grey, points in sources.faces_with_points(data):
        out.add_face(grey, box := box_around(points))
        if rng.random() < _MASKED_SHARE:
            out.add_face(retouching.with_a_mask(grey, box, points, rng), box)
    for crop, points in sources.profiles(data):
        out.add_face(crop, box_around(points))
        for _ in range(2):
            add_in_a_scene(crop, points)
    varied = sorted((data / "varied").glob("*.jpg"))
    varied = [each for each in varied if not held_back.is_held_varied(each)]
    for scene in sources.unlabelled(varied[:: len(varied) // _MOST_VARIED + 1], label, 128):
        for face in scene.faces:
            add_in_a_scene(scene.grey, face.points)
    masks = sorted(clones.glob("Real-World-Masked-Face-Dataset/RWMFD_part_1/*/*.jpg"))
    for grey, boxes in sources.mask_scenes(data):
        for box in boxes:
            out.add_face(grey, box, weight=2)
    for scene in sources.unlabelled(masks, label, 640):
        for face in scene.faces:
            out.add_face(scene.grey, face.box, weight=2)
    out.add_scenes(sources.wider(clones, label))
    flickr = sorted(clones.glob("Image-Text-Matching/data/images/*.jpg"))
    out.add_scenes(sources.unlabelled(flickr, label, 448))
    imagenet = sorted(clones.glob("imagenet-sample-images/*.JPEG"))
    out.add_scenes(sources.unlabelled(imagenet, label, 512))
    out.write_table()


if __name__ == "__main__":
    typer.run(main)
