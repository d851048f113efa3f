"""`facestream run FOLDER`."""

import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from record_helpers import column, read_rows
from scenes import facestream, film, photo_path, start, still
from servers import free_port, wait_until

import stream
from stream.running.pools import local_pool

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def archive(gallery):
    shutil.copy(gallery.path, "g.db")
    film("in/1.mp4", still(1, ("s1", 50)))
    film("in/2.MKV", still(1))
    film("in/later/3.mp4", still(1, ("s5", 50)))
    return "run", "in", "--gallery", "g.db"


def test_a_bad_file_is_listed_and_a_second_run_adds_only_what_is_new(archive):
    Path("in/0.mp4").write_text("torn")
    assert "in/0.mp4" in facestream(*archive, "--frames", "frames.csv").stderr
    assert column("visits.csv", "source") == ["in/1.mp4", "in/later/3.mp4"]
    assert len(read_rows("frames.csv")) == 50
    film("in/4.mp4", still(1, ("s3", 50)))
    assert "Skipping 3" in facestream(*archive).stderr
    assert column("visits.csv", "name") == ["s1", "unknown", "s3"]


def test_no_way_of_coming_back_to_a_recording_logs_it_twice(archive):
    for _ in range(2):
        facestream("run", "in/1.mp4", "--gallery", "g.db")
    shutil.copy("in/later/3.mp4", "in/later/4.mp4")
    assert "same recording" in facestream(*archive).stderr
    Path("in").rename("old")
    assert "Skipping 3" in facestream("run", "old", "--gallery", "g.db").stderr
    assert column("visits.csv", "name") == ["s1", "unknown"]


@pytest.mark.parametrize("options", [[], ["--redo"]])
def test_a_file_run_that_was_killed_is_completed_by_a_folder_run(gallery, options):
    video = film("in/a.mp4", still(0.4, ("s1", 50)), still(40, ("s3", 300)))
    run = start("run", video, "--gallery", gallery.path, "--scan-interval", 0)
    wait_until(lambda: Path("visits.csv").exists() and read_rows("visits.csv"))
    run.kill()
    run.communicate()
    facestream("run", "in", "--gallery", gallery.path, *options)
    rows = [(row["name"], row["frames"]) for row in read_rows("visits.csv")]
    assert rows == [("s1", "10"), ("s3", "1000")]


def test_a_later_run_gives_what_it_is_asked_for_and_says_what_it_does_not(archive):
    facestream(*archive)
    more = "--sightings", "s", "--frames", "frames.csv"
    facestream(*archive, *more)
    assert column("visits.csv", "name") == ["s1", "unknown-1"]
    frames = Path("frames.csv").read_text()
    warnings = facestream(*archive, *more, "--min-size", 50).stderr
    assert "Skipping 3" in warnings
    assert "logged with --min-size 24; --redo" in warnings
    assert Path("frames.csv").read_text() == frames
    film("in/a, b.mp4", still(1, ("s3", 50)))
    for _ in range(2):
        facestream(*archive, *more)
        assert len(read_rows("frames.csv")) == 75
    facestream(*archive, *more, "--redo", "--min-size", 60)
    assert sorted(column("visits.csv", "name")) == ["s1", "s3", "unknown-1"]
    assert {path.stem for path in Path("s").glob("*.png")} == set(column("visits.csv", "visit"))


def test_a_changed_gallery_is_reported_and_redo_replaces_the_rows(archive):
    facestream(*archive)
    stream.enrol(photo_path("s5", 0), name="Eve", gallery=stream.Gallery("g.db"))
    assert "--redo" in facestream(*archive).stderr
    assert column("visits.csv", "name") == ["s1", "unknown"]
    facestream(*archive, "--redo")
    assert column("visits.csv", "name") == ["s1", "Eve"]


@pytest.fixture
def long_archive(archive):
    film("long.mp4", still(20, ("s3", 50)))
    for number in range(30):
        padding = (9).to_bytes(4) + b"free" + bytes([number])  # makes each another recording
        Path(f"in/copy{number}.mp4").write_bytes(Path("long.mp4").read_bytes() + padding)
    facestream(*archive, "--log", "whole.csv")
    return archive


def has_rows():
    return Path("visits.csv").exists() and len(read_rows("visits.csv")) >= 3


@pytest.mark.parametrize("victim", ["run", "worker"])
def test_a_kill_midway_changes_nothing_in_the_end(long_archive, victim):
    import psutil

    run = start(*long_archive)
    wait_until(has_rows)
    workers = [
        p for p in psutil.Process(run.pid).children() if "spawn_main" in " ".join(p.cmdline())
    ]
    (run if victim == "run" else workers[0]).kill()
    run.communicate()  # returns only once the workers have gone too
    if victim == "run":
        facestream(*long_archive)
    assert Path("visits.csv").read_text() == Path("whole.csv").read_text()


def test_a_cluster_that_loses_a_worker_writes_the_same_log(long_archive):
    from distributed import Client

    port = free_port()
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [[*dask, "scheduler", "--port", str(port), *local]]
    commands += [[*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]] * 2
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(each, cwd="/")) for each in commands]
        for process in processes:
            stack.callback(process.kill)
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, 60)
        run = start(*long_archive, "--cluster", address)
        wait_until(has_rows)
        processes[1].kill()
        assert len(read_rows("visits.csv")) < len(read_rows("whole.csv"))
        assert "Traceback" not in run.communicate()[1]
    assert Path("visits.csv").read_text() == Path("whole.csv").read_text()


def test_a_grown_recording_is_redone_and_one_recorded_over_keeps_its_rows(gallery):
    def record(*shots):
        film("in/today.ts", *shots)
        facestream("run", "in", "--gallery", gallery.path)
        return column("visits.csv", "name")

    assert record(still(3, ("s1", 50))) == ["s1"]
    assert record(still(3, ("s1", 50)), still(1, ("s5", 300))) == ["s1", "unknown"]
    assert record(still(3, ("s3", 50))) == ["s1", "unknown", "s3"]


@pytest.mark.timeout(60)
def test_a_pool_ends_though_its_worker_is_half_way_through_sending():
    for _ in range(5):
        with local_pool(1) as pool:
            futures = [pool.submit(bytes, 20_000_000) for _ in range(20)]
            futures[0].result()
            time.sleep(0.03)
        assert futures[-1].done()
