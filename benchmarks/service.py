"""Measures `facestream serve`: python -m benchmarks.service cameras|recognize|timeline|endure"""

import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from itertools import cycle, islice, pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
import requests

import stream
from benchmarks import shared_data
from benchmarks.camera_wall import CAST, RATE, SHOWN, Wall, encode, staged_scene
from benchmarks.running import ROOT, seconds
from stream.core.log_rows import Layout, LogRow

# isort: split
import serving
from browsers import Browser
from scenes import photo_path
from servers import Mosquitto, Subscriber, free_port, stalled
from serving import TOKEN, Service

SHOWN_S = SHOWN / RATE
_DLIB = [sys.executable, "-m", "benchmarks.dlib_service"]
_RECOVERY_S = 15
"""After trouble: the longest wait between two tries, a keyframe, and some slack."""


def pictures_of(path: Path):
    with av.open(str(path)) as container:
        yield from (frame.to_ndarray(format="bgr24") for frame in container.decode(video=0))


def staged(folder: Path) -> Path:
    for person in CAST[::2]:
        photos = [photo_path(person, number) for number in range(3)]
        stream.enrol(*photos, name=person, gallery=folder / "gallery.db")
    room = next(pictures_of(shared_data.unpacked("videos") / "one-by-one-person-detection.mp4"))
    return encode(staged_scene(room), folder / "staged.mp4")


def megabytes(service: Service) -> float:
    return psutil.Process(service.process.pid).memory_info().rss / 1e6


