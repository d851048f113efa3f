"""Enrolling, the gallery, and naming faces in photos."""

import shutil
import sqlite3
import stat
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from record_helpers import read_rows, room_for
from scenes import PEOPLE, SAMPLES, camera, facestream, film, photo_path, picture, start, still

import stream
from stream import FacestreamError, Gallery, Settings
from stream.core.settings import DEFAULTS
from stream.faces.aligner import fit_poses
from stream.faces.crops import CROP_POINTS
from stream.faces.recogniser import Recogniser


def names(gallery, *placed, settings=DEFAULTS):
    faces = stream.identify(picture(*placed), gallery, settings)
    return [face.name for face in sorted(faces, key=lambda face: face.box.x)]


def test_one_photo_of_one_person_is_enough(here):
    stream.enrol(photo_path("s3", 0), name="Ada")
    assert names(None, ("s3", 50)) == ["Ada"]
    assert {names(None, (other, 50))[0] for other in PEOPLE if other != "s3"} == {"unknown"}


def test_adding_keeps_everyone_and_the_same_photo_counts_once(here):
    facestream("enrol", SAMPLES / "people", "--gallery", "g.db")
    facestream("enrol", SAMPLES / "orl/s3", SAMPLES / "orl/s5", "--gallery", "g.db")
    facestream("enrol", photo_path("s3"), "--name", " S3", "--gallery", "g.db")
    assert Gallery("g.db").people() == {"ORL 1": 3, "ORL 11": 3, "s3": 6, "s5": 6, "Webcam": 3}
    assert stat.S_IMODE(Path("g.db").stat().st_mode) == 0o600


def test_photos_without_one_dominant_face_are_named_and_skipped(here):
    Path("Ada").mkdir()
    cv2.imwrite("Ada/nobody.png", picture())
    cv2.imwrite("Ada/two.png", picture(("s1", 30), ("s3", 300)))
    cv2.imwrite("Ada/edge.png", picture(("s1", -38)))
    assert "edge.png" in facestream("enrol", "Ada", "--gallery", "g.db", fails=True).stderr
    assert not Path("g.db").exists()
    cv2.imwrite("Ada/good.png", picture(("s1", 30)))
    warnings = facestream("enrol", "Ada", "--gallery", "g.db").stderr
    assert "nobody.png: no face" in warnings
    assert "two.png: 2 faces" in warnings
    assert Gallery("g.db").people() == {"Ada": 1}


def test_a_video_gives_its_dominant_person_or_is_refused(here):
    gallery = Gallery("g.db")
    with pytest.raises(FacestreamError, match="several people"):
        stream.enrol(
            film("both.mp4", still(1, ("s1", 50)), still(1, ("s3", 50))), name="A", gallery=gallery
        )
    stream.enrol(
        film("one.mp4", still(0.4, ("s1", 50)), still(3, ("s3", 50))), name="A", gallery=gallery
    )
    assert names(gallery, ("s1", 30), ("s3", 300, 0)) == ["unknown", "A"]


def test_a_camera_is_enrolled_after_a_few_seconds(here):
    facestream("enrol", camera("s3"), "--name", "Ada")
    assert names(None, ("s3", 50, 1)) == ["Ada"]


@pytest.mark.parametrize("name", ["unknown", " Unknown-3", "UNKNOWNish", "", "a\x1b[2Jb"])
def test_reserved_and_broken_names_are_refused(here, name):
    with pytest.raises(FacestreamError, match="name"):
        stream.enrol(photo_path("s1"), name=name, gallery=Gallery("g.db"))
    assert not Path("g.db").exists()


def test_suspicious_photos_are_pointed_out(here, gallery):
    shutil.copy(gallery.path, "g.db")
    shutil.copytree(SAMPLES / "orl/s5", "Bo")
    shutil.copy(photo_path("s1"), "Bo/twin.png")
    shutil.copy(SAMPLES / "people/Webcam/1.jpg", "Bo/other.jpg")
    warnings = facestream("enrol", "Bo", "--gallery", "g.db").stderr
    assert "twin.png looks like s1" in warnings
    assert "other.jpg looks unlike" in warnings
    assert warnings.count("warning") == 2


def test_a_folder_of_different_people_is_not_taken_for_one(here):
    Path("staff").mkdir()
    for person in PEOPLE[:5]:
        shutil.copy(photo_path(person), f"staff/{person}.png")
    with pytest.raises(FacestreamError, match=r"staff.*different people"):
        stream.enrol("staff")
    assert Gallery().people() == {}


def test_removing_leaves_nothing_of_the_person(here, gallery):
    shutil.copy(gallery.path, "g.db")
    facestream("people", "rename", "s1", "Zébulon", "--gallery", "g.db")
    assert "Zébulon" in facestream("people", "--gallery", "g.db").stdout
    assert names(Gallery("g.db"), ("s1", 30)) == ["Zébulon"]
    query = (
        "SELECT crop, embeddings FROM faces JOIN people ON person = people.id WHERE name != 's3'"
    )
    traces = [blob[600:632] for row in sqlite3.connect("g.db").execute(query) for blob in row]
    traces += ["bulon".encode(encoding) for encoding in ("utf-8", "utf-32-le")]
    assert sum(trace in Path("g.db").read_bytes() for trace in traces) >= 6
    facestream("people", "--gallery", "g.db", "remove", "zébulon")
    assert not any(trace in path.read_bytes() for trace in traces for path in here.iterdir())
    assert names(Gallery("g.db"), ("s1", 30), ("s3", 300)) == ["unknown", "s3"]


