"""Takes one person's face from each photo."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cascades.patches import Pyramid
from stream.faces.crops import cut_crops
from stream.faces.finder import FaceFinder, load_finder
from stream.faces.wide_crops import WideCrop
from stream.media.many_photos import map_photos
from stream.media.pictures import Picture, as_colour, as_grey


class Portrait(NamedTuple):
    """One person's crops from one photo or clip."""

    name: str
    file: str
    crops: np.ndarray
    wide_crops: Sequence[WideCrop | None]


def portrait_in(picture: Picture, name: str, file: str, finder: FaceFinder) -> Portrait:
    """Raises UnusablePicture if no face is clearly the one that it is of."""
    pyramid = Pyramid(as_grey(picture))
    points = finder.portrait_points(pyramid, file)
    wide = WideCrop.cut(as_colour(picture), points[0])
    return Portrait(name, file, cut_crops(pyramid, points), [wide])


def _crop(pyramid: Pyramid, points: np.ndarray) -> np.ndarray:
    return cut_crops(pyramid, points)[0]


def photo_portraits(
    files: Sequence[str], cut: Callable[[Pyramid, np.ndarray], np.ndarray] = _crop
) -> Iterator[tuple[str, np.ndarray]]:
    """Each file with its dominant face in grey. One without such a face is named and skipped."""
    finder = load_finder()

    def portrait(grey: np.ndarray) -> np.ndarray:
        pyramid = Pyramid(grey)
        return cut(pyramid, finder.portrait_points(pyramid))

    return map_photos(files, portrait)
