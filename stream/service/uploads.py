"""The photos that a request brings, and their limits."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from stream.core.errors import FacestreamError
from stream.media.photos import pixels_in
from stream.running.pools import available_cores

MOST_BYTES = 100_000_000
"""For a whole request: twenty photos from a phone."""
MOST_PHOTOS = 50
MOST_PIXELS = 65_000_000
"""For each photo. Decoding a larger one could exhaust a small computer."""

Result = TypeVar("Result")


class Upload(NamedTuple):
    name: str
    content: bytes

    def read_with(self, read: Callable[[bytes], Result]) -> Result:
        """An error names the file."""
        try:
            return read(self.content)
        except FacestreamError as error:
            cause = str(error).removeprefix("the picture: ")
            raise FacestreamError(f"{self.name}: {cause}") from None


class PhotoWork:
    """Runs it on as many threads as there are cores, which bounds the memory for pictures."""

    def __init__(self) -> None:
        self._threads = CapacityLimiter(available_cores())

    async def __call__(
        self, work: Callable[[list[Upload]], Result], files: Iterable[object]
    ) -> Result:
        photos = [each for each in files if isinstance(each, UploadFile) and each.size]
        if not photos:
            raise FacestreamError("no photo was sent")
        if len(photos) > MOST_PHOTOS:
            raise HTTPException(413, f"that is more than the limit of {MOST_PHOTOS} photos")
        return await to_thread.run_sync(
            lambda: work(list(map(_checked, photos))), limiter=self._threads
        )


def _checked(file: UploadFile) -> Upload:
    upload = Upload((file.filename or "the photo")[:200], file.file.read())
    if pixels_in(io.BytesIO(upload.content)) > MOST_PIXELS:
        limit = f"{MOST_PIXELS // 10**6} megapixels"
        raise HTTPException(413, f"{upload.name}: larger than the limit of {limit}")
    return upload
