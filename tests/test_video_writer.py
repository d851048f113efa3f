import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from media import CORNERS, beep_time_s, card, corners_of, noise, read_frames, write_video

from stream.core.errors import FacestreamError
from stream.media.sources import open_source
from stream.media.writer import VideoWriter

COPY_IN_A_PROCESS = """
import os, resource, sys
from stream.core.errors import FacestreamError
from stream.media.sources import open_source
from stream.media.writer import VideoWriter

spec, output, killed_at, room = sys.argv[1], sys.argv[2], *map(int, sys.argv[3:])
resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
try:
    with open_source(spec) as source, VideoWriter(output, source) as writer:
        for frame in source:
            writer.write(frame, frame.canvas())
            if frame.index == killed_at:
                os.kill(os.getpid(), 9)
except FacestreamError as error:
    sys.exit(str(error))
"""


def copy(spec, output, last=None, **options):
    with open_source(str(spec)) as source, VideoWriter(output, source, **options) as writer:
        for frame in filter(None, source):
            writer.write(frame, frame.canvas())
            if frame.index == last:
                break
    return output


def copy_in_a_process(spec, output, killed_at=-1, room=2**40):
    command = [sys.executable, "-c", COPY_IN_A_PROCESS, spec, output, str(killed_at), str(room)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "a.mp4"
    return write_video(path, noise(250, (96, 64)), sound="aac", options={"preset": "ultrafast"})


@pytest.mark.parametrize(
    ("name", "codecs"),
    [
        ("b.mp4", ["h264", "aac"]),
        ("b.MOV", ["h264", "aac"]),
        ("b.mkv", ["h264", "aac"]),
        ("b.webm", ["vp9", "opus"]),
    ],
)
def test_timing_and_colour_are_kept_in_what_browsers_play(tmp_path, caplog, name, codecs):
    times_s = [0, 0.04, 0.08, 0.5, 0.52, 2, 2.04, 2.3, 2.34, 2.38]
    original = write_video(tmp_path / "a.mkv", times_s=times_s, sound="flac")
    output = copy(original, tmp_path / name)
    frames = read_frames(output)
    assert [frame.time_s for frame in frames] == pytest.approx(times_s, abs=0.025)
    assert np.diff([frame.time_s for frame in frames]) == pytest.approx(np.diff(times_s), abs=0.002)
    np.testing.assert_allclose(corners_of(frames[-1].colour()), CORNERS, atol=8)
    with av.open(str(output)) as container:
        assert [stream.codec_context.name for stream in container.streams] == codecs
        assert container.streams.video[0].codec_context.pix_fmt == "yuv420p"
    assert not caplog.messages


@pytest.mark.parametrize(
    ("name", "codec", "sound", "first_s"),
    [
        ("a.mp4", "libx264", "aac", 0),
        ("a.mkv", "libx264", "aac", 100),
        ("a.ts", "libx264", "aac", 100),
        ("a.ts", "libx264", "mp2", 0),
        ("a.mov", "libx264", "pcm_s16le", 0),
        ("a.webm", "libvpx-vp9", "libopus", 0),
    ],
)
def test_sound_stays_in_step_with_the_picture(tmp_path, name, codec, sound, first_s):
    times_s = first_s + np.arange(50) / 25
    original = write_video(
        tmp_path / name, [card()] * 50, times_s=times_s, codec=codec, sound=sound, beep_s=1.5
    )
    output = copy(original, tmp_path / "b.mp4")
    assert beep_time_s(output) - read_frames(output)[0].time_s == pytest.approx(1.5, abs=0.03)


def test_sound_ends_with_a_picture_that_was_stopped(tmp_path, long_video):
    with av.open(str(copy(long_video, tmp_path / "b.mp4", last=24))) as container:
        assert container.duration / av.time_base == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("form", "size", "corners"),
    [
        ({"rotation": 90, "mirrored": True}, (120, 160), np.rot90(CORNERS)[:, ::-1]),
        ({"pixel_aspect": Fraction(2)}, (320, 120), CORNERS),
        ({"pixel_format": "yuvj420p"}, (160, 120), CORNERS),
        ({"codec": "png", "pixel_format": "rgb24"}, (160, 120), CORNERS),
        ({"pictures": [card((161, 121))], "pixel_format": "yuv444p"}, (162, 122), CORNERS),
    ],
)
def test_the_copy_looks_like_the_original(tmp_path, form, size, corners):
    frame = read_frames(copy(write_video(tmp_path / "a.mov", **form), tmp_path / "b.mp4"))[0]
    assert (frame.width, frame.height) == size
    np.testing.assert_allclose(corners_of(frame.colour()), corners, atol=8)


