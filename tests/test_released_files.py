"""Files that release 0.1 really wrote open whole."""

import json
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from record_helpers import column, read_rows
from scenes import facestream, film, picture, still

import stream

FORMATS = Path(__file__).with_name("formats")
pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def old_log():
    """A folder run over in/, and then a camera that was killed with someone in view."""
    shutil.copytree(FORMATS / "log-1", ".", dirs_exist_ok=True)
    coverage = Path(".visits.csv.covered")
    coverage.write_text(coverage.read_text().replace('"/recordings', f'"{Path.cwd()}'))
    for line in coverage.read_text().splitlines():
        (path, _, modified_ns, _), *_ = json.loads(line)
        os.utime(path, ns=(modified_ns, modified_ns))
    return read_rows("visits.csv")


def test_a_log_keeps_its_rows_its_open_visit_and_its_coverage(old_log, gallery):
    os.rename("in", "renamed")
    run = "run", "renamed", "--gallery", gallery.path
    assert "Skipping 2" in facestream(*run).stderr
    assert read_rows("visits.csv")[:2] == old_log
    assert column("visits.csv", "name") == ["s1", "unknown", "s3"]
    assert [path.name for path in Path().glob(".*")] == [".visits.csv.record"]
    facestream(*run, "--redo")
    assert column("visits.csv", "name") == ["s3", "s1", "unknown"]
    whole = Path("visits.csv").read_text()
    os.remove("visits.csv")
    facestream("export")
    assert Path("visits.csv").read_text() == whole


def test_a_file_that_has_grown_or_been_recorded_over_since(old_log, gallery):
    with open("in/a.ts", "ab") as file:
        file.write(Path(film("more.ts", still(1))).read_bytes())
    beginning = Path("in/b.ts").read_bytes()
    other = Path(film("other.ts", still(1), still(4, ("s3", 50)))).read_bytes()
    Path("in/b.ts").write_bytes(bytes(8192) + beginning[8192:12288] + other + other)
    facestream("run", "in", "--gallery", gallery.path)
    names = [(row["source"], row["name"]) for row in read_rows("visits.csv")]
    assert names.count(("in/a.ts", "s1")) == 1
    assert old_log[1] in read_rows("visits.csv")


def test_a_gallery_that_cannot_be_written_is_read_as_it_is(monkeypatch):
    shutil.copy(FORMATS / "gallery-1.db", "g.db")
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert [face.name for face in stream.identify(picture(("s3", 50, 0)), "g.db")] == ["s3"]
    assert Path("g.db").read_bytes() == (FORMATS / "gallery-1.db").read_bytes()


def test_a_gallery_keeps_its_peoples_ids_through_the_migration():
    shutil.copy(FORMATS / "gallery-1.db", "g.db")
    before = stream.Gallery("g.db").directory()
    stream.Gallery("g.db").rename("s3", "Ada")
    after = stream.Gallery("g.db").directory()
    assert sqlite3.connect("g.db").execute("PRAGMA user_version").fetchone() == (3,)
    assert after.id_of("Ada") == after.id_of("S3") == before.id_of("s3") != before.id_of("Nguyễn")


def test_old_sightings_stay_until_the_user_says_how_long():
    shutil.copytree(FORMATS / "sightings-1", "sightings")
    with sqlite3.connect("sightings/sightings.db") as index:
        index.execute("UPDATE sightings SET stored = strftime('%s') - 100 * 86400")
    run = "run", film("empty.mp4", still(0.2)), "--sightings", "sightings"
    assert "--keep-days" in facestream(*run).stderr
    assert len(list(Path("sightings").glob("*.png"))) == 2
    facestream(*run, "--keep-days", 90)
    assert not list(Path("sightings").glob("*.png"))
