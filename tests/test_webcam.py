"""The real command on FFmpeg's real V4L2 code, with webcam.c in the place of a driver."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from scenes import facestream, picture, start
from servers import tool

from stream.media.cameras import mode_options
from stream.media.modes import listing, modes_in

pytestmark = pytest.mark.timeout(120)
MODES = "1920x1080 at 30, 5; 1280x720 at 30, 10; 640x480 at 30"
A_MACS_LOG = """Supported modes:
  1920x1080@[15.000000 30.000000]fps
  720x1280@[15.000000 30.000000]fps
  1280x720@[1.000000 60.000240]fps
  640x480@[15.000000 30.000000]fps
"""
WINDOWS_LOG = """ Pin "Capture" (alternative pin name "0")
  pixel_format=yuyv422  min s=640x480 fps=5 max s=640x480 fps=30 (tv, bt470bg/bt709/unknown)
  pixel_format=yuyv422  min s=1280x720 fps=5 max s=1280x720 fps=10
  vcodec=mjpeg  min s=1280x720 fps=5 max s=1280x720 fps=30
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "webcam.so"
    source = Path(__file__).with_name("webcam.c")
    subprocess.run([tool("cc"), "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


@pytest.fixture
def plugged_in(driver, here):
    """The environment to run in. Freed memory is spoiled, so that using it shows."""
    Path("dev").mkdir()
    Path("dev/video0").touch()
    Path("dev/video1").touch()
    cv2.imwrite("frame.jpg", picture(("s1", 500), size=(1280, 720)))
    return os.environ | {"LD_PRELOAD": str(driver), "WEBCAM": str(here), "MALLOC_PERTURB_": "165"}


def read_until(stream, words):
    line = next(line for line in stream if words in line)
    return line.strip()


def interrupt(process):
    process.send_signal(signal.SIGINT)
    rest = process.communicate(timeout=30)[1]
    assert process.returncode == 0, rest


def test_it_is_listed_once_with_its_modes(plugged_in):
    assert facestream("cameras", env=plugged_in).stdout == f"0  HD Webcam  ({MODES})\n"
    refusal = facestream("run", "1", env=plugged_in, fails=True).stderr
    assert "no such camera; found 0 (HD Webcam)" in refusal


@pytest.mark.parametrize("trouble", ["unplugged", "silent", "stuck"])
def test_it_is_reported_and_opened_again(plugged_in, gallery, trouble):
    process = start("run", "camera:webcam", "--json", "--gallery", gallery.path, env=plugged_in)
    assert json.loads(read_until(process.stdout, "naming"))["name"] == "s1"
    assert Path("mode").read_text() == "MJPG 1280x720 30"
    Path(trouble).touch()
    cause = "no such device" if trouble == "unplugged" else "timed out"
    assert cause in read_until(process.stderr, "reconnecting")
    Path(trouble).unlink()
    read_until(process.stderr, "connected again")
    interrupt(process)


def test_raw_frames_outlive_the_camera_and_are_not_taken_slowly(plugged_in):
    Path("raw").touch()
    program = (
        "from stream.media.sources import open_source\n"
        "open_source('0').close()\n"
        "with open_source('0') as source:\n"
        "    frames = [frame for frame, _ in zip(filter(None, source), range(20))]\n"
        "print({int(frame.colour().mean()) // 8 for frame in frames})"
    )
    done = subprocess.run([sys.executable, "-c", program], env=plugged_in, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"{16}\n")
    assert Path("mode").read_text() == "YUYV 640x480 30"


def test_a_mode_that_it_lacks_gets_the_list(plugged_in):
    process = start("run", "0", "--size", "1000x700", env=plugged_in)
    assert read_until(process.stderr, "gives 1280x720 at 30").endswith(MODES)
    read_until(process.stderr, "nrol")  # Nobody is enrolled, which is said once the run is on.
    interrupt(process)
    Path("strict").touch()
    refusal = facestream("run", "0", "--size", "1000x700", env=plugged_in, fails=True).stderr
    assert refusal == f"error: 0: refuses that size or rate; it has {MODES}\n"


@pytest.mark.parametrize(
    ("driver_name", "log", "size", "rate", "expected"),
    [
        ("avfoundation", A_MACS_LOG, None, None, ("1280x720", "60.0002")),
        ("avfoundation", A_MACS_LOG, (640, 480), 20, ("640x480", "30")),
        ("avfoundation", "", None, None, ("1280x720", "30")),
        ("dshow", WINDOWS_LOG, None, None, ("1280x720", "30")),
        ("dshow", WINDOWS_LOG.partition("  vcodec")[0], None, None, ("640x480", "30")),
        ("dshow", WINDOWS_LOG, None, 15, ("1280x720", "15")),
    ],
)
def test_the_mode_that_other_systems_are_asked_for(driver_name, log, size, rate, expected):
    first = mode_options(modes_in(log), size, rate, driver_name)[0]
    assert first == dict(zip(("video_size", "framerate"), expected, strict=True))


def test_ranges_of_rates_are_listed():
    assert listing(modes_in(WINDOWS_LOG)) == "1280x720 at 5 to 30, 5 to 10; 640x480 at 5 to 30"
