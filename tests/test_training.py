"""Trains small models of every kind."""

import cv2
import numpy as np
import onnx
import pytest
from record_helpers import read_rows
from scenes import PEOPLE, SAMPLES, facestream, film, photo, photo_path, picture

import stream
from cascades.errors import CascadeError
from cascades.patches import Pyramid
from cascades.training.examples import cut_out
from cascades.training.plan import TrainingPlan
from cascades.training.trainer import train_cascade
from stream.faces.finder import load_finder
from stream.faces.recogniser import Recogniser
from stream.training.aligner import POINT_COLUMNS


def clutter(rng):
    scene = np.full((160, 240), rng.integers(40, 200), np.uint8)
    for x, y, w, h, grey in rng.integers(3, (240, 160, 70, 70, 255), (40, 5)).tolist():
        if rng.random() < 0.5:
            cv2.rectangle(scene, (x, y, w, h), grey, int(rng.choice([-1, 1, 2])))
        else:
            cv2.circle(scene, (x, y), w // 3, grey, int(rng.choice([-1, 1, 2])))
    return scene


def with_sign(rng):
    """A sign three times as wide as it is tall, with three dots."""
    scene, (x, y, h) = clutter(rng), rng.integers((5, 5, 22), (110, 110, 40)).tolist()
    cv2.rectangle(scene, (x, y, 3 * h, h), 235, -1)
    for dot in range(3):
        cv2.circle(scene, (x + h // 2 + dot * h, y + h // 2), h // 3, 20, -1)
    return scene, np.array([x, y, 3 * h, h], float)


@pytest.fixture(scope="module")
def signs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("signs"), np.random.default_rng(0)
    lines = ["Signs;;;;", "", "File;X;Y;W;H"]
    for name in ("scenes", "crops", "backgrounds"):
        (folder / name).mkdir()
    for number in range(60):
        scene, box = with_sign(rng)
        x, y, w, h = box.astype(int)
        cv2.imwrite(str(folder / f"scenes/{number}.png"), scene)
        cv2.imwrite(str(folder / f"crops/{number}.png"), scene[y : y + h, x : x + w])
        cv2.imwrite(str(folder / f"backgrounds/{number}.png"), clutter(rng))
        lines.append(f"scenes\\{number}.png;{x},0;{y};{w};{h}")
    (folder / "boxes.csv").write_text("\r\n".join(lines), "utf-8-sig")
    return folder


@pytest.mark.parametrize(("objects", "features"), [("boxes.csv", "channels"), ("crops", "haar")])
def test_a_trained_cascade_finds_its_object(signs, here, objects, features):
    options = "--features", features, "--effort", "0.01", "--tilt", "3", "--max-false-alarm", "0"
    done = facestream("train-cascade", signs / objects, signs / "backgrounds", *options)
    assert "hit rate" in done.stderr
    assert "ran out of negatives" in done.stderr
    assert cv2.imread("cascade-features.png").std() > 10

    scene, box = with_sign(np.random.default_rng(1))
    cv2.imwrite("new.png", scene)
    cv2.imwrite("empty.png", clutter(np.random.default_rng(2)))
    using = "--cascade", "cascade.npz", "--min-size", "20"
    facestream("detect", "new.png", "empty.png", "--csv", "found.csv", *using)
    (row,) = read_rows("found.csv")
    assert np.allclose([float(row[side]) for side in "xywh"], box, atol=0.15 * box[2])
    facestream("run", film("sign.mp4", [cv2.imread("new.png")] * 25), *using)
    assert [(row["name"], row["frames"]) for row in read_rows("visits.csv")] == [("unknown", "25")]


def test_an_interrupted_training_resumes_to_the_same_model(tmp_path):
    rng = np.random.default_rng(3)
    examples = [cut_out(*with_sign(rng)) for _ in range(20)], [clutter(rng) for _ in range(20)]
    settings = TrainingPlan(effort=0.001)
    train_cascade(*examples, tmp_path / "whole.npz", settings)
    for stage in ("stage 1", "screen network, round 3", "judge network, round 2"):

        def interrupt(doing, _, stage=stage):
            if doing.startswith(stage):
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            train_cascade(*examples, tmp_path / "broken.npz", settings, interrupt)
    with pytest.raises(CascadeError, match="other examples or settings"):
        train_cascade(*examples, tmp_path / "broken.npz", settings._replace(seed=1))
    stages = []
    train_cascade(
        *examples, tmp_path / "broken.npz", settings, lambda doing, _: stages.append(doing)
    )
    assert not any(stage.startswith(("stage", "screen")) for stage in stages)
    whole, resumed = np.load(tmp_path / "whole.npz"), np.load(tmp_path / "broken.npz")
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)
    assert not (tmp_path / "broken.npz.partial").exists()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("scenes/nowhere.png,1,1,9,9", "line 2: no picture"),
        ("scenes/0.png,0.1,0.1,0.5,0.2", "they count pixels"),
        ("scenes/0.png,900,1,30,10", "lies outside"),
        ("scenes/0.png,1,1,30,10", "at least 10 objects"),
    ],
)
def test_bad_boxes_are_explained(signs, here, row, cause):
    (signs / "bad.csv").write_text(f"file,x,y,w,h\n{row}\n")
    done = facestream("train-cascade", signs / "bad.csv", signs / "backgrounds", fails=True)
    assert cause in done.stderr


