"""`facestream redact` beside deface: the faces left clear, the area covered, and the time.

make peers && python -m benchmarks.redaction scrfd_2.5g_kps.onnx [MORE_CLIPS...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.running import ROOT, facestream, peers, seconds
from benchmarks.shared_data import unpacked

_CLEAR = 0.3
"""A face is clear if this share of its detail is still there."""
_CHANGED = 6
"""Grey levels, averaged over 5×5 pixels. Encoding again changes less."""


def greys(path: Path):
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="gray").astype(np.float32)


def detail_left(before: np.ndarray, after: np.ndarray, box: list[float]) -> float:
    """Of the detail at the scale of eyes and lips, in the middle three quarters of a face."""
    x, y, w, h = box
    edges = x + w / 8, y + h / 8, x + w * 7 / 8, y + h * 7 / 8
    left, top, right, bottom = (max(round(edge), 0) for edge in edges)
    faces = before[top:bottom, left:right], after[top:bottom, left:right]
    if min(faces[0].shape) < 3:
        return 0.0
    small = (cv2.resize(each, (24, 24), interpolation=cv2.INTER_AREA) for each in faces)
    was, now = (each - cv2.GaussianBlur(each, (0, 0), 1.5) for each in small)
    return float((was * now).sum() / max((was * was).sum(), 1e-6))


def covered_pixels(before: np.ndarray, after: np.ndarray) -> int:
    """Counts the plain patches inside a cover too, which a blur does not change."""
    changed = (cv2.blur(np.abs(before - after), (5, 5)) > _CHANGED).astype(np.uint8)
    changed = cv2.morphologyEx(changed, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    for outline in cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(changed, cv2.convexHull(outline), 1)
    return int(changed.sum())


def judged(clip: Path, copy: Path, faces: list[list[list[float]]]) -> np.ndarray:
    """The faces that are clear, and the pixels that are covered."""
    totals = np.zeros(2)
    for before, after, boxes in zip(greys(clip), greys(copy), faces, strict=False):
        after = cv2.resize(after, before.shape[::-1])  # deface rounds the size up to 16.
        clear = sum(detail_left(before, after, box) > _CLEAR for box in boxes)
        totals += clear, covered_pixels(before, after)
    return totals


def deface(clip: Path, copy: Path) -> None:
    command = [ROOT / ".venv-peers/bin/deface", clip, "--output", copy]
    subprocess.run(command, capture_output=True, check=True)


def redact(clip: Path, copy: Path) -> None:
    facestream("redact", clip, "--output", copy, "--overwrite")


def main(scrfd: str, more_clips: list[str], folder: Path) -> None:
    clips = [unpacked("footage") / name for name in ("doorway.mp4", "stage.mp4", "office.avi")]
    redact(clips[1], copy := folder / "copy.mp4")  # Compiles, if that is still to do.
    print(f"{'':24}{'faces':>7}" + f"{'clear':>9}{'area':>7}{'s':>7}" * 2 + "  (ours, deface)")
    for clip in [*clips, *map(Path, more_clips)]:
        faces = peers("scrfd_faces", clip, scrfd)
        area = sum(w * h for boxes in faces for _, _, w, h in boxes)
        line = f"{clip.name[:24]:24}{sum(map(len, faces)):7}"
        for tool in (redact, deface):
            took_s = seconds(tool, clip, copy)
            clear, covered = judged(clip, copy, faces)
            line += f"{clear:9.0f}{covered / area:7.2f}{took_s:7.1f}"
        print(line)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2:], Path(scratch))