def test_two_enrolments_at_once_both_land(here):
    runs = [start("enrol", SAMPLES / "orl" / each, "--gallery", "g.db") for each in PEOPLE[:3]]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 3
    assert (
        names(Gallery("g.db"), *((each, 150 * n) for n, each in enumerate(PEOPLE[:3])))
        == PEOPLE[:3]
    )


def test_a_full_disk_leaves_the_gallery_whole(here, gallery):
    shutil.copy(gallery.path, "g.db")
    with (
        room_for(Path("g.db").stat().st_size + 4096),
        pytest.raises(FacestreamError, match=r"g\.db"),
    ):
        stream.enrol(SAMPLES / "orl/s5", gallery=Gallery("g.db"))
    assert names(Gallery("g.db"), ("s1", 30), ("s5", 300)) == ["s1", "unknown"]


def test_a_file_that_is_no_gallery_is_left_alone(here):
    Path("notes.txt").write_text("keep me" * 100)
    with sqlite3.connect("other.db") as other:
        other.execute("CREATE TABLE people (name)")
    for name in ("notes.txt", "other.db"):
        before = Path(name).read_bytes()
        with pytest.raises(FacestreamError, match=name):
            stream.enrol(SAMPLES / "orl/s5", gallery=Gallery(name))
        assert Path(name).read_bytes() == before


def test_a_gallery_of_the_first_format_opens_whole(here):
    shutil.copy(Path(__file__).with_name("formats") / "gallery-1.db", "g.db")
    assert Gallery("g.db").people() == {"Nguyễn": 1, "s3": 1}
    assert names(Gallery("g.db"), ("s1", 30, 0), ("s3", 300, 0)) == ["Nguyễn", "s3"]


def test_one_name_is_never_on_two_faces(gallery):
    assert sorted(names(gallery, ("s3", 30, 0), ("s3", 300, 4))) == ["s3", "unknown"]


def test_a_false_accept_rate_of_one_names_everyone(gallery):
    assert names(gallery, ("s5", 30), settings=Settings(false_accept=1)) != ["unknown"]


def test_identify_and_detect_write_a_row_for_each_face(here, gallery):
    Path("in").mkdir()
    cv2.imwrite("in/pair.PNG", picture(("s1", 30), ("s5", 300)))
    Path("in/torn.jpg").write_bytes(b"\xff\xd8")
    assert "torn.jpg" in facestream("detect", "in", "--csv", "d.csv").stderr
    facestream("identify", "in", "--csv", "i.csv", "--gallery", gallery.path)
    assert [row["file"] for row in read_rows("d.csv")] == ["in/pair.PNG"] * 2
    assert {row["name"]: float(row["x"]) > 200 for row in read_rows("i.csv")} == {
        "s1": 0,
        "unknown": 1,
    }
    before = Path("d.csv").read_bytes()
    facestream("detect", "in/torn.jpg", "--csv", "d.csv", fails=True)
    assert Path("d.csv").read_bytes() == before


@given(st.floats(-5, 30), st.floats(0, 5), st.integers(1, 999))
def test_scores_rise_with_likeness_and_fall_with_the_gallery(standing, more, people):
    score = Recogniser.load().calibration.score
    assert 0 <= score(standing, people + 1) <= score(standing, people)
    assert score(standing, people) <= score(standing + more, people) <= 1


@given(st.floats(-3, 3), st.floats(0.2, 9), st.floats(-500, 500))
def test_a_fitted_pose_undoes_any_turn_scale_and_shift(turn, scale, shift):
    axes = scale * np.array([(np.cos(turn), np.sin(turn)), (-np.sin(turn), np.cos(turn))])
    pose = fit_poses(CROP_POINTS, (CROP_POINTS @ axes + (shift, 7))[None])[0]
    assert np.allclose(pose, [shift, 7, *axes.ravel()], atol=1e-6)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"Ada Byron": "s1", "Bo_Li": "s5"}, {"Ada Byron": 1, "Bo Li": 1}),
        ({"ada": "s1", "bo": "s5", "cy": "s6"}, {"ada": 1, "bo": 1, "cy": 1}),
        ({"Ada 1": "s1", "Ada_2": "s1", "Bo": "s5", "Bo (2)": "s5"}, {"Ada": 2, "Bo": 2}),
        ({"Pupil 1": "s1", "Pupil 2": "s5"}, {"Pupil 1": 1, "Pupil 2": 1}),
        ({"Beach": "s3", "Party": "s3"}, {"Class": 2}),
        ({"IMG_0001": "s1", "front": "s1", "3": "s1"}, {"Class": 3}),
        ({"Ada": "s1"}, {"Class": 1}),
    ],
)
def test_a_flat_folder_is_told_from_one_persons_folder(here, files, expected):
    (here / "Class").mkdir()
    for number, (name, person) in enumerate(files.items()):
        shutil.copy(photo_path(person, number), f"Class/{name}.png")
    assert stream.enrol("Class", gallery="g.db") == expected


def test_files_that_are_only_numbered_are_people_if_the_user_says_so(here):
    (here / "Class").mkdir()
    for number, person in enumerate(("s1", "s5", "s6", "s13")):
        shutil.copy(photo_path(person), f"Class/10{number}.png")
    assert "pass --flat" in facestream("enrol", "Class", fails=True).stderr
    assert "holds 4 in all" in facestream("enrol", "Class", "--flat").stdout