def test_a_trained_aligner_learns_its_labels(here):
    finder, lines = load_finder(), [",".join(["file", *"xywh", *POINT_COLUMNS])]
    for path in sorted((SAMPLES / "orl").glob("*/*.png")):
        pyramid = Pyramid(cv2.imread(str(path), 0))
        faces = finder.align(pyramid, finder.cascade.detect(pyramid)[:1])
        lines.append(",".join(map(str, [path, *faces.boxes[0, :4], *faces.points.ravel()])))
    (here / "faces.csv").write_text("\n".join(lines))
    done = facestream("train-aligner", "faces.csv", "--effort", "0.01")
    assert float(done.stdout.split("faces: ")[1].split("%")[0]) < 8


@pytest.mark.parametrize("features", ["learned", "histograms", "morphology", "pixels"])
def test_a_gallery_follows_another_recogniser_and_comes_back(here, features):
    facestream("train-recogniser", SAMPLES / "orl", "--features", features)
    for person in PEOPLE[:4]:
        stream.enrol(photo_path(person, 0), name=person, gallery=stream.Gallery("g.db"))
    versions = set()
    for model in ("recogniser.npz", None):
        gallery = stream.Gallery("g.db", model)
        versions.add(gallery.classifier()[1])
        for person in PEOPLE[:4]:
            faces = stream.identify(
                picture((person, 50, 0)), gallery, stream.Settings(false_accept=1)
            )
            assert [face.name for face in faces] == [person]
    assert len(versions) == 2


def test_varied_faces_join_the_levelling(here):
    facestream("train-recogniser", SAMPLES / "orl", "-o", "plain.npz")
    facestream("train-recogniser", SAMPLES / "orl", "--varied", SAMPLES / "orl")
    plain, varied = (Recogniser.load(name).embed.level for name in ("plain.npz", "recogniser.npz"))
    assert not np.array_equal(plain.centres, varied.centres)
    done = facestream(
        "train-recogniser", SAMPLES / "orl", "--varied", SAMPLES / "people", fails=True
    )
    assert "at least 20 faces" in done.stderr


def write_network(path, side=112):
    """Averages 8×8 blocks of the middle of a face. Like ArcFace, it expects -1 to 1."""
    shape = onnx.helper.make_tensor_value_info
    nodes = [
        onnx.helper.make_node(
            "AveragePool", ["in"], ["blocks"], kernel_shape=[8, 8], strides=[8, 8]
        ),
        onnx.helper.make_node("Tanh", ["blocks"], ["bounded"]),
        onnx.helper.make_node("Flatten", ["bounded"], ["flat"]),
        onnx.helper.make_node("Gemm", ["flat", "mix"], ["out"]),
    ]
    mix = np.random.default_rng(0).standard_normal((3 * (side // 8) ** 2, 128), np.float32)
    ends = [shape("in", 1, [1, 3, side, side])], [shape("out", 1, [1, 128])]
    graph = onnx.helper.make_graph(nodes, "tiny", *ends, [onnx.numpy_helper.from_array(mix, "mix")])
    onnx.save(
        onnx.helper.make_model(
            graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=7
        ),
        path,
    )


def test_a_users_network_goes_in_front_of_the_projection_and_into_the_model_file(here):
    write_network("tiny.onnx")
    facestream("train-recogniser", SAMPLES / "orl", "--features", "tiny.onnx")
    (here / "tiny.onnx").unlink()
    gallery = stream.Gallery("g.db", "recogniser.npz")
    assert gallery.recogniser.embed.describe.network.pixel_range == (-1, 1)
    for person in PEOPLE[:4]:
        stream.enrol(photo_path(person, 0), photo_path(person, 1), name=person, gallery=gallery)
    film("in/a.mp4", [picture((PEOPLE[2], 50, 0))] * 10)
    facestream(
        "run", "in", "--gallery", "g.db", "--recogniser", "recogniser.npz", "--false-accept", 1
    )
    assert [row["name"] for row in read_rows("visits.csv")] == [PEOPLE[2]]


@pytest.mark.parametrize("name", ["absent.onnx", "text.onnx", "small.onnx"])
def test_an_unusable_network_is_one_error(here, name):
    (here / "text.onnx").write_text("not a network")
    write_network("small.onnx", 64)
    done = facestream("train-recogniser", SAMPLES / "orl", "--features", name, fails=True)
    assert done.stderr.startswith(f"error: {name}: ")
    assert done.stderr.count("\n") == 1


def test_too_few_people_for_a_recogniser(here):
    assert (
        "at least 20 people"
        in facestream("train-recogniser", SAMPLES / "people", fails=True).stderr
    )


def test_trained_filters_run_as_they_did_in_pytorch():
    torch = pytest.importorskip("torch", reason="training filters is the `train` extra")
    from stream.faces.features import network_input
    from stream.training import filters

    halves = network_input(np.array([photo(person)[..., 0] for person in PEOPLE]))
    model = filters._small_model()
    model(torch.tensor(halves[:, None]))
    expected = model.eval().requires_grad_(False)(torch.tensor(halves[:, None])).numpy()
    assert np.allclose(filters._export(model)(halves), expected, atol=0.01 * expected.std())
