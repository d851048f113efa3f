"""MQTT against a real broker, and webhooks against a real server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from scenes import facestream, film, photo_path, still
from servers import PASSWORD, Mosquitto, Subscriber, free_port, stalled, wait_until
from serving import Service, Stage

AWKWARD = "a/+/#{{ 7*7 }}"


@pytest.fixture
def broker(here):
    with Mosquitto(here) as broker:
        broker.start()
        yield broker


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


def serving(here, stage, broker, gallery=None):
    return Service(here, f"door={stage.url}", "--mqtt", broker.url, gallery=gallery)


def entities(heard):
    """By the names of their device and their own."""
    configs = [
        json.loads(text) for topic, text in heard.latest.items() if topic.endswith("/config")
    ]
    return {(config["device"]["name"], config["name"]): config for config in configs}


def state(heard, device, name):
    config = entities(heard).get((device, name), {})
    return (heard.json(config.get("state_topic")) or [{}])[-1]


def test_people_and_cameras_are_discovered_and_follow_a_visit(here, gallery, stage, broker):
    with Subscriber(broker.port) as heard, serving(here, stage, broker, gallery) as service:
        wait_until(lambda: heard.latest.get("facestream/cameras/door/availability") == b"online")
        wait_until(lambda: len(entities(heard)) == 2 * 2 + 4)
        stage.show(("s1", 60), ("s10", 300))
        wait_until(lambda: state(heard, "door", "In view").get("text") == "s1, 1 stranger")
        wait_until(lambda: state(heard, "s1", None).get("present"))
        assert not state(heard, "s3", None)["present"]
        assert heard.latest["facestream/cameras/door/face"].startswith(b"\xff\xd8")
        stage.show()
        wait_until(lambda: len(service.rows()) == 2 and not state(heard, "s1", None)["present"])
        (row,) = [row for row in service.rows() if row["name"] == "s1"]
        assert state(heard, "s1", "Last seen")["last_seen"] == row["end"]
        fired = heard.json("facestream/cameras/door/arrival")
        kinds = sorted(each["event_type"] for each in fired)
        assert kinds == ["arrival", "arrival", "named", "stranger"]
        service.process.kill()
        service.process.wait()
        wait_until(lambda: heard.latest["facestream/status"] == b"offline")
        heard.messages.clear()
        with serving(here, stage, broker):
            wait_until(lambda: state(heard, "s1", "Last seen").get("last_seen") == row["end"])
            wait_until(lambda: any(t.endswith("/face") and not p for _, t, p in heard.messages))
    assert PASSWORD not in service.messages


def test_it_announces_again_when_home_assistant_or_the_broker_restarts(
    here, gallery, stage, broker
):
    with serving(here, stage, broker, gallery):
        with Subscriber(broker.port) as heard:
            wait_until(lambda: "facestream/status" in heard.latest and len(entities(heard)) == 8)
            heard.messages.clear()
            heard.client.publish("homeassistant/status", "online")
            wait_until(lambda: len(entities(heard)) == 8)
        broker.kill()
        broker.start()
        with Subscriber(broker.port) as heard:
            wait_until(lambda: len(entities(heard)) == 8)
            wait_until(lambda: heard.latest.get("facestream/status") == b"online")


def test_the_forgotten_leave_nothing_on_the_broker(here, gallery, stage, broker):
    def left_of(person):
        traces = person["id"], f'"{person["name"]}"'
        kept = [topic + text.decode("latin-1") for topic, text in heard.latest.items()]
        return [each for each in kept if any(trace in each for trace in traces)]

    with Subscriber(broker.port) as heard:
        with serving(here, stage, broker, gallery) as service:
            photo = {"photos": photo_path("s10").read_bytes()}
            service.call("POST", "/api/people", data={"name": AWKWARD}, files=photo)
            people = service.people()
            wait_until(lambda: state(heard, AWKWARD, None).get("name") == AWKWARD)
            assert not any("7*7" in topic for topic in heard.latest)
            service.call("DELETE", f"/api/people/{people[AWKWARD]['id']}")
            wait_until(lambda: not left_of(people[AWKWARD]))
        facestream("people", "remove", "s3", "--gallery", "gallery.db")
        assert left_of(people["s3"])
        with serving(here, stage, broker):
            wait_until(lambda: not left_of(people["s3"]))
            assert left_of(people["s1"])


def test_a_broker_that_is_down_or_stalled_delays_nothing(here, gallery, stage):
    with Mosquitto(here) as broker, serving(here, stage, broker, gallery) as service:
        stage.show(("s1", 60))
        wait_until(lambda: service.here() == ["s1"])
        broker.start()
        with Subscriber(broker.port) as heard:
            wait_until(lambda: state(heard, "s1", None).get("present"))
        with stalled(broker.process):
            stage.show(("s1", 60), ("s3", 300))
            wait_until(lambda: service.here() == ["s1", "s3"])
            service.stop()
    assert sorted(row["name"] for row in service.rows()) == ["s1", "s3"]
    assert service.messages.count("cannot be reached") == 1


def test_run_gives_the_same_events_to_json_mqtt_and_a_webhook_that_fails(here, gallery, broker):
    posts, statuses = [], [503, 429]

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            posts.append((self.headers["Idempotency-Key"], self.path, body))
            self.send_response(statuses.pop() if statuses else 204)
            self.end_headers()

    film("clip.mp4", still(1, ("s1", 60), ("s3", 300)))
    with HTTPServer(("127.0.0.1", 0), Hook) as server, Subscriber(broker.port) as heard:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hook = f"http://127.0.0.1:{server.server_port}/{PASSWORD}?a=b"
        outputs = "--json", "--mqtt", broker.url, "--webhook", hook
        done = facestream("run", "clip.mp4", "--gallery", gallery.path, *outputs)
        server.shutdown()
        events = [json.loads(line) for line in done.stdout.splitlines()]
        wait_until(lambda: heard.json("facestream/events") == events)
        assert list(heard.latest) == ["facestream/events"]
    assert len(events) == 6 and [body for _, _, body in posts] == events[:1] * 2 + events
    assert len({key for key, _, _ in posts}) == 6 and posts[0][1] == f"/{PASSWORD}?a=b"
    assert PASSWORD not in done.stderr


def test_a_run_ends_though_its_broker_and_webhook_are_not_there(here, gallery):
    film("clip.mp4", still(1, ("s1", 60)))
    nowhere = f"127.0.0.1:{free_port()}"
    outputs = "--mqtt", nowhere, "--webhook", f"http://{nowhere}/"
    done = facestream("run", "clip.mp4", "--gallery", gallery.path, *outputs)
    assert "did not get the last 3 event(s)" in done.stderr and "Visits: s1 1" in done.stderr
