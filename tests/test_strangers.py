"""Sightings, strangers' numbers, and turning a stranger into a person."""

import json
import os
import shutil
import sqlite3
import stat
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from record_helpers import column, read_rows
from scenes import camera, facestream, film, photo_path, picture, start, still
from servers import wait_until

import stream
from stream.core.results import Likeness
from stream.faces.recogniser import Recogniser
from stream.faces.vectors import unit
from stream.people.history import History
from stream.people.review import enrol_strangers
from stream.people.sighting_keeper import SightingKeeper
from stream.people.stranger_groups import group_faces

pytestmark = pytest.mark.usefixtures("here")
KEEP = "--sightings", "sightings"


def visit_of(person, number=4, *options):
    video = film(f"{person}-{number}.mp4", still(0.6, (person, 50, number)))
    done = facestream("run", video, *KEEP, *options)
    return read_rows("visits.csv")[-1] | {"printed": done.stdout}


def test_a_returning_stranger_keeps_their_number_and_can_be_enrolled():
    film("in/a.mp4", still(0.6, ("s5", 30), ("s6", 300)))
    film("in/b.mp4", still(0.6, ("s5", 200, 1)))
    facestream("run", "in", *KEEP)
    first, second, returning = column("visits.csv", "name")
    assert {first, second} == {"unknown-1", "unknown-2"}
    again = visit_of("s5", 2, "--json")
    assert again["name"] == returning
    assert [json.loads(line)["name"] for line in again["printed"].splitlines()][1] == returning

    listed = facestream("strangers").stdout
    assert listed.startswith(f"2 people\n{returning}: 3 sighting(s)")
    files = list(Path("sightings").iterdir())
    assert len(files) == 4 + 2 + 1
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    facestream("enrol", "--stranger", returning[-1], "--name", "Ada")
    assert visit_of("s5", 3)["name"] == "Ada"
    assert facestream("strangers").stdout.startswith("1 person")


@pytest.mark.parametrize("source", [("--stranger", 1), (photo_path("s5", 1),)])
def test_someone_enrolled_during_a_live_run_loses_their_number(source):
    visit_of("s5")
    run = start("run", camera("s5"), *KEEP, "--json")
    try:
        namings = (e["name"] for line in run.stdout if (e := json.loads(line))["event"] == "naming")
        assert next(namings) == "unknown-1"
        facestream("enrol", *source, "--name", "Ada")
        assert next(namings) == "Ada"
    finally:
        run.terminate()
        run.communicate()


def test_an_enrolled_stranger_has_no_number_even_while_unrecognised():
    visit_of("s5")
    roster = stream.Gallery().roster(0.01)
    sightings = SightingKeeper("sightings", roster, 30)
    results = list(stream.watch(film("again.mp4", still(0.6, ("s5", 50)))))
    assert [sightings.label(each) for each in results[:9]][-1].faces[0].name == "unknown-1"
    stream.enrol(photo_path("s5"), name="Ada")
    wait_until(lambda: roster.namer().names)
    sightings.label(results[9])
    time.sleep(0.25)
    later = [sightings.label(each) for each in results[10:]]
    assert {face.name for each in later for face in each.faces} == {"unknown"}
    assert [(e.kind, e.visit.name) for each in later for e in each.events] == [
        ("naming", "unknown"),
        ("departure", "unknown"),
    ]


@pytest.mark.parametrize(
    ("cosine", "quality", "name"),
    [
        (0.7, 0.05, "unknown-1"),
        (0.35, 0.9, "unknown-2"),
        (0.35, 0.3, "unknown"),
        (0, 0.3, "unknown-2"),
        (0, 0.1, "unknown"),
    ],
)
def test_who_gets_a_new_number(cosine, quality, name):
    sightings, axes = SightingKeeper("sightings", stream.Gallery().roster(0.01), 30), np.eye(192)
    crops = [np.zeros((112, 92), np.uint8)]
    faces = (axes[0], 1), (cosine * axes[0] + np.sqrt(1 - cosine**2) * axes[1], quality)
    for at, (embedding, its_quality) in enumerate(faces):
        visit = stream.Visit("door", "unknown", None, None, 10 * at, 10 * at + 1, 25, 0, f"v{at}")
        event = stream.Event("departure", visit, Likeness(embedding, crops, its_quality, 80))
        (labelled,) = sightings.label(stream.FrameResult("door", None, [], [event])).events
    assert labelled.visit.name == name


