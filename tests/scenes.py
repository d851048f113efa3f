"""Stages videos from the sample photos, and runs the real command."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from media import write_video

SAMPLES = Path(__file__).parent.parent / "samples"
COMMAND = str(Path(sys.executable).with_name("facestream"))
LAUNCH = [COMMAND] if Path(COMMAND).exists() else [sys.executable, "-m", "stream.cli"]
RATE = 25
PEOPLE = sorted(path.name for path in (SAMPLES / "orl").iterdir())


def photo_path(person, number=4):
    return sorted((SAMPLES / "orl" / person).iterdir())[number]


def photo(person, number=4):
    return cv2.imread(str(photo_path(person, number)))


def picture(*placed, size=(480, 240)):
    """Each of `placed` is (person, x) or (person, x, photo number); later ones are in front."""
    margin = 100
    canvas = np.full((size[1], size[0] + 2 * margin, 3), 70, np.uint8)
    for person, x, *number in placed:
        canvas[60:172, margin + round(x) :][:, :92] = photo(person, *number)
    return canvas[:, margin:-margin].copy()


def still(seconds, *placed):
    return [picture(*placed)] * round(seconds * RATE)


def film(path, *shots, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pictures = [each for shot in shots for each in shot]
    return write_video(path, pictures, rate=RATE, options={"preset": "ultrafast"}, **options)


def camera(person):
    """A live source that shows one photo for ever."""
    return f"lavfi:movie={photo_path(person)}:loop=0,setpts=N/25/TB,pad=320:240:100:60,realtime"


def facestream(*arguments, fails=False, **options):
    command = [*LAUNCH, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert bool(done.returncode) == fails, done.stderr
    return done


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*LAUNCH, *map(str, arguments)], text=True, **pipes, **options)
