"""`redact` and `--blur`, on real files."""

import os
import signal
from pathlib import Path

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from media import beep_time_s, read_frames
from PIL import Image, ImageCms
from scenes import facestream, film, picture, start, still
from servers import wait_until

import stream

pytestmark = pytest.mark.usefixtures("here")
PAIR = ("s3", 30), ("s5", 250)


def is_clear(grey, x):
    face = grey[105:150, max(x + 25, 0) : x + 65]
    return cv2.Laplacian(cv2.GaussianBlur(face, (0, 0), 1), cv2.CV_32F)[2:-2, 2:-2].std() > 1.8


def clear_in(grey):
    return [person for person, x in PAIR if is_clear(grey, x)]


def has_colour(frame):
    return np.ptp(frame.colour().astype(int), axis=2).max() > 40


def save_photo(path, *placed, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture(*placed)).save(path, **options)


@pytest.mark.parametrize(("options", "clear"), [((), []), (("--except", "S3"), ["s3"])])
def test_a_video_keeps_its_sound_and_loses_its_faces_and_place(gallery, options, clear):
    place = {"location": "+48.8577+002.2950/", "title": "At home"}
    film("in.mp4", still(1, *PAIR), sound="aac", metadata=place, cover_art=True)
    assert b"48.8577" in Path("in.mp4").read_bytes() or b"loci" in Path("in.mp4").read_bytes()
    facestream("redact", "in.mp4", "--output", "out.mp4", "--gallery", gallery.path, *options)
    frames = read_frames("out.mp4")
    assert [clear_in(frame.grey) for frame in frames] == [clear] * 25
    assert not any(map(has_colour, frames))
    assert beep_time_s("out.mp4") == pytest.approx(0.2, abs=0.03)
    with av.open("out.mp4") as copy:
        assert len(copy.streams) == 2
        assert not place.keys() & copy.metadata.keys()
    assert sorted(os.listdir()) == ["in.mp4", "out.mp4"]


def test_a_face_is_hidden_as_it_comes_in_and_goes_out():
    places = range(-55, 445, 5)
    film("in.mp4", [picture(("s5", x)) for x in places])
    stream.redact("in.mp4", output="out.mp4")
    frames = read_frames("out.mp4")
    assert [x for x, frame in zip(places, frames, strict=True) if is_clear(frame.grey, x)] == []


def test_no_cover_crosses_a_cut():
    empty = np.random.default_rng(0).integers(150, 256, (30, 60, 1), np.uint8).repeat(3, axis=2)
    empty = cv2.resize(empty, (480, 240), interpolation=cv2.INTER_NEAREST)
    film("in.mp4", [empty] * 10, still(0.4, *PAIR), [empty] * 10)
    stream.redact("in.mp4", output="out.mp4")
    frames = read_frames("out.mp4")
    for frame in frames[:10] + frames[20:]:
        assert np.abs(frame.colour().astype(int) - empty).max() < 40
        assert clear_in(frame.grey) == ["s3", "s5"]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
def test_a_photo_comes_out_upright_with_no_metadata_but_its_colours(gallery, suffix):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 3, "SecretCamera"
    exif[0x8825] = {1: "N", 2: (48.0, 51.0, 27.0)}
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    upside_down = Image.fromarray(picture(*PAIR)[::-1, ::-1])
    upside_down.save(f"in.{suffix}", exif=exif.tobytes(), icc_profile=profile)
    assert b"SecretCamera" in Path(f"in.{suffix}").read_bytes()
    stream.redact(f"in.{suffix}", output=f"out.{suffix}", clear=["s3"], gallery=gallery)
    assert b"SecretCamera" not in Path(f"out.{suffix}").read_bytes()
    with Image.open(f"out.{suffix}") as copy:
        assert clear_in(np.array(copy.convert("L"))) == ["s3"]
        assert not copy.getexif().get_ifd(0x8825)
        assert copy.info["icc_profile"] == profile


@pytest.mark.parametrize("degrees", [0, 30, -55])
def test_a_leaning_head_in_a_photo_is_hidden(degrees):
    turn = cv2.getRotationMatrix2D((296, 125), degrees, 1)
    cv2.imwrite("in.png", cv2.warpAffine(picture(("s5", 250)), turn, (480, 240)))
    stream.redact("in.png", output="out.png")
    assert not is_clear(cv2.imread("out.png", 0), 250)


