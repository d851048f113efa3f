"""The Python API: frames that a program hands in, pictures in any form, and bad arguments."""

import io
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
from media import write_video
from PIL import Image
from scenes import SAMPLES, film, photo, photo_path, picture, still

import stream
from stream import FacestreamError
from stream.faces.finder import load_finder
from stream.running import Job, run_job

pytestmark = pytest.mark.usefixtures("here")


def visits(events):
    ended = [event.visit for event in events if event.kind == "departure"]
    return [(visit.name, visit.start_s, visit.end_s, visit.frames) for visit in ended]


@pytest.mark.parametrize("pixels", [lambda frame: frame.grey, lambda frame: frame.colour()])
def test_a_watcher_gives_the_visits_of_watch_from_one_reused_buffer(pixels):
    stream.enrol(SAMPLES / "people", gallery="g.db")
    results = list(stream.watch(SAMPLES / "visitors.mp4", "g.db"))
    watcher, buffer, events = stream.Watcher("g.db"), pixels(results[0].frame).copy(), []
    for frame in (each.frame for each in results if each.frame):
        buffer[:] = pixels(frame)
        result = watcher.update(buffer, frame.time_s)
        buffer[:] = 0
        assert result.frame.colour().any()
        events += result.events
    expected = visits(event for each in results for event in each.events)
    assert visits(events + watcher.finish()) == expected
    assert len(expected) == 4


@pytest.mark.parametrize("start_s", [-5, 1.8e9])
def test_a_watcher_takes_any_clock(gallery, start_s):
    watcher, noon = stream.Watcher(gallery, source="door"), datetime(2026, 1, 2, 12, tzinfo=UTC)
    for index in range(20):
        watcher.update(picture(("s3", 50)), start_s + index / 10, noon if index == 0 else None)
    ((_, visit, *_),) = watcher.finish()
    assert (visit.source, visit.name, visit.frames) == ("door", "s3", 20)
    assert abs((visit.start - noon).total_seconds()) < 0.001
    with pytest.raises(FacestreamError, match="must be later"):
        watcher.update(picture(), start_s)


FORMS = {
    "path": lambda path: path,
    "text": str,
    "bytes": Path.read_bytes,
    "PIL": Image.open,
    "PIL with a palette": lambda path: Image.open(path).convert("P"),
    "grey": lambda path: cv2.imread(str(path), 0),
    "one channel": lambda path: cv2.imread(str(path), 0)[..., None],
    "BGRA": lambda path: cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2BGRA),
    "a view": lambda path: np.asfortranarray(cv2.imread(str(path)))[..., ::-1],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))
def test_every_call_takes_a_picture_in_any_form(form):
    ada, again, other = form(photo_path("s3", 0)), form(photo_path("s3")), form(photo_path("s5"))
    assert stream.enrol(ada, name="Ada", gallery="g.db") == {"Ada": 1}
    assert [face.name for face in stream.identify(again, Path("g.db"))] == ["Ada"]
    assert (stream.verify(ada, again).same, stream.verify(ada, other).same) == (True, False)
    (face,) = stream.describe(ada)
    assert np.allclose(face.box, stream.detect(photo_path("s3", 0))[0, :4])
    assert len(stream.Watcher("g.db").update(ada, 0).faces) == 1


def test_verify_asks_more_of_two_pictures_from_one_camera():
    ada, other = picture(("s3", 50)), picture(("s5", 50))
    assert stream.verify(ada, other).score < stream.verify(ada, other[:, :-1]).score < 0.99


def test_describe_gives_points_and_embeddings_that_compare():
    faces = sorted(stream.describe(picture(("s3", 20, 0), ("s3", 180), ("s5", 340))))
    for box, points, *_ in faces:
        assert ((points > box[:2]) & (points < np.add(box[:2], box[2:]))).all()
    cosines = [float(faces[0].embedding @ each.embedding) for each in faces]
    assert cosines[0] == pytest.approx(1)
    assert cosines[1] > cosines[2] + 0.3
    assert stream.describe(picture()) == []


def test_a_rotated_photo_is_upright_in_every_form_and_the_callers_image_is_untouched():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(photo_path("s3")).rotate(90, expand=True).save(
        file := io.BytesIO(), "JPEG", exif=exif
    )
    image = Image.open(file)
    assert len(stream.detect(file.getvalue())) == len(stream.detect(image)) == 1
    assert (image.size, np.array(image).shape) == ((112, 92), (92, 112))


