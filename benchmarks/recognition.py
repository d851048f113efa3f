"""Accuracy of the whole pipeline on people whom no model has seen. A missed face is an error.

python -m benchmarks.recognition [RECOGNISER.npz]
"""

import csv
import logging
import sys
import tempfile
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

import stream
from benchmarks.shared_data import unpacked
from cascades.patches import Pyramid
from stream.faces.crops import cut_crops
from stream.faces.finder import load_finder
from stream.faces.mlp import Labelled
from stream.faces.naming import Classifier
from stream.faces.recogniser import Recogniser
from stream.faces.vectors import unit
from stream.media.files import PHOTO_SUFFIXES, find_files
from stream.media.many_photos import map_photos
from stream.people.portraits import photo_portraits
from stream.people.stranger_groups import group_faces

DRAWS = 20
RECOGNISER_FILE = sys.argv[1] if __name__ == "__main__" and len(sys.argv) > 1 else None


@cache
def recogniser() -> Recogniser:
    return Recogniser.load(RECOGNISER_FILE)


class Photos:
    def __init__(self, files: list[str], owners: list[str]) -> None:
        self.files, self.people = files, np.unique(owners, return_inverse=True)[1]
        crops = dict(photo_portraits(self.files))
        self.found = np.array([file in crops for file in self.files])
        embedded = recogniser().embed.with_mirror(np.array(list(crops.values())))
        self.views = np.zeros((len(self.files), *embedded.shape[1:]), np.float32)
        self.views[self.found] = embedded
        self.embeddings = unit(self.views.sum(axis=1))

    @cached_property
    def shrunk(self) -> np.ndarray:
        """The embeddings, found afresh in photos shrunk until the face is 24 px wide."""
        return np.array([embedding for _, embedding in map_photos(self.files, shrunk_embedding)])

    def classifier(self, rows: np.ndarray) -> Classifier:
        names, labels = np.unique(self.people[rows], return_inverse=True)
        own = Labelled(np.concatenate(self.views[rows]), labels.repeat(2))
        return Classifier.train(list(map(str, names)), own, recogniser().calibration)

    def trial(self, enrolled: np.ndarray, photos: int, rng: np.random.Generator, shrunk: bool):
        """For the enrolled's other photos, right guesses and scores; then strangers' scores."""
        chosen = [
            rng.permutation(np.flatnonzero(self.people == each))[:photos] for each in enrolled
        ]
        used = np.isin(np.arange(len(self.files)), np.concatenate(chosen))
        classifier = self.classifier(used & self.found)
        probes = (self.shrunk if shrunk else self.embeddings)[~used]
        verdicts = [classifier.verdict(embedding) for embedding in probes]
        found, truth = probes.any(axis=1), self.people[~used]
        scores = np.array([verdict.score for verdict in verdicts]) * found
        right = (np.array([int(verdict.candidate) for verdict in verdicts]) == truth) & found
        known = np.isin(truth, enrolled)
        return right[known], scores[known], scores[~known]


@cache
def photos(folder: Path) -> Photos:
    files = find_files([str(folder)], PHOTO_SUFFIXES)
    return Photos(files, [Path(file).parent.name for file in files])


