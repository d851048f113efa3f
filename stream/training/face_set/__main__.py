"""Writes what `train-cascade` and `train-aligner` take: python -m stream.training.face_set."""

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
from stream.training.aligner import POINT_COLUMNS
from stream.training.face_set import held_back, retouching, sources
from stream.training.face_set.labels import Face, Labeller, box_around
from stream.training.face_set.sources import Scene
from stream.training.labelled import BOX_COLUMNS

_FACE_SIDE = 52
"""More than any of the networks sees."""
_LEAST_ALIGNED = 36
"""The labeller's points on a smaller face are too rough to teach the aligner."""
_SCENE_PIXELS = 150_000
_MASKED_SHARE = 0.15
"""Of the faces with points, the share that is also learned with a mask drawn on."""
_MOST_VARIED = 2000


class FaceSet:
    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count()
        self.for_cascade: list[list[object]] = []
        self.for_aligner: list[list[object]] = []
        for part in ("faces", "backgrounds", "held-back"):
            (folder / part).mkdir(parents=True)

    def add_face(self, grey: np.ndarray, face: Face, weight: int = 1, aligned: bool = True) -> None:
        """The cascade draws it `weight` times as often as another, or never."""
        centre = face.box[:2] + face.box[2:] / 2
        if (centre < 0).any() or (centre > grey.shape[::-1]).any():
            return
        picture, box = cut_out(grey, face.box, _FACE_SIDE)
        row = [self._save("faces", picture, 85), *box.round(2)]
        self.for_cascade += [row] * weight
        if aligned and face.points is not None and face.box[2] >= _LEAST_ALIGNED:
            points = (face.points - face.box[:2]) / face.box[2:] * box[2:] + box[:2]
            labelled_by = "dataset" if face.exact else "model"
            self.for_aligner.append([*row, *points.ravel().round(2), labelled_by])

    def add_background(self, grey: np.ndarray, is_held: bool) -> None:
        scale = min(np.sqrt(_SCENE_PIXELS / grey.size), 1)
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._save("held-back" if is_held else "backgrounds", small, 65)

    def add_scenes(self, scenes: Iterable[Scene], aligned: bool = True) -> None:
        for position, scene in enumerate(scenes):
            is_held = held_back.is_held_scene(position)
            self.add_background(retouching.without_faces(scene.grey, scene.outlines), is_held)
            for face in [] if is_held else scene.faces:
                self.add_face(scene.grey, face, aligned=aligned)

    def write_tables(self) -> None:
        for name, columns, rows in [
            ("boxes.csv", [], self.for_cascade),
            ("points.csv", [*POINT_COLUMNS, "labelled_by"], self.for_aligner),
        ]:
            with (self._folder / name).open("w", newline="") as file:
                csv.writer(file).writerows([["file", *BOX_COLUMNS, *columns], *rows])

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
    plain = sorted((data / "backgrounds").glob("*/*"))
    plain = [each for each in plain if each.parent.name != "people-faces-blanked"]
    for position, photo in enumerate(plain):
        out.add_background(read_grey(photo), held_back.is_held_scene(position))
    scenery = sorted((output / "backgrounds").iterdir())

    def add_in_a_scene(crop: np.ndarray, face: Face, aligned: bool) -> None:
        assert face.points is not None
        grey, shift = retouching.in_a_scene(crop, read_grey(rng.choice(np.array(scenery))), rng)
        points = face.points + shift
        out.add_face(grey, Face(box_around(points), points, face.exact), aligned=aligned)

    for position, (source, grey, face) in enumerate(sources.faces_with_points(data)):
        # The cascade gets WIDER's faces from the whole photos, and with their authors' boxes.
        is_wider, aligned = source == "wider-val", not held_back.is_held_scene(position)
        out.add_face(grey, face, int(not is_wider), aligned)
        if face.points is not None and not is_wider and rng.random() < _MASKED_SHARE:
            masked = retouching.with_a_mask(grey, face.box, face.points, rng)
            out.add_face(masked, face, aligned=aligned)
    for crop, face in sources.profiles(data):
        out.add_face(crop, face)
        for _ in range(2):
            add_in_a_scene(crop, face, aligned=True)
    varied = sorted((data / "varied").glob("*.jpg"))
    varied = [each for each in varied if not held_back.is_held_varied(each)]
    for scene in sources.unlabelled(varied[:: len(varied) // _MOST_VARIED + 1], label, 128):
        for face in scene.faces:
            add_in_a_scene(scene.grey, face, aligned=False)
    masks = sorted(clones.glob("Real-World-Masked-Face-Dataset/RWMFD_part_1/*/*.jpg"))
    for scene in (*sources.mask_scenes(data, label), *sources.unlabelled(masks, label, 640)):
        for face in scene.faces:
            out.add_face(scene.grey, face, weight=2)
    out.add_scenes(sources.wider(clones, label))
    # Flickr8k's photos are squashed to squares, which would mislead the aligner.
    flickr = sorted(clones.glob("Image-Text-Matching/data/images/*.jpg"))
    out.add_scenes(sources.unlabelled(flickr, label, 448), aligned=False)
    imagenet = sorted(clones.glob("imagenet-sample-images/*.JPEG"))
    out.add_scenes(sources.unlabelled(imagenet, label, 512), aligned=False)
    out.write_tables()


if __name__ == "__main__":
    typer.run(main)
