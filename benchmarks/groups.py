"""Strangers named at default settings, by age, origin and sex.

python -m benchmarks.groups

The people are the third of UTKFace that neither the levelling nor the calibration has seen.
"""

import csv
import logging
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.recognition import Photos
from benchmarks.shared_data import unpacked

GALLERY_SIZE = 34
REPEATS = Path(__file__).with_name("repeats.csv")
_ORIGINS = {"asian": "East Asian", "black": "Black", "indian": "Indian", "white": "White"}
_INFANTS, _CHILDREN = "Infants, to 2", "Children, 3 to 12"


def kept_back() -> list[dict[str, str]]:
    with open(unpacked("varied") / "labels.csv", newline="") as file:
        return [row for row in csv.DictReader(file) if int(Path(row["file"]).stem) % 3 == 0]


def group_of(row: dict[str, str]) -> str:
    age = int(row["age"])
    if age <= 12:
        return _INFANTS if age <= 2 else _CHILDREN
    if age > 70:
        return "Over 70"
    return f"{_ORIGINS.get(row['origin'], 'Other')} {'women' if row['sex'] == 'f' else 'men'}"


class Varied:
    def __init__(self) -> None:
        rows = kept_back()
        files = [str(unpacked("varied") / row["file"]) for row in rows]
        self.photos = Photos(files, [f"{number:05}" for number in range(len(rows))])
        self.origins = np.array([row["origin"] for row in rows])
        groups = np.array([group_of(row) for row in rows])
        self.members = {
            group: np.flatnonzero((groups == group) & self.photos.found)
            for group in sorted(set(groups.tolist()))
        }
        place = {row["file"]: at for at, row in enumerate(rows)}
        self.repeats = np.zeros((len(rows), len(rows)), bool)
        with open(REPEATS, newline="") as file:
            for pair in csv.DictReader(file):
                self.repeats[place[pair["first"]], place[pair["second"]]] = True
        self.repeats |= self.repeats.T

    def mixed(self, rng: np.random.Generator) -> np.ndarray:
        three_of_each = [rng.choice(some, 3, replace=False) for some in self.members.values()]
        return rng.permutation(np.concatenate(three_of_each))[:GALLERY_SIZE]

    def family(self, rng: np.random.Generator) -> np.ndarray:
        """Two adults, two children and an infant of one origin. They are not related."""
        origin = rng.choice([each for each in _ORIGINS if each != "black"])  # too few children
        adults = _ORIGINS[origin]
        wanted = {f"{adults} women": 1, f"{adults} men": 1, _CHILDREN: 2, _INFANTS: 1}
        pools = {g: self.members[g][self.origins[self.members[g]] == origin] for g in wanted}
        return np.concatenate([rng.choice(pools[g], n, replace=False) for g, n in wanted.items()])

    def named(self, gallery: np.ndarray, groups: list[str]):
        """For each group: whether each of the others is named, and is an enrolled person again."""
        classifier = self.photos.classifier(np.sort(gallery))
        for group in groups:
            others = np.setdiff1d(self.members[group], gallery)
            scores = [classifier.verdict(each).score for each in self.photos.embeddings[others]]
            yield group, np.array(scores) >= 0.99, self.repeats[others][:, gallery].any(axis=1)


@cache
def strangers_named(draws: int = 30) -> dict[str, dict[str, tuple[float, float]]]:
    """By kind of gallery and by group: the share named, and the same with repeats counted."""
    varied, rng = Varied(), np.random.default_rng(0)
    everyone = list(varied.members)
    trials = [("mixed", varied.mixed(rng), everyone) for _ in range(draws)]
    trials += [("family", varied.family(rng), everyone) for _ in range(draws)]
    trials += [
        ("one group", rng.choice(some, GALLERY_SIZE, replace=False), [group])
        for group, some in varied.members.items()
        for _ in range(draws)
    ]
    outcomes = defaultdict(lambda: defaultdict(list))
    for kind, gallery, groups in trials:
        for group, named, is_repeat in varied.named(gallery, groups):
            for row in (group, "All"):
                outcomes[kind][row].append(np.column_stack([named, is_repeat]))
    return {
        kind: {group: _shares(*np.concatenate(parts).T) for group, parts in by_group.items()}
        for kind, by_group in outcomes.items()
    }


def _shares(named: np.ndarray, is_repeat: np.ndarray) -> tuple[float, float]:
    return named[~is_repeat].mean(), named.mean()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    table = strangers_named()
    print(f"{'':20}", *(f"{kind:>16}" for kind in table))
    for name in sorted(table["mixed"], key=lambda name: name == "All"):
        print(f"{name:20}", *("{:9.1%} ({:.1%})".format(*table[kind][name]) for kind in table))
