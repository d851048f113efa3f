import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from record_helpers import read_rows
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from typer.testing import CliRunner

from stream.cli.app import app
from stream.core.errors import FacestreamError
from stream.figures.eigenface_figures import draw_people_folder, rebuild_table, save_figures
from stream.figures.eigenfaces import fit_face_space
from stream.figures.segment_files import write_segments
from stream.figures.segments import segment_colours


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 99), st.integers(1, 20), st.integers(1, 20), st.integers(1, 256))
def test_each_pixel_gets_its_nearest_colour_and_shares_are_exact(seed, height, width, count):
    picture = noise(height, width, 3, seed=seed)
    labels, palette, shares = segment_colours(picture, count)
    distances = ((picture[:, :, None].astype(int) - palette) ** 2).sum(axis=3)
    assert np.array_equal(
        np.take_along_axis(distances, labels[..., None], 2)[..., 0], distances.min(axis=2)
    )
    assert len(palette) == min(count, height * width)
    assert shares == pytest.approx(np.bincount(labels.ravel()) / labels.size)
    assert list(shares) == sorted(shares, reverse=True)


def test_pooling_colours_costs_little_against_scikit_learn():
    picture = noise(300, 300, 3) // 2 + noise(300, 1, 3) // 2
    labels, palette, _ = segment_colours(picture, 6)
    theirs = KMeans(6, n_init=3, random_state=0).fit(picture.reshape(-1, 3).astype(float))
    assert ((picture.astype(float) - palette[labels]) ** 2).sum() < 1.02 * theirs.inertia_


def test_the_segment_command_keeps_even_one_pixel_of_a_colour(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    picture = np.full((40, 50, 3), (10, 20, 200), np.uint8)
    picture[3, 4] = (255, 0, 0)
    Image.fromarray(picture).save("flag.png")
    result = CliRunner().invoke(app, ["segment", "flag.png", "-k", "4"])
    assert "#ff0000" in result.output
    with Image.open("flag-segments/segmented.png") as segmented:
        assert np.array_equal(segmented.convert("RGB"), picture)
    with Image.open("flag-segments/labels.png") as labels:
        assert np.array_equal(labels, picture[..., 0] == 255)
    palette = [(row["colour"], row["share"]) for row in read_rows("flag-segments/palette.csv")]
    assert palette == [("#0a14c8", "0.999500"), ("#ff0000", "0.000500")]


def test_segments_never_replace_their_photo(tmp_path):
    Image.fromarray(noise(4, 4, 3)).save(photo := tmp_path / "labels.png")
    with pytest.raises(FacestreamError, match="is an input"):
        write_segments(photo, 2, tmp_path)
    assert list(tmp_path.iterdir()) == [photo]


def test_rebuilds_match_scikit_learn():
    crops = noise(60, 112, 92)
    space = fit_face_space(crops, list("abc") * 20)
    rows = crops.reshape(60, -1).astype(float)
    theirs = PCA(49, svd_solver="full").fit(rows[1:])
    error = theirs.inverse_transform(theirs.transform(rows[:1])) - rows[0]
    assert [rebuild.components for rebuild in space.rebuilds] == [5, 10, 25, 49, 58]
    assert space.rebuilds[3].error == pytest.approx(np.sqrt(np.mean(error**2)), rel=1e-4)
    assert "210:1" in rebuild_table(space)
    assert space.fisherfaces.shape == (2, 112, 92)


@pytest.mark.parametrize(("names", "contrast"), [("aaa", 1), ("abc", 1), ("aab", 0)])
def test_figures_are_drawn_for_the_smallest_folders(tmp_path, names, contrast):
    save_figures(fit_face_space(noise(3, 112, 92) * contrast, list(names)), tmp_path)
    drawn = {path.stem for path in tmp_path.iterdir() if np.ptp(Image.open(path)) > 0}
    assert drawn == {"mean-face", "eigenfaces", "fisherfaces", "variance", "rebuilt"}


def test_figures_stay_out_of_the_people_folder(tmp_path):
    with pytest.raises(FacestreamError, match="is inside"):
        draw_people_folder(str(tmp_path), tmp_path / "eigenfaces")