def total(service: Service, metric: str) -> float:
    lines = service.call("GET", "/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(f"facestream_{metric}"))


def rows_of(rows: list[dict], camera: str, came: float) -> list[dict]:
    """Those of one coming. A stalled stream's frames arrive late, and are dated when they do."""
    starts = ((row, datetime.fromisoformat(row["start"]).timestamp()) for row in rows)
    return [row for row, at in starts if row["source"] == camera and -2 < at - came < 8]


def cameras(folder: Path, count: int = 16, length_s: int = 90) -> None:
    doorway = islice(pictures_of(shared_data.unpacked("footage") / "doorway.mp4"), 0, None, 2)
    for scene in (staged(folder), encode(doorway, folder / "doorway.mp4")):
        with ExitStack() as stack:
            (broker := stack.enter_context(Mosquitto(folder))).start()
            wall = stack.enter_context(Wall(folder, scene, count))
            heard = stack.enter_context(Subscriber(broker.port))
            service = stack.enter_context(Service(folder, *wall.sources, "--mqtt", broker.url))
            stack.enter_context(browser := Browser((1920, 1080)))
            browser.get(f"{service.url}/?token={TOKEN}")
            time.sleep(12)
            counters = "frames_total", "dropped_frames_total", "pictures_encoded_total"
            began, before = time.time(), [total(service, each) for each in counters]
            (process := psutil.Process(service.process.pid)).cpu_percent()
            peak = max(time.sleep(0.5) or megabytes(service) for _ in range(2 * length_s))
            ended, cores = time.time(), process.cpu_percent() / 100
            rates = (np.array([total(service, each) for each in counters]) - before) / (
                ended - began
            )
        print(f"{count} cameras, {scene.stem}: {peak:.0f} MB at most, {cores:.2f} cores")
        print("  a second: {:.1f} frames, {:.1f} dropped, {:.1f} pictures".format(*rates))
        if scene.stem == "staged":
            comings = [each for each in wall.comings if began < each[2] < ended - SHOWN_S]
            report_visits(service.rows(), comings)
            report_delays(heard, comings)
        else:
            starts = [datetime.fromisoformat(row["start"]).timestamp() for row in service.rows()]
            showings = count * (ended - began) / wall.scene_s
            print(f"  {sum(began < at < ended for at in starts) / showings:.1f} visits a showing")


def report_visits(rows: list[dict], comings: list[tuple[str, str, float]]) -> None:
    outcomes = Counter()
    for camera, person, came in comings:
        names = [row["name"].partition("-")[0] for row in rows_of(rows, camera, came)]
        is_right = names == [person if person in CAST[::2] else "unknown"]
        outcomes["right" if is_right else f"{person} logged as {names}"] += 1
    print(f"  {len(comings)} comings: {dict(outcomes)}")


def report_delays(heard: Subscriber, comings: list[tuple[str, str, float]]) -> None:
    offset = time.time() - time.monotonic()
    fired = [(at + offset, json.loads(p)) for at, t, p in heard.messages if t.endswith("/arrival")]
    for kind in ("arrival", "named"):
        times = [(at, each["camera"]) for at, each in fired if each["event_type"] == kind]
        delays = [
            min((at - came for at, its in times if its == camera and at > came), default=np.inf)
            for camera, person, came in comings
            if kind == "arrival" or person in CAST[::2]
        ]
        middle, high, most = np.percentile(delays, [50, 95, 100])
        print(f"  to MQTT's {kind}: median {middle:.2f} s, 95% {high:.2f} s, most {most:.2f} s")


def recognize(folder: Path, length_s: int = 10) -> None:
    people = sorted((shared_data.unpacked("people") / "test").iterdir())[:200]
    for person in people[:100]:
        stream.enrol(person, name=person.name, gallery=folder / "gallery.db")
    room = next(pictures_of(shared_data.unpacked("videos") / "one-by-one-person-detection.mp4"))
    posts = []
    for person in people:
        picture = cv2.resize(room, (640, 480))
        picture[100:350, 200:450] = cv2.resize(cv2.imread(str(min(person.iterdir()))), (250, 250))
        files = {"image": cv2.imencode(".jpg", picture)[1].tobytes()}
        posts.append(
            requests.Request("POST", "http://x", None, files, {"api_key": TOKEN}).prepare()
        )

    def ask(port: int) -> list[int]:
        faces, deadline = [], time.monotonic() + length_s
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for post in cycle(posts):
                connection.request("POST", "/v1/vision/face/recognize", post.body, post.headers)
                faces.append(len(json.load(connection.getresponse())["predictions"]))
                if time.monotonic() > deadline:
                    break
        return faces

    for name, command in (("facestream", serving.LAUNCH), ("dlib", _DLIB)):
        serving.LAUNCH = command
        with Service(folder, PYTHONPATH=str(ROOT)) as service:
            for clients in (1, 4):
                began = time.monotonic()
                with ThreadPoolExecutor(clients) as pool:
                    faces = np.concatenate(list(pool.map(ask, [service.port] * clients)))
                rate = len(faces) / (time.monotonic() - began)
                print(f"{name}, {clients} at once: {rate:.1f} a second, {faces.mean():.2f} faces")


def timeline(folder: Path, visits: int = 1_000_000) -> None:
    rng, began = random.Random(0), datetime.now(UTC) - timedelta(seconds=60 * visits)
    names = [f"Person {n}" for n in range(50)] + ["unknown"] * 10
    with open(folder / "visits.csv", "wb") as log:
        log.write(Layout().header())
        for n in range(visits):
            times = ((began + timedelta(seconds=60 * n + s)).isoformat() for s in (0, 5))
            texts = f"camera{rng.randrange(16)}", "Rare" if n == 9 else rng.choice(names), *times
            log.write(Layout().line(LogRow(*texts, 60 * n, 60 * n + 5, 75, 0.5, f"v{n:012x}")))
    taking_in = seconds(subprocess.run, [*serving.LAUNCH, "export", folder / "visits.csv"])
    print(f"{visits:,} rows; making a record of them, and export: {taking_in:.0f} s")
    with Service(folder) as service:
        day = (began + timedelta(minutes=visits // 2)).date()
        filters = ["", "person=Rare", "person=unknown", "camera=camera3", f"day={day}"]
        filters += ["person=Person 7&camera=camera3", f"person=unknown&camera=camera3&day={day}"]
        others = ["/", "/review", "/people", f"/api/attendance.csv?day={day}", "/api/visits.csv"]
        for path in [*(f"/visits?{each}" for each in filters), *others]:
            print(f"  {seconds(service.call, 'GET', path):.3f} s  {path}")
        for which, number in (("the newest", visits - 1), ("the oldest", 0)):
            print(f"  {seconds(service.correct, 'Ada', f'v{number:012x}'):.3f} s  naming {which}")


def endure(folder: Path, minutes: int = 30, count: int = 8) -> None:
    """Kills of the service end after a third of the time, so that memory has time to grow."""
    rng, troubles, memory, port = random.Random(0), [], [], free_port()
    with ExitStack() as stack:
        (broker := stack.enter_context(Mosquitto(folder))).start()
        wall = stack.enter_context(Wall(folder, staged(folder), count))
        heard = stack.enter_context(Subscriber(broker.port))
        outputs = "--mqtt", broker.url, "--webhook", f"http://127.0.0.1:{free_port()}/"
        arguments = *wall.sources, *outputs, "--port", str(port)
        service, began = Service(folder, *arguments), time.time()
        stack.callback(lambda: service.stop())
        kinds = cycle(["service", "killed", "stalled", "broker", "server", "readers"])
        while (minute := (time.time() - began) / 60) < minutes:
            time.sleep(rng.uniform(10, 25))
            kind, start, length_s = next(kinds), time.time(), rng.uniform(3, 30)
            hit = rng.sample(wall.names, 2) if kind in ("killed", "stalled") else wall.names
            memory.append((minute, megabytes(service)))
            if kind == "service" and minute < minutes / 3:
                service.process.kill()
                service.process.wait()
                service = Service(folder, *arguments)
            elif kind in ("killed", "stalled"):
                wall.trouble = dict.fromkeys(hit, kind)
                time.sleep(length_s)
                wall.trouble = {}
            elif kind == "server":
                upset(wall.process, wall.start_server, rng.random() < 0.5, length_s / 2)
            elif kind == "broker":
                upset(broker.process, broker.start, rng.random() < 0.5, length_s)
                hit = []
            else:
                kind, hit = "readers", []
                with readers_who_stop(port, wall.names[0]):
                    time.sleep(length_s)
            troubles.append((kind, hit, start, time.time() + _RECOVERY_S))
        ended = time.time()
    print(f"{minutes} minutes, {count} cameras: {dict(Counter(each[0] for each in troubles))}")
    undisturbed = [
        (camera, person, came)
        for camera, person, came in wall.comings
        if began + _RECOVERY_S < came < ended - SHOWN_S
        and not any(camera in hit and a - SHOWN_S < came < b for _, hit, a, b in troubles)
    ]
    report_visits(rows := service.rows(), undisturbed)
    events, ids = heard.json("facestream/events"), Counter(row["visit"] for row in rows)
    told = {e["visit"] for e in events} - {e["visit"] for e in events if e["event"] == "merge"}
    in_order = pairwise(sorted(rows, key=lambda row: (row["source"], row["start"])))
    overlaps = sum(a["source"] == b["source"] and b["start"] < a["end"] for a, b in in_order)
    print(f"  {len(rows)} rows, {len(rows) - len(ids)} repeated ids, {overlaps} overlapping")
    print(f"  {len(told)} visits told by MQTT, {len(told - ids.keys())} of them without a row")
    print("  MB by minute:", ", ".join(f"{at:.0f}: {size:.0f}" for at, size in memory[::3]))


def upset(process: subprocess.Popen, restart, kills: bool, length_s: float) -> None:
    if kills:
        process.kill()
        time.sleep(length_s)
        restart()
    else:
        with stalled(process):
            time.sleep(length_s)


@contextmanager
def readers_who_stop(port: int, camera: str):
    paths = ["/api/events?", "/api/visits.csv?", f"/api/cameras/{camera}/picture.jpg?"] * 8
    with ExitStack() as stack:
        for path in paths:
            reader = stack.enter_context(socket.socket())
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            reader.connect(("127.0.0.1", port))
            reader.sendall(f"GET {path}token={TOKEN} HTTP/1.1\r\nHost: x\r\n\r\n".encode() * 20)
        yield


if __name__ == "__main__":
    job = {each.__name__: each for each in (cameras, recognize, timeline, endure)}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as scratch:
        job(Path(scratch), *map(int, sys.argv[2:]))
