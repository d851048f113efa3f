"""When a recording began, and the times of its frames."""

import struct
import time
from datetime import datetime
from pathlib import Path, PurePosixPath

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import beep_time_s, card, noise, read_frames, write_video
from record_helpers import read_rows
from scenes import facestream, film, picture, still

import stream
from stream.core.clocks import UnclearDate
from stream.core.spelled_dates import series_of, stamp_in_path

LOCAL, IN_UTC = "2026-03-04T09:15:00", "2026-03-04T09:15:00+00:00"
IN_BERLIN = "2026-03-04T09:15:00+01:00"
STAMPED = {"creation_time": "2026-03-04T09:15:00Z"}


@pytest.fixture
def in_berlin(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("a process cannot change its zone here")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield
    time.tzset()


def began(path, **settings):
    return read_frames(path, settings=stream.Settings(**settings))[0].clock


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("door_20260304_091500.mp4", LOCAL),
        ("VID20260304091500.mp4", LOCAL),
        ("2026_0304_091500_001F.MP4", LOCAL),
        ("NVR_ch1_main_20260304091500_20260304092000.dav", LOCAL),
        ("192.168.1.64_01_20260304091500000.mp4", LOCAL),
        ("RecM01_20260304_091500_091530_6D28808_1A468F9.mp4", LOCAL),
        ("01-20260304091500-0100.avi", LOCAL),
        ("2026-03-04T09-15-00.mp4", LOCAL),
        ("2026-03-04 09-15.mkv", LOCAL),
        ("2026-03-04-09h15m00s.mkv", LOCAL),
        ("Screen Recording 2026-03-04 at 9.15.00\u202fAM.mov", LOCAL),
        ("Bildschirmaufnahme 2026-03-04 um 09.15.00.mov", LOCAL),
        ("WIN_20260304_09_15_00_Pro.mp4", LOCAL),
        ("Mar 4, 2026 9.15.00 PM.mp4", "2026-03-04T21:15:00"),
        ("04-Mar-2026_12-15-00am.mp4", "2026-03-04T00:15:00"),
        ("25.03.2026 09.15.00.mp4", "2026-03-25T09:15:00"),
        ("Door 3-25-2026, 09.15.00 GMT+1.mp4", "2026-03-25T09:15:00+01:00"),
        ("Door - 2026-03-04 - 09.15.00+0000.mp4", IN_UTC),
        ("Door - 2026-03-04 - 09.15.00-0500.mp4", "2026-03-04T09:15:00-05:00"),
        ("Cam1.20260304_091500Z.mp4", IN_UTC),
        ("PXL_20260304_091500000.TS.mp4", IN_UTC),
        ("GMT20260304-091500_Recording.mp4", IN_UTC),
        ("door-1772615700.000000-k3j9x2.mp4", IN_UTC),
        ("2026-03-04/09/door/15.00.mp4", IN_UTC),
        ("2026-03-04/001/dav/09/09.15.00-09.20.00[M][0@0][0].dav", LOCAL),
        ("2026-03-04/09-15-00.mp4", LOCAL),
        ("2026/03/04/091500.mp4", LOCAL),
        ("record/20260304/09/15.mp4", LOCAL),
        ("2026Y03M04D09H/15M00S60.mp4", LOCAL),
        ("2020-01-01/door_20260304_091500.mp4", LOCAL),
        ("IMG_0412.MOV", None),
        ("ch01_00000000123000000.mp4", None),
        ("1234567890.mp4", None),
        ("clip_20261399_091500.mp4", None),
    ],
)
def test_paths_as_recorders_spell_them(path, expected):
    stamp = stamp_in_path(PurePosixPath("/videos", path))
    assert (stamp and stamp.moment.isoformat()) == expected


@pytest.mark.parametrize(
    "path",
    [
        "03-04-2026 09.15.00.mp4",
        "260304_091500.mp4",
        "VID-20260304-WA0001.mp4",
        "VID_20260304_0001.mp4",
        "2026-03-04/000001.mp4",
        "2026-03-04/01/05.mp4",
        "Export 2026-03-04 09.15.00/clip7.mp4",
    ],
)
def test_paths_that_could_mislead(path):
    with pytest.raises(UnclearDate):
        stamp_in_path(PurePosixPath("/videos", path))


MOMENTS = st.datetimes(datetime(2001, 1, 1), datetime(2099, 1, 1)).map(
    lambda moment: moment.replace(microsecond=0, fold=0)
)
SPELLINGS = st.sampled_from(
    [
        "/ch{n}_%Y%m%d%H%M%S_%Y%m%d%H%M59.dav",
        "/%Y-%m-%d_%H-%M-%S_cam{n}.mp4",
        "/%Y-%m-%d/%H/door{n}/%M.%S.mp4",
        "/%Y-%m-%d/00{n}/dav/%H/%H.%M.%S-%H.%M.59[R][0@0][0].dav",
        "/cam{n}/%Y/%m/%d/%H-%M-%S.mp4",
        "/cam{n}/%d %b %Y %I.%M.%S %p.mp4",
    ]
)


