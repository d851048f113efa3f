"""`facestream evaluate`."""

import re
import shutil
from pathlib import Path

import cv2
import numpy as np
from scenes import PEOPLE, SAMPLES, facestream, photo_path

from stream.evaluation.methods import Method
from stream.evaluation.trials import cross_validate


def test_the_default_is_compared_with_the_classics(here):
    printed = facestream("evaluate", SAMPLES / "orl", "--compare").stdout
    assert float(re.search(r"Accuracy.*?([\d.]+)%", printed)[1]) > 90
    assert float(re.search(r"False accepts.*?([\d.]+)%", printed)[1]) <= 2
    table = {
        name: list(map(float, rest))
        for name, *rest in re.findall(r"^(\S+)" + r" +([\d.]+)%" * 4, printed, re.M)
    }
    assert list(table) == ["eigenfaces", "PCA+MLP", "Fisherfaces", "morphology+MLP", "default"]
    assert all(row[0] > 75 for row in table.values())
    assert table["default"][3] > table["eigenfaces"][3]
    assert all(cv2.imread(f"evaluation/{name}.png").std() > 10 for name in ("roc", "confusion"))


def test_no_clip_is_on_both_sides_and_strangers_are_not_enrolled():
    people = np.repeat(np.arange(7), [1, 2, 3, 5, 6, 2, 4])
    clips = [np.full((3, 1, 1), number) for number in range(len(people))]
    enrolled = []

    def guess(rows, labels, tests):
        assert not set(rows.ravel()) & set(tests.ravel())
        enrolled.extend(people[int(test)] in people[rows.ravel()] for test in tests.ravel())
        return np.zeros(len(tests), int), np.zeros(len(tests))

    trials = cross_validate(Method("", lambda crops: crops[:, 0], guess), clips, people, True)
    assert np.array_equal(trials.stranger, np.logical_not(enrolled))
    assert trials.stranger.sum() == len(people)


def test_one_photo_each_gives_false_accepts_only(here):
    for person in PEOPLE:
        Path("people", person).mkdir(parents=True)
        shutil.copy(photo_path(person), f"people/{person}")
    done = facestream("evaluate", "people")
    assert re.search(rf"False accepts.*\(0 of {len(PEOPLE)}\)", done.stdout)
    assert ("Accuracy" in done.stdout, done.stderr) == (False, "")
    assert [path.name for path in Path("evaluation").iterdir()] == ["confusion.png"]
    assert "two photos" in facestream("evaluate", "people", "--compare", fails=True).stderr


def test_one_person_is_too_few(here):
    assert "two people" in facestream("evaluate", SAMPLES / "orl/s1", fails=True).stderr
