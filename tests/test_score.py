"""Levelling, the score and the panels of a large gallery."""

import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import photo_path, picture

import stream
from stream.faces.calibration import Crowd
from stream.faces.levelling import Leveller
from stream.faces.mlp import Labelled
from stream.faces.naming import PANEL_SIZE, Classifier
from stream.faces.recogniser import Recogniser
from stream.faces.vectors import unit
from stream.training.corpus.lists import apply_lists, read_list


def faces(rng, count, shared=0):
    """Unrelated people, but for the part that they have in common."""
    return unit(unit(rng.standard_normal((count, 192))) + shared).astype(np.float32)


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1), st.floats(0.5, 1.2))
def test_levelling_makes_every_kind_of_stranger_equally_unlike(seed, sameness):
    rng = np.random.default_rng(seed)
    kinds = faces(rng, 3) * np.array([[0.3], [0.5], [sameness]])
    level = Leveller.fit(np.concatenate([faces(rng, 600, kind) for kind in kinds]))
    raw = faces(rng, 200, kinds[2])
    assert (raw[:100] @ raw[100:].T).mean() > 0.15
    assert abs((level(raw[:100]) @ level(raw[100:]).T).mean()) < 0.03


@settings(max_examples=20)
@given(st.integers(0, 2**32 - 1), st.integers(10, 60))
def test_a_face_from_the_gallerys_own_camera_has_more_to_prove(seed, people):
    rng, calibration = np.random.default_rng(seed), Recogniser.load().calibration
    camera = 0.5 * faces(rng, 1)
    studio, web = faces(rng, people, camera), faces(rng, people)
    in_studio, on_web = (Crowd.measure(each, each, calibration) for each in (studio, web))
    insider, outsider = unit(camera)[0], np.zeros(192)
    assert in_studio.standing(insider, 0.5) < in_studio.standing(outsider, 0.5) - 2
    assert in_studio.standing(outsider, 0.5) < on_web.standing(outsider, 0.5)


def test_a_large_gallery_names_people_on_every_panel_and_doubts_a_pair_across_two():
    rng = np.random.default_rng(0)
    people = faces(rng, 2 * PANEL_SIZE + 5)
    people[-1] = people[0]
    own = Labelled(people, np.arange(len(people)))
    classifier = Classifier.train(list(map(str, own.labels)), own, Recogniser.load().calibration)
    verdicts = [classifier.verdict(each) for each in unit(people + faces(rng, len(people)))]
    assert [int(v.candidate) for v in verdicts[1:-1] if v.score > 0.99] == list(own.labels[1:-1])
    assert max(verdicts[0].score, verdicts[-1].score) < 0.6
    assert max(classifier.verdict(each).score for each in faces(rng, 200)) < 0.99


def test_a_change_trains_only_its_own_panel_again(here):
    def panels():
        return set(sqlite3.connect("g.db").execute("SELECT version, arrays FROM panels"))

    gallery, rng = stream.Gallery("g.db"), np.random.default_rng(0)
    noise = rng.integers(0, 255, (PANEL_SIZE + 1, 1, 112, 92), np.uint8)
    gallery.add({f"p{number}": crops for number, crops in enumerate(noise)})
    before = panels()
    stream.enrol(photo_path("s3"), name="Ada", gallery=gallery)
    assert (len(before), len(panels()), len(before & panels())) == (2, 2, 1)
    gallery.remove("p0")
    assert (len(panels()), len(before & panels())) == (2, 0)
    assert [face.name for face in stream.identify(picture(("s3", 50)), gallery)] == ["Ada"]


@pytest.mark.parametrize("field", ["hard_mean", "tail_logs", "strangers"])
def test_the_fingerprint_covers_the_calibration(here, field):
    shipped = Recogniser.load()
    shipped.save("same.npz")
    changed = shipped.calibration._replace(**{field: 1.01 * getattr(shipped.calibration, field)})
    replace(shipped, calibration=changed).save("other.npz")
    assert Recogniser.load("same.npz").fingerprint == shipped.fingerprint
    assert Recogniser.load("other.npz").fingerprint != shipped.fingerprint


def test_a_recogniser_of_the_first_format_still_names_people(here):
    gallery = stream.Gallery("g.db", Path(__file__).with_name("formats") / "recogniser-1.npz")
    for person in ("s1", "s3"):
        stream.enrol(photo_path(person), name=person, gallery=gallery)
    found = stream.identify(
        picture(("s1", 30), ("s3", 300)), gallery, stream.Settings(false_accept=1)
    )
    assert [face.name for face in sorted(found)] == ["s1", "s3"]


def test_the_lists_drop_merge_and_hold_back():
    dropped, held = read_list("dropped")[0]["person"], read_list("held-back")[0]["person"]
    pair = read_list("merged")[0]
    people = dropped, held, pair["person"], pair["into"], "named/nobody"
    learning, held_back = apply_lists({person: [person] for person in people})
    assert (learning | held_back)[pair["into"]] == [pair["person"], pair["into"]]
    assert [held] in held_back.values()
    assert learning["named/nobody"] == ["named/nobody"]
    assert dropped not in learning | held_back
