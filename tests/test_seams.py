"""A visit that goes on through a camera's back-to-back recordings has one row."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from record_helpers import read_rows
from scenes import facestream, film, picture

import stream
from stream.running import Job, run_job

ONE_EACH = [
    ("s1", "09:15:00.0", "09:15:17.9", "450"),
    ("unknown", "09:15:04.0", "09:15:07.9", "100"),
]


def cut_up(folder="in", late_s=0):
    """s1 stays for 18 s, and a stranger from 4 to 8 s. Each file has 6 s."""
    frames = [picture(("s1", 50 + n / 9), *[("s5", 300)] * (100 <= n < 200)) for n in range(450)]
    return [
        film(f"{folder}/door_20260304_0915{part * (6 + late_s):02}.mp4", frames[150 * part :][:150])
        for part in range(3)
    ]


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    return Path(cut_up(tmp_path_factory.mktemp("parts"))[0]).parent


@pytest.fixture
def parts(here, filmed):
    return sorted(map(str, Path(shutil.copytree(filmed, "in")).iterdir()))


def rows():
    logged = read_rows("visits.csv")
    return sorted((r["name"][:7], r["start"][11:21], r["end"][11:21], r["frames"]) for r in logged)


@pytest.mark.parametrize("given", ["folder", "files"])
def test_in_one_run(parts, gallery, given):
    sources = ["in"] if given == "folder" else parts
    done = facestream("run", *sources, "--json", "--sightings", "kept", "--gallery", gallery.path)
    assert rows() == ONE_EACH and "Visits: unknown 1, s1 1." in done.stderr
    events = [json.loads(line) for line in done.stdout.splitlines()]
    by_kind = {k: [e["visit"] for e in events if e["event"] == k] for k in ("arrival", "merge")}
    departures = {e["visit"]: e["end_s"] for e in events if e["event"] == "departure"}
    assert departures == {row["visit"]: float(row["end_s"]) for row in read_rows("visits.csv")}
    assert sorted(by_kind["arrival"]) == sorted([*departures, *by_kind["merge"]])
    assert {path.stem for path in Path("kept").glob("v*.png")} == departures.keys()


def test_as_the_recorder_finishes_each(parts, gallery):
    for part in parts:
        run_job(Job([part]), gallery)
    assert rows() == ONE_EACH


def test_a_folder_that_grows(parts, gallery):
    os.rename(parts[2], "later.mp4")
    run_job(Job(["in"]), gallery)
    os.rename("later.mp4", parts[2])
    assert run_job(Job(["in"]), gallery).frames == 150
    assert rows() == ONE_EACH


def test_reading_any_of_them_again_changes_nothing(parts, gallery):
    own = stream.Gallery(shutil.copy(gallery.path, "g.db"))
    run_job(Job(["in"]), own)
    stranger = next(row["visit"] for row in read_rows("visits.csv") if row["name"] == "unknown")
    stream.correct(stranger, name="Guest", gallery=own)
    before = rows()
    for job in (Job(parts[1:2]), Job(parts[:1]), Job(parts[2:]), Job(["in"], redo=True)):
        run_job(job, own)
        assert rows() == before
    os.remove(parts[0])
    run_job(Job(parts[1:2]), own)
    assert rows() == before


def test_other_settings_keep_it_whole(parts, gallery):
    run_job(Job(["in"]), gallery)
    run_job(Job(["in"], redo=True), gallery, stream.Settings(min_size=50))
    assert rows() == ONE_EACH


def test_a_pause_or_another_camera_is_another_visit(here, gallery):
    cut_up("paused", late_s=10)
    run_job(Job(["paused"]), gallery)
    assert len(rows()) == 5
    os.remove("visits.csv")
    for part, name in enumerate(("ch1_20260304_091500", "ch2_20260304_091502")):
        film(f"two/{name}.mp4", [picture(("s1", 50 + part))] * 50)
    run_job(Job(["two"]), gallery)
    assert len(rows()) == 2


def test_two_strangers_at_a_seam_stay_two(here, gallery):
    for part, person in enumerate(("s5", "s6")):
        film(f"in/20260304_09150{2 * part}.mp4", [picture((person, 50))] * 50)
    run_job(Job(["in"]), gallery)
    assert len(rows()) == 2


def test_on_a_cluster_in_another_time_zone(parts, gallery):
    far = {"env": {"TZ": "Asia/Tokyo"}, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **far) as cluster:
        with Client(cluster) as client:
            client.run(time.tzset)
            assert set(client.run(time.strftime, "%z").values()) == {"+0900"}
        run_job(Job(["in"], cluster=cluster.scheduler_address), gallery)
    assert rows() == ONE_EACH
