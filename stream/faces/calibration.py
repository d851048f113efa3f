"""How alike different people look: what turns a cosine into a chance."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

BETWEEN_AVERAGES = 1.3
"""Averaging several faces on each side lifts two look-alikes' cosine by about this factor."""

_PRIOR_PAIRS = 3
"""The assumption that strangers look alike weighs as much as this many pairs of known people."""
_PRIOR_PEOPLE = 8
"""The crowd's own mean weighs as much as a face's cosines with this many of its people."""
_WITHOUT_A_CAMERA = 0.04
"""The mean cosine between people of one kind, in unrelated photos."""
_CAUTION = 0.7
"""What a camera adds to that, it adds more to some faces, so this share is counted again."""
_MOST_FACES_COMPARED = 300
"""Enough for a steady mean and spread, in a few milliseconds."""
_MOST_COSINES_MEASURED = 20_000
"""The same, where each costs no product."""
_ONE_SPREAD_BELOW = 0.16
"""The share of a normal distribution that lies more than one spread under its mean."""


class Bars(NamedTuple):
    """Cosines that mean something for one recogniser."""

    unlike: float
    """Under this, a photo is probably not of the person whose other photos it is held against."""
    someone_else: float
    """Under this, two faces are different people far more often than not."""
    same_clip: float
    """Over this, two faces in one clip are one person."""
    look_alike: float
    """Over this, two enrolled people may be one."""
    many_occasions: float
    """A person whose faces average under this has a template that carries no one camera."""
    one_sitting: float
    """A person whose faces average over this was enrolled from one occasion."""
    better_claim: float
    """The lead that a face needs, to take a name from the one that has it."""

    @staticmethod
    def for_model(spread: float, hard_mean: float, hard_spread: float, own: float) -> Bars:
        """`own` is the usual cosine between two photos of one person; the rest are strangers'."""
        return Bars(
            unlike=2 * spread,
            someone_else=3.3 * spread,
            same_clip=hard_mean + 2.15 * hard_spread,
            look_alike=hard_mean + 2.5 * hard_spread,
            many_occasions=own + 0.44 * (1 - own),
            one_sitting=own + 0.6 * (1 - own),
            better_claim=spread / 2,
        )


class Calibration(NamedTuple):
    strangers: np.ndarray
    """Embeddings of people whom nobody enrols, for the MLP's "someone else"."""
    tail_spreads: np.ndarray
    tail_logs: np.ndarray
    """The log of the chance that a stranger's cosine is `tail_spreads` above the mean."""
    least_spread: float
    """The spread between people in unrelated photos."""
    hard_mean: float
    hard_spread: float
    """Between people in front of one poor camera."""
    bars: Bars

    def score(self, standing: float, people: int) -> float:
        """The chance that a stranger matches none of this many people as well."""
        one = np.exp(np.interp(standing, self.tail_spreads, self.tail_logs))
        return float((1 - one) ** people)

    def standing_for(self, chance: float, people: int) -> float:
        """The standing at which a stranger matches any of this many people with this chance."""
        one = 1 - (1 - chance) ** (1 / people)
        return float(np.interp(-np.log(one), -self.tail_logs, self.tail_spreads))

    def hard_standing(self, cosine: float) -> float:
        """How many spreads this lies above two strangers in front of one poor camera."""
        return float((cosine - self.hard_mean) / self.hard_spread)


