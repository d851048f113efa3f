"""`facestream serve`, through its JSON API."""

import csv
import io
import json
import socket
import subprocess
import time
from datetime import date
from pathlib import Path

import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from scenes import facestream, film, photo_path, still
from servers import PASSWORD, free_port, tool, wait_until
from serving import Service, Stage


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


@pytest.fixture
def service(here, gallery, stage):
    with Service(here, f"door={stage.url}", gallery=gallery) as service:
        yield service


def visit_of(service, stage, *placed):
    """They come and go. Returns the new rows."""
    before = len(service.rows())
    stage.show(*placed)
    wait_until(lambda: len(service.here()) == len(placed))
    time.sleep(0.6)
    stage.show()
    wait_until(lambda: len(service.rows()) == before + len(placed))
    return service.rows()[before:]


def photos(person, *numbers, field="photos"):
    return [(field, (f"{n}.png", photo_path(person, n).read_bytes())) for n in numbers]


def decoded(response):
    return cv2.imdecode(np.frombuffer(response.content, np.uint8), cv2.IMREAD_UNCHANGED)


def metrics(service):
    families = text_string_to_metric_families(service.call("GET", "/metrics").text)
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def test_a_visit_is_shown_logged_and_kept_with_a_colour_face(service, stage):
    (row,) = visit_of(service, stage, ("s1", 100))
    (visit,) = service.get("/api/visits", person="S1", camera="door", day=date.today())["visits"]
    assert (visit["id"], visit["name"], visit["is_here"]) == (row["visit"], "s1", False)
    assert decoded(service.call("GET", visit["face"])).shape == (224, 224, 3)
    assert not service.get("/api/visits", person="unknown")["visits"]
    assert "colour face of each visit is kept in sightings for 30 days" in service.messages
    download = service.call("GET", "/api/visits.csv").content.decode("utf-8-sig")
    assert list(csv.DictReader(io.StringIO(download))) == [row]
    sheet = service.call("GET", f"/api/attendance.csv?day={date.today()}").text
    assert "s1,present," in sheet and "s3,absent," in sheet
    assert metrics(service)["facestream_visits_total", "door", "true"] == 1


def test_pictures_are_encoded_only_when_asked_for(service, stage):
    stage.show(("s1", 100))
    wait_until(lambda: service.here() == ["s1"])
    assert metrics(service)["facestream_pictures_encoded_total",] == 0
    picture = decoded(service.call("GET", "/api/cameras/door/picture.jpg?width=240")).astype(int)
    assert picture.shape == (120, 240, 3)
    assert np.count_nonzero(picture[..., 1] - picture[..., 2] > 60) > 100  # A green box.
    assert metrics(service)["facestream_pictures_encoded_total",] == 1


def test_someone_is_named_while_in_view_and_history_follows_and_it_can_be_undone(service, stage):
    (earlier,) = visit_of(service, stage, ("s10", 100, 1))
    stage.show(("s10", 100, 2))
    (now,) = wait_until(lambda: service.get("/api/review")["here"])
    outcome = service.correct("Ada", now["id"])
    wait_until(lambda: service.get("/api/cameras")[0]["in_view"] == ["Ada"])
    assert [row["name"] for row in service.rows()] == ["Ada"]
    assert len(service.people()["Ada"]["faces"]) == 1
    stage.show()
    wait_until(lambda: len(service.rows()) == 2)
    assert [row["name"] for row in visit_of(service, stage, ("s10", 100, 2))] == ["Ada"]

    service.call("DELETE", f"/api/corrections/{outcome['undo']}")
    assert "Ada" not in service.people()
    assert service.rows()[0] == earlier
    assert [row["name"][:7] for row in service.rows()] == ["unknown"] * 3
    service.call("DELETE", f"/api/corrections/{outcome['undo']}", 404)


def test_a_wrong_name_is_refused_while_in_view_and_that_is_undone(service, stage):
    stage.show(("s1", 100))
    wait_until(lambda: service.get("/api/cameras")[0]["in_view"] == ["s1"])
    outcome = service.correct(None, service.get("/api/here")[0]["id"])
    wait_until(lambda: service.get("/api/cameras")[0]["in_view"] == ["unknown"])
    service.call("DELETE", f"/api/corrections/{outcome['undo']}")
    wait_until(lambda: service.get("/api/cameras")[0]["in_view"] == ["s1"])


def test_the_command_corrects_a_visit_that_is_open(service, stage):
    stage.show(("s10", 100))
    (visit,) = wait_until(lambda: service.get("/api/visits")["visits"])
    facestream("correct", visit["id"], "--name", "s3", "--gallery", "gallery.db")
    wait_until(lambda: service.get("/api/cameras")[0]["in_view"] == ["s3"])


