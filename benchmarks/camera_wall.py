"""Many RTSP cameras on loopback, which replay one encoded scene from different points."""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.running import ROOT

sys.path.append(str(ROOT / "tests"))
from scenes import photo
from servers import free_port, is_listening, tool, wait_until

RATE, SIZE = 15, (1280, 720)
CAST = ("s1", "s10", "s3", "s12")
"""The second and the fourth are strangers."""
TURN, SHOWN = 150, 45
"""Frames from one person's coming to the next's, and in which each is in view."""
_KEYFRAME_EVERY = 30


def staged_scene(background: np.ndarray):
    """People walk through a noisy picture. Each comes between two keyframes."""
    rng, background = np.random.default_rng(0), cv2.resize(background, SIZE)
    noises = rng.integers(0, 9, (7, *background.shape), np.uint8)
    for number in range(TURN * len(CAST)):
        picture, step = background.copy(), number % TURN - 10
        if 0 <= step < SHOWN:
            face = cv2.resize(photo(CAST[number // TURN]), None, fx=1.25, fy=1.25)
            picture[200 : 200 + face.shape[0], 300 + 8 * step :][:, : face.shape[1]] = face
        yield cv2.add(picture, noises[rng.integers(len(noises))])


def encode(pictures, path: Path) -> Path:
    """As a camera does: High profile, no B-frames, 2 Mbit/s."""
    options = {"preset": "veryfast", "bf": "0", "g": str(_KEYFRAME_EVERY), "sc_threshold": "0"}
    with av.open(str(path), "w") as output:
        video = output.add_stream("libx264", RATE, options | {"b": "2000000"})
        video.codec_context.width, video.codec_context.height = SIZE
        for picture in pictures:
            output.mux(video.encode(av.VideoFrame.from_ndarray(cv2.resize(picture, SIZE), "bgr24")))
        output.mux(video.encode(None))
    return path


class Wall:
    def __init__(self, folder: Path, scene: Path, cameras: int):
        self.port, self.names = free_port(), [f"camera{n}" for n in range(cameras)]
        self.trouble: dict[str, str] = {}
        """For a camera, `killed` or `stalled`."""
        self.comings: list[tuple[str, str, float]] = []
        """In the staged scene: the camera, the person, and when their first frame was due."""
        self._scene, self._over, self._settings = av.open(str(scene)), False, folder / "wall.yml"
        self._packets = [(bytes(p), p.is_keyframe) for p in self._scene.demux(video=0) if p.size]
        self.scene_s = len(self._packets) / RATE
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "60s",
            "paths": {"all_others": {}},
        }
        self._settings.write_text(json.dumps(settings))

    @property
    def sources(self) -> list[str]:
        return [f"{name}={self._url(name)}" for name in self.names]

    def start_server(self) -> None:
        command, folder = [tool("mediamtx"), self._settings], self._settings.parent
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder)
        wait_until(lambda: is_listening(self.port))

    def __enter__(self):
        self.start_server()
        for number, name in enumerate(self.names):
            offset = number * len(self._packets) / len(self.names) + 7.3 * number
            began = time.time() - offset / RATE
            threading.Thread(target=self._film, args=(name, began), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._over = True
        time.sleep(0.2)
        self.process.kill()

    def _url(self, name: str) -> str:
        return f"rtsp://127.0.0.1:{self.port}/{name}"

    def _film(self, name: str, began: float) -> None:
        output = None
        for number in count(round((time.time() - began) * RATE)):
            time.sleep(max(began + number / RATE - time.time(), 0))
            at = number % len(self._packets)
            if self._over:
                return
            if at % TURN == 10:
                self.comings.append((name, CAST[at // TURN % len(CAST)], began + number / RATE))
            try:
                if self.trouble.get(name) == "killed":
                    raise ConnectionError
                if name not in self.trouble and (output or self._packets[at][1]):
                    output = output or self._connect(name)
                    output.mux(self._packet(at, number, output.streams[0]))
            except (OSError, av.FFmpegError):
                with suppress(av.FFmpegError):
                    output and output.close()
                output = None

    def _connect(self, name: str):
        output = av.open(self._url(name), "w", "rtsp", container_options={"rtsp_transport": "tcp"})
        output.add_stream_from_template(self._scene.streams.video[0])
        return output

    def _packet(self, at: int, number: int, stream) -> av.Packet:
        packet = av.Packet(self._packets[at][0])
        packet.pts = packet.dts = number
        packet.stream, packet.time_base = stream, Fraction(1, RATE)
        packet.is_keyframe = self._packets[at][1]
        return packet
