"""Real servers on loopback for the tests: an RTSP server, its camera, a broker, a display."""

from __future__ import annotations

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path

import av
import numpy as np
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from PIL import ImageGrab

USER, PASSWORD = "door", "s3cret-Pa55"

_TOOLS = Path(__file__).parent.parent / ".tools/mediamtx/bin"
_PATIENCE_S = 40 * float(os.environ.get("TESTS_SLOWER_BY", 1))


def lacking(what: str) -> None:
    """Skip the test, except in CI, where nothing may be missing."""
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    give_up(f"{what} is not installed; run .ci/install-test-tools")


def tool(name: str) -> str:
    return shutil.which(name, path=f"{_TOOLS}:/usr/sbin") or shutil.which(name) or lacking(name)


def wait_until(condition: Callable[[], object]) -> object:
    deadline = time.monotonic() + _PATIENCE_S
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return outcome


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def stalled(process: subprocess.Popen) -> Iterator[None]:
    """Its connections stay open, and nothing comes through them."""
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextmanager
def http_server(
    answer: Callable, tls: ssl.SSLContext | None = None, port: int = 0
) -> Iterator[str]:
    """Gives its host and port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                answer(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def self_signed(folder: Path, name: str = "IPC") -> tuple[Path, Path]:
    """A certificate and its key, as a camera makes them: with a name that it is not reached by."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    options = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj"
    command = [
        tool("openssl"),
        *options.split(),
        f"/CN={name}",
        "-out",
        certificate,
        "-keyout",
        key,
    ]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class Mosquitto:
    """It keeps nothing over a restart."""

    def __init__(self, folder: Path) -> None:
        self.port, self._settings = free_port(), folder / "mosquitto.conf"
        self._settings.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\n")
        self.url = f"mqtt://{USER}:{PASSWORD}@127.0.0.1:{self.port}"
        self.process: subprocess.Popen | None = None

    def start(self) -> None:
        command = [tool("mosquitto"), "-c", self._settings]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port))

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self) -> Mosquitto:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()


class Subscriber:
    """Hears everything on a broker. Each message is a time, a topic and a payload."""

    def __init__(self, port: int) -> None:
        self.messages: list[tuple[float, str, bytes]] = []
        self.client, subscribed = Client(CallbackAPIVersion.VERSION2), threading.Event()
        self.client.on_connect = lambda client, *_: client.subscribe("#")
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _, __, message: self.messages.append(
            (time.monotonic(), message.topic, message.payload)
        )
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(_PATIENCE_S)

    @property
    def latest(self) -> dict[str, bytes]:
        """Without the topics that have been cleared."""
        last = {topic: payload for _, topic, payload in list(self.messages)}
        return {topic: payload for topic, payload in last.items() if payload}

    def json(self, topic: str) -> list[dict]:
        return [json.loads(text) for _, its, text in list(self.messages) if its == topic and text]

    def __enter__(self) -> Subscriber:
        return self

    def __exit__(self, *exception: object) -> None:
        self.client.disconnect()


class RtspServer:
    """mediamtx with a password, and a camera that publishes BGR pictures to it in a loop."""

    def __init__(self, folder: Path, rate: int = 25, **settings: object) -> None:
        self._settings = settings
        self._program = tool("mediamtx")
        self._folder, self._rate, self._port = folder, rate, free_port()
        self._running = ExitStack()
        self.url = self.url_with(PASSWORD)

    def url_with(self, password: str) -> str:
        return f"rtsp://{USER}:{password}@127.0.0.1:{self._port}/door"

    def start(self, pictures: Sequence[np.ndarray]) -> None:
        """Returns once the stream can be read."""
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "60s",
            "writeTimeout": "60s",
            "authInternalUsers": [{"user": USER, "pass": PASSWORD, "permissions": rights}],
            "paths": {"door": {}},
            **self._settings,
        }
        settings_file = self._folder / "mediamtx.yml"
        settings_file.write_text(json.dumps(settings))
        self._process = subprocess.Popen([self._program, settings_file], cwd=self._folder)
        killed, published = threading.Event(), threading.Event()
        camera = threading.Thread(target=self._publish, args=(pictures, killed, published))
        self._running.callback(self._process.wait)
        self._running.callback(self._process.kill)
        wait_until(self._is_listening)
        camera.start()
        self._running.callback(killed.set)
        assert published.wait(_PATIENCE_S)

    def kill(self) -> None:
        self._running.close()

    def stalled(self) -> AbstractContextManager[None]:
        return stalled(self._process)

    def __enter__(self) -> RtspServer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def _is_listening(self) -> bool:
        assert self._process.poll() is None, "mediamtx did not start"
        return is_listening(self._port)

    def _publish(
        self, pictures: Sequence[np.ndarray], killed: threading.Event, published: threading.Event
    ) -> None:
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}
        with (
            suppress(av.FFmpegError),
            av.open(self.url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as output,
        ):
            video = output.add_stream("libx264", self._rate, options)
            video.codec_context.height, video.codec_context.width = pictures[0].shape[:2]
            began = time.monotonic()
            for index, picture in enumerate(cycle(pictures)):
                if killed.wait(max(0, began + index / self._rate - time.monotonic())):
                    return
                output.mux(video.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
                published.set()


class Display:
    """Xvfb with a window manager. Give `environment` to the program under test."""

    def __init__(self) -> None:
        xvfb, openbox, self._xdotool = tool("Xvfb"), tool("openbox"), tool("xdotool")
        self._server = subprocess.Popen(
            [xvfb, "-displayfd", "1", "-screen", "0", "1400x1100x24", "-noreset"],
            stdout=subprocess.PIPE,
        )
        self.name = f":{int(self._server.stdout.readline())}"
        self.environment = {**os.environ, "DISPLAY": self.name}
        self._manager = subprocess.Popen([openbox, "--sm-disable"], env=self.environment)
        wait_until(lambda: self.xdotool("get_num_desktops"))

    def xdotool(self, *arguments: str) -> str:
        command = [self._xdotool, *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def windows(self, title: str) -> list[str]:
        return self.xdotool("search", "--onlyvisible", "--name", title).split()

    def focus(self, title: str) -> None:
        """Wait for a window whose title matches this pattern, and give it the keyboard."""
        self.xdotool("windowactivate", "--sync", wait_until(lambda: self.windows(title))[0])

    def press(self, *keys: str) -> None:
        """At a person's pace, since OpenCV keeps only the last of keys that come together."""
        self.xdotool("key", "--delay", "200", *keys)

    def screenshot(self) -> np.ndarray:
        """BGR."""
        return np.array(ImageGrab.grab(xdisplay=self.name))[..., ::-1]

    def close(self) -> None:
        for process in (self._manager, self._server):
            process.terminate()
            process.wait()
        self._server.stdout.close()

    def __enter__(self) -> Display:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