class Crowd(NamedTuple):
    """Known people are strangers to each other, and so show how well a stranger would match.

    A few people show little, so a small crowd leans on the calibration's hard case.
    """

    total: np.ndarray
    """The sum of the people's templates."""
    size: int
    mean: float
    spread: float
    hard_mean: float

    @staticmethod
    def measure(templates: np.ndarray, faces: np.ndarray, calibration: Calibration) -> Crowd:
        """`faces` has one face of each person, as that person might come before the camera."""
        size, total = len(templates), templates.sum(axis=0)
        hard_mean, hard_spread = float(calibration.hard_mean), float(calibration.hard_spread)
        if size == 1:
            return Crowd(total, size, 0.0, hard_spread, hard_mean)
        some = np.arange(0, size, size // _MOST_FACES_COMPARED + 1)
        cosines = (faces[some] @ templates.T)[some[:, None] != np.arange(size)]
        cosines = cosines.reshape(len(some), size - 1)
        mean = float(cosines.mean())
        usual = _usual_cosine(cosines.sum(axis=1, keepdims=True) - cosines, size - 2, mean)
        spread = _believed_spread((cosines - usual).std(), size, calibration)
        return Crowd(total, size, mean, spread, hard_mean)

    def standing(self, embedding: np.ndarray, cosine: float, many_occasions: bool = False) -> float:
        """How many spreads a face's cosine with one of the people lies above a stranger's.

        A face from the crowd's own camera resembles all of them, and has more to prove. The
        hard case is half as hard for a person who was enrolled from `many_occasions`.
        """
        usual = _usual_cosine(float(embedding @ self.total) - cosine, self.size - 1, self.mean)
        hard_mean = self.hard_mean / 2 if many_occasions else self.hard_mean
        return (cosine - _expected_cosine(usual, self.size, hard_mean)) / self.spread


def same_stranger_bar(faces: np.ndarray, calibration: Calibration, false_match: float) -> float:
    """The cosine with any of these faces that a new person reaches with the chance `false_match`.

    Some of the faces may be one person, so only the lower cosines are taken to be strangers'.
    """
    some = faces[:: len(faces) // _MOST_FACES_COMPARED + 1]
    pairs = (some @ some.T)[np.triu_indices(len(some), 1)]
    low, middle = np.quantile(pairs, [_ONE_SPREAD_BELOW, 0.5]) if len(pairs) else (0.0, 0.0)
    hard_mean = calibration.hard_mean
    expected = min(_expected_cosine(middle, len(faces), hard_mean), hard_mean)
    spread = _believed_spread(min(middle - low, calibration.hard_spread), len(faces), calibration)
    return float(expected + spread * calibration.standing_for(false_match, len(faces)))


def search_standings(
    cosines: np.ndarray, starts: np.ndarray, calibration: Calibration
) -> np.ndarray:
    """How many spreads each of one face's cosines with many visits lies above a stranger's.

    The visits show that themselves, but for those that are plainly the person's. A recording,
    which begins at each of `starts`, may have a camera that lifts all its cosines.
    """
    is_other = cosines < calibration.bars.same_clip
    others = cosines[is_other][:: len(cosines) // _MOST_COSINES_MEASURED + 1]
    low, middle = np.quantile(others, [_ONE_SPREAD_BELOW, 0.5]) if len(others) else (0.0, 0.0)
    sizes = np.diff([*starts, len(cosines)])
    counts, sums = (
        np.repeat(np.add.reduceat(own, starts), sizes) - own
        for own in (is_other.astype(np.float32), cosines * is_other)
    )
    usual = np.maximum(_usual_cosine(sums, counts, float(middle)), float(middle))
    hard_mean = float(calibration.hard_mean)
    expected = _expected_cosine(usual, len(others), hard_mean)
    expected = np.minimum(expected, np.maximum(usual, hard_mean))
    spread = _believed_spread(min(middle - low, calibration.hard_spread), len(others), calibration)
    return (cosines - expected) / spread


def _expected_cosine(usual: Any, people: int, hard_mean: float) -> Any:
    trust = _trust(people)
    cautious = usual + _CAUTION * np.maximum(usual - _WITHOUT_A_CAMERA, 0)
    return trust * cautious + (1 - trust) * hard_mean


def _believed_spread(measured: float, people: int, calibration: Calibration) -> float:
    """A few people show less spread than there is, so it takes more of them to be believed."""
    trust, measured = _trust(people) ** 2, max(measured, calibration.least_spread)
    return float(trust * measured + (1 - trust) * calibration.hard_spread)


def _usual_cosine(sum_of_cosines: Any, count: Any, crowd_mean: float) -> Any:
    return (sum_of_cosines + _PRIOR_PEOPLE * crowd_mean) / (count + _PRIOR_PEOPLE)


def _trust(people: int) -> float:
    pairs = people * (people - 1) / 2
    return pairs / (pairs + _PRIOR_PAIRS)