@given(SPELLINGS, MOMENTS, MOMENTS)
def test_any_moment_is_read_back_and_a_camera_keeps_its_series(spelling, moment, other):
    def path(when, camera):
        return PurePosixPath(when.strftime(spelling).format(n=camera))

    assert stamp_in_path(path(moment, 1)).moment.replace(tzinfo=None) == moment
    assert series_of(path(moment, 1)) == series_of(path(other, 1)) != series_of(path(moment, 2))


@pytest.mark.parametrize(
    ("name", "tags", "settings", "expected"),
    [
        ("a.mp4", STAMPED, {}, IN_UTC),
        ("a.mp4", STAMPED, {"timezone": "local"}, IN_BERLIN),
        ("a.mp4", STAMPED, {"timezone": "asia/tokyo"}, "2026-03-04T09:15:00+09:00"),
        ("a.mp4", STAMPED, {"start": "5 March 2026 10:00"}, "2026-03-05T10:00:00+01:00"),
        ("a.mp4", {}, {"start": "2026-03-04 09:15", "timezone": "UTC"}, IN_UTC),
        ("a.mp4", STAMPED | {"com.android.version": "14"}, {}, "2026-03-04T09:14:59.600+00:00"),
        ("a.mp4", STAMPED | {"make": "NIKON CORPORATION"}, {}, IN_BERLIN),
        ("a.mp4", STAMPED | {"comment": "GoPro AVC encoder"}, {}, IN_BERLIN),
        ("20200101_000000.mp4", STAMPED, {}, IN_UTC),
        ("20260304_091500.mp4", STAMPED, {}, IN_BERLIN),
        ("20260304_091500.mp4", {"creation_time": "1970-01-01T00:00:01Z"}, {}, IN_BERLIN),
    ],
)
def test_the_best_evidence_wins(in_berlin, tmp_path, name, tags, settings, expected):
    options = {"movflags": "use_metadata_tags"} if len(tags) > 1 else {}
    path = write_video(tmp_path / name, metadata=tags, muxer_options=options)
    assert began(path, **settings) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("03-04-2026 09.15.00.mp4", "day or its month first"),
        ("20261025_023000.mp4", "when the clocks change"),
        ("20260329_023000.mp4", "when the clocks change"),
    ],
)
def test_an_unclear_date_is_left_empty_with_its_cause(tmp_path, caplog, name, cause):
    assert began(write_video(tmp_path / name), timezone="Europe/Berlin") is None
    (warning,) = caplog.messages
    assert name in warning and cause in warning


@pytest.mark.parametrize(
    "settings",
    [{"start": "03/04/2026 09:15"}, {"start": "09:15"}, {"timezone": "Mars"}, {"rate": 0}],
    ids=str,
)
def test_an_unclear_option_is_refused(settings):
    with pytest.raises(stream.FacestreamError, match=f"--{next(iter(settings))}"):
        stream.Settings(**settings)


def test_a_camcorders_frames_have_its_date(in_berlin, tmp_path):
    raw = Path(write_video(tmp_path / "a.h264", options={"bf": "0"})).read_bytes()
    table = bytes(range(1, 17)) + b"MDPM" + bytes.fromhex("02 1802202603 1904091501")
    message = b"\0\0\1\6\5" + bytes([len(table)]) + table + b"\x80"
    first_picture = raw.index(b"\0\0\1\x65")
    (tmp_path / "a.h264").write_bytes(raw[:first_picture] + message + raw[first_picture:])
    assert began(tmp_path / "a.h264").isoformat() == "2026-03-04T09:15:01+01:00"


def write_dav(path, times_s):
    """Each frame has a header with the date, 2026-03-04 09:15 and on, and the milliseconds."""
    raw = write_video(path.with_suffix(".h264"), [card()] * len(times_s), options={"bf": "0"})
    with av.open(raw) as container, open(path, "wb") as file:
        for number, (time_s, packet) in enumerate(zip(times_s, container.demux(), strict=False)):
            minute, second = divmod(15 * 60 + int(time_s), 60)
            date = 26 << 26 | 3 << 22 | 4 << 17 | 9 << 12 | minute << 6 | second
            size, kind = 40 + packet.size, 0xFD if packet.is_keyframe else 0xFC
            fields = kind, number, size, date, round(1000 * time_s) % 65536, 8
            file.write(struct.pack("<4sB3xIIIHBx", b"DHAV", *fields))
            file.write(bytes([0x80, 0, 20, 15, 0x81, 0, 8, 25]) + bytes(packet))
            file.write(struct.pack("<4sI", b"dhav", size))
    return path


