"""`facestream run`, as a user runs it."""

import json
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from media import read_frames
from record_helpers import column, read_rows
from scenes import COMMAND, camera, facestream, film, photo_path, picture, start, still
from servers import PASSWORD, Display, RtspServer, wait_until

import stream

pytestmark = pytest.mark.usefixtures("here")


def await_event(run, kind):
    return next(event for line in run.stdout if (event := json.loads(line))["event"] == kind)


def test_demo():
    for _ in range(2):
        assert "facestream-demo/labelled.mp4" in facestream("demo").stdout
    assert sorted(column("facestream-demo/visits.csv", "name")) == [
        "ORL 1",
        "ORL 11",
        "Webcam",
        "unknown",
    ]
    assert len(read_frames("facestream-demo/labelled.mp4")) == 180


def test_a_dated_recording_gives_the_log_frames_and_events(gallery):
    date = {"creation_time": "2024-05-06T07:08:09Z"}
    video = film("door.mp4", still(1), still(1, ("s3", 50)), metadata=date)
    options = "--gallery", gallery.path, "--frames", "frames.csv", "--json"
    done = facestream("run", video, *options, env=os.environ | {"TZ": "UTC"})
    (row,) = read_rows("visits.csv")
    assert (row["source"], row["name"], row["frames"]) == ("door.mp4", "s3", "25")
    assert (row["start"], row["start_s"]) == ("2024-05-06T07:08:10.000+00:00", "1.000")
    assert column("frames.csv", "frame") == [str(index) for index in range(25, 50)]
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each["event"] for each in events] == ["arrival", "naming", "departure"]
    assert events[-1]["visit"] == row["visit"]


def test_with_nobody_enrolled_everyone_is_unknown():
    videos = film("a.mp4", still(1, ("s3", 50))), film("b.mkv", still(1, ("s1", 50)))
    assert "nobody is enrolled" in facestream("run", *videos).stderr
    assert [(row["source"], row["name"]) for row in read_rows("visits.csv")] == [
        ("a.mp4", "unknown"),
        ("b.mkv", "unknown"),
    ]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("missing.mp4", "missing.mp4"),
        ("empty.mp4", "empty.mp4"),
        ("good.mp4 text.mp4", "text.mp4"),
        ("63", "63"),
        ("good.mp4 --gallery absent.db", "absent.db"),
        ("good.mp4 --gallery text.mp4", "text.mp4"),
        ("good.mp4 --log nowhere/visits.csv --output new.mp4", "nowhere/visits.csv"),
        ("good.mp4 --log good.mp4", "good.mp4"),
        ("good.mp4 --output good.mp4 --overwrite", "good.mp4"),
        ("good.mp4 --output text.mp4", "--overwrite"),
        ("good.mp4 --frames visits.csv", "visits.csv"),
        ("good.mp4 --cascade text.mp4", "text.mp4"),
        ("good.mp4 --min-size 8", "--min-size"),
        ("good.mp4 --false-accept 5", "--false-accept"),
    ],
)
def test_bad_input_is_one_error_before_any_work(here, arguments, named):
    film("good.mp4", still(0.5, ("s3", 50)))
    Path("empty.mp4").touch()
    Path("text.mp4").write_text("not a video\n" * 50)
    before = {path: path.read_bytes() for path in here.iterdir()}
    lines = facestream("run", *arguments.split(), fails=True).stderr.splitlines()
    assert len(lines) == 1
    assert named in lines[0]
    assert {path: path.read_bytes() for path in here.iterdir()} == before


