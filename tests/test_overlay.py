import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import lacking

from stream.core.results import Box, Face
from stream.media.canvas import Canvas
from stream.media.geometry import Geometry
from stream.outputs.covers import cover_faces
from stream.outputs.lettering import render_text
from stream.outputs.overlay import draw_faces

BOXES = st.builds(Box, *[st.floats(-300, 300)] * 2, *[st.floats(0, 400)] * 2)


def canvas_of(grey):
    picture = av.VideoFrame.from_ndarray(np.dstack([grey] * 3), "bgr24")
    return Canvas(picture, Geometry.of(picture, 0))


def blank(width=640, height=480):
    return canvas_of(np.zeros((height, width), np.uint8))


def speckled():
    return canvas_of(np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8))


def test_known_people_are_green_and_strangers_amber():
    canvas = blank()
    faces = [Face(Box(100, 100, 80, 80), "Ada"), Face(Box(300, 100, 80, 80), "unknown-2")]
    draw_faces(canvas, faces)
    picture = canvas.colour().astype(int)
    (blue, green, red), amber = picture[140, 99], picture[140, 299]
    assert green > max(red, blue) + 50
    assert amber[2] > amber[1] > amber[0] + 100
    assert not picture[100:180, 100:180].any()
    assert not picture[184:].any()


@pytest.mark.parametrize("corner", [(100, 100), (-30, -30), (620, 0), (620, 460)])
def test_a_label_is_whole_even_at_the_edge(corner):
    canvas, short = blank(), blank()
    draw_faces(canvas, [Face(Box(*corner, 60, 60), "Ada Lovelace")])
    draw_faces(short, [Face(Box(*corner, 60, 60), "A")])
    assert (canvas.y > 20).sum() - (short.y > 20).sum() > 1000


def test_labels_grow_with_the_picture():
    shares = []
    for height in (480, 2160):
        canvas = blank(height * 4 // 3, height)
        draw_faces(canvas, [Face(Box(*[height / 4] * 4), "Ada")])
        shares.append((canvas.y > 20).mean())
    assert shares[0] == pytest.approx(shares[1], rel=0.3)


@settings(deadline=None, max_examples=60)
@given(BOXES, st.integers(2, 99), st.integers(2, 99), st.text("aÉ \n\t=%", max_size=40))
def test_any_box_and_name_on_any_size(box, width, height, name):
    canvas = blank(width, height)
    cover_faces([canvas.y, canvas.u, canvas.v], [box])
    assert not canvas.colour().any()
    draw_faces(canvas, [Face(box, name)])
    assert canvas.colour().shape == (height, width, 3)


@pytest.mark.parametrize(
    ("name", "other"), [("Nguyễn", "Nguyệt"), ("李", "王"), ("علي", "عمر"), ("राम", "काम")]
)
def test_names_in_other_scripts_get_their_own_letters(caplog, name, other):
    ink, other_ink = render_text(f"A {name}", 24), render_text(f"A {other}", 24)
    if caplog.messages:
        lacking(f"a font for {name}")
    assert not np.array_equal(ink, other_ink)


def test_composed_and_decomposed_accents_look_alike():
    np.testing.assert_array_equal(render_text("ễ", 20), render_text("e\u0302\u0303", 20))


def test_a_missing_font_is_named_once(caplog):
    for name in ("\U00031350", "\U00031351 Li"):  # ideographs too new for any common font
        draw_faces(blank(), [Face(Box(100, 100, 80, 80), name)])
    (warning,) = caplog.messages
    assert "install Noto Sans" in warning


@pytest.mark.parametrize("corner", [(200, 200), (-60, -60), (600, 440)])
def test_hiding_leaves_no_detail_in_or_around_the_box(corner):
    canvas, before = speckled(), speckled()
    cover_faces([canvas.y, canvas.u, canvas.v], [Box(*corner, 100, 100)])
    x, y = corner
    around = np.s_[max(y - 28, 0) : y + 118, max(x - 10, 0) : x + 110]
    assert np.abs(np.diff(canvas.y[around].astype(int))).max() <= 1
    assert (canvas.y != before.y).sum() < 2 * 100 * 100
