"""What a user says of a visit or a person reaches the log, the sightings and the gallery."""

import shutil
from pathlib import Path

import pytest
from record_helpers import column, read_rows
from scenes import facestream, film, photo_path, still

import stream
from stream.core.log_rows import LogRow
from stream.running import Job, run_job
from stream.store.record import Entry
from stream.store.rereading import with_corrections

IN_TURN = "s3", "s5", "s6", "s5"


@pytest.fixture
def people(here, gallery):
    """Of s1 and s3, after a run that kept the faces of s3, s5, s6 and s5 again."""
    people = stream.Gallery(shutil.copy(gallery.path, "g.db"))
    film(
        "in.mp4", *(still(0.6, (who, 50, 4 - n // 3)) + still(5.2) for n, who in enumerate(IN_TURN))
    )
    run(people)
    assert names() == ["s3", "unknown-1", "unknown-2", "unknown-1"]
    return people


def run(people, **settings):
    job = Job(["in.mp4"], sightings="kept")
    run_job(job, stream.Gallery(people.path), stream.Settings(**settings))


def names(log="visits.csv"):
    return column(log, "name")


def visit(number):
    return column("visits.csv", "visit")[number]


def add_notes():
    lines = Path("visits.csv").read_text().splitlines()
    notes = ["My Notes", '"came, and ""left"""', "=1+1", "", "é"]
    text = "".join(f"{note},{line}\r\n" for note, line in zip(notes, lines, strict=True))
    Path("visits.csv").write_bytes(text.encode("utf-8-sig"))
    return column("visits.csv", "My Notes")


def test_a_correction_changes_its_row_in_place_and_teaches_the_gallery(people):
    notes, before = add_notes(), Path("visits.csv").read_bytes().split(b"\r\n")
    done = facestream("correct", visit(1).upper(), "--name", "Zoë", "--gallery", "g.db")
    assert "the gallery has learned" in done.stdout
    assert "named 1 earlier visit" in done.stderr
    assert names() == ["s3", "Zoë", "unknown-2", "Zoë"]
    assert column("visits.csv", "My Notes") == notes
    after = Path("visits.csv").read_bytes().split(b"\r\n")
    assert [old == new for old, new in zip(before, after, strict=True)] == [1, 1, 0, 1, 0, 1]
    assert stream.identify(photo_path("s5", 4), "g.db")[0].name == "Zoë"


@pytest.mark.parametrize("settings", [{}, {"min_size": 50}], ids=["the same ids", "other ids"])
def test_what_a_user_said_or_typed_outlasts_another_reading(people, settings):
    stream.correct(visit(0), name=None, gallery=people)
    stream.correct(visit(2), name="S1", gallery=people)
    Path("visits.csv").write_text(Path("visits.csv").read_text().replace("unknown-1", "Guest", 1))
    notes = add_notes()
    for _ in range(2):
        run(people, **settings)
        rows = sorted(read_rows("visits.csv"), key=lambda row: float(row["start_s"]))
        assert [row["name"] for row in rows][:3] == ["unknown", "Guest", "s1"]
        assert [row["My Notes"] for row in rows] == notes
    facestream("export")
    assert sorted(column("visits.csv", "My Notes")) == sorted(notes)


def test_a_spreadsheet_that_saves_the_old_name_back_does_not_undo_a_correction(people):
    before = Path("visits.csv").read_bytes()
    stream.correct(visit(0), name="s1", gallery=people)
    Path("visits.csv").write_bytes(before)
    run_job(Job([film("empty.mp4", still(0.2))]), people)
    assert names()[0] == "s1"


def test_an_enrolled_strangers_rows_follow_from_any_folder(people, here, monkeypatch):
    monkeypatch.chdir("/")
    options = "--sightings", here / "kept", "--gallery", here / "g.db"
    facestream("enrol", "--stranger", 1, "--name", "Ada", *options)
    assert names(here / "visits.csv") == ["s3", "Ada", "unknown-2", "Ada"]


def test_someone_new_is_found_among_the_kept_strangers_without_the_video(people):
    Path("in.mp4").unlink()
    stream.correct(visit(3), name=None, gallery=people)
    photos = [photo_path("s5", number) for number in range(3)]
    done = facestream("enrol", *photos, "--name", "Ada", "--gallery", "g.db")
    assert "named 1 earlier visit" in done.stderr
    assert names() == ["s3", "Ada", "unknown-2", "unknown-1"]
    assert float(column("visits.csv", "score")[1]) > 0.99


def test_rows_follow_a_rename_and_a_merge_even_in_a_log_that_was_away(people):
    Path("away").mkdir()
    for name in ("visits.csv", ".visits.csv.record"):
        shutil.copy(name, "away")
    facestream("people", "rename", "s3", "Cy", "--gallery", "g.db")
    assert names()[0] == "Cy"
    facestream("people", "merge", "cy", "s1", "--gallery", "g.db")
    assert (names()[0], people.people()) == ("s1", {"s1": 6})
    assert names("away/visits.csv")[0] == "s3"
    stream.rename("s1", "Al", people, logs=["away/visits.csv"])
    assert names("away/visits.csv")[0] == names()[0] == "Al"


def test_a_single_face_is_shown_and_removed(people):
    faces = facestream("people", "faces", "S3", "-o", "s3.png", "--gallery", "g.db").stdout.split()
    assert len(faces) == 3
    assert Path("s3.png").stat().st_mode & 0o077 == 0
    pixels = people.faces("s3")[faces[1]].tobytes()
    facestream("people", "faces", "s3", "--remove", faces[1], "--gallery", "g.db")
    assert list(people.faces("s3")) == faces[::2]
    assert pixels[4000:4200] not in Path("g.db").read_bytes()
    with pytest.raises(stream.FacestreamError, match="no face left"):
        people.remove_faces("s3", *faces[::2])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("VISIT", "either --name NAME or --unknown"),
        ("VISIT --name Ada --unknown", "either --name"),
        ("VISIT v000000000000 --name Ada", "has no visit v000000000000"),
        ("VISIT --name unknown-7", "kept for strangers"),
        ("VISIT --unknown --log absent.csv", "absent.csv: there is no such log"),
    ],
)
def test_a_mistake_changes_nothing(people, arguments, cause):
    before = Path("visits.csv").read_bytes(), Path("g.db").read_bytes()
    arguments = arguments.replace("VISIT", visit(1)).split()
    assert cause in facestream("correct", *arguments, "--gallery", "g.db", fails=True).stderr
    assert (Path("visits.csv").read_bytes(), Path("g.db").read_bytes()) == before


def entry(name, start_s, end_s, visit):
    return Entry(LogRow("a", name, "", "", start_s, end_s, 1, 0.5, visit))


SAID = entry("Ada", 0, 10, "old")._replace(is_said=True, former_name="Bo")


@pytest.mark.parametrize(
    ("again", "expected", "is_replaced"),
    [
        ([("unknown", 1, 10)], ["Ada"], True),
        ([("Cy", 0, 10), ("Bo", 0, 9.5)], ["Cy", "Ada"], True),
        ([("unknown", 0, 6), ("unknown", 0, 10)], ["unknown", "Ada"], True),
        ([("unknown", 0, 10), ("unknown", 0, 9.5)], ["unknown", "unknown"], False),
        ([("unknown", 8, 20)], ["unknown"], False),
    ],
)
def test_a_correction_passes_only_to_a_visit_that_is_plainly_the_same(again, expected, is_replaced):
    entries = [entry(*each, f"new {number}") for number, each in enumerate(again)]
    kept, outdated = with_corrections(entries, [SAID])
    assert [each.row.name for each in kept] == expected
    assert outdated == [SAID] * is_replaced


def test_a_log_that_has_been_spoilt_does_not_stop_an_enrolment(people):
    Path("visits.csv").write_text("something,else\n")
    done = facestream("enrol", photo_path("s5"), "--name", "Ada", "--gallery", "g.db")
    assert "its earlier rows are as they were" in done.stderr
    assert "Ada" in people.people()
