"""Writes a picture's segments: the picture in few colours, the label map and the palette."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zlib import Z_RLE

from PIL import Image, ImageDraw, ImageFont

from stream.core.safe_files import StrPath, refuse_to_replace, writing
from stream.figures.segments import Segments, segment_colours
from stream.media.photos import read_colour

_FILES = ("segmented.png", "labels.png", "palette.png", "palette.csv")
_SWATCH_HEIGHT = 28
_LEGEND_WIDTH = 170
_BAR_WIDTH = 310


def write_segments(photo: StrPath, count: int, folder: StrPath) -> Segments:
    segmented, labels, chart, table = paths = [Path(folder, name) for name in _FILES]
    for path in paths:
        refuse_to_replace(path, photo)
    segments = segment_colours(read_colour(photo), count)
    coloured = Image.fromarray(segments.labels)
    coloured.putpalette(segments.palette.tobytes())
    with writing(folder), ThreadPoolExecutor() as threads:
        Path(folder).mkdir(parents=True, exist_ok=True)
        pictures = (coloured, Image.fromarray(segments.labels))
        saving = threads.map(_save_quickly, pictures, (segmented, labels))
        _palette_chart(segments).save(chart)
        table.write_text(palette_csv(segments), encoding="utf-8")
        list(saving)
    return segments


def palette_csv(segments: Segments) -> str:
    lines = ["label,colour,red,green,blue,share\n"]
    for label, (colour, share) in enumerate(zip(segments.palette, segments.shares, strict=True)):
        red, green, blue = colour
        lines.append(f"{label},#{colour.tobytes().hex()},{red},{green},{blue},{share:.6f}\n")
    return "".join(lines)


def _save_quickly(picture: Image.Image, path: Path) -> None:
    picture.save(path, compress_level=1, compress_type=Z_RLE)


def _palette_chart(segments: Segments) -> Image.Image:
    size = (_LEGEND_WIDTH + _BAR_WIDTH + 8, _SWATCH_HEIGHT * len(segments.palette) + 4)
    chart = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(chart), ImageFont.load_default(14)
    for label, (colour, share) in enumerate(zip(segments.palette, segments.shares, strict=True)):
        top, code = label * _SWATCH_HEIGHT + 4, f"#{colour.tobytes().hex()}"
        draw.text((30, top + 4), str(label), "black", font, anchor="ra")
        draw.text((42, top + 4), code, "black", font)
        draw.text((_LEGEND_WIDTH - 10, top + 4), f"{share:.1%}", "black", font, anchor="ra")
        right = _LEGEND_WIDTH + max(_BAR_WIDTH * share / segments.shares[0], 8)
        draw.rectangle((_LEGEND_WIDTH, top, right, top + _SWATCH_HEIGHT - 5), code, "grey")
    return chart