def test_a_recordings_frames_carry_their_visits_final_names(gallery):
    blurred = [cv2.GaussianBlur(picture(("s3", 30)), (0, 0), sigma) for sigma in (5, 4, 3, 2, 1)]
    shots = still(0.28), blurred[:1] * 25, blurred, still(1, ("s3", 30)), still(1, ("s5", 30))
    video = film("in/a.mp4", *shots)
    live = [face.name for result in stream.watch(video, gallery) for face in result.faces]
    assert live.index("s3") > 20
    for run, source in enumerate((video, "in")):
        options = "--log", f"{run}.csv", "--frames", "frames.csv", "--sightings", f"seen-{run}"
        facestream("run", source, "--gallery", gallery.path, *options)
        assert column("frames.csv", "frame") == [str(index) for index in range(7, 87)]
        assert column("frames.csv", "name") == ["s3"] * 55 + ["unknown-1"] * 25
        assert column(f"{run}.csv", "frames") == ["55", "25"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_open_visit_reaches_the_log_however_the_run_ends(gallery, ending):
    run = start("run", camera("s3"), "--gallery", gallery.path, "--json", "--output", "out.mp4")
    await_event(run, "naming")
    wait_until(lambda: Path("out.mp4").exists() and Path("out.mp4").stat().st_size > 5000)
    run.send_signal(ending)
    assert "Traceback" not in run.communicate()[1]
    if ending == signal.SIGKILL:
        facestream("run", film("empty.mp4", still(0.2)))
    assert column("visits.csv", "name") == ["s3"]
    assert read_frames("out.mp4")


def test_several_sources_are_each_named_and_a_changed_gallery_is_picked_up(gallery):
    shutil.copy(gallery.path, "g.db")
    run = start("run", camera("s3"), camera("s5"), "--gallery", "g.db", "--json")
    assert await_event(run, "naming")["name"] == "s3"
    stream.enrol(photo_path("s5", 0), name="Eve", gallery=stream.Gallery("g.db"))
    assert await_event(run, "naming")["name"] == "Eve"
    run.terminate()
    run.communicate()
    rows = {row["source"]: row["name"] for row in read_rows("visits.csv")}
    assert (rows, run.returncode) == ({camera("s3"): "s3", camera("s5"): "Eve"}, 0)


def test_a_stream_that_dies_closes_its_visit_and_is_followed_when_it_returns(here, gallery):
    with RtspServer(here) as server:
        server.start([picture(("s3", 50))])
        run = start("run", server.url, "--gallery", gallery.path, "--json")
        try:
            await_event(run, "naming")
            server.kill()
            departure = await_event(run, "departure")
            assert departure["end_s"] - departure["start_s"] < 4
            server.start([picture(("s1", 50), size=(640, 360))])
            assert await_event(run, "naming")["name"] == "s1"
        finally:
            run.terminate()
            printed = "".join(run.communicate())
    assert column("visits.csv", "name") == ["s3", "s1"]
    assert PASSWORD not in printed + Path("visits.csv").read_text()


def test_the_window_takes_a_snapshot_enrols_and_quits(here):
    with Display() as display:
        run = start("run", camera("s5"), "--json", env=display.environment)
        try:
            await_event(run, "arrival")
            display.focus("facestream")
            display.press("space", "s", "space", "e", "e", "v", "e", "Return")
            assert await_event(run, "naming")["name"] == "eve"
            green = np.array([140, 225, 95])
            wait_until(lambda: (abs(display.screenshot() - green).max(axis=2) < 25).sum() > 300)
            display.press("q")
            assert run.wait(30) == 0
        finally:
            run.kill()
            run.communicate()
    assert column("visits.csv", "name") == ["eve"]
    assert [path.stat().st_mode & 0o777 for path in here.glob("snapshot-*")] == [0o600]


def test_a_terminal_gets_the_live_view_with_names_as_plain_text():
    stream.enrol(photo_path("s3"), name="[red]Ada")
    controller, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    run = subprocess.Popen([COMMAND, "run", camera("s3")], stderr=terminal, env=environment)
    shown = b""
    while b"[red]Ada" not in shown:
        shown += os.read(controller, 4096)
    run.terminate()
    assert run.wait() == 0
    assert all(heading in shown for heading in (b"frames/s", b"detect ms", b"recent visits"))


def test_without_libgl_the_user_is_told_what_to_install(here):
    Path("cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    done = facestream("demo", fails=True, env=os.environ | {"PYTHONPATH": str(here)})
    assert "apt install libgl1" in done.stderr
