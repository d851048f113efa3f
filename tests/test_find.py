"""`find` and its index, and reading quickly."""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from media import beep_time_s, read_frames, write_video
from record_helpers import column, read_rows
from scenes import RATE, SAMPLES, facestream, film, photo_path, picture, still

import stream
from stream.answers.find import indexing
from stream.answers.find.query import Query
from stream.answers.find.search import search
from stream.core.log_rows import LogRow
from stream.faces.recogniser import Recogniser
from stream.faces.vectors import unit
from stream.media.clips import Clip, cut_clips
from stream.store.index import Index, IndexedVisit

pytestmark = pytest.mark.usefixtures("here")
QUICK = stream.Settings(quick=True)


@pytest.fixture
def archive(here):
    shots = still(2, ("s5", 50)), still(1), still(1, ("s3", 50), ("s6", 300)), still(1)
    film("in/a.mp4", *shots, sound="aac", beep_s=3.5)
    film("in/later/b.mkv", still(1, ("s1", 50)))
    cv2.imwrite("in/later/<pair>.jpg", picture(("s6", 50), ("s3", 300, 3)))
    Path("in/broken.mp4").write_text("not a video")


def places(found):
    return sorted((Path(each.source).name, round(each.start_s)) for each in found.moments)


def test_every_output_of_the_command(archive, gallery):
    options = "--csv", "found.csv", "--clips", "clips", "--subtitles", "in", "--index", "i.db"
    done = facestream("find", "S3", "in", "--gallery", gallery.path, *options)
    assert "i.db. It holds their faces" in done.stderr
    assert "skipped in/broken.mp4" in done.stderr
    assert done.stdout.startswith("s3: 2 moment(s) among 6 faces")
    rows = read_rows("found.csv")
    assert list(rows[0]) == list(LogRow._fields)
    assert {(row["source"], row["name"], row["start_s"]) for row in rows} == {
        ("in/a.mp4", "s3", "3.000"),
        ("in/later/<pair>.jpg", "s3", "0.000"),
    }
    assert Path("in/a.srt").read_text() == "1\n00:00:03,000 --> 00:00:04,000\ns3\n\n"
    (clip,) = Path("clips").iterdir()
    assert len(read_frames(clip)) == pytest.approx(2 * RATE, abs=2)
    assert beep_time_s(clip) == pytest.approx(1, abs=0.06)
    page = Path("found.html").read_text()
    assert page.count("data:image/jpeg") >= 2
    assert "<pair>" not in page
    assert [Path(each).stat().st_mode & 0o077 for each in ("i.db", "found.html")] == [0, 0]


def test_a_photo_a_folder_and_a_name_find_the_same(archive, gallery):
    Path("who").mkdir()
    for number in range(3):
        shutil.copy(photo_path("s3", number), "who")
    for who in (photo_path("s3", 4), cv2.imread(str(photo_path("s3", 4))), "who", "s3"):
        assert places(stream.find(who, "in", gallery=gallery)) == [("<pair>.jpg", 0), ("a.mp4", 3)]
    assert places(stream.find(photo_path("s3", 4), "in/later")) == [("<pair>.jpg", 0)]
    assert places(stream.find(photo_path("s13"), "in")) == []


def test_only_what_is_new_is_read_and_what_is_gone_is_forgotten(archive, monkeypatch):
    os.remove("in/broken.mp4")
    who = photo_path("s5")
    index = stream.find(who, "in").index_path
    with monkeypatch.context() as patched:
        patched.setattr("stream.running.pools.pool_for", None)
        patched.setattr(indexing, "read_grey", None)
        os.rename("in/a.mp4", "in/moved.mp4")
        shutil.copy("in/moved.mp4", "in/z copy.mp4")
        assert places(stream.find(who, "in", settings=QUICK)) == [("moved.mp4", 0)]
        facestream("train-recogniser", SAMPLES / "orl")
        other = stream.Gallery(recogniser="recogniser.npz")
        found = stream.find(who, "in", gallery=other, settings=stream.Settings(false_accept=1))
        assert (found.moments[0].source, found.moments[0].start_s) == ("in/moved.mp4", 0)
    os.remove("in/z copy.mp4")
    film("in/moved.mp4", still(1), still(1, ("s5", 50)))
    found = stream.find(who, "in")
    assert (places(found), found.searched) == ([("moved.mp4", 1)], 4)
    assert index.read_bytes().count(b"JFIF") == 4


