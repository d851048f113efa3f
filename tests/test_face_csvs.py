import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from record_helpers import read_rows, room_for

from stream.core.cells import cell_text, on_one_line, text_cell
from stream.core.errors import FacestreamError
from stream.core.results import Box, Face
from stream.outputs.tables import DetectionsCsv, FramesCsv, IdentitiesCsv

FACE = Face(Box(1, 2, 3.5, 4), "Ada, Jr", 0.5, 7)


def test_frames(tmp_path):
    with FramesCsv(path := tmp_path / "frames.csv") as table:
        table.write("a.mp4", 3, 0.12, [FACE])
        table.write("a.mp4", 4, 0.16, [])
    assert path.read_text().splitlines() == [
        "source,frame,time_s,track,name,score,x,y,w,h",
        'a.mp4,3,0.120,7,"Ada, Jr",0.5000,1.0,2.0,3.5,4.0',
    ]


def test_detections_replace_earlier_detections(tmp_path):
    for file in ("old.jpg", "new.jpg"):
        with DetectionsCsv(path := tmp_path / "found.csv") as table:
            table.write(file, np.array([[1, 2, 3, 4, 5]], np.float32))
            table.write("nobody.jpg", np.empty((0, 5)))
    assert path.read_text() == "file,x,y,w,h,score\nnew.jpg,1.0,2.0,3.0,4.0,5.0000\n"


def test_identities_are_plain_utf8_and_never_formulas(tmp_path):
    with IdentitiesCsv(path := tmp_path / "who.csv") as table:
        table.write("李.jpg", [FACE._replace(name="=1+1")])
    assert path.read_bytes().startswith(b"file,x,y,w,h,name,score\n")
    assert [(row["file"], row["name"]) for row in read_rows(path)] == [("李.jpg", "'=1+1")]


@pytest.mark.parametrize(
    "content", [b"\xff\xd8\xff\x00", b"file,x,y,w,h\na,1,2,3,4\n", b"file,x,y,w,h,name,score\n"]
)
def test_another_kind_of_file_is_not_replaced(tmp_path, content):
    (path := tmp_path / "precious").write_bytes(content)
    with pytest.raises(FacestreamError, match="precious exists"), DetectionsCsv(path):
        pass
    assert path.read_bytes() == content


def test_an_unwritable_path_fails_at_once(tmp_path):
    with pytest.raises(FacestreamError, match="No such file"):
        DetectionsCsv(tmp_path / "absent" / "found.csv").__enter__()


@pytest.mark.parametrize(("room", "rows"), [(0, 0), (100, 10), (100, 10_000)])
def test_a_full_disk_is_explained(tmp_path, room, rows):
    explained = pytest.raises(FacestreamError, match=r"Cannot write .*found\.csv")
    with explained, room_for(room), DetectionsCsv(tmp_path / "found.csv") as table:
        table.write("a.jpg", np.ones((rows, 5)))


@settings(derandomize=True, deadline=None)
@given(st.text("a=+-@'\",;\t\n 李\udcff"), st.sampled_from(",;\t"))
def test_any_text_comes_back_from_its_cell(text, separator):
    line = (text_cell(text) + separator).encode().decode()
    cell, _ = next(csv.reader([line], delimiter=separator))
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert cell_text(cell) == on_one_line(text)
