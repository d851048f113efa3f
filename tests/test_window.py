import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from media import CORNERS, card, corners_of
from servers import Display, wait_until

from stream.core.errors import FacestreamError
from stream.media.photos import read_colour
from stream.outputs.typing_line import TypingLine
from stream.outputs.window import save_snapshot

pytestmark = pytest.mark.timeout(90)

# PyAV before OpenCV is the order in which a window in the same process hangs.
VIEWER = """
import av, cv2, time
import numpy as np
from stream.outputs.window import Key, Window, poll_key

picture = np.full((1080, 1920, 3), (10, 200, 250), np.uint8)
with Window("Cửa 李") as window:
    while (key := poll_key()) is not Key.QUIT:
        window.show(picture)
        if key:
            print(key.name, flush=True)
        if key is Key.ENROL:
            print(window.ask_name(picture), flush=True)
        time.sleep(0.05)
"""
HAS_DISPLAY = "from stream.outputs.window import has_display; print(has_display())"


@pytest.fixture(scope="module")
def display():
    with Display() as display:
        yield display


@contextmanager
def viewer_on(display):
    command = [sys.executable, "-X", "utf8", "-c", VIEWER]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(command, env=display.environment, **pipes) as viewer:
        try:
            display.focus("^C")
            yield viewer
        finally:
            viewer.kill()


def ending_of(viewer):
    return viewer.stdout.read(), viewer.wait()


def test_the_picture_is_shown_and_keys_are_heard(display):
    with viewer_on(display) as viewer:
        wait_until(lambda: (display.screenshot() == (10, 200, 250)).all(2).sum() > 1200 * 700)
        display.press("space", "x", "s", "q")
        assert ending_of(viewer) == ("PAUSE\nSNAPSHOT\n", 0)


def test_a_name_is_typed_in_the_window(display):
    with viewer_on(display) as viewer:
        display.press("e", "Shift_L", "q", "s", "x", "BackSpace", "space", "U674E", "Return")
        display.press("e", "a", "Escape", "e", "Return", "Escape")
        assert ending_of(viewer) == ("ENROL\nQs 李\nENROL\nNone\nENROL\nNone\n", 0)


def test_closing_the_window_quits_even_at_the_prompt(display):
    with viewer_on(display) as viewer:
        display.press("e", "alt+F4")
        assert ending_of(viewer) == ("ENROL\nNone\n", 0)


def test_the_window_does_not_outlive_a_killed_program(display):
    with viewer_on(display):
        assert display.windows("^C")
    wait_until(lambda: not display.windows("^C"))


def test_losing_the_display_quits_in_good_order():
    with Display() as display, viewer_on(display) as viewer:
        display.close()
        assert ending_of(viewer) == ("", 0)


def test_has_display(display):
    with Display() as dead:
        pass
    for name, expected in [(display.name, "True"), (dead.name, "False"), ("", "False")]:
        environment = {**os.environ, "DISPLAY": name}
        run = subprocess.run(
            [sys.executable, "-c", HAS_DISPLAY], env=environment, capture_output=True, text=True
        )
        assert (run.stdout.strip(), run.stderr, run.returncode) == (expected, "", 0)


def test_a_callers_own_window_works_after_importing_our_sources(display):
    program = (
        "import stream.media.sources, cv2, numpy\n"
        "cv2.imshow('own', numpy.zeros((9, 9))); cv2.waitKey(1)"
    )
    run = subprocess.run([sys.executable, "-c", program], env=display.environment, timeout=60)
    assert run.returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="these are X's key codes")
@pytest.mark.parametrize(
    ("codes", "text"),
    [
        ([0xFFE1, -0x37, -0x37], "Éé"),
        ([0xFFE5, 0x61, 0xFFE1, 0x61, 0xFFE5, 0x61], "Aaa"),
        ([0xFE51, 0x65, 0xFE5A, 0xFFE1, 0x63], "éČ"),
        ([0x6F6, 0x6D6, 0x1B3, 0x1001EC5], "Жжłễ"),
        ([8, 0xFF51, 9, 0x61], "a"),
    ],
)
def test_key_codes_become_text(codes, text):
    line = TypingLine()
    for code in codes:
        line.press(code)
    assert line.text == text


def test_snapshots_are_private_and_never_replace_each_other(tmp_path):
    paths = {save_snapshot(card(), tmp_path / "ảnh") for _ in range(3)}
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o600] * 3
    np.testing.assert_allclose(corners_of(read_colour(paths.pop()))[..., ::-1], CORNERS, atol=6)


def test_a_snapshot_that_cannot_be_saved(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FacestreamError, match="file"):
        save_snapshot(card(), tmp_path / "file")
