import os
import re
import subprocess
import sys
import threading
import time
import traceback
from datetime import UTC, datetime
from itertools import islice, pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from media import CORNERS, card, corners_of, write_video
from servers import PASSWORD, RtspServer, free_port, http_server, wait_until

from stream.cli.cameras import cameras
from stream.core.errors import FacestreamError
from stream.media.cameras import Camera, describe_cameras, find_device, list_cameras
from stream.media.sources import is_live, open_source, source_name

pytestmark = pytest.mark.timeout(90)


def take(steps, count):
    return list(islice(filter(None, steps), count))


def assert_rising(frames):
    assert all(a.time_s < b.time_s and a.index < b.index for a, b in pairwise(frames))


@pytest.fixture
def rtsp(tmp_path):
    with RtspServer(tmp_path) as server:
        server.start([card()])
        yield server


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("rtsp://admin:pw@cam:554/a", "rtsp://admin@cam:554/a"),
        ("rtsp://admin:p@s/s#?:w@cam/a", "rtsp://admin@cam/a"),
        ("rtsp://admin:1234@cam/a", "rtsp://admin@cam/a"),
        ("rtsp://me@home.org:pw@cam/a", "rtsp://me@home.org@cam/a"),
        ("rtsp://[::1]:554/a", "rtsp://[::1]:554/a"),
        ("http://cam:81/v?user=me&pwd=p@w&ch=1", "http://cam:81/v?user=me&pwd=&ch=1"),
        ("https://cam/v?Access_Token=abc&api_key=d", "https://cam/v?Access_Token=&api_key=#TAG"),
        ("rtsp://cam/user=me&password=pw&channel=1", "rtsp://cam/user=me&password=&channel=1"),
        ("clips/key=a:b@c.mp4", "clips/key=a:b@c.mp4"),
    ],
)
def test_a_sources_name_has_no_secrets(spec, name):
    assert re.sub(r"#\w{5}$", "#TAG", source_name(spec)) == name


@pytest.mark.parametrize("spec", ["0", "/dev/video9", "camera:HD", "-", "lavfi:x", "RTSP://a/b"])
def test_what_is_live(spec):
    assert is_live(spec)


def test_rtsp_gives_pictures_with_the_wall_clock(rtsp, caplog):
    before = datetime.now(UTC)
    with open_source(rtsp.url) as source:
        frames = take(source, 10)
    assert source.is_live
    assert source.duration_s is None
    assert source.name == rtsp.url.replace(f":{PASSWORD}", "")
    assert before <= frames[0].clock <= frames[-1].clock <= datetime.now(UTC)
    assert_rising(frames)
    np.testing.assert_allclose(corners_of(frames[-1].colour()), CORNERS, atol=12)
    assert not caplog.messages


def test_rtsp_killed_comes_back_at_another_size(rtsp, caplog):
    with open_source(rtsp.url) as source:
        steps = iter(source)
        frames = take(steps, 5)
        rtsp.kill()
        silences = 0
        while silences < 6 or "refused" not in caplog.text:
            frame = next(steps)
            frames += [frame] if frame else []
            silences += frame is None
        rtsp.start([card((320, 180))])
        later = take(steps, 5)
    assert {(frame.width, frame.height) for frame in later} == {(320, 180)}
    assert_rising(frames + later)
    assert later[0].time_s - frames[-1].time_s > 1
    assert caplog.text.count("refused") == 1
    assert "connected again" in caplog.messages[-1]
    assert PASSWORD not in caplog.text


def test_rtsp_stalled_times_out_and_recovers(rtsp, caplog):
    with open_source(rtsp.url) as source:
        steps = iter(source)
        frames = take(steps, 5)
        with rtsp.stalled():
            while next(steps) or next(steps):
                pass
            during = []
            while "reconnecting" not in caplog.text:
                during.append(next(steps))
        frames += take(steps, 5)
    assert set(during) == {None}
    assert "timed out" in caplog.messages[0]
    assert_rising(frames)
    assert frames[-1].time_s > 4


def test_stop_ends_a_stalled_source(rtsp):
    with open_source(rtsp.url) as source, rtsp.stalled():
        threading.Timer(0.6, source.stop).start()
        assert list(source)[-1] is None


def test_rtsp_wrong_password(rtsp, capfd):
    wrong = PASSWORD[::-1]
    with pytest.raises(FacestreamError, match="wrong user name or password") as caught:
        open_source(rtsp.url_with(wrong))
    assert caught.value.__context__ is None
    assert wrong not in "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])


def test_a_stream_that_is_absent_at_the_start():
    with pytest.raises(FacestreamError, match=r"rtsp://me@127.*: connection refused"):
        open_source(f"rtsp://me:pw@127.0.0.1:{free_port()}/a")


@pytest.mark.parametrize(("status", "cause"), [(401, "wrong user name"), (404, "no such stream")])
def test_http_refusals(status, cause):
    with (
        http_server(lambda request: request.send_error(status)) as host,
        pytest.raises(FacestreamError, match=rf"^http://me@{host}/\?token=#\w+: .*{cause}"),
    ):
        open_source(f"http://me:pw@{host}/?token=abc")


