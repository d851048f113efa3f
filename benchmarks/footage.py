"""Visits and names on real footage with several people, and on a slideshow of look-alike shots.

python -m benchmarks.footage
"""

import csv
import logging
import tempfile
from collections import Counter, defaultdict
from functools import cache
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np

import stream
from benchmarks.shared_data import unpacked
from benchmarks.video import encode
from cascades.grouping import overlap
from stream.running import Job, run_job
from stream.tracking.hindsight import Hindsight

_FRAMES_A_SLIDE = 25
_SAME_FACE = 0.25
"""The doorway's boxes are taller and narrower than ours."""


def slides(height: int = 540) -> dict:
    """Of 40 men, every other one is enrolled."""
    with tempfile.TemporaryDirectory() as folder:
        gallery, video = stream.Gallery(Path(folder, "gallery.db")), Path(folder, "slides.mp4")
        stream.enrol(unpacked("footage") / "slides-people", gallery=gallery)
        with av.open(unpacked("footage") / "slides.mp4") as original:
            size = 2 * round(height * 8 / 9), height
            frames = (frame.to_ndarray(format="bgr24") for frame in original.decode(video=0))
            resized = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in frames)
            count = encode(video, resized, {"preset": "veryfast"}, rate=_FRAMES_A_SLIDE)
        run_job(Job([str(video)], f"{folder}/visits.csv", f"{folder}/frames.csv"), gallery)
        with open(f"{folder}/frames.csv", newline="") as file:
            recorded = [(int(row["frame"]), row["name"]) for row in csv.DictReader(file)]
        live = [
            (r.frame.index, face.name) for r in stream.watch(video, gallery) for face in r.faces
        ]
    results = {}
    for kind, rows in {"with hindsight": recorded, "live": live}.items():
        right = sum(name == f"slide {index // _FRAMES_A_SLIDE}" for index, name in rows)
        results[f"wrong {kind}"] = sum(name != "unknown" for _, name in rows) - right
        results[f"named {kind}"] = right / (count / 2)
    return results


def office() -> Counter:
    with tempfile.NamedTemporaryFile() as nobody:
        events = stream.events(unpacked("footage") / "office.avi", stream.Gallery(nobody.name))
        return Counter(event.kind for event in events)


@cache
def _doorway_truth() -> dict[int, list[tuple[int, np.ndarray]]]:
    truth = defaultdict(list)
    with open(unpacked("footage") / "doorway.csv", newline="") as file:
        for row in csv.DictReader(file):
            box = np.array([float(row[side]) for side in "xywh"])
            truth[int(row["frame"])].append((int(row["person"]), box))
    return truth


def doorway_boxed() -> float:
    """The share of its labelled faces that have a box in `--frames`."""
    boxes = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as nobody:
        job = Job([unpacked("footage") / "doorway.mp4"], f"{folder}/v.csv", f"{folder}/frames.csv")
        run_job(job, nobody.name)
        with open(f"{folder}/frames.csv", newline="") as file:
            for row in csv.DictReader(file):
                boxes[int(row["frame"])].append(np.array([float(row[side]) for side in "xywh"]))
    truth = ((index, box) for index, faces in _doorway_truth().items() for _, box in faces)
    return float(
        np.mean([any(overlap(b, box)[0] > _SAME_FACE for b in boxes[at]) for at, box in truth])
    )


def _doorway_run(gallery: stream.Gallery):
    """The people in each visit's frames, the names that each person was given, and the crops."""
    people, names, crops, hindsight = defaultdict(set), defaultdict(set), {}, Hindsight()
    for result in stream.watch(unpacked("footage") / "doorway.mp4", gallery):
        crops |= {e.visit.id: e.likeness.crops for e in result.events if e.kind == "departure"}
        hindsight.add(result)
        live = [(result.frame.index, result.faces)] if result.frame else []
        for index, faces in live + [(each.number, each.faces) for each in hindsight.settled()]:
            for face, (person, box) in product(faces, _doorway_truth()[index]):
                if face.visit and overlap(np.array(face.box), box)[0] > _SAME_FACE:
                    people[face.visit].add(person)
                    names[person].add(face.name)
    return {visit: people[visit] for visit in crops}, names, crops


def doorway(sizes: tuple[int, ...] = (1, 2, 3, 5, 8), draws: int = 13) -> dict:
    """Its visits. Then some people are enrolled from theirs, and the rest are strangers."""
    rng, named = np.random.default_rng(0), []
    with tempfile.NamedTemporaryFile() as nobody:
        people, _, crops = _doorway_run(stream.Gallery(nobody.name))
    faces = {min(who): np.array(crops[visit]) for visit, who in people.items() if who}
    for size in sizes * draws:
        with tempfile.NamedTemporaryFile() as file:
            enrolled, gallery = rng.choice(list(faces), size, False), stream.Gallery(file.name)
            gallery.add({str(person): faces[person] for person in enrolled})
            names = _doorway_run(gallery)[1]
        named += [bool(names[each] - {"unknown"}) for each in faces if each not in enrolled]
    return {
        "people with a visit": len(faces),
        "their visits": sum(map(bool, people.values())),
        "other visits": sum(not who for who in people.values()),
        "visits that mix people": sum(len(who) > 1 for who in people.values()),
        "strangers named at any moment": float(np.mean(named)),
    }


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for each in (360, 540, 720, 1080, 2160):
        print(f"Slides at {each}p:", slides(each))
    print("Office:", dict(office()))
    print("Doorway:", doorway(), f"{doorway_boxed():.1%} of its faces boxed")
