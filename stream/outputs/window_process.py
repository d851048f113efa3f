"""The program that owns the windows. `window.py` starts it, and says why it stands apart.

It reads JSON lines of [title, shape], each followed by the picture's bytes; no shape closes the
window. It prints an empty line once the display works, then each key's code, and ends when its
input or a window is closed.
"""

from __future__ import annotations

import json
import math
import os
import sys
import threading

import cv2
import numpy as np
from numpy.typing import NDArray

Pending = dict[str, NDArray[np.uint8] | None]

_FLAGS = cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL
_WAIT_MS = 4
_NO_KEY = -1


def _receive(pending: Pending) -> None:
    try:
        for title, shape in map(json.loads, sys.stdin.buffer):
            pixels = sys.stdin.buffer.read(math.prod(shape or [0]))
            pending[title] = shape and np.frombuffer(pixels, np.uint8).reshape(shape)
    finally:
        os._exit(0)


def _is_closed(title: str) -> bool:
    """A Mac's window has no close button, and counts as invisible while it is minimised."""
    return sys.platform != "darwin" and cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) < 1


def main() -> None:
    cv2.namedWindow("facestream", _FLAGS)
    cv2.destroyAllWindows()
    print(flush=True)
    pending: Pending = {}
    threading.Thread(target=_receive, args=(pending,), daemon=True).start()
    titles: set[str] = set()
    while not any(map(_is_closed, titles)):
        for title in list(pending):
            picture = pending.pop(title)
            if picture is not None:
                if title not in titles:
                    titles.add(title)
                    cv2.namedWindow(title, _FLAGS)
                    cv2.resizeWindow(title, picture.shape[1], picture.shape[0])
                cv2.imshow(title, picture)
            elif title in titles:
                titles.remove(title)
                cv2.destroyWindow(title)
        if (code := cv2.waitKeyEx(_WAIT_MS)) != _NO_KEY:
            print(code, flush=True)
        if not titles:
            threading.Event().wait(_WAIT_MS / 1000)  # with no window, OpenCV does not wait


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # the other thread holds standard input, which a normal exit would wait for