FACE = photo("s3")
BAD_PICTURES = [None, 3.5, [[1, 2]], b"\xff\xd8\xff secret", "absent.png", FACE / 255, FACE[:0]]
BAD_PICTURES += [FACE[..., :2], FACE[None], "a\0b"]
CALLS = {
    "detect": stream.detect,
    "identify": stream.identify,
    "describe": stream.describe,
    "verify": lambda bad: stream.verify(FACE, bad),
    "enrol": lambda bad: stream.enrol(bad, name="Ada"),
    "update": lambda bad: stream.Watcher().update(bad, 0),
    "watch": lambda bad: list(stream.watch(bad)),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))
def test_anything_else_as_a_picture_is_a_short_error(call):
    for bad in BAD_PICTURES:
        with pytest.raises(FacestreamError) as error:
            call(bad)
        assert len(str(error.value)) < 200
        assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    "call",
    [
        lambda: stream.identify(FACE, 3),
        lambda: stream.identify(FACE, "absent.db"),
        lambda: stream.detect(FACE, {"min_size": 20}),
        lambda: stream.detect(FACE, threshold="high"),
        lambda: stream.describe(FACE, recogniser=3),
        lambda: stream.Settings(min_size="40"),
        lambda: stream.Settings(cascade=1),
        lambda: stream.enrol(FACE),
        lambda: stream.enrol(FACE, name=3),
        lambda: stream.enrol(picture(), name="Ada"),
        lambda: stream.enrol(),
        lambda: stream.verify(FACE, picture(("s1", 30), ("s3", 300))),
        lambda: stream.Watcher().update(FACE, "now"),
        lambda: stream.Watcher().update(FACE, float("nan")),
        lambda: stream.Gallery("g.db").rename(1, 2),
        lambda: run_job("door.mp4"),
        lambda: run_job(Job("door.mp4")),
        lambda: run_job(Job([None])),
    ],
)
def test_other_bad_arguments(call):
    with pytest.raises(FacestreamError):
        call()
    assert not list(Path().iterdir())


def test_the_package_lists_its_api_and_is_typed():
    assert {"Watcher", "verify", "describe", "enrol", "Gallery"} <= set(dir(stream))
    assert all(getattr(stream, name).__name__ == name for name in dir(stream))
    assert Path(stream.__file__).with_name("py.typed").exists()


@pytest.mark.parametrize("source", ["people/Webcam", "clip"])
def test_a_gallery_keeps_a_wide_colour_crop_with_its_points(source):
    shown = cv2.imread(str(SAMPLES / "people/Webcam/1.jpg"))
    clip = write_video("clip.mp4", [cv2.resize(shown, None, fx=4, fy=4)] * 10)
    (count,) = stream.enrol(clip if source == "clip" else SAMPLES / source, name="Ada").values()
    wide_crops = stream.Gallery().wide_crops("ada")
    assert len(wide_crops) == count
    for jpeg, points in wide_crops:
        assert np.abs(stream.describe(jpeg)[0].points - points).max() < 4
        assert np.ptp(np.array(Image.open(io.BytesIO(jpeg)), int), axis=2).mean() > 5


def test_enrolment_uses_the_cascade_that_the_user_chose():
    load_finder().cascade._replace(bar=1000).save("blind.npz")
    with pytest.raises(FacestreamError, match="no face"):
        stream.enrol(photo_path("s3"), name="Ada", settings=stream.Settings(cascade="blind.npz"))


def test_the_scores_that_start_a_visit_come_from_the_cascades_file():
    cascade = load_finder().cascade
    cascade._replace(grades=cascade.grades._replace(likely=1, sure=1.1)).save("wary.npz")
    for settings, expected in (stream.Settings(), 1), (stream.Settings(cascade="wary.npz"), 0):
        watcher = stream.Watcher(settings=settings)
        for index in range(10):
            watcher.update(picture(("s3", 50)), index / 10)
        assert len(watcher.finish()) == expected


def test_a_run_that_is_compiled_imports_no_compiler_and_no_scipy(here, gallery):
    film("in.mp4", still(0.4, ("s3", 50)))
    watch = f"import stream, sys; list(stream.watch('in.mp4', {str(gallery.path)!r}))"
    report = (
        "print(*{'numba.np.arraymath', 'numba.np.linalg', 'scipy.linalg'} & sys.modules.keys())"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", f"{watch}; {report}"]) for _ in "12"]
    assert outputs[1].strip() == b""
