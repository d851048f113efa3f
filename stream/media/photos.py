"""Reads and writes photos, upright and with 8 bits a channel."""

from __future__ import annotations

import io
import os
import warnings
from contextlib import suppress
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from stream.core.errors import FacestreamError, UnusablePicture

MOST_PIXELS = 250_000_000
"""Above a 200-megapixel phone's photos."""

# Pillow's other formats include EPS, which it reads by running Ghostscript.
_FORMATS = ("JPEG", "PPM", "PNG", "BMP", "GIF", "WEBP", "TIFF", "AVIF")
Photo = str | os.PathLike[str] | io.BytesIO | Image.Image
_QUALITY = 95
_SAVED_AS = {".hif": ".heif", ".mpo": ".jpg"}

# Pillow's own limit is below a 200-megapixel phone's photos, and up to twice it only warns.
Image.MAX_IMAGE_PIXELS = MOST_PIXELS
warnings.filterwarnings("error", category=Image.DecompressionBombWarning)


def read_grey(source: Photo) -> NDArray[np.uint8]:
    return _read(source, "L")


def read_colour(source: Photo) -> NDArray[np.uint8]:
    """RGB."""
    return _read(source, "RGB")


def pixels_in(source: Photo) -> int:
    """From its header alone; 0 if that cannot be read, which reading it will explain."""
    try:
        with _open(source) as photo:
            return photo.width * photo.height
    except Exception:
        return 0


def is_still(path: str) -> bool:
    """Whether it is a photo, and no animation, by its header."""
    try:
        with _open(path) as photo:
            return photo.format != "GIF" or not getattr(photo, "is_animated", False)
    except Exception:
        return False


def colour_profile(path: str) -> bytes | None:
    """The ICC profile that goes with `read_colour`'s pixels, if the photo has one."""
    with _open(path) as photo:
        return photo.info.get("icc_profile") if photo.mode.startswith("RGB") else None


def encoded(rgb: NDArray[np.uint8], suffix: str, profile: bytes | None) -> bytes:
    """A photo in the format of that suffix, with no metadata but its colour profile."""
    if (suffix := _SAVED_AS.get(suffix.lower(), suffix.lower())) in (".heic", ".heif"):
        _load_heic_support()
    photo, file = Image.fromarray(rgb), io.BytesIO()
    photo = photo.convert("L") if suffix in (".pgm", ".pbm") else photo
    quality = {} if suffix in (".tif", ".tiff", ".gif") else {"quality": _QUALITY}
    try:
        photo.save(file, Image.registered_extensions()[suffix], icc_profile=profile, **quality)
    except (OSError, ValueError, RuntimeError) as error:
        raise UnusablePicture(f"cannot be written as {suffix}: {error}") from None
    return file.getvalue()


def _read(source: Photo, mode: Literal["L", "RGB"]) -> NDArray[np.uint8]:
    too_large = f"larger than the limit of {MOST_PIXELS // 10**6} megapixels"
    try:
        with _open(source) as photo:
            if photo.width * photo.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            photo.draft(mode, None)  # lets a JPEG skip its colour
            photo.load()
            with suppress(Exception):  # broken EXIF data is no reason to lose the photo
                ImageOps.exif_transpose(photo, in_place=True)
            return np.array(_converted(photo, mode))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        cause = too_large
    except UnidentifiedImageError:
        is_empty = isinstance(source, str | os.PathLike) and not os.path.getsize(source)
        cause = "the file is empty" if is_empty else "not a photo in a known format"
    except Exception as error:  # Pillow's decoders raise all kinds
        cause = getattr(error, "strerror", None) or f"damaged photo ({str(error).strip()})"
    raise FacestreamError(f"{photo_name(source)}: {cause}")


def photo_name(source: object, otherwise: str = "the picture") -> str:
    """What a message calls it."""
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else otherwise


def _open(source: Photo) -> Image.Image:
    if isinstance(source, Image.Image):
        return source.copy()  # Reading turns it upright, and then closes it.
    try:
        return Image.open(source, formats=_FORMATS)
    except UnidentifiedImageError:
        _load_heic_support()
        return Image.open(source, formats=["HEIF"])


@cache
def _load_heic_support() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)


def _converted(photo: Image.Image, mode: str) -> Image.Image:
    if photo.mode.startswith(("I", "F")):
        # Pillow would clip these. Scaling by the peak also suits 10 or 12 bits stored in 16.
        deep = np.nan_to_num(np.asarray(photo, np.float32)).clip(0)
        white = 2 ** np.ceil(np.log2(max(deep.max(), 1 if photo.mode == "F" else 256)))
        photo = Image.fromarray((deep * (256 / white)).clip(0, 255).astype(np.uint8))
    elif photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return photo if photo.mode == mode else photo.convert(mode)
