"""`people rename`, `remove` and `forget`, across the gallery, logs and sightings."""

import sqlite3
from pathlib import Path

import pytest
from record_helpers import column, read_rows
from scenes import facestream, film, photo_path, still

import stream
from stream.core.private import data_folder
from stream.running import Job, run_job

PLACES = "--log", "visits.csv", "--sightings", "sightings"


@pytest.fixture(autouse=True)
def history(here):
    """Zebulon came as a stranger, and again when enrolled. So did Bo, and a stranger."""

    def visit(person, number):
        video = film(f"{person}-{number}.mp4", still(0.4, (person, 50, number)))
        run_job(Job([video], sightings="sightings"))

    visit("s3", 1)
    (data_folder() / "logs.db").unlink()  # As an earlier release left it: the stranger stays one.
    stream.enrol(photo_path("s3", 0), name="Zebulon")
    stream.enrol(photo_path("s1", 4), name="Bo")
    for person in ("s3", "s1", "s5"):
        visit(person, 4)
    assert column("visits.csv", "name") == ["unknown-1", "Zebulon", "Bo", "unknown-2"]


def pictures():
    return sorted(path.stem for path in Path("sightings").glob("*.png"))


def test_forget_leaves_nothing_of_the_person_under_any_of_their_names():
    stream.Gallery().rename("Zebulon", "Quentin")
    query = "SELECT embedding FROM sightings WHERE name IN ('Zebulon', 'unknown-1')"
    traces = [blob[:32] for (blob,) in sqlite3.connect("sightings/sightings.db").execute(query)]
    facestream("strangers")
    facestream("people", "forget", "quentin", *PLACES)
    facestream("export")
    assert column("visits.csv", "name") == ["Bo", "unknown-2"]
    assert pictures() == sorted(column("visits.csv", "visit"))
    files = [stream.Gallery().path, *(path for path in Path().rglob("*") if path.is_file())]
    traces += [b"ebulon", b"uentin"]
    assert not [path for path in files for trace in traces if trace in path.read_bytes()]


def test_forget_also_erases_the_name_that_a_corrected_visit_had():
    stream.correct(column("visits.csv", "visit")[1], name="Bo")
    facestream("people", "forget", "Zebulon", *PLACES)
    assert b"ebulon" not in Path(".visits.csv.record").read_bytes()


def test_a_newcomer_under_a_former_name_is_someone_else():
    stream.Gallery().rename("Zebulon", "Quentin")
    stream.enrol(photo_path("s6"), name="Zebulon")
    facestream("people", "forget", "Zebulon", *PLACES)
    assert len(read_rows("visits.csv")) == len(pictures()) == 4


def test_remove_says_what_it_left_and_forget_still_finds_it():
    assert "people forget" in facestream("people", "remove", "Bo").stdout
    facestream("people", "forget", "Bo", "unknown-2", *PLACES)
    assert column("visits.csv", "name") == ["unknown-1", "Zebulon"]
    assert pictures() == sorted(column("visits.csv", "visit"))


@pytest.mark.parametrize(
    "arguments", [("Nobody", *PLACES), ("unknown", *PLACES), ("Bo", "--log", "absent.csv")]
)
def test_a_mistake_removes_nothing(arguments):
    facestream("people", "forget", *arguments, fails=True)
    assert (len(read_rows("visits.csv")), len(pictures()), len(stream.Gallery().people())) == (
        4,
        4,
        2,
    )


def test_a_renamed_persons_sightings_are_still_theirs():
    stream.Gallery().rename("Zebulon", "Quentin")
    visit = column("visits.csv", "visit")[1]
    assert "is not Quentin" in facestream("strangers", "--not-this-person", visit).stdout
