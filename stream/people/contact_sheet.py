"""Many crops on one picture, each over its caption."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from stream.core.errors import FacestreamError
from stream.core.safe_files import replace_file, writing

_COLUMNS = 8
_CELL = (108, 152)
_MARGIN = 8


def contact_sheet(crops: np.ndarray, captions: Sequence[str]) -> bytes:
    """A PNG, of grey or RGB crops that are 112×92."""
    columns, rows = min(len(crops), _COLUMNS), -(-len(crops) // _COLUMNS)
    size = columns * _CELL[0] + _MARGIN, rows * _CELL[1] + _MARGIN
    sheet = Image.new("L" if crops.ndim == 3 else "RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for index, (crop, caption) in enumerate(zip(crops, captions, strict=True)):
        x, y = index % _COLUMNS * _CELL[0] + _MARGIN, index // _COLUMNS * _CELL[1] + _MARGIN
        sheet.paste(Image.fromarray(crop), (x, y))
        pen.multiline_text((x, y + len(crop) + 2), caption, fill="black", font=font, spacing=2)
    sheet.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def write_face_sheet(crops: Mapping[str, np.ndarray], path: str) -> None:
    """Each over its key, for the owner's eyes only."""
    if not path.lower().endswith(".png"):
        raise FacestreamError(f"{path}: a sheet's name must end in .png")
    with writing(path):
        replace_file(path, contact_sheet(np.array(list(crops.values())), list(crops)), private=True)
