"""Pictures that are on their side, upside down or squeezed."""

import os
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from media import card, read_frames, write_video
from PIL import Image
from record_helpers import read_rows
from scenes import facestream, film, photo, photo_path, picture, still

import stream
from stream.media.geometry import Shape

SIZE = (480, 270)


def scene(*placed):
    return picture(*placed, size=SIZE)


def squeezed(pixels, across, down):
    return cv2.resize(pixels, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)


def visits(path, gallery, **settings):
    events = stream.events(path, gallery, stream.Settings(**settings))
    return [(v.name, round(v.start_s, 1)) for kind, v, *_ in events if kind == "departure"]


SPOILED = {
    "turned 90°": np.rot90,
    "turned 180°": lambda pixels: np.rot90(pixels, 2),
    "turned 270°": lambda pixels: np.rot90(pixels, 3),
    "stretched from 240x270 to 480x270": lambda pixels: squeezed(pixels, 0.5, 1),
    "stretched from 960x270 to 960x540": lambda pixels: squeezed(pixels, 2, 1),
    "480x270 and turned 180°": lambda pixels: squeezed(np.rot90(pixels, 2), 0.5, 1),
}
LATE_COMERS = [scene()] * 160 + [scene(("s1", 50))] * 25 + [scene(("s1", 50), ("s3", 300))] * 25


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("remedy", SPOILED)
def test_it_is_put_right_from_the_first_face_and_reported(here, gallery, caplog, remedy, quick):
    path = film("a.mp4", map(SPOILED[remedy], LATE_COMERS))
    assert visits(path, gallery, quick=quick) == [("s1", 6.4), ("s3", 7.4)]
    (warning,) = caplog.messages
    assert remedy in warning


@pytest.mark.parametrize("size", [SIZE, (270, 480), (300, 300), (720, 240)])
def test_an_upright_picture_of_any_shape_is_left_alone(here, gallery, caplog, size):
    path = film("a.mp4", [picture(("s1", 50 + n), size=size) for n in range(30)])
    assert {(r.frame.width, r.frame.height) for r in stream.watch(path, gallery) if r.frame} == {
        size
    }
    assert not caplog.messages


def test_someone_lying_down_does_not_turn_the_camera_for_good(here, gallery):
    lying = scene()
    lying[150:242, 300:412] = np.rot90(photo("s3"))
    both = lying.copy()
    both[60:172, 50:142] = photo("s1")
    assert ("s1", 4) in visits(film("a.mp4", [lying] * 100, [both] * 100), gallery)
    assert "neither found nor hidden" in facestream("redact", "a.mp4", "-o", "b.mp4").stderr


def test_the_options_overrule(here, gallery, caplog):
    sideways = film("a.mp4", [np.rot90(scene(("s1", 50)))] * 25)
    assert visits(sideways, gallery, rotate=0) == []
    assert visits(sideways, gallery, rotate=90) == visits(sideways, gallery, rotate=-270) != []
    narrow = film("b.mp4", [squeezed(scene(("s1", 50)), 0.4, 1)] * 25)
    assert visits(narrow, gallery, aspect="16:9") == [("s1", 0)]
    assert not caplog.messages
    for wrong in ({"rotate": 45}, {"aspect": "wide"}, {"aspect": "16:0"}):
        with pytest.raises(stream.FacestreamError, match=f"--{next(iter(wrong))}"):
            stream.Settings(**wrong)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("tagged", range(4))
def test_a_shape_goes_on_top_of_what_the_file_says(tmp_path, tagged, mirrored):
    frame = read_frames(write_video(tmp_path / "a.mov", rotation=90 * tagged, mirrored=mirrored))[0]
    for turns in range(4):
        turned = frame.reshaped(Shape(90 * turns))
        np.testing.assert_array_equal(turned.colour(), np.rot90(frame.colour(), -turns))
        wide = frame.reshaped(Shape(90 * turns, 2))
        assert wide.grey.shape == np.rot90(np.hstack([frame.grey] * 2), turns).shape


@pytest.mark.parametrize(
    "command", [["run", "--blur", "all", "--no-window"], ["redact"]], ids=["run", "redact"]
)
def test_a_written_video_is_upright_throughout_and_its_faces_are_hidden(here, command):
    film("a.mp4", map(np.rot90, LATE_COMERS))
    done = facestream(command[0], "a.mp4", "--output", "out.mp4", *command[1:])
    assert done.stderr.count("turned 90°") == 1
    frames = read_frames("out.mp4")
    assert (len(frames), frames[0].width, frames[0].height) == (len(LATE_COMERS), *SIZE)
    assert not any(len(stream.detect(frame.colour(), threshold=0.8)) for frame in frames[158:])


def test_a_live_camera_on_its_side(gallery):
    filmed = f"movie={photo_path('s1')}:loop=0,setpts=N/25/TB,pad=320:240:100:60,transpose"
    namings = (e for e in stream.events(f"lavfi:{filmed}", gallery) if e.kind == "naming")
    assert next(namings).visit.name == "s1"


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_scan_on_its_side(here, gallery, turns):
    upright, inside = scene(("s1", 50), ("s3", 300)), np.zeros(SIZE[::-1], bool)
    inside[60:172, 50:142] = True
    cv2.imwrite("scan.png", np.rot90(upright, turns))
    faces = {face.name: face.box for face in stream.identify("scan.png", gallery)}
    x, y, w, h = faces["s1"]
    assert faces.keys() == {"s1", "s3"} and np.rot90(inside, turns)[int(y + h / 2), int(x + w / 2)]
    assert f"turned {90 * turns}°" in facestream("detect", "scan.png", "--csv", "a.csv").stderr
    assert len(read_rows("a.csv")) == 2
    stream.enrol(np.rot90(photo("s5", 0), turns), name="Ada", gallery="own.db")
    assert stream.identify(photo("s5", 0), "own.db")[0].name == "Ada"
    stream.redact("scan.png", output="hidden.png")
    assert not len(stream.detect("hidden.png", threshold=0.8))


def test_photos_of_every_name_are_found_and_bins_are_not(here):
    pillow_heif.register_heif_opener()
    kinds = {"a.gif": "GIF", "b.HIF": "HEIF", "c.mpo": "MPO", "d.jfif": "JPEG", "e": "PNG"}
    bins = ["#recycle", "@Recycle", "$RECYCLE.BIN", "Ada/#recycle", ".Trash-1000"]
    for folder in ["Ada", *bins]:
        os.makedirs(f"in/{folder}", exist_ok=True)
        for number, (name, kind) in enumerate(kinds.items()):
            Image.open(photo_path("s5", number)).convert("RGB").save(f"in/{folder}/{name}", kind)
    Path("in/Ada/notes.txt").write_text("notes")
    Path("in/Ada/README").write_text("notes")
    enrolled = facestream("enrol", "in", "--gallery", "g.db").stdout.splitlines()
    assert enrolled[0] == "Enrolled Ada from 5 face(s)"
    assert "holds 1 in all. Passed over 2 file(s)" in enrolled[1]
    closing = facestream("detect", "in", "--csv", "a.csv").stderr
    assert "in 5 photo(s)" in closing and "Passed over 2 file(s)" in closing
    assert len(stream.redact("in", output="out").written) == 5
    film("in/clip.mp4", still(0.2))
    write_video("in/moving.gif", [card(), card()[::-1]], codec="gif", pixel_format="rgb8")
    closing = facestream("run", "in").stderr.splitlines()[-1]
    assert closing.startswith("7 frames") and "Passed over 7 file(s)" in closing