def shrunk_embedding(grey: np.ndarray) -> np.ndarray:
    finder, embed = load_finder(), recogniser().embed
    if len(boxes := finder.cascade.detect(grey, 32)):
        scale = 24 / boxes[:, 2].max()
        small = Pyramid(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        if len(boxes := finder.cascade.detect(small, 20)):
            points = finder.aligner(small, boxes[[boxes[:, 2].argmax()]]).points
            return embed.mirror_averaged(cut_crops(small, points))[0]
    return np.zeros(embed.projection.shape[1], np.float32)


def is_verified(one: str, other: str) -> bool:
    try:
        return stream.verify(one, other, recogniser=RECOGNISER_FILE).same
    except stream.FacestreamError:
        return False


def pair_results() -> dict:
    folder = unpacked("people") / "test"
    test = photos(folder)
    place = {Path(file).relative_to(folder).as_posix(): at for at, file in enumerate(test.files)}
    with open(folder / "pairs.csv", newline="") as file:
        rows = [
            (place[row["first"]], place[row["second"]], int(row["same"]), int(row["fold"]))
            for row in csv.DictReader(file)
        ]
    first, second, same, fold = np.array(rows).T
    cosines = (test.embeddings[first] * test.embeddings[second]).sum(axis=1)
    right = (
        ((cosines > np.linspace(0, 1, 501)[:, None]) == same)
        & test.found[first]
        & test.found[second]
    )
    chosen = {each: right[:, fold != each].sum(axis=1).argmax() for each in (1, 2)}
    verified = np.array([is_verified(test.files[a], test.files[b]) for a, b, *_ in rows])
    return {
        "right": np.mean([right[chosen[each], fold == each].mean() for each in (1, 2)]),
        "same by `verify`": verified[same == 1].mean(),
        "wrongly so": verified[same == 0].mean(),
    }


def open_set(
    folder: Path, candidates: np.ndarray, size: int, count: int, draws: int, shrunk: bool = False
) -> dict:
    rng = np.random.default_rng(size)
    trials = [
        photos(folder).trial(rng.choice(candidates, size, replace=False), count, rng, shrunk)
        for _ in range(draws)
    ]
    right, scores, strangers = (np.concatenate(column) for column in zip(*trials, strict=True))
    results = {"best guess right": right.mean(), "named": (right & (scores >= 0.99)).mean()}
    if len(strangers):
        results["strangers named"] = (strangers >= 0.99).mean()
        results["named at 1%"] = (right & (scores > np.quantile(strangers, 0.99))).mean()
    return results


def web_people(size: int = 39, count: int = 5, draws: int = 10, shrunk: bool = False) -> dict:
    folder = unpacked("people") / "test"
    counts = np.bincount(photos(folder).people)
    return open_set(
        folder, np.flatnonzero(counts >= (10 if size <= 39 else 1)), size, count, draws, shrunk
    )


def orl(size: int, count: int = 5, draws: int = DRAWS) -> dict:
    return open_set(unpacked("orl"), np.arange(40), size, count, draws)


def grouping() -> dict:
    """The people with ten photos or more, among 500 who are seen once."""
    test = photos(unpacked("people") / "test")
    is_frequent = np.bincount(test.people)[test.people] >= 10
    firsts = np.unique(test.people, return_index=True)[1]
    singles = np.random.default_rng(0).permutation(firsts[~is_frequent[firsts]])[:500]
    rows = np.concatenate([np.flatnonzero(is_frequent), singles])
    counts, rows = np.bincount(test.people[rows]), rows[test.found[rows]]
    labels = group_faces(test.embeddings[rows], recogniser().calibration)
    people, upper = test.people[rows], np.triu_indices(len(labels), 1)
    together, same = (labels[:, None] == labels)[upper], (people[:, None] == people)[upper]
    hits = (together & same).sum()
    return {
        "precision": hits / together.sum(),
        "recall": hits / (counts @ (counts - 1) / 2),
        "singles joined to anyone": (np.bincount(labels)[labels] > 1)[~is_frequent[rows]].mean(),
    }


def signers(draws: int = 2) -> dict:
    """Every choice of one to four people, enrolled from one clip each; all other clips are run."""
    clips = {
        each.name: sorted(each.iterdir())
        for each in sorted((unpacked("videos") / "signers").iterdir())
    }
    outcomes = {"named within a second": [], "strangers named": [], "one visit": []}
    choices = [chosen for size in range(1, 5) for chosen in combinations(clips, size)]
    for turn, chosen in enumerate(choices * draws):
        with tempfile.TemporaryDirectory() as folder:
            gallery = stream.Gallery(Path(folder, "gallery.db"), RECOGNISER_FILE)
            used = {
                name: clips[name][(turn + turn // len(choices)) % len(clips[name])]
                for name in chosen
            }
            for name, clip in used.items():
                stream.enrol(clip, name=name, gallery=gallery)
            for name, clip in ((each, clip) for each in clips for clip in clips[each]):
                if clip == used.get(name):
                    continue
                events = list(stream.events(clip, gallery))
                visits = [event.visit.name for event in events if event.kind == "departure"]
                namings = [event.visit for event in events if event.visit.name != "unknown"]
                outcomes["one visit"].append(len(visits) == 1)
                if name in used:
                    right = visits == [name] and {each.name for each in namings} == {name}
                    outcomes["named within a second"].append(right and namings[0].end_s <= 1)
                else:
                    outcomes["strangers named"].append(bool(namings))
    return {measure: np.mean(values) for measure, values in outcomes.items()}


def show(title: str, results: dict) -> None:
    print(f"{title:38}", ", ".join(f"{name} {share:.1%}" for name, share in results.items()))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    show("LFW pairs", pair_results())
    for size, count, draws in [(39, 5, 10), (39, 1, 30), (5, 5, 20), (1, 5, 20), (500, 1, 10)]:
        show(f"LFW, {size} enrolled from {count}", web_people(size, count, draws))
    show("LFW, 39 from 5, shrunk to 24 px", web_people(shrunk=True))
    for size, count in [
        (40, 5),
        (40, 1),
        (1, 5),
        (2, 5),
        (5, 5),
        (20, 5),
        (1, 1),
        (5, 1),
        (10, 1),
        (20, 1),
    ]:
        show(f"ORL, {size} enrolled from {count}", orl(size, count))
    show("Signers", signers())
    show("Grouping LFW", grouping())
