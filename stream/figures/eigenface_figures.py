"""Draws the face space of a folder of people."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from stream.core.errors import FacestreamError
from stream.core.safe_files import StrPath, replace_file, writing
from stream.figures.eigenfaces import FaceSpace, fit_face_space
from stream.people.folders import read_crops

_FACES_IN_A_ROW = 8
_MOST_FACES = 2 * _FACES_IN_A_ROW


def draw_people_folder(people: str, output: StrPath) -> FaceSpace:
    if Path(output).resolve().is_relative_to(Path(people).resolve()):
        raise FacestreamError(
            f"{output} is inside {people}, where its pictures would be taken for a person's; "
            "choose another output"
        )
    crops, names = read_crops(people)
    if len(crops) < 3:
        raise FacestreamError(f"{people} has {len(crops)} usable face(s); eigenfaces need 3")
    space = fit_face_space(crops, names)
    save_figures(space, output)
    return space


def save_figures(space: FaceSpace, folder: StrPath) -> None:
    """The files are private, because they show people's faces."""
    shares = [f"{n}: {share:.1%}" for n, share in enumerate(space.variance_shares, 1)]
    numbers = [str(n + 1) for n in range(len(space.fisherfaces))]
    figures = {
        "mean-face": _faces("Mean face", [space.mean_face], [""]),
        "eigenfaces": _directions(
            "Eigenfaces, with their share of the variance", space.eigenfaces, shares
        ),
        "fisherfaces": _directions(
            "Fisherfaces" if numbers else "Fisherfaces need two people", space.fisherfaces, numbers
        ),
        "variance": _variance(space),
        "rebuilt": _rebuilt(space),
    }
    with writing(folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, figure in figures.items():
            replace_file(Path(folder, f"{name}.png"), _grey_png(figure), private=True)


def rebuild_table(space: FaceSpace) -> str:
    lines = ["components  variance  error (RMS)  compression"]
    for count, _, error, compression in space.rebuilds:
        variance = space.variance_shares[:count].sum()
        lines.append(f"{count:10}  {variance:8.1%}  {error:11.1f}  {compression:9,.0f}:1")
    return "\n".join(lines)


def _faces(title: str, faces: Sequence[np.ndarray], captions: Sequence[str]) -> Figure:
    columns = max(min(len(faces), _FACES_IN_A_ROW), 1)
    rows = -(-len(faces) // columns)
    caption_lines = 1 + max((caption.count("\n") for caption in captions), default=0)
    width = max(1.1 * columns, 0.1 * len(title))
    figure = Figure((width, 0.4 + rows * (1.3 + 0.15 * caption_lines)), layout="constrained")
    figure.suptitle(title, fontsize=11)
    for place, (face, caption) in enumerate(zip(faces, captions, strict=False), 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(face, cmap="gray", vmin=0, vmax=255)
        axes.set_title(caption, fontsize=8, pad=3)
        axes.set_axis_off()
    return figure


def _directions(title: str, directions: np.ndarray, captions: Sequence[str]) -> Figure:
    """Zero is mid-grey, and each picture is stretched to its own extremes."""
    faces = [127.5 * (1 + face / np.abs(face).max()) for face in directions[:_MOST_FACES]]
    return _faces(title, faces, captions)


def _rebuilt(space: FaceSpace) -> Figure:
    captions = [
        f"{count} values\n{compression:,.0f}:1\nerror {error:.1f}"
        for count, _, error, compression in space.rebuilds
    ]
    return _faces(
        "A face that was not fitted, rebuilt (error in grey levels, RMS)",
        [*(rebuild.face for rebuild in space.rebuilds), space.original],
        [*captions, f"{space.original.size:,} values\n1:1\noriginal"],
    )


def _variance(space: FaceSpace) -> Figure:
    explained = np.cumsum([0, *space.variance_shares])
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.add_subplot(title="Variance explained", xlabel="components", ylim=(0, 1.08))
    axes.plot(explained, color="black")
    for rebuild in space.rebuilds:
        point = (rebuild.components, explained[rebuild.components])
        axes.plot(*point, "o", color="black", markersize=4)
        label = f"{point[0]}: {point[1]:.0%}"
        axes.annotate(label, point, xytext=(4, -11), textcoords="offset points", fontsize=8)
    axes.set_xlim(0, 1.15 * len(space.variance_shares))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    return figure


def _grey_png(figure: Figure) -> bytes:
    coloured, grey = io.BytesIO(), io.BytesIO()
    figure.savefig(coloured, format="png", dpi=100)
    Image.open(coloured).convert("L").save(grey, "PNG")
    return grey.getvalue()
