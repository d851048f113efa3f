"""What depends on the operating system or the processor. CI also runs these emulated."""

import json
import os
import shutil
from base64 import b64decode
from pathlib import Path

import pytest
from record_helpers import read_rows
from scenes import facestream, film, start, still
from servers import http_server, wait_until
from serving import Service

import stream
from stream.running import Job, run_job
from stream.store.record import Record, State

on_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows does this")


def test_the_demo_gives_the_same_visits_everywhere(here):
    facestream("demo")
    rows = read_rows("facestream-demo/visits.csv")
    assert [(row["name"], row["start_s"], row["end_s"]) for row in rows] == [
        ("Webcam", "0.000", "5.967"),
        ("ORL 1", "0.500", "3.967"),
        ("unknown", "1.000", "4.967"),
        ("ORL 11", "2.000", "5.967"),
    ]


def test_a_password_arrives_as_it_was_typed(here):
    heard = []

    def answer(request):
        heard.append(b64decode(request.headers.get("Authorization", "")[6:]))
        request.send_response(401)
        request.send_header("WWW-Authenticate", 'Basic realm="camera"')
        request.end_headers()

    with http_server(answer) as host:
        facestream("run", f"http://me:pa$$word%%$PATH*@{host}/video", fails=True)
    assert heard[-1] == b"me:pa$$word%%$PATH*"


@on_windows
def test_wildcards_are_expanded_but_brackets_are_not(here, gallery):
    for name, person in (("a[M].mp4", "s1"), ("b[M].mp4", "s3"), ("aM.mp4", "s5")):
        film(f"in/{name}", still(0.5, (person, 50)))
    facestream("run", "in\\*[M].mp4", "--no-window", "--gallery", gallery.path)
    assert [row["name"] for row in read_rows("visits.csv")] == ["s1", "s3"]


def test_json_goes_on_when_its_reader_closes(here, gallery):
    film("a.mp4", still(0.5, ("s1", 50)))
    process = start("run", "a.mp4", "--json", "--no-window", "--gallery", gallery.path)
    process.stdout.close()
    messages = process.stderr.read()
    assert (process.wait(), len(read_rows("visits.csv"))) == (0, 1), messages
    assert "warning" not in messages


def test_a_folder_with_any_letters_and_a_time_zone(here, gallery):
    own = stream.Gallery(shutil.copy(gallery.path, "g.db"))
    own.rename("s1", "Zoë 李")
    for part in (0, 2):
        film(f"Tür/20260304_09150{part}.mp4", still(2, ("s1", 50 + part)))
    done = facestream("run", "Tür", "--json", "--timezone", "Europe/Berlin", "--gallery", "g.db")
    (row,) = read_rows("visits.csv")
    assert (row["name"], row["end"]) == ("Zoë 李", "2026-03-04T09:15:03.960+01:00")
    assert json.loads(done.stdout.splitlines()[-1])["name"] == "Zoë 李"


def test_a_visit_that_was_open_at_a_kill_is_recovered(here, gallery):
    def is_saved():
        with Record("visits.csv").reading() as record:
            return record.has(State.OPEN)

    film("a.mp4", still(1, ("s1", 50)))
    process = start("run", "replay:a.mp4", "--json", "--no-window", "--gallery", gallery.path)
    process.stdout.readline()
    wait_until(is_saved)
    process.kill()
    process.communicate()
    run_job(Job([film("empty.mp4", still(0.2))]), gallery)
    assert [row["source"] for row in read_rows("visits.csv")] == ["replay:a.mp4"]


@on_windows
def test_rows_wait_while_a_spreadsheet_holds_the_log(here, gallery, caplog):
    import _winapi

    run_job(Job([film("a.mp4", still(0.5, ("s1", 50)))]), gallery)
    access, share_reading = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE, 1
    held = _winapi.CreateFile("visits.csv", access, share_reading, 0, _winapi.OPEN_EXISTING, 0, 0)
    run_job(Job([film("b.mp4", still(0.5, ("s3", 50)))]), gallery)
    _winapi.CloseHandle(held)
    assert "open in another program" in caplog.text
    run_job(Job([film("empty.mp4", still(0.2))]), gallery)
    assert [row["name"] for row in read_rows("visits.csv")] == ["s1", "s3"]


def test_the_service_answers(here, gallery):
    service = Service(here, gallery=gallery)
    try:
        assert list(service.people()) == ["s1", "s3"]
        assert "Nobody is in view" in service.call("GET", "/").text
        assert Path("sightings").is_dir()
    finally:
        service.process.kill()
