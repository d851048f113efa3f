import gc
import os
import re
import shutil
import socket
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from media import CORNERS, card, corners_of, noise, read_frames, write_song, write_video

from stream.core.errors import FacestreamError
from stream.media.files import VIDEO_SUFFIXES
from stream.media.sources import is_live, open_source


def assert_shows(frame, corners, size, tolerance=12):
    assert (frame.width, frame.height) == size
    for picture in (frame.colour(), frame.canvas().colour()):
        assert picture.shape == (size[1], size[0], 3)
        np.testing.assert_allclose(corners_of(picture), corners, atol=tolerance)
    assert (frame.grey.shape, frame.grey.dtype) == (size[::-1], np.uint8)
    brightness = cv2.cvtColor(np.ascontiguousarray(corners), cv2.COLOR_BGR2GRAY)
    np.testing.assert_allclose(corners_of(frame.grey), brightness, atol=tolerance + 16)


def times_of(frames):
    return [frame.time_s for frame in frames]


@pytest.mark.parametrize("threaded", [True, False])
@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mov", "libx265", "yuv420p10le"),
        ("a.mkv", "libx264", "yuv444p"),
        ("full-range.mp4", "libx264", "yuvj420p"),
        ("rgb.mkv", "libx264rgb", "rgb24"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("b-frames.avi", "libx264", "yuv420p"),
        ("mjpeg.avi", "mjpeg", "yuvj422p"),
        ("webcam.avi", "rawvideo", "yuyv422"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("a.flv", "libx264", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.mpg", "mpeg2video", "yuv420p"),
        ("a.h264", "libx264", "yuv420p"),
        ("a.hevc", "libx265", "yuv420p"),
        ("a.gif", "gif", "rgb8"),
    ],
)
def test_every_format_gives_its_pictures_and_times(
    tmp_path, caplog, name, codec, pixel_format, threaded
):
    path = write_video(tmp_path / name, codec=codec, pixel_format=pixel_format)
    frames = read_frames(path, threaded=threaded)
    assert Path(name).suffix in VIDEO_SUFFIXES
    assert [frame.index for frame in frames] == list(range(10))
    assert times_of(frames) == pytest.approx(np.arange(10) / 25, abs=0.002)
    assert_shows(frames[-1], CORNERS, (160, 120), 60 if codec == "gif" else 12)
    assert not caplog.messages


def test_grey_video(tmp_path):
    path = write_video(tmp_path / "a.mkv", codec="ffv1", pixel_format="gray")
    grey_corners = cv2.cvtColor(cv2.cvtColor(CORNERS, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    assert_shows(read_frames(path)[0], grey_corners, (160, 120), 3)


def test_what_a_source_says_of_itself(tmp_path):
    path = write_video(tmp_path / "a.mp4", [card()] * 30, rate=Fraction(30000, 1001))
    with open_source(path) as source:
        assert (source.name, source.is_live, is_live(path)) == (path, False, False)
        assert source.frame_rate == pytest.approx(29.97, abs=0.001)
        assert source.duration_s == pytest.approx(1.001, abs=0.002)
        assert len(list(source)) == 30
        assert source.dropped == 0


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_phone_rotation_and_mirroring(tmp_path, quarters, mirrored):
    path = write_video(tmp_path / "a.mov", rotation=90 * quarters, mirrored=mirrored)
    expected = np.rot90(CORNERS, quarters)[:, :: -1 if mirrored else 1]
    assert_shows(read_frames(path)[-1], expected, (120, 160) if quarters % 2 else (160, 120))


@pytest.mark.parametrize(("rotation", "size"), [(0, (240, 120)), (90, (120, 240))])
def test_non_square_pixels(tmp_path, rotation, size):
    path = write_video(tmp_path / "a.mp4", pixel_aspect=Fraction(3, 2), rotation=rotation)
    assert_shows(read_frames(path)[0], np.rot90(CORNERS, rotation // 90), size)


def test_odd_size(tmp_path):
    path = write_video(tmp_path / "a.webm", [card((161, 121))], codec="libvpx-vp9")
    assert_shows(read_frames(path)[0], CORNERS, (161, 121))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("first_s", [0, 3600])
def test_variable_rate_from_any_first_timestamp(tmp_path, caplog, suffix, first_s):
    times_s = np.array([0, 0.04, 0.08, 0.5, 0.52, 2, 2.04, 2.3, 2.34, 2.38])
    path = write_video(tmp_path / f"a.{suffix}", times_s=first_s + times_s, options={"bf": "0"})
    assert times_of(read_frames(path)) == pytest.approx(times_s, abs=0.002)
    assert not caplog.messages


def test_spliced_recording_changes_size_and_keeps_counting(tmp_path):
    parts = [
        write_video(tmp_path / f"{width}.ts", [card((width, 120))] * 25) for width in (160, 320)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    frames = read_frames(tmp_path / "a.ts")
    assert times_of(frames) == pytest.approx(np.arange(50) / 25, abs=0.002)
    assert_shows(frames[24], CORNERS, (160, 120))
    assert_shows(frames[25], CORNERS, (320, 120))


def test_a_stream_that_appears_midway_is_passed_over(tmp_path):
    first = write_video(tmp_path / "1.ts", noise(300), options={"preset": "ultrafast"})
    second = write_video(tmp_path / "2.ts", [card()] * 25, sound="aac")
    (tmp_path / "a.ts").write_bytes(Path(first).read_bytes() + Path(second).read_bytes())
    assert len(read_frames(tmp_path / "a.ts")) == 325


def test_cover_art_is_not_the_video(tmp_path):
    frames = read_frames(write_video(tmp_path / "a.mp4", cover_art=True))
    assert [frame.width for frame in frames] == [160] * 10


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, None),
        ({"creation_time": "1970-01-01T00:00:01Z"}, None),
        ({"creation_time": "2024-05-06T07:08:09Z"}, datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)),
        (
            {
                "creation_time": "2025-01-01T00:00:00Z",
                "com.apple.quicktime.creationdate": "2024-05-06T09:08:09+0200",
            },
            datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC),
        ),
    ],
)
def test_clock_follows_the_recordings_date(tmp_path, tags, expected):
    options = {"movflags": "use_metadata_tags"} if len(tags) > 1 else {}
    path = write_video(tmp_path / "a.mov", metadata=tags, muxer_options=options)
    assert read_frames(path)[5].clock == (expected and expected + timedelta(seconds=0.2))


def test_grey_is_the_decoders_plane_and_outlives_its_source(tmp_path):
    frame = read_frames(write_video(tmp_path / "a.mp4"))[0]
    grey, before = frame.grey, frame.grey.copy()
    assert grey is frame.grey
    assert not grey.flags.owndata
    frame.canvas().y[:] = 0
    frame.colour()[:] = 0
    del frame
    gc.collect()
    read_frames(write_video(tmp_path / "b.mp4", noise(10)))
    np.testing.assert_array_equal(grey, before)


def test_stop_ends_the_iteration_without_a_warning(tmp_path, caplog):
    with open_source(write_video(tmp_path / "a.mp4", [card()] * 50)) as source:
        indices = []
        for frame in source:
            indices.append(frame.index)
            if frame.index == 2:
                source.stop()
    assert indices == [0, 1, 2]
    assert not caplog.messages


@pytest.mark.parametrize(
    ("name", "codec", "muxer_options"),
    [
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mkv", "libx264", {}),
        ("a.avi", "mpeg4", {}),
    ],
)
def test_cut_off_recording_gives_its_first_half(tmp_path, caplog, name, codec, muxer_options):
    path = tmp_path / name
    options = {"qp": "20", "qmin": "20", "qmax": "20"}
    write_video(path, noise(100), codec=codec, options=options, muxer_options=muxer_options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = read_frames(path)
    assert 45 <= len(frames) <= 52
    (warning,) = caplog.messages
    assert name in warning
    missing_s = float(re.search(r"the last (.+) s of 4.0 s are missing", warning)[1])
    assert missing_s == pytest.approx(2, abs=0.25)
    assert len(read_frames(path, threaded=False)) == len(frames)


@pytest.mark.parametrize("threaded", [True, False])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_damage_in_the_middle_is_skipped_and_reported(tmp_path, caplog, suffix, threaded):
    path = tmp_path / f"a.{suffix}"
    write_video(path, noise(100), options={"g": "10", "qp": "20"}, sound="aac")
    data = bytearray(path.read_bytes())
    hole = slice(len(data) * 4 // 10, len(data) * 5 // 10)
    data[hole] = bytes(len(data[hole]))
    path.write_bytes(data)
    frames = read_frames(path, threaded=threaded)
    assert 75 <= len(frames) < 100
    assert frames[-1].time_s == pytest.approx(3.96, abs=0.03)
    assert all(a < b for a, b in pairwise(times_of(frames)))
    (warning,) = caplog.messages
    lost_s = float(re.search(r"damaged: (.+) s along the way", warning)[1])
    assert lost_s == pytest.approx((100 - len(frames)) / 25, abs=0.1)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, caplog, suffix):
    assert len(read_frames(write_video(tmp_path / f"a.{suffix}", sound="aac", sound_s=3))) == 10
    assert not caplog.messages


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("missing.mp4", lambda path: None, "no such file"),
        ("empty.mp4", Path.touch, "empty"),
        ("folder.mp4", Path.mkdir, "is a directory"),
        ("words.mp4", lambda path: path.write_text("words " * 999), "not a video"),
        ("words.txt", lambda path: path.write_text("words\n" * 999), "not a video"),
        ("words.h264", lambda path: path.write_text("words " * 999), "not a video"),
        ("words.jpg", lambda path: path.write_text("words " * 999), "not a video"),
        ("song.m4a", write_song, "not a video"),
    ],
)
def test_what_is_no_video_is_refused_on_opening(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(FacestreamError, match=f"{name}: .*{cause}"):
        open_source(str(tmp_path / name))


@pytest.mark.parametrize(
    "name", ["a:b.mp4", "50%d.mp4", "concat:x", "pipe:0", "lavfi:x", "0", "Nguyễn 李.MP4"]
)
def test_any_file_name_is_just_a_file(tmp_path, monkeypatch, name):
    if ":" in name and os.name == "nt":
        pytest.skip("no file can be called that")
    monkeypatch.chdir(tmp_path)
    shutil.move(write_video("plain.mp4"), name)
    assert not is_live(name)
    assert len(read_frames(name)) == 10


def test_a_local_playlist_does_not_reach_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = tmp_path / "a.m3u8"
        playlist.write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        )
        with pytest.raises(FacestreamError, match=r"a\.m3u8"):
            open_source(str(playlist))
        with pytest.raises(BlockingIOError):
            server.accept()
