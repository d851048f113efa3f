"""Whole runs: beside plain decoding and the peers, then latency, start-up, memory and scale.

make peers && python -m benchmarks.video yunet_s_320_320.onnx [TELEVISION_CLIPS...]
"""

import logging
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import stream
from benchmarks.running import FACESTREAM, facestream, peers, seconds
from benchmarks.shared_data import unpacked
from cascades.patches import Pyramid
from stream.faces.crops import cut_crops
from stream.faces.finder import load_finder
from stream.media.files import PHOTO_SUFFIXES, find_files
from stream.media.writer import ENCODER_THREADING, H264
from stream.people.portraits import photo_portraits
from stream.running import Job, run_job

ROUNDS = 3


def signer_frames(height: int):
    """All the signers' clips in a row, cropped to 16:9 and enlarged."""
    for clip in sorted((unpacked("videos") / "signers").glob("*/*")):
        with av.open(clip) as container:
            for frame in container.decode(video=0):
                picture = frame.to_ndarray(format="bgr24")
                if height != 480:
                    picture = cv2.resize(picture[:360], (height * 16 // 9, height))
                yield picture


def encode(path: Path, pictures, options: dict[str, str], rate: int = 30) -> int:
    with av.open(path, "w") as output:
        video = output.add_stream("libx264", rate, options)
        video.thread_type = ENCODER_THREADING
        for count, picture in enumerate(pictures, 1):
            if isinstance(picture, np.ndarray):
                picture = av.VideoFrame.from_ndarray(picture, "bgr24")
            if count == 1:
                video.codec_context.width, video.codec_context.height = (
                    picture.width,
                    picture.height,
                )
            picture.pict_type = av.video.frame.PictureType.NONE
            output.mux(video.encode(picture))
        output.mux(video.encode())
    return count


def decode(path: Path) -> None:
    with av.open(path) as container:
        for _ in container.decode(video=0):
            pass


def transcode(path: Path, output: Path) -> None:
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        encode(output, container.decode(video=0), H264.options)


def files(folder: Path, gallery: stream.Gallery, yunet: str) -> None:
    log, output = str(folder / "visits.csv"), folder / "out.mp4"
    for height in (480, 1080):
        count = encode(
            path := folder / f"{height}.mp4", signer_frames(height), {"preset": "veryfast"}
        )
        jobs = {
            "facestream, to CSV": (run_job, Job([str(path)], log), gallery),
            "plain PyAV decoding": (decode, path),
            "facestream, to video": (
                run_job,
                Job([str(path)], log, None, str(output), True),
                gallery,
            ),
            "transcoding alone": (transcode, path, output),
        }
        rounds = [{name: seconds(*job) for name, job in jobs.items()} for _ in range(ROUNDS)]
        times = {name: 1000 * np.median([each[name] for each in rounds]) / count for name in jobs}
        print(f"\n{height}p, {count} frames{'ms a frame':>24}{'ratio':>8}")
        for name, time_ms in (times | peers("loop_times", path, yunet)).items():
            print(f"{name:30}{time_ms:10.2f}{time_ms / times['facestream, to CSV']:8.2f}")
        default, every = (
            [e.visit.name for e in stream.events(path, gallery, settings) if e.kind == "departure"]
            for settings in (stream.Settings(), stream.Settings(scan_interval_s=0))
        )
        print("Visits:", default, "and, scanning every frame:", every)


def busy_footage(folder: Path, gallery: stream.Gallery, clips: list[str]) -> None:
    """The doorway, and these clips in a row at 720p, which should have cuts and camera moves."""
    videos = [unpacked("footage") / "doorway.mp4"]
    if clips:
        frames = (frame for clip in clips for frame in av.open(clip).decode(video=0))
        pictures = (each.to_ndarray(format="bgr24", width=1280, height=720) for each in frames)
        encode(television := folder / "television.mp4", pictures, {"preset": "veryfast"}, 25)
        videos.append(television)
    for video in videos:
        jobs = [Job([video], str(folder / f"{video.stem} {n}.csv")) for n in range(3 * ROUNDS)]
        rounds = [(seconds(run_job, job, gallery), seconds(decode, video)) for job in jobs]
        ours_s, plain_s = np.median(rounds, axis=0)
        print(f"{video.name}: {ours_s:.2f} s, {ours_s / plain_s:.2f}× plain decoding")


def latency(folder: Path, gallery: stream.Gallery) -> None:
    encode(path := folder / "720.mp4", signer_frames(720), {"preset": "veryfast"})
    results = stream.watch(f"lavfi:movie={path},realtime", gallery)
    arrivals = islice((each.frame.arrived for each in results if each.frame), 1200)
    delays = [1000 * (time.perf_counter() - arrived) for arrived in arrivals]
    results.close()
    print(
        "\nLive 720p, arrival to label: median {:.1f} ms, 99th percentile {:.1f} ms".format(
            *np.percentile(delays, [50, 99])
        )
    )


def memory(*arguments) -> list[float]:
    """Megabytes in use, ten times a second."""
    run, samples = psutil.Popen([FACESTREAM, *map(str, arguments)], stdout=subprocess.DEVNULL), []
    while run.poll() is None:
        samples.append(run.memory_info().rss / 1e6)
        time.sleep(0.1)
    return samples


def endurance(folder: Path, gallery: stream.Gallery) -> None:
    """Small frames at 8 a second, so that 500,000 of them hold 10,000 visits."""
    options = "--gallery", gallery.path, "--log", folder / "long.csv", "--no-window"
    for extra in ((), ("--output", folder / "labelled.mp4")):
        peak = max(memory("run", folder / "1080.mp4", *options, *extra))
        print(f"Peak memory at 1080p{', writing a video' if extra else ''}: {peak:.0f} MB")
    scene = np.ascontiguousarray(next(signer_frames(480))[40:184, 240:432])
    encode(folder / "visit.h264", [scene] * 6 + [0 * scene] * 44, {"preset": "veryfast"}, rate=8)
    (folder / "long.h264").write_bytes((folder / "visit.h264").read_bytes() * 10_000)
    samples = memory("run", folder / "long.h264", *options)
    print(f"Memory a tenth in: {samples[len(samples) // 10]:.0f} MB; peak: {max(samples):.0f} MB")


def commands(folder: Path, gallery: stream.Gallery) -> None:
    clip = unpacked("videos") / "signers/A/yes.mkv"
    run = "run", clip, "--gallery", gallery.path, "--log", folder / "short.csv", "--no-window"
    print(f"\n`--help`: {min(seconds(facestream, '--help') for _ in range(ROUNDS)):.2f} s")
    print(f"`run` on a 2 s clip: {min(seconds(facestream, *run) for _ in range(ROUNDS)):.2f} s")
    encode(one_frame := folder / "one.mp4", islice(signer_frames(480), 1), {})
    first = min(seconds(facestream, "run", one_frame, *run[2:]) for _ in range(2 * ROUNDS))
    print(f"`run` on one frame, from start to exit: {first:.2f} s")
    (folder / "archive").mkdir()
    for number in range(40):
        padding = (9).to_bytes(4) + b"free" + bytes([number])  # makes each another recording
        (folder / f"archive/{number}.mp4").write_bytes((folder / "480.mp4").read_bytes() + padding)
    run = (
        "run",
        folder / "archive",
        "--gallery",
        gallery.path,
        "--redo",
        "--log",
        folder / "all.csv",
    )
    one, two = (seconds(facestream, *run, "--workers", workers) for workers in (1, 2))
    print(f"An archive: {one:.1f} s on one core, {two:.1f} s on two: {one / two:.2f}×")


def galleries(folder: Path) -> None:
    files = find_files([str(unpacked("varied"))], PHOTO_SUFFIXES)[:5200]
    crops = np.array([crop for _, crop in photo_portraits(files)])
    greys = [picture[..., 1].copy() for picture in islice(signer_frames(480), 0, None, 4)]
    for people in (100, 4990):
        gallery = stream.Gallery(folder / f"{people}.db")
        building = seconds(gallery.add, {f"p{n}": crops[n : n + 1] for n in range(people)})
        enrol = "enrol", "--gallery", gallery.path
        adding = seconds(facestream, *enrol, unpacked("orl") / "s1")
        calling = seconds(partial(stream.enrol, gallery=gallery), unpacked("orl") / "s2")
        peak = max(memory(*enrol, unpacked("orl") / "s3"))
        with threadpool_limits(1):
            aligning, naming = 1000 * np.median([one_face(grey, gallery) for grey in greys], axis=0)
        print(
            f"Gallery of {people}, built in {building:.1f} s: `enrol` {adding:.2f} s and "
            f"{peak:.0f} MB, stream.enrol {calling:.2f} s; align, describe and classify a face "
            f"{naming:.3f} ms; the aligner alone {aligning:.3f} ms"
        )


def one_face(grey: np.ndarray, gallery: stream.Gallery) -> tuple[float, float]:
    """Straight after detection, as in a run, so that the caches are as cold as they are there."""
    finder, pyramid, namer = load_finder(), Pyramid(grey), gallery.roster(0.01).namer()
    box = finder.cascade.detect(pyramid)[:1]
    started = time.perf_counter()
    points = finder.aligner(pyramid, box).points
    aligned = time.perf_counter()
    namer.verdict(gallery.recogniser.embed(cut_crops(pyramid, points))[0])
    return aligned - started, time.perf_counter() - started


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        people = stream.Gallery(Path(scratch, "gallery.db"))
        for name in "ABCD":
            stream.enrol(
                min((unpacked("videos") / "signers" / name).iterdir()), name=name, gallery=people
            )
        files(Path(scratch), people, sys.argv[1])
        busy_footage(Path(scratch), people, sys.argv[2:])
        for part in (latency, commands, endurance):
            part(Path(scratch), people)
        galleries(Path(scratch))
