"""Runs the real `facestream serve`, with a camera that shows whomever a test puts before it."""

import csv
import os
import re
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import requests
from scenes import LAUNCH, RATE, picture
from servers import wait_until

TOKEN = "a-token-for-the-tests"


class Stage:
    """An MJPEG camera on loopback."""

    def __init__(self):
        self.show()
        stage = self

        class Stream(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with suppress(OSError):
                    while stage.jpeg:
                        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                        jpeg = stage.jpeg or b""
                        self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
                        time.sleep(1 / RATE)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Stream)
        self.url = f"http://127.0.0.1:{self._server.server_port}/video.mjpg"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def show(self, *placed):
        self.jpeg = cv2.imencode(".jpg", picture(*placed))[1].tobytes()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.jpeg = None
        self._server.shutdown()
        self._server.server_close()


class Service:
    """In `folder`, with a copy of `gallery` if one is given."""

    def __init__(self, folder, *arguments, gallery=None, token=TOKEN, command="serve", **variables):
        self.folder, self._messages = Path(folder), Path(folder) / "messages.txt"
        if gallery:
            shutil.copy(gallery.path, self.folder / "gallery.db")
        places = ["--gallery", "gallery.db"] if command == "serve" else []
        port = [] if "--port" in arguments else ["--port", "0"]
        variables |= {"FACESTREAM_TOKEN": token or "", "XDG_DATA_HOME": str(self.folder / "data")}
        with self._messages.open("w") as messages:
            self.process = subprocess.Popen(
                [*LAUNCH, command, *map(str, arguments), *places, *port],
                cwd=folder,
                env=os.environ | variables,
                stdout=messages,
                stderr=messages,
            )
        link = wait_until(self._link)
        self.url, self.port, self.token = link[1], int(link[2]), token or link[3]
        self.session = requests.Session()
        self.session.headers["Authorization"] = f"Bearer {self.token}"

    @property
    def messages(self):
        return self._messages.read_text()

    def call(self, method, path, status=200, **options):
        response = self.session.request(method, self.url + path, timeout=60, **options)
        assert response.status_code == status, response.text
        return response

    def get(self, path, **query):
        return self.call("GET", path, params=query).json()

    def here(self):
        return sorted(visit["name"] for visit in self.get("/api/here"))

    def people(self):
        return {person["name"]: person for person in self.get("/api/people")}

    def correct(self, name, *visits):
        return self.call("POST", "/api/corrections", json={"visits": visits, "name": name}).json()

    def rows(self):
        with open(self.folder / "visits.csv", encoding="utf-8-sig", newline="") as log:
            return list(csv.DictReader(log))

    def stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(30) == 0, self.messages
        finally:
            self.process.kill()
        assert "Traceback" not in self.messages, self.messages

    def _link(self):
        assert self.process.poll() is None, self.messages
        return re.search(r"Open (http://[^/]+:(\d+))/(?:\?token=(\S+))?.*\n", self.messages)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process.poll() is None:
            self.stop()