def test_an_interrupted_index_goes_on_where_it_was(archive):
    def interrupt(doing, share):
        if doing.startswith("2 of"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stream.find(photo_path("s5"), "in", on_progress=interrupt)
    os.remove("in/broken.mp4")
    assert "Reading 1 file(s)" in facestream("find", photo_path("s5"), "in").stderr


def test_a_photo_of_two_people_needs_a_choice(archive):
    arguments = "find", "in/later/<pair>.jpg", "in/a.mp4", "--csv", "found.csv", "--no-page"
    assert "--face 2 is at x 3" in facestream(*arguments, fails=True).stderr
    facestream(*arguments, "--face", 2)
    assert column("found.csv", "start_s") == ["3.000"]
    assert not Path("found.html").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("Nobody in", "Nobody: no such photo or folder, nor anyone in"),
        ("s3 absent", "absent: no such file"),
        ("s3 in/broken.mp4", "in/broken.mp4: "),
        ("s3 in --index in/broken.mp4", "cannot read the index"),
        ("s3 in --page in/broken.mp4", "is not a page"),
        ("s3 in --csv in/broken.mp4", "in/broken.mp4"),
        ("s3 in --csv visits.csv", "is a visit log"),
        ("s3 in --face 1", "--face chooses"),
    ],
)
def test_a_mistake_is_explained(archive, gallery, arguments, cause):
    Path(".visits.csv.record").touch()
    done = facestream("find", *arguments.split(), "--gallery", gallery.path, fails=True)
    assert cause in done.stderr
    assert Path("in/broken.mp4").read_text() == "not a video"


def test_the_bar_rises_with_the_crowd_and_with_a_camera_that_makes_people_alike():
    model, rng = Recogniser.load(), np.random.default_rng(0)
    who, crop = unit(rng.standard_normal(192)), [np.zeros((112, 92), np.uint8)]

    def sure_among(strangers, lift=0.0):
        cosines = np.array([0.9, 0.45, *rng.normal(lift, 0.09, strangers)])[:, None]
        across = rng.standard_normal((len(cosines), 192))
        faces = cosines * who + np.sqrt(1 - cosines**2) * unit(across - np.outer(across @ who, who))
        row = LogRow("", "", "", "", 0, 0, 1, 0, "")
        with Index("i.db", model).using(write=True) as index:
            reading = index.add("a", "", [IndexedVisit(row, face, crop) for face in faces])
            hits = search(index.embeddings([reading.id]), Query("", who), model.calibration, 0.01)
        return [hit.number for hit in hits.sure], 1 in [hit.number for hit in hits.possible]

    assert sure_among(50) == ([0, 1], False)
    assert sure_among(20_000) == ([0], True)
    assert sure_among(50, lift=0.25)[0] == [0]


def still_camera(path, codec, **options):
    """Empty but for a ticking clock, s3 from 12.4 s for 1.6 s, and s5 from 26 s for 1.2 s."""
    shots = still(12.4), still(1.6, ("s3", 50)), still(12), still(1.2, ("s5", 300)), still(6)
    pictures = [each.copy() for shot in shots for each in shot]
    for index, each in enumerate(pictures):
        cv2.putText(each, f"09:00:{index // RATE:02}", (380, 14), 0, 0.45, (255, 255, 255))
    return write_video(path, pictures, codec=codec, options={"g": "25", **options})


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.h264", "libx264"), ("a.avi", "mpeg4")],
)
def test_a_quick_reading_gives_the_same_visits_from_few_frames(gallery, name, codec):
    video = still_camera(name, codec, sc_threshold="0" if codec == "libx264" else "1000000000")

    def read(settings):
        results = list(stream.watch(video, gallery, settings))
        visits = [e.visit for r in results for e in r.events if e.kind == "departure"]
        frames = {r.frame.index: round(r.frame.time_s, 3) for r in results if r.frame}
        return [(v.name, round(v.start_s, 2), round(v.end_s, 2)) for v in visits], frames

    (whole, all_frames), (quick, frames) = read(stream.Settings()), read(QUICK)
    assert quick == whole == [("s3", 12.4, 13.96), ("unknown", 26, 27.16)]
    assert frames.items() <= all_frames.items()
    assert len(frames) < 0.33 * len(all_frames)


def test_a_quick_run_does_not_stand_in_for_a_whole_one(gallery):
    film("in/a.mp4", still(1, ("s3", 50)))
    run = "run", "in", "--gallery", gallery.path
    assert "Skipping" not in facestream(*run, "--quick").stderr + facestream(*run).stderr
    assert "Skipping 1" in facestream(*run, "--quick").stderr
    assert column("visits.csv", "name") == ["s3"]
    refused = facestream("run", "in/a.mp4", "--quick", "--output", "out.mp4", fails=True)
    assert "--quick leaves frames out" in refused.stderr


@pytest.mark.parametrize(("name", "sound"), [("a.mp4", "aac"), ("a.ts", "mp2"), ("a.mkv", "aac")])
def test_clips_are_exact_and_keep_their_sound(name, sound):
    shades = [np.full((64, 64, 3), index // 3, np.uint8) for index in range(750)]
    write_video(name, shades, sound=sound, beep_s=24.5, options={"g": "25"})
    cut_clips(name, [Clip(3.3, 4.3, Path("one.mp4")), Clip(24.01, 25.01, Path("two.mp4"))])
    for clip, shade in (("one.mp4", 27), ("two.mp4", 200)):
        frames = read_frames(clip)
        assert (len(frames), frames[0].time_s) == (25, pytest.approx(0, abs=0.03))
        assert frames[0].colour().mean() == pytest.approx(shade, abs=3)
    assert beep_time_s("two.mp4") == pytest.approx(0.48, abs=0.06)