@pytest.mark.parametrize("suffix", ["ts", "mpg", "mkv", "dav"])
def test_a_recorder_that_stores_only_motion_keeps_its_times(tmp_path, caplog, suffix):
    times_s = [start + n / 25 for start in (0, 300, 2000) for n in range(25)]
    path = tmp_path / f"a.{suffix}"
    if suffix == "dav":
        write_dav(path, times_s)
        assert began(path, timezone="Europe/Berlin") == datetime.fromisoformat(IN_BERLIN)
    else:
        pictures = noise(75)
        write_video(path, pictures, times_s=times_s, options={"bf": "0", "g": "25"})
    assert [frame.time_s for frame in read_frames(path)] == pytest.approx(times_s, abs=0.045)
    late = read_frames(path, chooser=lambda stretch: stretch.end_s > 1000)
    assert late[-1].time_s == pytest.approx(times_s[-1], abs=0.045)
    assert not caplog.messages


def test_one_damaged_timestamp_is_no_gap(tmp_path):
    with (
        av.open(write_video(tmp_path / "a.mkv", [card()] * 50, options={"bf": "0"})) as whole,
        av.open(str(tmp_path / "a.ts"), "w") as damaged,
    ):
        video = damaged.add_stream_from_template(whole.streams.video[0])
        for number, packet in enumerate(packet for packet in whole.demux() if packet.size):
            packet.stream, packet.dts = video, packet.pts
            packet.pts += 500_000 * (number == 20)
            damaged.mux(packet)
    times_s = [frame.time_s for frame in read_frames(tmp_path / "a.ts")]
    assert times_s == pytest.approx(np.arange(50) / 25, abs=0.045)


def test_recordings_that_were_strung_together_have_no_gap(tmp_path):
    parts = [
        write_video(tmp_path / f"{first_s}.ts", times_s=first_s + np.arange(10) / 25)
        for first_s in (80_000, 0)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    assert read_frames(tmp_path / "a.ts")[-1].time_s == pytest.approx(0.76, abs=0.1)


def test_a_gap_stays_in_the_labelled_video(here, gallery):
    times_s = [start + n / 25 for start in (0, 300) for n in range(25)]
    write_video("a.ts", still(2, ("s1", 50)), times_s=times_s, sound="aac", sound_s=1)
    facestream("run", "a.ts", "--output", "out.mp4", "--gallery", gallery.path)
    spans = [(row["start_s"], row["end_s"]) for row in read_rows("visits.csv")]
    assert np.array(spans, float).ravel() == pytest.approx([0, 0.96, 300, 300.96], abs=0.05)
    assert read_frames("out.mp4")[-1].time_s == pytest.approx(300.96, abs=0.05)
    assert beep_time_s("out.mp4") == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.265", "libx265", {"x265-params": "log-level=none:vui-timing-info=0"}),
        ("a.mjpeg", "mjpeg", {}),
    ],
)
def test_a_raw_stream_without_timing(tmp_path, caplog, name, codec, options):
    muxer, pixels = ("hevc", "yuv420p") if codec == "libx265" else ("mjpeg", "yuvj420p")
    how = {"codec": codec, "options": options, "muxer": muxer, "pixel_format": pixels}
    path = write_video(tmp_path / name, [card()] * 150, **how)
    assert [frame.time_s for frame in read_frames(path)] == pytest.approx(np.arange(150) / 25)
    assert "states no frame rate" in caplog.text
    given_rate = read_frames(path, settings=stream.Settings(rate=10))
    assert [frame.time_s for frame in given_rate] == pytest.approx(np.arange(150) / 10)


@pytest.mark.parametrize("rate", [1, 0.1])
def test_a_time_lapse_with_its_true_rate(here, gallery, rate):
    shots = [picture(("s1", 50))] * 3 + [picture()] * 7 + [picture(("s3", 300))] + [picture()]
    film("a.mp4", shots, metadata=STAMPED)
    facestream("run", "a.mp4", "--rate", rate, "--gallery", gallery.path, "--output", "out.mp4")
    spans = [(r["name"], float(r["start_s"]), float(r["end_s"])) for r in read_rows("visits.csv")]
    assert spans == [("s1", 0, 2 / rate), ("s3", 10 / rate, 10 / rate)]
    assert len(read_frames("out.mp4")) == len(shots)


def test_a_zone_that_is_named_later_mends_a_folders_rows(here, gallery):
    film("in/a.mp4", still(1, ("s1", 50)), metadata=STAMPED)
    facestream("run", "in", "--gallery", gallery.path)
    facestream("run", "in", "--gallery", gallery.path, "--timezone", "Asia/Tokyo")
    assert "Skipping 1" in facestream("run", "in", "--gallery", gallery.path).stderr
    assert [row["start"] for row in read_rows("visits.csv")] == ["2026-03-04T09:15:00.000+09:00"]
