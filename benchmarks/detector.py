"""The detector beside its peers: speed, FDDB recall and the ROC curves.

make peers && python -m benchmarks.detector yunet_s_320_320.onnx
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

import stream
from benchmarks import fddb
from benchmarks.running import FACESTREAM, PEERS, ROOT, peers, seconds
from benchmarks.shared_data import unpacked

ROUNDS = 3
SMALLEST_FACE = 40
"""As for the peers."""
WITHOUT_AVX512 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


def frames(size: tuple[int, int], count: int) -> np.ndarray:
    """Different FDDB photos, enlarged and cropped to fill the frame."""
    files = sorted(unpacked("fddb").rglob("*.jpg"))[:count]
    fitted = (
        ImageOps.fit(Image.open(file).convert("L"), size, centering=(0.5, 0.2)) for file in files
    )
    return np.array([np.asarray(each) for each in fitted])


def our_milliseconds(frames_file: str) -> float:
    cv2.setNumThreads(1)
    greys, settings = np.load(frames_file), stream.Settings(SMALLEST_FACE)
    _, warm = (seconds(lambda: [stream.detect(grey, settings) for grey in greys]) for _ in range(2))
    return 1000 * warm / len(greys)


def in_new_process(frames_file: Path, environment: dict[str, str]) -> float:
    code = f"from benchmarks.detector import *; print(our_milliseconds({str(frames_file)!r}))"
    return float(
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment)
    )


def speed(folder: Path, yunet: str) -> None:
    for size, count in [((640, 480), 100), ((1920, 1080), 30)]:
        np.save(file := folder / "frames.npy", frames(size, count))
        rounds = [
            {
                "facestream": in_new_process(file, {}),
                "facestream, AVX2 only": in_new_process(file, WITHOUT_AVX512),
                **peers("detection_times", file, yunet),
            }
            for _ in range(ROUNDS)
        ]
        times = {name: np.median([each[name] for each in rounds]) for name in rounds[0]}
        print(f"\n{size[0]}×{size[1]}, one thread{'ms':>15}{'ratio':>8}{'AVX2':>8}")
        for name, time in times.items():
            ratios = (time / times[ours] for ours in ("facestream", "facestream, AVX2 only"))
            print(f"{name:26}{time:8.2f}" + "".join(f"{ratio:8.1f}" for ratio in ratios))
    for number, grey in enumerate(np.resize(frames((640, 480), 575), (1000, 480, 640))):
        cv2.imwrite(str(folder / f"{number}.pgm"), grey)
    through_the_command(folder, yunet)


def through_the_command(folder: Path, yunet: str) -> None:
    """On one core, from start to exit, beside a script that does the same with YuNet-s."""
    one_core, csv = ["taskset", "-c", "0"], folder / "found.csv"
    ours = [*one_core, FACESTREAM, "detect", "--min-size", str(SMALLEST_FACE), "--csv", csv]
    theirs = [*one_core, *PEERS, "detect_folder", yunet]
    environment = os.environ | WITHOUT_AVX512
    run = partial(subprocess.run, env=environment, capture_output=True, check=True)
    for path in (folder / "0.pgm", folder):
        rounds = [[seconds(run, [*each, path]) for each in (ours, theirs)] for _ in range(ROUNDS)]
        took_s, their_s = np.min(rounds, axis=0)
        print(
            f"`facestream detect {path.name}`, AVX2 only: {took_s:.2f} s; YuNet-s {their_s:.2f} s"
        )


def accuracy(yunet: str) -> None:
    limits = sorted({100, 250, *range(0, 1001, 10)})
    figure = Figure((6.4, 4), layout="constrained")
    axes = figure.subplots()
    print("\nFDDB recall at 100 and 250 false positives")
    everyone = {"facestream": fddb.our_detections(), **peers("detections", unpacked("fddb"), yunet)}
    for name, found in everyone.items():
        curve = dict(zip(limits, fddb.recalls(found, limits), strict=True))
        print(f"{name:26}{curve[100]:8.1f}{curve[250]:8.1f}")
        axes.plot(limits, list(curve.values()), label=name)
    axes.set(xlabel="False positives, scaled to all of FDDB", ylabel="Recall (%)", ylim=(50, 100))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(ROOT / "docs/pictures/fddb-roc.png", dpi=100)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch), sys.argv[1])
    accuracy(sys.argv[1])
