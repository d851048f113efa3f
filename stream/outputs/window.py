"""The window, its keys and snapshots.

OpenCV's windows run in a process of their own. There they cannot hang on PyAV's X libraries, end
the run by aborting when the display is dead, or hold up a frame.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import datetime
from enum import Enum, auto
from functools import cache
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from stream.core.errors import FacestreamError
from stream.core.private import private_file, private_folder
from stream.core.safe_files import StrPath, writing
from stream.outputs.lettering import render_text
from stream.outputs.typing_line import TypingLine

Picture = NDArray[np.uint8]


class Key(Enum):
    QUIT = auto()
    PAUSE = auto()
    SNAPSHOT = auto()
    ENROL = auto()


_ESCAPE = 27
_ENTERS = (10, 13)
_KEYS = {ord("q"): Key.QUIT, ord(" "): Key.PAUSE, ord("s"): Key.SNAPSHOT, ord("e"): Key.ENROL}
_KEYS |= {ord(chr(code).upper()): key for code, key in _KEYS.items()} | {_ESCAPE: Key.QUIT}
_LARGEST_SHOWN = (1280, 960)
_START_TIMEOUT_S = 15
"""A display that has not answered by then counts as absent."""


class _Screen:
    """Our end of the window process."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("window_process.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for us to handle
        )
        self._sending = threading.Lock()
        self.codes: SimpleQueue[int] = SimpleQueue()
        self.is_gone = False
        assert self._process.stdout
        watchdog = threading.Timer(_START_TIMEOUT_S, self._process.kill)
        watchdog.daemon = True
        watchdog.start()
        self.works = bool(self._process.stdout.readline())
        watchdog.cancel()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, title: str, picture: Picture | None) -> None:
        assert self._process.stdin
        with self._sending, suppress(OSError, ValueError):  # its end shows as QUIT
            shape = None if picture is None else picture.shape
            self._process.stdin.write(json.dumps([title, shape]).encode() + b"\n")
            self._process.stdin.write(b"" if picture is None else picture.tobytes())
            self._process.stdin.flush()

    def _listen(self) -> None:
        with suppress(OSError), self._process:
            for line in self._process.stdout or ():
                with suppress(ValueError):
                    self.codes.put(int(line))
            self.is_gone = True
            self.codes.put(_ESCAPE)


@cache
def _screen() -> _Screen:
    return _Screen()


def has_display() -> bool:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        return False
    return _screen().works


def poll_key() -> Key | None:
    """The next key pressed in any window, without waiting. A closed window is QUIT."""
    screen = _screen()
    with suppress(Empty):
        while True:
            if key := _KEYS.get(screen.codes.get_nowait()):
                return key
    return Key.QUIT if screen.is_gone else None


class Window:
    """Appears with the first picture shown. Windows are told apart by their titles."""

    def __init__(self, title: str) -> None:
        if _screen.cache_info().currsize and _screen().is_gone:
            _screen.cache_clear()
        if not has_display():
            raise FacestreamError("there is no display to open a window on")
        self._title = title.encode(errors="replace").decode()
        self._screen = _screen()

    def show(self, picture: Picture) -> None:
        self._screen.send(self._title, _shrunk(picture))

    def ask_name(self, picture: Picture) -> str | None:
        """Wait for a name to be typed over this picture; None if cancelled or left empty."""
        picture, line = _shrunk(picture), TypingLine()
        while not self._screen.is_gone:
            self.show(_with_prompt(picture, line.text))
            code = self._screen.codes.get()
            if code == _ESCAPE or code in _ENTERS:
                self.show(picture)
                return None if code == _ESCAPE else line.text.strip() or None
            line.press(code)
        return None

    def close(self) -> None:
        self._screen.send(self._title, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def save_snapshot(picture: Picture, folder: StrPath) -> Path:
    """Save a BGR picture under a new name, for its owner's eyes only."""
    stem = f"snapshot-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (Path(folder, f"{stem}-{number}.jpg") for number in count(1))
    path = next(path for path in paths if not path.exists())
    private_folder(folder)
    with writing(path):
        private_file(path).write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())
    return path


def _shrunk(picture: Picture) -> Picture:
    scale = min(_LARGEST_SHOWN[0] / picture.shape[1], _LARGEST_SHOWN[1] / picture.shape[0])
    if scale >= 1:
        return picture
    smoothing = cv2.INTER_AREA if scale <= 0.5 else cv2.INTER_LINEAR
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=smoothing)


def _with_prompt(picture: Picture, typed: str) -> Picture:
    prompted = picture.copy()
    height, width = picture.shape[:2]
    size = max(12, width // 30)
    bottom = height
    for ink in (
        render_text("Enter enrols, Esc cancels", size * 2 // 3),
        render_text(f"Name: {typed}|", size),
    ):
        ink = ink[:bottom, -width:]
        bar = prompted[bottom - len(ink) : bottom]
        bar //= 4
        np.maximum(bar[:, : ink.shape[1]], ink[..., None], out=bar[:, : ink.shape[1]])
        bottom -= len(ink)
    return prompted
