"""Paging through a record, changing a late row of a long log, and undoing a correction."""

import shutil

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stream import Gallery
from stream.core.log_rows import Layout, LogRow
from stream.store.browsing import Filter, Place
from stream.store.log_file import LogFile
from stream.store.record import Entry, Record

NAMES, SOURCES = ["Ada", "unknown", "unknown-2"], ["door", "hall"]
STARTS = ["", "2026-03-04T09:00:00.000+01:00", "2026-03-04T23:59:59.000+01:00", "2026-03-05T00:00"]


def row(number, name="Ada", source="door", start=""):
    return LogRow(source, name, start, start, number, number + 1, 1, 0.5, f"v{number:012x}")


@settings(max_examples=40)
@given(
    st.lists(st.tuples(*map(st.sampled_from, (NAMES, SOURCES, STARTS))), max_size=20),
    st.tuples(*(st.sampled_from(["", *each]) for each in (NAMES, SOURCES, ["2026-03-04"]))),
    st.booleans(),
)
def test_pages_give_each_wanted_visit_once_in_order(tmp_path_factory, visits, chosen, is_newest):
    rows, (name, source, day) = [row(n, *each) for n, each in enumerate(visits)], chosen
    wanted = [r for r in rows if r.name.startswith(name) and r.source.startswith(source)]
    expected = sorted((r for r in wanted if r.start.startswith(day)), key=lambda r: r.start)
    with Record(tmp_path_factory.mktemp("log") / "visits.csv").changing() as record:
        for each in rows:
            record.put(Entry(each))
        got, after = [], None
        while page := record.browsing.page(Filter(name, source, day, day), 3, after, is_newest):
            got, after = got + [entry.row for entry in page], Place.of(page[-1])
    assert got == (expected[::-1] if is_newest else expected)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["", '"a\nb"', '"say ""x""\n"', '5" disk']), min_size=1), st.data())
def test_amending_changes_one_row_whatever_notes_stand_around_it(tmp_path_factory, notes, data):
    def log(names):
        lines = (Layout().line(row(n, name))[:-1].decode() for n, name in enumerate(names))
        header = Layout().header()[:-1].decode() + ",note\n"
        return header + "".join(f"{line},{note}\n" for line, note in zip(lines, notes, strict=True))

    path, at = tmp_path_factory.mktemp("log") / "v.csv", data.draw(st.integers(0, len(notes) - 1))
    notes[at], names = "", ["Ada"] * len(notes)
    path.write_text(log(names))
    LogFile(path).amend({row(at).mark: row(at, "Bo")})
    assert path.read_text() == log([*names[:at], "Bo", *names[at + 1 :]])


def test_taking_back_the_refusal_of_a_last_face_brings_its_person_back(here, gallery):
    own = Gallery(shutil.copy(gallery.path, here))
    before = own.directory(), own.face_ids(), len(own.wide_crops("s1"))
    crops = np.array(list(own.faces("s1").values()))
    addition = own.add({"Ada": crops}, {"s1": crops})
    assert list(own.people()) == ["Ada", "s3"]
    own.take_back(addition)
    assert (own.directory(), own.face_ids(), len(own.wide_crops("s1"))) == before
