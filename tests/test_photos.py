import os
import subprocess
import sys

import numpy as np
import pillow_heif
import pytest
from media import CORNERS, card, corners_of
from PIL import ExifTags, Image

from stream.core.errors import FacestreamError
from stream.media.files import PHOTO_SUFFIXES, find_files
from stream.media.photos import read_colour, read_grey

PHOTO = Image.fromarray(card())
GREY_CORNERS = np.array(Image.fromarray(CORNERS).convert("L"))
STORED_FOR_ORIENTATION = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def save(photo, path, **options):
    if path.suffix == ".heic":
        pillow_heif.from_pillow(photo).save(path, **options)
    else:
        photo.save(path, **options)
    return str(path)


def assert_is_the_card(path):
    grey, colour = read_grey(path), read_colour(path)
    assert (grey.shape, colour.shape) == ((120, 160), (120, 160, 3))
    assert grey.dtype == colour.dtype == np.uint8
    np.testing.assert_allclose(corners_of(grey), GREY_CORNERS, atol=6)
    np.testing.assert_allclose(corners_of(colour), CORNERS, atol=8)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("Nguyễn 李.JPG", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.heic", "RGB"),
        ("a.avif", "RGB"),
        ("a.webp", "RGB"),
        ("a.ppm", "RGB"),
        ("a.bmp", "RGB"),
        ("a.tif", "CMYK"),
    ],
)
def test_formats(tmp_path, name, mode):
    photo = PHOTO.quantize() if mode == "P" else PHOTO.convert(mode)
    assert_is_the_card(save(photo, tmp_path / name))


def test_a_phones_jpeg_with_a_second_picture_inside(tmp_path):
    extras = {"format": "MPO", "save_all": True, "append_images": [PHOTO.resize((16, 12))]}
    assert_is_the_card(save(PHOTO, tmp_path / "a.jpg", **extras))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
@pytest.mark.parametrize("orientation", STORED_FOR_ORIENTATION)
def test_exif_orientations(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(STORED_FOR_ORIENTATION[orientation](card()))
    assert_is_the_card(save(stored, tmp_path / f"a.{suffix}", exif=exif.tobytes()))


def test_broken_exif_does_not_lose_the_photo(tmp_path):
    assert_is_the_card(save(PHOTO, tmp_path / "a.png", exif=b"Exif\0\0not exif at all"))


@pytest.mark.parametrize(
    ("name", "scale"), [("a.pgm", 1), ("a.pgm", 257), ("a.png", 257), ("a.png", 16), ("a.tif", 257)]
)
def test_grey_of_any_depth(tmp_path, name, scale):
    grey = np.array(PHOTO.convert("L"))
    stored = grey.astype(np.uint16) * scale if scale > 1 else grey
    path = save(Image.fromarray(stored), tmp_path / name)
    np.testing.assert_allclose(read_grey(path), grey, atol=1)
    np.testing.assert_allclose(read_colour(path)[..., 1], grey, atol=1)


def test_what_is_transparent_is_white(tmp_path):
    path = save(Image.new("LA", (8, 8), (0, 0)), tmp_path / "a.png")
    assert read_grey(path).min() == 255


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"words", "not a photo"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a photo"),
        (b"P5 100 100 255 cut off", "damaged"),
        (b"P5 16000 16000 255 ", "250 megapixels"),
        (b"P5 99999 99999 255 ", "250 megapixels"),
        (b"P5 16320 12240 255 ", "damaged"),
    ],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_photos(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(FacestreamError, match=rf"a\.jpg: .*{cause}"):
        read_grey(str(tmp_path / "a.jpg"))


def test_reading_a_jpeg_loads_no_video_or_heic_library(tmp_path):
    program = (
        "import sys, stream.media.photos; stream.media.photos.read_grey(sys.argv[1]);"
        "print({'av', 'pillow_heif'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, save(PHOTO, tmp_path / "a.jpg")]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_finding_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wanted = ["in/2.JPG", "in/10.png", "in/a/1.HeIc", "in/B.pgm", "in/李.jpg"]
    litter = ["in/.DS_Store", "in/._2.JPG", "in/Thumbs.db", "in/.cache/1.jpg", "in/notes.txt"]
    for name in wanted + litter:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    os.symlink("..", "in/a/loop")
    assert find_files(["./in/"], PHOTO_SUFFIXES) == [f"./{name}" for name in wanted]
    assert find_files(["in/notes.txt", "in/B.pgm"], PHOTO_SUFFIXES) == ["in/notes.txt", "in/B.pgm"]


@pytest.mark.parametrize(("name", "cause"), [("missing", "no such file"), (".", "no usable file")])
def test_finding_nothing(tmp_path, name, cause):
    (tmp_path / "Thumbs.db").touch()
    with pytest.raises(FacestreamError, match=cause):
        find_files([str(tmp_path / name)], PHOTO_SUFFIXES)
