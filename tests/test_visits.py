"""Each rule for looks, stays and visits, on made-up boxes and embeddings."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import ADA, BO, RATE, Played, Shot, like, namer, names, someone

from stream.faces.vectors import unit

EVE = someone()
U = "unknown"


def table(**cases):
    return pytest.mark.parametrize(("shots", "expected"), cases.values(), ids=list(cases))


def then(first, second, **changes):
    """One track that shows one face for two seconds, and then another."""
    return [Shot(first, 0, 2, "one"), Shot(second, 2, 4, "one", **changes)]


def fading(first, second, **changes):
    """A second of one face, a fade of a second, and two seconds of the other."""
    steps = [
        Shot(unit((1 - t) * first + t * second), 1 + t, 1.1 + t, "one", drifts=True)
        for t in np.arange(10) / 10
    ]
    for step, after in pairwise(steps):
        step.end = after.start
    steps[-1].end = 2
    return [Shot(first, 0, 1, "one"), *steps, Shot(second, 2, 5, "one", **changes)]


@table(
    a_flash=([Shot(ADA, 0, 0.15)], []),
    a_fifth_of_a_second=([Shot(ADA, 0, 0.2)], [("Ada", 0, 0.2)]),
    a_print=([Shot(EVE, 0, 9, score=0.7)], []),
    a_weak_face_for_a_moment=([Shot(EVE, 0, 0.4, score=0.8)], []),
    a_weak_face_for_longer=([Shot(EVE, 0, 1, score=0.8)], [(U, 0, 1)]),
    a_weak_face_with_a_name=([Shot(ADA, 0, 1, score=0.7)], [("Ada", 0, 1)]),
    an_eye_outside=([Shot(None, 0, 2)], []),
    coming_in_from_the_edge=(then(None, ADA), [("Ada", 2, 4)]),
    leaving_by_the_edge=(then(ADA, None), [("Ada", 0, 4)]),
    perhaps_another_at_the_edge=(then(ADA, None, enters="suspect"), [("Ada", 0, 2)]),
)
def test_what_makes_a_visit(shots, expected):
    assert Played(shots).visits() == expected


@table(
    followed_and_changed=(then(EVE, like(EVE, 0.3)), [(U, 0, 4)]),
    followed_and_plainly_another=(then(EVE, like(EVE, 0.15)), [(U, 0, 2), (U, 2.3, 4)]),
    followed_and_poor=(then(EVE, like(EVE, 0.15), quality=0.4), [(U, 0, 4)]),
    jolted_and_alike=(then(EVE, like(EVE, 0.62), enters="jolted"), [(U, 0, 4)]),
    jolted_and_unlike=(then(EVE, like(EVE, 0.45), enters="jolted"), [(U, 0, 2), (U, 2, 4)]),
    jolted_and_poor=(then(EVE, like(EVE, 0.32), enters="jolted", quality=0.15), [(U, 0, 4)]),
    suspect_and_poor=(
        then(EVE, like(EVE, 0.32), enters="suspect", quality=0.15),
        [(U, 0, 2), (U, 2, 4)],
    ),
    jolted_and_no_face_at_all=(
        [
            Shot(0 * EVE, 0, 2, "one", quality=0),
            Shot(0 * EVE, 2, 4, "one", quality=0, enters="jolted"),
        ],
        [(U, 0, 4)],
    ),
    a_cut_between_look_alikes=(
        then(ADA, like(ADA, 0.45), enters="jolted"),
        [("Ada", 0, 2), (U, 2, 4)],
    ),
    lost_and_replaced=(
        [Shot(EVE, 0, 1, "one", drifts=True), Shot(BO, 1.4, 2, "one")],
        [(U, 0, 1), ("Bo", 1.4, 2)],
    ),
    a_cut_before_the_arrival=(
        [Shot(EVE, 0, 0.15, "one"), Shot(like(EVE, 0.4), 0.15, 2, "one", enters="jolted")],
        [(U, 0.2, 2)],
    ),
)
def test_when_a_track_passes_to_another_person(shots, expected):
    assert Played(shots).visits() == expected


@pytest.mark.parametrize(
    ("other", "seconds", "visits"),
    [(like(EVE, 0.42), 0.4, 1), (like(EVE, 0.3), 0.4, 2), (like(EVE, 0.42), 1.6, 2), (BO, 0.4, 2)],
)
def test_a_short_lapse_in_a_visit_is_nobody(other, seconds, visits):
    between = Shot(other, 1, 1 + seconds, "one", enters="jolted")
    shots = [Shot(EVE, 0, 1, "one"), between, Shot(EVE, between.end, 4, "one", enters="jolted")]
    assert len(Played(shots).visits()) == visits


def test_a_jolt_is_judged_against_the_frame_before():
    turned = like(ADA, 0.4)
    shots = [
        Shot(ADA, 0, 1.5, "one"),
        Shot(turned, 1.5, 2, "one", facing=1),
        Shot(turned, 2, 2.2, "one", facing=1, enters="jolted"),
    ]
    assert Played(shots).visits() == [("Ada", 0, 2.2)]


@table(
    to_a_stranger=(fading(ADA, like(ADA, 0.25)), ["Ada", U]),
    from_a_stranger=(fading(like(ADA, 0.25), ADA), [U, "Ada"]),
    to_another_name_while_walking=(fading(ADA, BO, x=200), ["Ada", "Bo"]),
    into_another_light=(fading(ADA, like(ADA, 0.25), x=200), ["Ada"]),
    a_turn_of_the_head=(fading(ADA, like(ADA, 0.25), facing=0.3j), ["Ada"]),
    into_a_blur=(fading(ADA, like(ADA, 0.25), quality=0.5), ["Ada"]),
    a_name_gained_by_a_better_look=(fading(like(ADA, 0.45), ADA), ["Ada"]),
    between_two_names_of_one_face=(fading(unit(ADA + 0.6 * BO), unit(BO + 0.6 * ADA)), ["Ada"]),
    a_smaller_change=(fading(ADA, like(ADA, 0.45)), ["Ada"]),
    with_no_name_at_stake=(fading(EVE, like(EVE, 0.25)), [U]),
)
def test_a_fade_is_split_where_it_changed(shots, expected):
    visits = Played(shots).visits()
    assert [name for name, *_ in visits] == expected
    assert all(1 <= time_s <= 2.1 for visit in visits for time_s in visit[1:] if 0 < time_s < 5)


def away(first, second, seconds, **changes):
    return [Shot(first, 0, 1), Shot(second, 1 + seconds, 3 + seconds, **changes)]


@table(
    a_name_in_time=(away(like(ADA, 0.65), like(ADA, 0.65), 4, x=900), [("Ada", 0, 7)]),
    a_name_too_late=(away(ADA, ADA, 6), [("Ada", 0, 1), ("Ada", 7, 9)]),
    two_names=(away(unit(ADA + 0.9 * BO), unit(BO + 0.9 * ADA), 1), [("Ada", 0, 1), ("Bo", 2, 4)]),
    a_stranger=(away(EVE, like(EVE, 0.55), 4, x=900), [(U, 0, 7)]),
    another_stranger=(away(EVE, like(EVE, 0.45), 4), [(U, 0, 1), (U, 5, 7)]),
    soon_and_nearby=(away(EVE, like(EVE, 0.42), 0.4, x=100), [(U, 0, 3.4)]),
    soon_and_far=(away(EVE, like(EVE, 0.42), 0.4, x=300), [(U, 0, 1), (U, 1.4, 3.4)]),
    soon_and_unlike=(away(EVE, like(EVE, 0.3), 0.4), [(U, 0, 1), (U, 1.4, 3.4)]),
    nearby_and_leaning_to_the_name=(
        [Shot(ADA, 0, 3), Shot(like(ADA, 0.45), 3.4, 4)],
        [("Ada", 0, 4)],
    ),
    nearby_and_not_leaning=(
        away(unit(ADA + EVE), like(EVE, 0.6), 0.4),
        [("Ada", 0, 1), (U, 1.4, 3.4)],
    ),
    nearby_and_leaning_to_another=(
        away(unit(ADA + EVE), unit(0.55 * BO + 0.6 * EVE + 0.58 * someone()), 0.4),
        [("Ada", 0, 1), (U, 1.4, 3.4)],
    ),
    with_a_reflection=(
        [
            Shot(EVE, 0, 1),
            *(
                Shot(blur := like(EVE, 0.3), 2, 3, "a", quality=0.2),
                Shot(blur, 2, 3, "b", quality=0.1),
            ),
            Shot(EVE, 3, 5, "a"),
            Shot(blur, 3, 4, "b", quality=0.1),
        ],
        [(U, 0, 5), (U, 2, 4)],
    ),
    seen_together_before=(
        [Shot(EVE, 0, 1), Shot(twin := like(EVE, 0.55), 0.6, 1.4, x=900), Shot(twin, 2, 3, x=900)],
        [(U, 0, 1), (U, 0.6, 3)],
    ),
    known_only_after_the_bridge=(
        [Shot(EVE, 0, 1), Shot(like(EVE, 0.3), 5.6, 7, "two", quality=0.2), Shot(EVE, 7, 9, "two")],
        [(U, 0, 9)],
    ),
)
def test_who_has_returned(shots, expected):
    assert Played(shots).visits() == expected


@table(
    a_name=([Shot(ADA, 0, 2)], [0.2]),
    a_stranger_alone=([Shot(EVE, 0, 2)], [0.2]),
    a_name_never_waits=(away(EVE, ADA, 1, quality=0.3), [0.2, 2.2]),
    plainly_another=(away(EVE, someone(), 1), [0.2, 2.2]),
    perhaps_the_same=(away(EVE, like(EVE, 0.3), 2), [0.2, 6]),
    too_poor_to_tell=(away(EVE, someone(), 2, quality=0.3), [0.2, 6]),
    the_same_after_all=(
        [Shot(EVE, 0, 1), Shot(like(EVE, 0.3), 3, 4, "two", quality=0.2), Shot(EVE, 4, 6, "two")],
        [0.2],
    ),
    beside_someone_unlike=([Shot(EVE, 0, 5), Shot(someone(), 1, 5, quality=0.3)], [0.2, 1.2]),
    perhaps_a_reflection=([Shot(EVE, 0, 5), Shot(like(EVE, 0.45), 1, 5)], [0.2, 4]),
)
def test_when_an_arrival_is_announced(shots, expected):
    played = Played(shots)
    assert (played.times_of("arrival"), played.times_of("merge")) == (expected, [])


def test_a_visit_that_proves_to_be_an_earlier_one_is_merged():
    poor = Shot(like(EVE, 0.3), 2, 5.4, "two", quality=0.05)
    played = Played([Shot(EVE, 0, 1), poor, Shot(EVE, 5.4, 8, "two")])
    assert [event.kind for _, event in played.events] == [
        "arrival",
        "arrival",
        "merge",
        "departure",
    ]
    assert played.events[0][1].visit.id == played.events[3][1].visit.id
    assert played.events[3][1].visit.frames == 7 * RATE


MIRRORED = like(ADA, 0.9)


@table(
    a_self_view=([Shot(ADA, 0, 2), Shot(MIRRORED, 0, 2)], [("Ada", 0, 2)]),
    a_mirror_that_outlasts=([Shot(ADA, 0, 2), Shot(MIRRORED, 1, 4)], [("Ada", 0, 4)]),
    a_mirror_that_flickers=(
        [Shot(ADA, 0, 9), Shot(MIRRORED, 1, 2), Shot(MIRRORED, 4, 5)],
        [("Ada", 0, 9)],
    ),
    a_mirror_that_came_first=([Shot(unit(ADA + EVE), 1, 2), Shot(EVE, 0, 2)], [("Ada", 0, 2)]),
    a_dim_mirror=([Shot(unit(ADA + EVE), 0, 2), Shot(EVE, 0, 2)], [("Ada", 0, 2)]),
    two_poor_views_of_one_name=(
        [Shot(like(ADA, 0.75), 0, 2), Shot(like(ADA, 0.75), 0, 2)],
        [("Ada", 0, 2)],
    ),
    a_look_alike=(
        [Shot(like(ADA, 0.62), 0, 2), Shot(like(ADA, 0.7), 0, 2)],
        [("Ada", 0, 2), (U, 0, 2)],
    ),
    alike_and_both_enrolled=(
        [Shot(unit(ADA + 0.9 * BO), 0, 2), Shot(unit(BO + 0.9 * ADA), 0, 2)],
        [("Ada", 0, 2), ("Bo", 0, 2)],
    ),
    a_slightly_better_claim=(
        [Shot(like(ADA, 0.65), 0, 4), Shot(like(ADA, 0.68), 1, 3)],
        [("Ada", 0, 4), (U, 1, 3)],
    ),
    a_clearly_better_claim=(
        [Shot(like(ADA, 0.62), 0, 4), Shot(like(ADA, 0.75), 1, 3)],
        [(U, 0, 4), ("Ada", 1, 3)],
    ),
)
def test_faces_in_view_together(shots, expected):
    assert Played(shots).visits() == expected


def test_a_stranger_who_proves_to_be_a_reflection_is_taken_back():
    dim = Shot(like(ADA, 0.3), 0, 2, "mirror", quality=0.05)
    played = Played([Shot(ADA, 0, 5), dim, Shot(MIRRORED, 2, 4, "mirror")])
    assert (played.visits(), len(played.times_of("merge"))) == ([("Ada", 0, 5)], 1)


@pytest.mark.parametrize(
    ("cosine", "quality", "name"), [(0.65, 0.7, "Ada"), (0.65, 0.25, U), (0.9, 0.25, "Ada")]
)
def test_a_poor_look_must_match_better(cosine, quality, name):
    assert Played([Shot(like(ADA, cosine), 0, 2, quality=quality)]).visits() == [(name, 0, 2)]


def test_a_name_outlasts_a_small_fall_in_its_score_and_not_a_large_one():
    def name_after(cosine):
        start = unit(0.62 * ADA + 0.785 * EVE)
        later = cosine * ADA + np.sqrt(1 - cosine**2) * EVE
        return Played(
            [Shot(start, 0, 0.3, "one", quality=0.7), Shot(later, 0.3, 9, "one")]
        ).visits()

    assert (name_after(0.57), name_after(0.5)) == ([("Ada", 0, 9)], [(U, 0, 9)])


@table(
    before_the_arrival=(
        [
            Shot(unit(0.61 * ADA + 0.792 * EVE), 0, 0.1, "one", quality=0.7),
            Shot(unit(0.57 * ADA + 0.822 * EVE), 0.1, 2, "one"),
        ],
        U,
    ),
    another_name=([Shot(ADA, 0, 1, "one", quality=0), Shot(like(BO, 0.57), 1, 9, "one")], U),
)
def test_only_a_name_that_was_announced_is_held_on_to(shots, expected):
    assert [name for name, *_ in Played(shots).visits()] == [expected]


def test_a_changed_gallery_renames_those_in_view():
    played = Played([Shot(EVE, 0, 4), Shot(ADA, 0, 4, x=900)], {2: namer(Eve=EVE)})
    assert names(played.live)[1:3] == [(0.16, "Ada+unknown"), (2, "Eve+unknown")]


@table(
    named=([Shot(ADA, 0, 3)], [0, 0.12, 0.24, 0.36, 1.36, 2.36]),
    unnamed=([Shot(EVE, 0, 1.1)], [0, 0.12, 0.24, 0.36, 0.68, 1]),
    a_print=([Shot(EVE, 0, 2.1, score=0.6)], [0, 1, 2]),
    strayed_and_poor=(
        [Shot(ADA, 0, 1, "one"), Shot(like(ADA, 0.45), 1, 1.6, "one", quality=0.5)],
        [0, 0.12, 0.24, 0.36, 1.36],
    ),
    strayed_and_drifting_without_a_name=(
        [Shot(EVE, 0, 0.5, "one"), Shot(like(EVE, 0.45), 0.5, 1.1, "one", drifts=True)],
        [0, 0.12, 0.24, 0.36, 0.68, 1],
    ),
    a_jolted_print=(
        [Shot(EVE, 0, 0.5, "one", score=0.6), Shot(EVE, 0.5, 1, "one", score=0.6, enters="jolted")],
        [0],
    ),
    strayed=(
        [Shot(ADA, 0, 1, "one"), Shot(like(ADA, 0.45), 1, 1.6, "one")],
        [0, 0.12, 0.24, 0.36, 1.36, 1.48],
    ),
    drifting=([Shot(ADA, 0, 1, drifts=True)], [0, 0.12, 0.24, 0.36, 0.56, 0.76, 0.96]),
    jolted=(
        [Shot(ADA, 0, 0.6, "one"), Shot(ADA, 0.6, 1, "one", enters="jolted")],
        [0, 0.12, 0.24, 0.36, 0.6],
    ),
    suspect=(
        [Shot(ADA, 0, 0.6, "one"), Shot(ADA, 0.6, 1, "one", enters="suspect")],
        [0, 0.12, 0.24, 0.36, 0.6],
    ),
)
def test_when_a_face_is_looked_at(shots, expected):
    assert Played(shots).looks == pytest.approx(expected)


@table(
    in_doubt=(then(ADA, like(ADA, 0.6), enters="jolted"), [2]),
    plainly_the_same=(then(ADA, like(ADA, 0.8), enters="jolted"), []),
    just_looked_at=([Shot(ADA, 0, 0.4, "one"), Shot(BO, 0.4, 1, "one", enters="jolted")], []),
    nobody_before=(then(None, ADA, enters="suspect"), []),
)
def test_when_the_frame_before_is_looked_at_too(shots, expected):
    assert Played(shots).looks_back == expected


@table(
    alone=([Shot(EVE, 0, 1)], 6),
    before_a_face_in_doubt=(away(EVE, like(EVE, 0.3), 4), 8),
    before_a_name=(away(EVE, ADA, 4, quality=0.3), 6),
    before_a_print_that_is_plainly_another=(away(EVE, someone(), 4, score=0.6), 6),
    before_a_print_in_doubt=(away(EVE, like(EVE, 0.3), 4, score=0.6), 8),
    beside_a_print=(
        [Shot(EVE, 0, 1), Shot(like(EVE, 0.45), 0.9, 1, score=0.6), *away(None, None, 1)],
        6,
    ),
)
def test_when_a_departure_is_announced(shots, expected):
    assert Played(shots).times_of("departure")[0] == expected


def test_a_source_that_ends_with_a_reflection_in_view_has_one_visit():
    played = Played([Shot(MIRRORED, 0, 2, quality=0.5), Shot(ADA, 0, 2)], empty_after_s=0)
    assert names(played.live) == [(0, "unknown+unknown"), (0.16, "Ada+Ada")]
    assert (played.visits(), len(played.events[-1][1].spans)) == ([("Ada", 0, 2)], 2)


def test_a_split_that_is_undone_gives_back_the_frames_between():
    turned = like(EVE, 0.2)
    shots = [
        Shot(EVE, 0, 2, "one"),
        Shot(turned, 2, 2.4, "one"),
        Shot(unit(EVE + turned), 2.4, 4, "one"),
    ]
    (departure,) = [event for _, event in Played(shots).events if event.kind == "departure"]
    assert (departure.visit.frames, len(departure.spans)) == (4 * RATE, 1)


POOR_ADA = Shot(like(ADA, 0.4), 0, 2, "one", quality=0.05)


@table(
    from_the_first_frame=([Shot(ADA, 0, 2)], [(0, "Ada"), (2, "")]),
    named_late=([POOR_ADA, Shot(ADA, 2, 4, "one")], [(0, "Ada"), (4, "")]),
    across_a_cut=(then(ADA, BO, enters="jolted"), [(0, "Ada"), (2, "Bo"), (4, "")]),
    unsure_frames_are_nobodys=(then(ADA, BO), [(0, "Ada"), (2, U), (2.36, "Bo"), (4, "")]),
    a_false_alarm_leaves_no_hole=(
        [Shot(ADA, 0, 2, "one"), Shot(EVE, 2, 2.4, "one"), Shot(ADA, 2.4, 4, "one")],
        [(0, "Ada"), (2, U), (2.48, "Ada"), (4, "")],
    ),
    a_split_that_was_undone=(
        [Shot(ADA, 0, 2, "one"), Shot(like(ADA, 0.55), 2, 3, "one", enters="jolted")],
        [(0, "Ada"), (3, "")],
    ),
    a_reflection=(
        [Shot(ADA, 0, 3), Shot(MIRRORED, 1, 2)],
        [(0, "Ada"), (1, "Ada+Ada"), (2, "Ada"), (3, "")],
    ),
    a_reflection_that_outlasts=(
        [Shot(ADA, 0, 2), Shot(MIRRORED, 1, 3)],
        [(0, "Ada"), (1, "Ada+Ada"), (2, "Ada"), (3, "")],
    ),
    a_name_that_was_withdrawn=(
        [Shot(like(ADA, 0.62), 0, 4), Shot(like(ADA, 0.75), 1, 3)],
        [(0, U), (1, "Ada+unknown"), (3, U), (4, "")],
    ),
)
def test_hindsight_gives_each_frame_the_final_name(shots, expected):
    assert names(Played(shots).settled) == expected


def test_live_frames_wait_for_the_name_and_drop_it_at_a_cut():
    played = Played(then(ADA, like(ADA, 0.45), enters="jolted"))
    assert names(played.live) == [(0, U), (0.16, "Ada"), (2, U), (4, "")]
    assert [faces[0].track for faces in played.live[2 * RATE - 1 :][:2]] == [1, 2]


def test_a_likeness_holds_the_best_crops_of_different_moments():
    shots = [Shot(EVE, 0, 1, "one", quality=0.2), Shot(EVE, 1, 9, "one", quality=0.5)]
    shots.append(Shot(EVE, 9, 9.4, "one", enters="jolted"))
    likeness = Played(shots).events[-1][1].likeness
    moments = np.array(likeness.crops)
    assert (likeness.quality, likeness.size, len(moments), moments[0]) == (1, 60, 10, 9)
    assert moments.min() >= 1
    early = Played([Shot(EVE, 0, 0.4)]).events[-1][1].likeness
    assert list(early.crops) == [0, 0.24]


FACES = [ADA, BO, EVE, MIRRORED, like(EVE, 0.45), like(ADA, 0.55), None]
PARTS = st.tuples(
    st.sampled_from(range(len(FACES))),
    st.sampled_from([0.08, 0.4, 1.2, 4]),
    st.sampled_from([0, 0, 0.2, 2, 6]),
    st.sampled_from([0.1, 0.6, 1]),
    st.sampled_from(["", "jolted", "suspect"]),
)


@settings(max_examples=60)
@given(st.lists(st.lists(PARTS, min_size=1, max_size=4), min_size=1, max_size=3))
def test_whatever_happens_events_pair_up_and_frames_agree_with_the_log(lanes):
    shots = []
    for lane, parts in enumerate(lanes):
        now = 0
        for face, seconds, pause, quality, enters in parts:
            start, now = now + pause, now + pause + seconds
            shots.append(
                Shot(FACES[face], start, now, str(lane), 70 * lane, quality, enters=enters)
            )
    played = Played(shots)
    is_open, rows = set(), {}
    for _, (kind, visit, *_) in played.events:
        assert (visit.id in is_open) == (kind != "arrival")
        is_open ^= {visit.id} if kind != "naming" else set()
        rows |= {visit.id: visit} if kind == "departure" else {}
    assert not is_open
    for visit in rows.values():
        shown = [[f.name for f in faces if f.visit == visit.id] for faces in played.settled]
        assert {name for frame in shown for name in frame} == {visit.name}
        assert sum(map(bool, shown)) >= visit.frames
        assert visit.frames <= round((visit.end_s - visit.start_s) * RATE) + 1
