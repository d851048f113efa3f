"""Fits the PCA+LDA projection and the levelling, and calibrates on people they never saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cascades.workers import in_parallel, seeded_in_parallel
from stream.core.errors import FacestreamError
from stream.faces.calibration import Bars, Calibration
from stream.faces.features import DESIGNED_FEATURES
from stream.faces.levelling import Leveller
from stream.faces.onnx_features import PIXEL_RANGES, OnnxFeatures
from stream.faces.recogniser import TYPICAL_OWN_COSINE, Describer, Embedder, Recogniser
from stream.faces.vectors import templates
from stream.maths.lda import fit_lda
from stream.maths.pca import fit_pca
from stream.media.files import PHOTO_SUFFIXES, find_files
from stream.people.folders import files_by_person
from stream.people.portraits import photo_portraits
from stream.training.views import plain_views, varied_views, wide_crop

LEAST_PEOPLE = 20
"""With fewer, too few are left to learn from and to calibrate on."""
_HELD_BACK = 10
"""One person in this many is kept for the calibration."""
_LEAST_HELD_BACK = 8
_MOST_VALUES = 130_000_000
"""Rows times features in a projection's training set: half a gigabyte."""
_STRANGERS = 1500
"""The most embeddings that the model carries for "someone else"."""
_CAMERAS = 40
"""The hard case is the worst of this many simulated cameras."""
_COHORT = 6000
"""The most faces that the levelling takes from the people, and from the varied faces."""
_MOST_PROBES = 4000
"""Their 16 million pairs are plenty for the tail."""
_TRIAL_PHOTOS = 400
"""Enough to see under which pixel range a user's network works."""
_RAREST_MEASURED = 1e-4
"""Rarer matches in a public set are too often one person under two names."""
_SURELY_A_REPEAT = 6.0
"""Two "different" people of a public set with a higher standing than this are one person."""


class People(NamedTuple):
    wide: np.ndarray
    labels: np.ndarray

    def only(self, rows: np.ndarray) -> "People":
        return People(self.wide[rows], np.unique(self.labels[rows], return_inverse=True)[1])


class Material(NamedTuple):
    learning: People
    held: People
    """Other people, for the calibration alone."""
    varied: Sequence[np.ndarray] = ()
    """Wide crops of all ages and origins, one a person: some to level by, some to calibrate on."""
    same_camera: Sequence[People] = ()


def read_people(folders: Sequence[str]) -> People:
    """Folders of the same name, under different `folders`, are one person."""
    return people_in(list(files_by_person(folders, PHOTO_SUFFIXES | {".gif"}).values()))


def people_in(files_of_each: Sequence[Sequence[str]]) -> People:
    order = np.random.default_rng(0).permutation(len(files_of_each))
    labels = {file: n for n, files in zip(order, files_of_each, strict=True) for file in files}
    wide = dict(photo_portraits(list(labels), wide_crop))
    found = People(np.array(list(wide.values())), np.array([labels[file] for file in wide]))
    return found.only(np.arange(len(wide)))


def read_varied(folder: str) -> list[np.ndarray]:
    """Every other face, and the rest."""
    wide = people_in([[file] for file in find_files([folder], PHOTO_SUFFIXES)]).wide
    if len(wide) < LEAST_PEOPLE:
        raise FacestreamError(f"{folder}: --varied needs at least {LEAST_PEOPLE} faces")
    return [wide[0::2], wide[1::2]]