def test_people_are_added_renamed_merged_searched_and_forgotten(service, stage, here):
    rows = visit_of(service, stage, ("s10", 60, 4), ("s3", 300, 4))
    (stranger,) = [row["visit"] for row in rows if row["name"] != "s3"]
    (group,) = service.get("/api/review")["groups"]
    assert [visit["id"] for visit in group["visits"]] == [stranger]
    found = service.call("POST", "/api/search", files=photos("s10", 4, field="photo")).json()
    assert (found["name"], [visit["id"] for visit in found["visits"]]) == ("unknown", [stranger])

    files = [*photos("s10", 0, 1, 2, 3), ("photos", ("notes.txt", b"no photo"))]
    added = service.call("POST", "/api/people", data={"name": "Ada"}, files=files).json()
    assert "skipped notes.txt: not a photo in a known format" in added["warnings"]
    assert {row["name"] for row in service.rows()} == {"Ada", "s3"}
    service.call("POST", "/api/people", data={"name": "Twin"}, files=photos("s10", 5))
    ada, twin = (service.people()[name] for name in ("Ada", "Twin"))
    service.call("POST", f"/api/people/{twin['id']}/merge", json={"into": ada["id"]})
    service.call("DELETE", f"/api/people/{ada['id']}/faces/{ada['faces'][0]}")
    service.call("PATCH", f"/api/people/{ada['id']}", json={"name": "Zoë"})
    assert len(service.people()["Zoë"]["faces"]) == 4
    assert {row["name"] for row in service.rows()} == {"Zoë", "s3"}

    service.call("DELETE", f"/api/people/{ada['id']}")
    assert [row["name"] for row in service.rows()] == ["s3"]
    assert not list(here.glob(f"sightings/{stranger}.*"))
    assert not any("Zoë".encode() in f.read_bytes() for f in here.rglob("*") if f.is_file())


def test_someone_forgotten_while_in_view_leaves_no_name(service, stage):
    stage.show(("s1", 100))
    wait_until(lambda: service.here() == ["s1"])
    service.call("DELETE", f"/api/people/{service.people()['s1']['id']}")
    wait_until(lambda: service.get("/api/cameras")[0]["in_view"] == ["unknown"])
    service.stop()
    assert [row["name"][:7] for row in service.rows()] == ["unknown"]


def test_events_are_streamed_and_a_reader_who_stops_holds_nothing_up(service, stage):
    request = f"GET /api/events?token={service.token} HTTP/1.1\r\nHost: x\r\n\r\n"
    with socket.create_connection(("127.0.0.1", service.port)) as stalled:
        stalled.sendall(request.encode())
        lines = service.call("GET", "/api/events", stream=True).iter_lines(1, decode_unicode=True)
        stage.show(("s3", 100))
        events = (json.loads(line[5:]) for line in lines if line.startswith("data:"))
        assert next(each for each in events if each.get("event") == "naming")["name"] == "s3"
        service.stop()
    assert [row["name"] for row in service.rows()] == ["s3"]


def test_a_camera_that_is_down_is_shown_so_and_no_answer_holds_its_password(here, gallery, stage):
    dead = f"rtsp://admin:{PASSWORD}@127.0.0.1:{free_port()}/live"
    with Service(here, dead, f"door={stage.url}", gallery=gallery) as service:
        states = lambda: [camera["state"] for camera in service.get("/api/cameras")]  # noqa: E731
        wait_until(lambda: states() == ["down", "up"])
        assert service.get("/api/cameras")[0]["problem"] == "connection refused"
        stage.jpeg = None
        wait_until(lambda: states() == ["down", "down"])
        stage.show()
        wait_until(lambda: states() == ["down", "up"])
        paths = ("/", "/visits", "/api/cameras", "/metrics", "/health", "/openapi.json")
        assert not any(PASSWORD in service.call("GET", path).text for path in paths)
        assert PASSWORD not in service.messages


def test_a_kill_loses_no_visit_and_doubles_none(here, gallery, stage):
    with Service(here, f"door={stage.url}", gallery=gallery) as service:
        stage.show(("s1", 100))
        wait_until(lambda: [v["name"] for v in service.get("/api/visits")["visits"]] == ["s1"])
        service.process.kill()
        service.process.wait()
    stage.show()
    for _ in range(2):
        with Service(here, f"door={stage.url}") as service:
            assert [row["name"] for row in service.rows()] == ["s1"]


def test_zones_are_ignored_and_passwords_come_from_the_environment(here, gallery, stage):
    url = stage.url.replace("//", "//admin:${SECRET}@")
    Path("home.toml").write_text(
        f'[cameras."Hall <1>"]\nsource = "{url}"\nignore = [[0, 0, 0.5, 1]]'
    )
    with Service(here, "--config", "home.toml", gallery=gallery, SECRET="p/a?s#s@") as service:
        stage.show(("s1", 60), ("s3", 300))
        wait_until(lambda: service.here() == ["s3"])
        time.sleep(1)
    assert [(row["source"], row["name"]) for row in service.rows()] == [("Hall <1>", "s3")]


def test_a_recording_is_played_as_a_camera(here, gallery):
    film("clip.mp4", still(1, ("s1", 100)))
    with Service(here, "porch=clip.mp4", gallery=gallery) as service:
        wait_until(lambda: metrics(service).get(("facestream_frames_total", "porch"), 0) > 30)
        assert service.here() == ["s1"]


def test_the_demo_serves_the_sample_clip_with_a_token_of_its_own(here):
    with Service(here, "--serve", command="demo", token=None) as service:
        wait_until(lambda: "Webcam" in service.here())
    assert (here / "data/facestream/token").stat().st_mode & 0o077 == 0
    with Service(here, "--serve", command="demo", token=None) as again:
        assert again.token == service.token


def test_a_port_that_is_taken_is_one_error_and_changes_nothing(here):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = facestream("serve", "--port", taken.getsockname()[1], fails=True)
    assert "cannot listen on 127.0.0.1" in done.stderr and not list(here.iterdir())


def test_the_unit_passes_systemds_check():
    unit = Path(__file__).parents[1] / "docs/facestream.service"
    done = subprocess.run([tool("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (done.returncode, "facestream" in done.stderr) == (0, False), done.stderr
