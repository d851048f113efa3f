"""Who is dropped, merged and held back. The lists are model-labelled."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from stream.maths.groups import nearest_others
from stream.training.corpus.sources import Photos

_HERE = Path(__file__).parent
_MAYBE_A_TEST_PERSON = 0.5
"""A cosine low enough to drop mere look-alikes too: they cost little, and a leak costs much."""
_SAME_PERSON = 0.66
"""Between two sets' templates, where each is also the other's nearest."""


def read_list(name: str) -> list[dict[str, str]]:
    with open(_HERE / f"{name}.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _write_list(name: str, columns: Sequence[str], rows: Iterable[tuple[str, ...]]) -> None:
    with open(_HERE / f"{name}.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([columns, *sorted(rows)])


def apply_lists(photos: Photos) -> tuple[Photos, Photos]:
    """The people to learn from, and those held back for the calibration."""
    dropped = {row["person"] for row in read_list("dropped")}
    into = {row["person"]: row["into"] for row in read_list("merged")}
    held_back = {into.get(row["person"], row["person"]) for row in read_list("held-back")}
    learning: Photos = defaultdict(list)
    held: Photos = defaultdict(list)
    for person, theirs in photos.items():
        merged = into.get(person, person)
        if not {person, merged} & dropped:
            (held if merged in held_back else learning)[merged] += theirs
    return learning, held


def list_dropped(people: dict[str, np.ndarray], test_people: dict[str, np.ndarray]) -> None:
    """Writes the list of those who may be test people, from each person's template."""
    names, centres = list(people), np.array(list(people.values()))
    test_names, cosines = list(test_people), centres @ np.array(list(test_people.values())).T
    dropped = [
        (name, name if name in test_people else test_names[row.argmax()], f"{row.max():.2f}")
        for name, row in zip(names, cosines, strict=True)
        if name in test_people or row.max() > _MAYBE_A_TEST_PERSON
    ]
    _write_list("dropped", ("person", "test_person", "cosine"), dropped)


def list_merged(people: dict[str, np.ndarray]) -> None:
    """Writes the list of those who stand in two sets."""
    names = list(people)
    nearest, similarity = nearest_others(np.array(list(people.values())))
    mutual = (nearest[nearest] == np.arange(len(names))) & (similarity > _SAME_PERSON)
    pairs = [(names[at], names[nearest[at]], similarity[at]) for at in np.flatnonzero(mutual)]
    merged = [
        (person, other, f"{cosine:.2f}")
        for person, other, cosine in pairs
        if _set_of(person) < _set_of(other)
    ]
    _write_list("merged", ("person", "into", "cosine"), merged)


def _set_of(person: str) -> str:
    return person.split("/")[0]