def test_sightings_of_the_first_format_keep_their_numbers_without_their_pictures():
    shutil.copytree(Path(__file__).with_name("formats") / "sightings-1", "sightings")
    assert facestream("strangers").stdout.startswith("2 people")
    for path in Path("sightings").glob("*.png"):
        path.unlink()
    numbers = [visit_of(each, 2, "--keep-days", 1e5)["name"] for each in ("s6", "s5", "s3")]
    assert numbers == ["unknown-2", "unknown-1", "unknown-3"]


def test_without_the_option_no_face_is_stored(here):
    facestream("run", film("a.mp4", still(0.6, ("s5", 30))))
    assert column("visits.csv", "name") == ["unknown"]
    assert {path.name for path in here.rglob("*")} == {"a.mp4", "visits.csv", ".visits.csv.record"}
    assert "X'" not in "".join(sqlite3.connect(".visits.csv.record").iterdump())  # no BLOB


def pictures():
    return sorted(path.stem for path in Path("sightings").glob("v*.png"))


def age_sightings(days):
    with sqlite3.connect("sightings/sightings.db") as index:
        index.execute("UPDATE sightings SET stored = stored - ? * 86400", (days,))


def test_the_folder_remembers_how_long_to_keep_its_faces():
    first = visit_of("s5", 4, "--keep-days", 365)
    age_sightings(100)
    second = visit_of("s6")
    assert pictures() == sorted([first["visit"], second["visit"]])
    age_sightings(300)
    third = visit_of("s3")
    assert pictures() == sorted([second["visit"], third["visit"]])


def test_what_a_kill_leaves_expires_like_the_rest():
    kept = visit_of("s5")["visit"]
    for name in ("v0123456789ab.png", ".v0123456789ac.png.77.tmp", "vacation.png"):
        shutil.copy(f"sightings/{kept}.png", f"sightings/{name}")
        os.utime(f"sightings/{name}", (0, 0))
    visit_of("s5")
    names = {path.name for path in Path("sightings").iterdir()}
    assert names == {f"{kept}.png", "sightings.db", "vacation.png"}


def test_a_damaged_picture_is_named_and_skipped():
    visits = [visit_of("s5", number)["visit"] for number in (0, 4)]
    Path(f"sightings/{visits[0]}.png").write_bytes(b"")
    assert visits[0] in facestream("strangers").stderr
    assert "from 1 face" in facestream("enrol", "--stranger", 1, "--name", "Ada").stdout


def test_a_run_can_keep_sightings_while_a_stranger_is_being_enrolled(monkeypatch):
    visit_of("s5")
    gallery, add = stream.Gallery(), stream.Gallery.add
    monkeypatch.setattr(stream.Gallery, "add", lambda *given: (visit_of("s5", 1), add(*given)))
    enrol_strangers("sightings", [1], "Ada", gallery, History(gallery))
    assert len(pictures()) == 2
    assert facestream("strangers").stdout.startswith("0 people")


def test_old_sightings_go_and_their_numbers_are_not_used_again():
    old = visit_of("s5")
    facestream("strangers")
    new = visit_of("s5", 1, "--keep-days", "0")
    assert (old["name"], new["name"]) == ("unknown-1", "unknown-2")
    assert [path.stem for path in Path("sightings").glob("*.png")] == [new["visit"]]


def test_a_wrong_name_that_is_marked_is_not_given_again():
    lenient = stream.Settings(false_accept=0.2)
    stream.enrol(film("ada.mp4", still(0.6, ("s3", 50, 0))), name="Ada")
    wrong = visit_of("s3", 4)
    assert wrong["name"] == "Ada"
    assert "is not Ada" in facestream("strangers", "--not-this-person", wrong["visit"]).stdout
    faces = [stream.identify(picture(("s3", 50, number)), None, lenient)[0] for number in (0, 4)]
    assert [face.name for face in faces] == ["Ada", "unknown"]


def test_a_marked_sighting_is_left_out_when_the_stranger_is_enrolled():
    visit_of("s3", 0)
    wrong = visit_of("s3", 4)
    assert wrong["name"] == "unknown-1"
    assert "2 people" in facestream("strangers", "--not-this-person", wrong["visit"]).stdout
    facestream("enrol", "--stranger", "1", "--name", "Ada")
    assert stream.Gallery().people() == {"Ada": 1}
    assert visit_of("s3", 4)["name"] == "unknown-2"


@settings(max_examples=30)
@given(st.integers(0, 2**32 - 1), st.integers(1, 12))
def test_grouping_finds_how_many_people_there_are(seed, people):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(people), rng.integers(1, 6, people))
    embeddings = unit(
        rng.normal(size=(people, 192))[truth] + 0.45 * rng.normal(size=(len(truth), 192))
    )
    labels = group_faces(embeddings.astype(np.float32), Recogniser.load().calibration)
    assert np.array_equal(labels[:, None] == labels, truth[:, None] == truth)
