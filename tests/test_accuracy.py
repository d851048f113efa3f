"""The figures that the docs give, on the public data sets. Run with `pytest -m accuracy`."""

import pytest
from record_helpers import read_rows
from scenes import facestream

from benchmarks import fddb, footage, groups, hard_faces, recognition
from benchmarks.shared_data import unpacked
from stream.faces.aligner import Aligner
from stream.training.aligner import mean_error, read_faces

pytestmark = pytest.mark.accuracy


def test_fddb():
    at_100, at_250 = fddb.recalls(fddb.our_detections())
    assert at_100 >= 89
    assert at_250 >= 90


def test_false_faces():
    faces, pictures = fddb.false_faces()
    assert faces <= pictures / 100


def test_profiles_and_masks():
    assert hard_faces.share_found(hard_faces.profiles())[0] >= 0.95
    assert hard_faces.share_found(hard_faces.masks())[0] >= 0.8


def test_faces_of_every_group_are_found():
    assert min(hard_faces.found_by_group().values()) >= 0.98


def test_the_doorways_faces_are_boxed():
    assert footage.doorway_boxed() >= 0.96


def test_aligner():
    assert mean_error(Aligner.load(), read_faces(str(unpacked("faces") / "faces.csv"))[1]) <= 0.06


def test_web_photos():
    assert recognition.pair_results()["right"] >= 0.94
    results = recognition.web_people()
    assert results["named"] >= 0.93
    assert results["strangers named"] <= 0.01
    assert recognition.web_people(shrunk=True, draws=3)["named"] >= 0.8
    assert recognition.web_people(39, 1)["named"] >= 0.66
    assert recognition.web_people(500, 1, 3)["strangers named"] <= 0.015


def test_grouping():
    results = recognition.grouping()
    assert results["precision"] >= 0.98
    assert results["recall"] >= 0.85


def test_the_false_accept_rate_holds_for_every_group():
    for by_group in groups.strangers_named(draws=15).values():
        assert max(share for share, _ in by_group.values()) <= 0.02
        assert by_group["All"][0] <= 0.01


@pytest.mark.parametrize("height", [360, 540, 1080])
def test_no_name_passes_to_the_next_slide(height):
    results = footage.slides(height)
    assert results["wrong live"] == results["wrong with hindsight"] == 0
    assert results["named with hindsight"] >= 0.95


def test_three_people_in_an_office_arrive_once_each():
    assert footage.office() == {"arrival": 3, "departure": 3}


def test_each_person_in_the_doorway_has_one_visit():
    results = footage.doorway(draws=2)
    assert results["their visits"] == results["people with a visit"] == 14
    assert results["other visits"] <= 1
    assert results["visits that mix people"] == 0
    # Of 102 strangers here. One of the people is enrolled from a small face, and has a look-alike.
    assert results["strangers named at any moment"] <= 0.04


@pytest.mark.parametrize(("photos", "least"), [(5, 0.995), (1, 0.96)])
def test_orl_closed_set(photos, least):
    assert recognition.orl(40, photos)["best guess right"] >= least


@pytest.mark.parametrize("people", [1, 2, 5, 20])
def test_orl_with_strangers(people):
    results = recognition.orl(people)
    assert results["strangers named"] <= 0.01
    assert results["named"] >= 0.95


def test_signers_in_every_choice():
    results = recognition.signers(draws=1)
    assert results["strangers named"] == 0
    assert results["named within a second"] >= 0.95
    assert results["one visit"] == 1


def test_signers_through_the_commands(here):
    signers = unpacked("videos") / "signers"
    for name in "ABCD":
        facestream("enrol", max((signers / name).iterdir()), "--name", name)
    facestream("run", signers)
    rows = [(row["source"].split("/")[-2], row["name"]) for row in read_rows("visits.csv")]
    people = [clip.parent.name for clip in sorted(signers.glob("*/*"))]
    assert rows == [(each, "unknown" if each == "E" else each) for each in people]


def test_signers_as_strangers_are_five_people(here):
    facestream("run", unpacked("videos") / "signers", "--sightings", "sightings")
    rows = {(row["source"].split("/")[-2], row["name"]) for row in read_rows("visits.csv")}
    assert len(rows) == len({name for _, name in rows}) == 5
    assert facestream("strangers").stdout.startswith("5 people")


@pytest.mark.parametrize("interval", [0, 0.2])
def test_videos_without_faces(here, interval):
    videos = [unpacked("videos") / f"{name}-detection.mp4" for name in ("car", "bottle")]
    facestream("run", *videos, "--scan-interval", interval)
    assert read_rows("visits.csv") == []