def test_a_folder_keeps_its_layout_and_passes_over_what_is_bad():
    save_photo("in/day 1/a.JPG", *PAIR)
    film("in/day 1/a.avi", still(0.2, *PAIR))
    Path("in/notes.txt").write_text("not copied")
    for name in ("broken.jpg", "broken.mp4"):
        Path("in", name).write_text("neither")
    for _ in range(2):
        done = facestream("redact", "in", "--output", "in/public", "--overwrite")
        assert done.stderr.count("skipped in/broken") == 2
        copies = sorted(str(each) for each in Path("in/public").rglob("*.*"))
        assert copies == ["in/public/day 1/a.JPG", "in/public/day 1/a.avi.mp4"]
    assert clear_in(cv2.imread(copies[0], 0)) == clear_in(read_frames(copies[1])[0].grey) == []


def test_a_lost_face_is_listed_and_shown_as_in_the_copy():
    film("in.mp4", still(1, PAIR[1]), still(1))
    done = facestream("redact", "in.mp4", "-o", "out.mp4")
    assert "1  out.mp4, 0:01.0, at x 2" in done.stdout
    assert "a face was lost" in done.stdout
    assert not len(stream.detect("out.mp4.unsure.png", threshold=0.9))
    film("in.mp4", still(1, PAIR[1]))
    assert stream.redact("in.mp4", output="out.mp4", overwrite=True).unsure == []
    assert not Path("out.mp4.unsure.png").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a/x.png -o a/x.png --overwrite", "a/x.png is an input"),
        ("a -o a --overwrite", "is an input"),
        ("a/x.png -o b/x.png", "already exists"),
        ("a/x.png b/x.png -o out", "would both be written to out/x.png"),
        ("a -o out.png", "give a folder"),
        ("a/x.png -o out.mp4", "a photo's name must end in"),
        ("v.mp4 -o out.avi", "a video's name must end in"),
        ("v.mp4 -o text", "text: is not a folder"),
        ("text -o out.mp4", "text: "),
        ("absent.mp4 -o out.mp4", "absent.mp4: no such file"),
        ("v.mp4 -o text/out.mp4", "text/out.mp4"),
        ("v.mp4 -o out.mp4 --except Nobody", "nobody called 'Nobody'"),
        ("rtsp://me:secret@127.0.0.1:1/a -o out.mp4", "use run --blur"),
    ],
)
def test_a_mistake_is_one_error_and_changes_nothing(here, arguments, cause):
    for folder in "ab":
        save_photo(f"{folder}/x.png", *PAIR)
    film("v.mp4", still(0.2))
    Path("text").write_text("not a video")
    before = {path: path.is_file() and path.read_bytes() for path in here.rglob("*")}
    error = facestream("redact", *arguments.split(), fails=True).stderr.splitlines()[-1]
    assert cause in error
    assert "secret" not in error
    assert {path: path.is_file() and path.read_bytes() for path in here.rglob("*")} == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_copy_leaves_nothing(ending):
    clip = Path(film("clip.h264", still(1, *PAIR))).read_bytes()
    Path("clip.h264").write_bytes(clip * 600)
    run = start("redact", "clip.h264", "-o", "out.mp4")
    wait_until(lambda: len(os.listdir()) > 1)
    run.send_signal(ending)
    assert "Traceback" not in run.communicate()[1]
    assert run.returncode == 128 + ending
    assert os.listdir() == ["clip.h264"]


@pytest.mark.parametrize(("blur", "clear"), [("all", []), ("unknown", ["s3"])])
def test_a_face_that_run_hides_has_no_label(gallery, blur, clear):
    film("in.mp4", still(1, *PAIR))
    facestream("run", "in.mp4", "--gallery", gallery.path, "--output", "out.mp4", "--blur", blur)
    frames = read_frames("out.mp4")
    assert [clear_in(frame.grey) for frame in frames] == [clear] * 25
    for frame in frames:
        colourful = np.ptp(frame.colour().astype(int), axis=2) > 40
        assert (colourful[:, :200].any(), colourful[:, 200:].any()) == (bool(clear), False)
