"""Changes a decoded picture's size and pixel format."""

import threading
from typing import Any

from av import VideoFrame
from av.video.reformatter import VideoReformatter


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.reformatter = VideoReformatter()


_own = _PerThread()


def converted(picture: VideoFrame, **wanted: Any) -> VideoFrame:
    """A frame's own `reformat` sets up a converter each time, and shares it between threads."""
    return _own.reformatter.reformat(picture, threads=1, **wanted)