def test_http_mjpeg_reconnects_and_keeps_to_the_clock(caplog):
    jpeg = cv2.imencode(".jpg", card())[1].tobytes()
    part = b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"

    def answer(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=x")
        request.end_headers()
        for _ in range(200):  # eight seconds, at the rate that FFmpeg assumes
            request.wfile.write(part % (len(jpeg), jpeg))
            time.sleep(0.002)

    with http_server(answer) as host, open_source(f"http://{host}/video") as source:
        frames = []
        for frame in filter(None, source):
            frames.append(frame)
            if frame.index > 200:
                source.stop()
    assert_rising(frames)
    assert "reconnecting" in caplog.messages[0]
    elapsed_s = frames[-1].arrived - frames[0].arrived
    assert frames[-1].time_s - frames[0].time_s == pytest.approx(elapsed_s, abs=1.3)


def test_a_file_over_http_is_a_recording(tmp_path):
    content = Path(write_video(tmp_path / "a.mkv")).read_bytes()

    def answer(request):
        request.send_response(200)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)

    with http_server(answer) as host, open_source(f"http://{host}/a.mkv") as source:
        assert not source.is_live
        assert len(list(source)) == 10


def test_a_slow_reader_gets_the_newest_frame_and_drops_are_counted():
    with open_source("lavfi:testsrc=rate=50:duration=1") as source:
        steps = iter(source)
        frames = take(steps, 1)
        wait_until(lambda: source.dropped >= 20)
        frames += filter(None, steps)
    assert frames[1].index > 20
    assert frames[-1].index == 49
    assert len(frames) + source.dropped == 50


def test_a_file_poured_into_a_pipe_loses_nothing(tmp_path):
    video = write_video(tmp_path / "a.ts", [card()] * 50, rate=1)
    program = (
        "from stream.media.sources import open_source\n"
        "with open_source('-') as source:\n"
        "    print(source.is_live, [round(frame.time_s) for frame in source if frame])"
    )
    run = subprocess.run(
        [sys.executable, "-c", program], input=Path(video).read_bytes(), capture_output=True
    )
    assert (run.stdout.decode(), run.stderr) == (f"True {list(range(50))}\n", b"")


def test_a_pipe_waits_for_a_reader_that_is_slower_than_its_frames(tmp_path):
    video = write_video(tmp_path / "a.h264", [card()] * 50)
    program = (
        "import time\n"
        "from stream.media.sources import open_source\n"
        "with open_source('-') as source:\n"
        "    print([time.sleep(0.09) or round(25 * f.time_s) for f in source if f])"
    )
    run = subprocess.run(
        [sys.executable, "-c", program], input=Path(video).read_bytes(), capture_output=True
    )
    assert run.stdout.decode().strip() == str(list(range(50)))


@pytest.mark.parametrize("path", ["snapshot.jpg", "cgi-bin/snapshot.cgi?channel=1"])
@pytest.mark.parametrize("states_length", [True, False])
def test_a_snapshot_address_is_asked_again_and_again_without_a_word(caplog, path, states_length):
    jpeg = cv2.imencode(".jpg", card())[1].tobytes()

    def answer(request):
        request.send_response(200)
        request.send_header("Content-Type", "image/jpeg")
        if states_length:
            request.send_header("Content-Length", str(len(jpeg)))
        request.end_headers()
        request.wfile.write(jpeg)

    with http_server(answer) as host, open_source(f"http://{host}/{path}", rate=10) as source:
        frames = take(source, 6)
        assert (source.is_live, source.problem, caplog.messages) == (True, None, [])
    assert_rising(frames)
    assert frames[-1].time_s > 0.35


def test_a_named_pipe_is_silent_then_ends(tmp_path):
    content = Path(write_video(tmp_path / "a.mkv", [card()] * 50)).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    heard_silence = threading.Event()

    def feed():
        with open(pipe, "wb", buffering=0) as sink:
            sink.write(content + bytes(4096))
            heard_silence.wait(60)

    threading.Thread(target=feed).start()
    frames = []
    with open_source(str(pipe)) as source:
        for frame in source:
            frames.append(frame) if frame else heard_silence.set()
    assert heard_silence.is_set()
    assert frames[-1].index == 49


@pytest.mark.parametrize("spec", ["987", "/dev/video987", "camera:Nonesuch"])
def test_an_absent_camera(spec):
    with pytest.raises(FacestreamError, match=f"{spec}: no such camera"):
        open_source(spec)


@pytest.mark.parametrize(
    ("driver", "devices", "expected"),
    [
        (
            "v4l2",
            [("/dev/video10", "B", "video"), ("/dev/video2", "A", "video")],
            [(2, "A", "/dev/video2"), (10, "B", "/dev/video10")],
        ),
        ("dshow", [("@m", "Mic", "audio"), ("@c", "A", "video")], [(0, "A", "video=@c")]),
        ("avfoundation", [("0", "A", "video"), ("0", "Mic", "audio")], [(0, "A", "0:none")]),
        ("avfoundation", [("0", "Capture screen 0", "video")], []),
    ],
)
def test_each_systems_devices_become_cameras(driver, devices, expected):
    infos = [av.DeviceInfo(name, title, False, [kind]) for name, title, kind in devices]
    assert describe_cameras(infos, driver) == expected


def test_a_camera_by_number_or_name():
    known = [Camera(900, "HD Cam", "a"), Camera(901, "HD Cam Pro", "b")]
    specs = ["901", "camera:hd cam", "camera:pro"]
    assert [find_device(spec, known) for spec in specs] == ["b", "a", "b"]
    with pytest.raises(FacestreamError, match=r"several cameras match; found 900 \(HD Cam\), 901"):
        find_device("camera:HD", known)


def test_the_cameras_command(capsys):
    cameras()
    expected = [camera.name for camera in list_cameras()] or ["No cameras found"]
    printed = capsys.readouterr().out
    assert all(words in printed for words in expected)
