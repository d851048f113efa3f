"""Holds the vectorised detector to plain numpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import picture

from cascades import scanner
from cascades.cascade import Cascade, trees_to_arrays
from cascades.channels import fill_planes, level_layout, workspace
from cascades.errors import CascadeError
from cascades.grouping import group, overlap
from cascades.patches import Pyramid
from cascades.resampling import resampled
from cascades.scanner import ROUND, passing_windows
from cascades.storage import write_model
from cascades.training.features import FAMILIES, FeaturePool, family, plane_recipes

FACES = Cascade.load()
RECIPES = np.concatenate([plane_recipes((12, 12), False), plane_recipes((12, 12), True)])
seeds = st.integers(0, 2**32 - 1)
sides = st.integers(1, 45).map(lambda cells: 2 * cells)


def planes_of(level, padding, garbage=0):
    """Buffers start out as `garbage`, with a fence after each that must be left alone."""
    rows, stride, room = level_layout(*level.shape, padding)
    fenced = [
        np.full(len(each) + 256, garbage, each.dtype) for each in workspace(room, len(RECIPES))
    ]
    fill_planes(level, padding, RECIPES, tuple(each[:-256] for each in fenced))
    assert all((each[-256:] == garbage).all() for each in fenced)
    planes = fenced[2][:-256]
    return planes, planes.reshape(-1, room)[:, : rows * stride].reshape(-1, rows, stride)


def box_sums(values, width, height):
    return np.lib.stride_tricks.sliding_window_view(values, (height, width)).sum(axis=(2, 3))


def plain_channels(level):
    """For the cells at least four from the edge."""
    pixels = level.astype(float)
    across, down = (np.roll(pixels, -1, axis) - np.roll(pixels, 1, axis) for axis in (1, 0))
    upright, slanted = abs(across) - abs(down), abs(across + down) - abs(across - down)
    maps = [pixels, abs(across) + abs(down), upright, -upright, slanted, -slanted]
    light, energy, *leanings = (box_sums(each.clip(0), 2, 2)[::2, ::2] for each in maps)
    energy //= 4
    gain = 1 / (box_sums(energy, 7, 7) / 49 + 4)
    relative = light[3:-3, 3:-3] - box_sums(light, 7, 7) / 49
    channels = [5 * relative * gain + 64, 32 * energy[3:-3, 3:-3] * gain]
    channels += [12 * each[3:-3, 3:-3] * gain for each in leanings]
    return np.array(channels).clip(0, 127).astype(int)[:, 1:-1, 1:-1]


@settings(max_examples=25)
@given(seeds, st.integers(17, 45), st.integers(17, 45), st.sampled_from([8, 256]))
def test_planes_are_box_means_of_the_channels(seed, rows, columns, contrast):
    level = np.random.default_rng(seed).integers(contrast, size=(2 * rows, 2 * columns), dtype="u1")
    channels = plain_channels(level)
    for (channel, width, height, chequered), plane in zip(
        RECIPES, planes_of(level, 0)[1], strict=True
    ):
        expected = box_sums(channels[channel], width, height) // (width * height)
        if chequered:
            quarters = box_sums(channels[channel], width // 2, height // 2)
            half = width // 2
            expected = (quarters[:-half, :-half] + quarters[half:, half:]) // (2 * half * half)
        found = plane[4:, 4:][: expected.shape[0], : expected.shape[1]]
        assert np.abs(found - expected).max() <= 1


@settings(max_examples=60)
@given(seeds, sides, sides, st.integers(0, 6), st.integers(0, 9))
def test_windows_pass_as_they_would_one_by_one(seed, height, width, padding, count):
    rng = np.random.default_rng(seed)
    level = rng.integers(256, size=(height, width), dtype=np.uint8)
    window = tuple(rng.integers(8, 14, 2).tolist())
    pool = FeaturePool(RECIPES[:4], window, free_pairs=True)
    boxes = pool.boxes(pool.draw(3 * count, rng)).reshape(count, 3, 2, 3)
    splits = rng.integers(-9, 9, (count, 3), dtype=np.int8)
    leaves = rng.integers(-31, 32, (count, 4), dtype=np.int8)
    floors = rng.integers(-50, 0, count, dtype=np.int16)

    planes = planes_of(level, padding)[1].astype(int)
    rows, columns = height // 2 + 2 * padding - window[1], width // 2 + 2 * padding - window[0]
    y, x = np.indices((max(rows + 1, 0), max(columns + 1, 0))).reshape(2, -1)
    sums = np.zeros(len(x), int)
    for tree, (nodes, split, leaf) in enumerate(zip(boxes, splits, leaves, strict=True)):
        values = planes[nodes[..., 0, None], nodes[..., 1, None] + y, nodes[..., 2, None] + x]
        root, low, high = values[:, 0] - values[:, 1] > split[:, None]
        sums = sums + leaf[np.where(root, 2 + high, low)]
        if (tree + 1) % ROUND == 0 or tree == count - 1:
            y, x, sums = (each[sums > floors[tree]] for each in (y, x, sums))
    expected = np.column_stack([x, y, sums - (floors[-1] if count else -1)])

    for garbage in (0, 99):
        flat = planes_of(level, padding, garbage)[0]
        found = passing_windows(flat, level.shape, padding, window, boxes, splits, leaves, floors)
        assert np.array_equal(found, expected)


@settings(max_examples=60)
@given(seeds, st.integers(1, 150), st.integers(1, 150), st.integers(16, 60))
def test_any_size_and_layout_gives_what_a_plain_copy_gives(seed, height, width, min_size):
    rng = np.random.default_rng(seed)
    scene = np.kron(picture(("s1", 10))[50:, :, 0], np.ones((2, 2), np.uint8))
    scene += rng.integers(3, size=scene.shape, dtype=np.uint8)
    view = scene[: 2 * height : 2, 2 * width - 1 :: -2]
    view.flags.writeable = False
    assert np.array_equal(FACES.detect(view, min_size, 0), FACES.detect(view.copy(), min_size, 0))


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 1), (2, 3), (33, 47)])
def test_a_blank_picture_has_no_face(shape):
    assert FACES.detect(np.zeros(shape, np.uint8), 16).shape == (0, 5)


def test_faces_are_found_where_they_are():
    boxes = FACES.detect(picture(("s1", 40), ("s3", 300))[..., 0])
    centres = sorted((boxes[:, :2] + boxes[:, 2:4] / 2).tolist())
    assert np.allclose(centres, [(86, 128), (346, 128)], atol=18)


@given(seeds, st.integers(1, 40), st.integers(1, 40))
def test_patches_are_bilinear_and_repeat_the_edge(seed, height, width):
    from scipy.ndimage import map_coordinates

    rng = np.random.default_rng(seed)
    grey = rng.integers(256, size=(height, width), dtype=np.uint8)
    pose = np.concatenate([rng.uniform(-20, 60, 2), rng.uniform(-1, 1, 4)])
    v, u = np.indices((5, 7)) - np.reshape([2, 3], (2, 1, 1))
    x, y = (pose[axis] + u * pose[2 + axis] + v * pose[4 + axis] - 0.5 for axis in (0, 1))
    expected = map_coordinates(grey.astype(float), [y, x], order=1, mode="nearest")
    assert np.allclose(Pyramid(grey).patches(pose[None], (5, 7))[0], expected, atol=0.1)


@given(seeds, st.integers(1, 70), st.integers(1, 70), st.integers(1, 30), st.integers(1, 30))
def test_resampling_is_bilinear_and_repeats_the_edge(seed, height, width, rows, columns):
    from scipy.ndimage import map_coordinates

    rng = np.random.default_rng(seed)
    grey = rng.integers(256, size=(height, width + 3), dtype=np.uint8)[::-1, 3:]
    corner, steps = rng.uniform(-30, 60, 2), rng.uniform(0.1, 2, 2)
    places = (np.indices((rows, columns)).T + 0.5) * steps[::-1] + corner[::-1] - 0.5
    expected = map_coordinates(grey.astype(float), places.T, order=1, mode="nearest")
    assert np.allclose(
        resampled(grey, tuple(corner), tuple(steps), (rows, columns)), expected, atol=2.6
    )


def test_a_picture_scanned_in_strips_shows_the_same_faces(monkeypatch):
    scene = np.vstack(
        [picture(("s1", 40), ("s3", 300))[50 : 175 + n, :, 0] for n in range(0, 60, 7)]
    )
    scene = scene[::3, ::3]
    whole = FACES.detect(scene, 24)
    monkeypatch.setattr(scanner, "_MOST_CELLS", 1000)
    in_strips = FACES.detect(scene, 24)
    assert len(whole) == len(in_strips) == 18
    assert all(max(overlap(box, other)[0] for other in whole) > 0.7 for box in in_strips)


@given(seeds, st.integers(0, 60), st.sampled_from([0.7, 2.0]))
def test_grouping_equals_the_plain_greedy_way(seed, count, min_inside):
    rng = np.random.default_rng(seed)
    boxes = np.hstack([rng.uniform(0, 80, (count, 2)), rng.uniform(5, 60, (count, 3))])
    left, expected = sorted(boxes, key=lambda box: -box[4]), []
    while left:
        best = left[0]
        members = np.array([box for box in left if overlap(best, box)[0] >= 0.4])
        expected.append([*np.average(members[:, :4], 0, members[:, 4]), best[4]])
        left = [b for b in left if overlap(best, b)[0] < 0.4 and overlap(best, b)[1] < min_inside]
    assert np.allclose(group(boxes, 0.4, min_inside), np.reshape(expected, (-1, 5)))


def test_plain_haar_features_are_the_four_families_over_brightness():
    recipes, rng = plane_recipes((12, 12), gradients=False), np.random.default_rng(0)
    pool = FeaturePool(recipes, (12, 12), free_pairs=False)
    features = pool.boxes(pool.near(pool.draw(2000, rng), 500, rng))
    assert {family(recipes, each) for each in features} == set(FAMILIES)
    assert not recipes[:, 0].any()


def test_a_model_that_would_read_outside_its_window_is_refused(tmp_path):
    arrays = trees_to_arrays(FACES.trees._replace(boxes=FACES.trees.boxes + 100))
    arrays |= FACES.judge.exact.to_arrays("judge") | {"bar": 0}
    write_model(tmp_path / "bad.npz", "cascade", arrays)
    with pytest.raises(CascadeError, match=r"bad\.npz.*out of range"):
        Cascade.load(tmp_path / "bad.npz")


@pytest.mark.parametrize("content", [b"", b"<opencv_storage/>", None])
def test_a_file_that_is_no_model_is_refused_and_never_unpickled(tmp_path, content):
    path = tmp_path / "other.npz"
    np.savez(path, kind=np.array([print], object)) if content is None else path.write_bytes(content)
    with pytest.raises(CascadeError, match=r"other\.npz: is not a cascade"):
        Cascade.load(path)


@settings(max_examples=30)
@given(st.integers(70, 150), st.integers(90, 160), st.integers(1, 40))
def test_a_region_that_touches_a_face_finds_it_and_not_a_distant_one(left, top, side):
    scene = picture(("s1", 60), ("s3", 700), size=(900, 240))[..., 0]
    (face,) = FACES.detect(scene, region=(left, top, left + side, top + side))
    assert overlap(face, min(FACES.detect(scene), key=lambda box: box[0]))[0] > 0.7