def test_colour_matrix_and_date_are_kept(tmp_path):
    original = write_video(
        tmp_path / "a.mp4",
        options={"colorspace": "bt709"},
        metadata={"creation_time": "2024-05-06T07:08:09Z"},
    )
    before, after = read_frames(original)[0], read_frames(copy(original, tmp_path / "b.mp4"))[0]
    assert after.clock == before.clock
    np.testing.assert_allclose(corners_of(after.colour()), corners_of(before.colour()), atol=4)


def test_a_later_size_is_fitted_between_bars(tmp_path):
    parts = [
        write_video(tmp_path / f"{width}.ts", [card((width, 120))] * 25, sound="aac")
        for width in (160, 320)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    frames = read_frames(copy(tmp_path / "a.ts", tmp_path / "b.mp4"))
    assert [frame.width for frame in frames] == [160] * 50
    picture = frames[-1].colour()
    assert picture[:24].max() < 16
    np.testing.assert_allclose(corners_of(picture[30:90]), CORNERS, atol=12)


def test_a_live_source_is_written_with_its_times(tmp_path):
    frames = read_frames(copy("lavfi:testsrc=rate=10:duration=1", tmp_path / "b.mp4"))
    assert frames[-1].time_s == pytest.approx(0.9, abs=0.25)
    assert frames[0].clock is not None


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm"])
def test_what_was_written_plays_after_a_kill(tmp_path, long_video, suffix):
    output = tmp_path / f"b.{suffix}"
    assert copy_in_a_process(long_video, output, killed_at=200).returncode == -9
    assert len(read_frames(output)) > 130
    assert beep_time_s(output) == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_running_out_of_room_is_explained_and_leaves_a_video(tmp_path, long_video, suffix):
    output = tmp_path / f"b.{suffix}"
    run = copy_in_a_process(long_video, output, room=150_000)
    assert run.stderr == f"{output}: cannot write the video: file too large\n"
    assert len(read_frames(output)) > 25


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_disk_that_is_already_full(tmp_path):
    (tmp_path / "b.mp4").symlink_to("/dev/full")
    with pytest.raises(FacestreamError, match=r"b\.mp4: .*no space left"):
        copy(write_video(tmp_path / "a.mp4"), tmp_path / "b.mp4", overwrite=True)


@pytest.mark.parametrize(
    ("name", "overwrite", "cause"),
    [
        ("b.gif", False, "must end in"),
        ("nowhere/b.mp4", False, "no such file"),
        ("old.mp4", False, "--overwrite"),
        ("folder.mp4", True, "is a directory"),
        ("a.mp4", True, "the one being read"),
        ("link.mp4", True, "the one being read"),
    ],
)
def test_bad_destinations_are_refused_untouched(tmp_path, name, overwrite, cause):
    original = write_video(tmp_path / "a.mp4")
    (tmp_path / "old.mp4").write_text("precious")
    (tmp_path / "folder.mp4").mkdir()
    (tmp_path / "link.mp4").symlink_to(original)
    before = {path: path.stat().st_size for path in tmp_path.iterdir()}
    with open_source(original) as source, pytest.raises(FacestreamError, match=cause):
        VideoWriter(tmp_path / name, source, overwrite=overwrite)
    assert {path: path.stat().st_size for path in tmp_path.iterdir()} == before


def test_nothing_changes_until_the_first_frame(tmp_path):
    original, old = write_video(tmp_path / "a.mp4"), tmp_path / "old:50%d.mp4"
    old.write_text("precious")
    with open_source(original) as source:
        VideoWriter(tmp_path / "new.mp4", source).close()
        VideoWriter(old, source, overwrite=True).close()
    assert not (tmp_path / "new.mp4").exists()
    assert old.read_text() == "precious"
    assert len(read_frames(copy(original, old, overwrite=True))) == 10


def test_a_gap_too_long_for_mp4_is_shortened(tmp_path):
    times_s = [0, 0.04, 100 * 86_400, 100 * 86_400 + 0.04]
    original = write_video(tmp_path / "a.mkv", [card()] * 4, times_s=times_s, options={"bf": "0"})
    assert copy_in_a_process(original, tmp_path / "b.mp4").returncode == 0
    assert len(read_frames(tmp_path / "b.mp4")) == 4


def test_a_live_outage_of_days_is_kept(tmp_path):
    frames = read_frames(write_video(tmp_path / "a.mp4"))
    for frame in frames[5:]:
        frame.time_s += 3 * 86_400
    with open_source("lavfi:testsrc") as live, VideoWriter(tmp_path / "b.mp4", live) as writer:
        for frame in frames:
            writer.write(frame, frame.canvas())
    written = [frame.time_s for frame in read_frames(tmp_path / "b.mp4")]
    assert written == pytest.approx([frame.time_s for frame in frames], abs=0.002)