def split(people: People) -> tuple[People, People]:
    """The people to learn from, and those held back for the calibration."""
    count = people.labels.max() + 1
    if count < LEAST_PEOPLE:
        raise FacestreamError(
            f"training a recogniser needs at least {LEAST_PEOPLE} people, not {count}. "
            "To recognise fewer, enrol them: the shipped model needs no training"
        )
    held = people.labels % min(_HELD_BACK, count // _LEAST_HELD_BACK) == 0
    return people.only(~held), people.only(held)


def train_recogniser(
    material: Material,
    features: str,
    filter_passes: float,
    seed: int,
    on_progress: Callable[[str, float], None],
) -> Recogniser:
    """With no `filter_passes`, learned features use the shipped filters.

    `features` is a kind of features, or the path of an ONNX file.
    """
    learning = material.learning
    describe = Describer(features)
    if features == "learned" and filter_passes:
        try:
            from stream.training.filters import train_filters
        except ModuleNotFoundError:
            raise FacestreamError(
                'training filters needs PyTorch: pip install ".[train]"'
            ) from None
        describe = Describer(features, train_filters(*learning, filter_passes, seed, on_progress))
    elif features == "learned":
        describe = Recogniser.load().embed.describe
    elif features not in DESIGNED_FEATURES:
        describe = _users_network(features, learning)
    rng = np.random.default_rng(seed)
    on_progress("fitting PCA and LDA", 1)
    embed = fit_projection(describe, learning, rng)
    on_progress("levelling and calibrating", 1)
    return level_and_calibrate(embed, material, rng)


def _users_network(file: str, people: People) -> Describer:
    """With the range of pixel values under which it tells people apart best."""
    has_several = np.flatnonzero(np.bincount(people.labels)[people.labels] > 1)
    some = people.only(has_several[:: len(has_several) // _TRIAL_PHOTOS + 1])
    pairs = np.triu_indices(len(some.labels), 1)
    is_same = (some.labels[:, None] == some.labels)[pairs]

    def separation(describe: Describer) -> float:
        rows = describe(plain_views(some.wide))
        cosines = (rows @ rows.T)[pairs]
        return float((cosines[is_same].mean() - cosines[~is_same].mean()) / cosines.std())

    try:
        if is_same.all() or not is_same.any():
            raise FacestreamError("to try it out, several people need two photos or more")
        model = np.fromfile(file, np.uint8)
        choices = [Describer("onnx", OnnxFeatures(model, each)) for each in PIXEL_RANGES]
        return max(choices, key=separation)
    except OSError as error:
        raise FacestreamError(f"{file}: {error.strerror}") from None
    except FacestreamError as error:
        raise FacestreamError(f"{file}: {error}") from None


def level_and_calibrate(
    embed: Embedder, material: Material, rng: np.random.Generator
) -> Recogniser:
    """Keeps the features and the projection of `embed`."""
    one_each = np.unique(material.learning.labels, return_index=True)[1][:_COHORT]
    wide = material.learning.wide[one_each]
    views = [plain_views(wide), varied_views(wide[::2], rng)]  # Poor cameras make kinds too.
    if material.varied:
        wide = material.varied[0][:_COHORT]
        views += [plain_views(wide), plain_views(wide)[:, :, ::-1], varied_views(wide, rng)]
    cohort = np.concatenate(in_parallel(embed.unlevelled(), views))
    embed = replace(embed, level=Leveller.fit(cohort))
    return Recogniser(embed, _calibrate(embed, material, rng))


def fit_projection(describe: Describer, people: People, rng: np.random.Generator) -> Embedder:
    """LDA sees each face through several poor cameras, and learns to look past them."""
    width = describe(plain_views(people.wide[:1])).shape[1]
    count = min(max(2 * len(people.wide), 5000), _MOST_VALUES // width)
    rows = np.resize(np.argsort(people.labels, kind="stable").repeat(2), count)
    tasks = zip(np.array_split(rows, count // 256 + 1), rng.spawn(count // 256 + 1), strict=True)
    described = np.concatenate(
        in_parallel(lambda task: describe(varied_views(people.wide[task[0]], task[1])), tasks)
    )
    learned = describe.network is not None
    pca = fit_pca(described, 192 if learned else 600)
    lda = fit_lda(pca.project(described), people.labels[rows], 192, 0.9 if learned else 0.1)
    projection = np.ascontiguousarray(pca.axes.T @ lda.axes.T, np.float32)
    return Embedder(describe, pca.mean, projection, Leveller.that_does_nothing(len(lda.axes)))


def _calibrate(embed: Embedder, material: Material, rng: np.random.Generator) -> Calibration:
    held = material.held
    sets = [held, *(People(wide, np.arange(len(wide))) for wide in material.varied[1:])]
    pairs = [_cosines(embed, people) for people in sets]
    mean, spread = pairs[0][0].mean(), float(min(others.std() for others, _ in pairs))
    standings = np.concatenate([(others - others.mean()) / others.std() for others, _ in pairs])
    tail = _tail(standings, (pairs[0][1] - mean) / spread)

    groups = material.same_camera or [held]
    cameras = seeded_in_parallel(lambda own: _one_camera(embed, groups, own), rng, _CAMERAS)
    if material.same_camera:
        hard_mean, hard_spread = np.max(cameras, axis=0)
    else:  # A guess: a poor camera, plus the shared room and pose that web photos lack.
        hard_mean, hard_spread = np.quantile(cameras, 0.9, axis=0) * (1, 1.2) + (spread, 0)
    one_each = np.unique(held.labels, return_index=True)[1][:_STRANGERS]
    strangers = embed(plain_views(held.wide[one_each]))
    own = float(np.median(pairs[0][1])) if len(pairs[0][1]) else TYPICAL_OWN_COSINE
    bars = Bars.for_model(spread, hard_mean, hard_spread, own)
    return Calibration(strangers, *tail, spread, hard_mean, hard_spread, bars)


def _cosines(embed: Embedder, people: People) -> tuple[np.ndarray, np.ndarray]:
    """Of one photo of each person: with the others' templates, and with their own other photos."""
    some = people.only(people.labels < _MOST_PROBES)
    embeddings = embed.mirror_averaged(plain_views(some.wide))
    probes = np.unique(some.labels, return_index=True)[1]
    others = embeddings[probes] @ templates(embeddings, some.labels).T
    own = np.delete((embeddings * embeddings[probes][some.labels]).sum(axis=1), probes)
    return others[~np.eye(len(probes), dtype=bool)], own


def _tail(others: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standings, and the log of the chance that a stranger's is higher.

    Some of `others` are one person under two names. Those that are plainly so, and the spread of
    `own`, tell how many more there are at each standing, and these are left out.

    Past what the sample can show, the tail goes on as a straight line in the log, which falls
    more slowly than a normal distribution's.
    """
    shares = np.geomspace(0.99, np.clip(30 / len(others), _RAREST_MEASURED, 0.05), 40)
    spreads = np.quantile(others, 1 - shares)
    if (own > _SURELY_A_REPEAT).any():
        own_above = (own[:, None] > spreads).sum(axis=0) / (own > _SURELY_A_REPEAT).sum()
        repeats = (others > _SURELY_A_REPEAT).mean() * own_above
        shares = np.maximum(shares - repeats, shares / 2)
    logs = np.log(shares)
    slope = (logs[-1] - logs[-10]) / (spreads[-1] - spreads[-10])
    return np.append(spreads, spreads[-1] + 20), np.append(logs, logs[-1] + 20 * slope)


def _one_camera(
    embed: Embedder, groups: Sequence[People], rng: np.random.Generator
) -> tuple[float, float]:
    """Cosines between people when the same faults mark all their photos: their mean and spread.

    A gallery of one is one particular person, so the mean is not everyone's. It is that of
    someone whom the others resemble more than they do 19 in 20.
    """
    group, seed = groups[int(rng.integers(len(groups)))], rng.integers(2**32)
    some = group.only(rng.permutation(len(group.labels))[:240])
    crops = [varied_views(face[None], np.random.default_rng(seed)) for face in some.wide]
    embeddings = embed(np.concatenate(crops))
    centres = templates(embeddings, some.labels)
    others = some.labels[:, None] != np.arange(len(centres))
    cosines = embeddings @ centres.T
    return float(np.quantile(cosines.mean(0, where=others), 0.95)), float(cosines.std(where=others))
