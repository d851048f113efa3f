import os
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from record_helpers import EIGHT_COLUMNS, NOON, visit
from typer.testing import CliRunner

from stream.answers.log_reading import read_log
from stream.answers.presence import summarise, total_s
from stream.answers.report.page import write_report
from stream.cli.app import app
from stream.core.errors import FacestreamError
from stream.core.log_rows import Layout, LogRow


@pytest.fixture
def log(tmp_path):
    return tmp_path / "visits.csv"


def write_starts(log, *starts):
    log.write_text(EIGHT_COLUMNS + "".join(f'\na,Ada,"{start}",,0,1,1,1' for start in starts))


def between(start, end):
    return visit(0, start=datetime.fromisoformat(start), end=datetime.fromisoformat(end))


def test_the_reader_undoes_the_writer(log):
    visits = [visit(1, name="=1+1"), visit(2, name="'@李", source='a,"b"', start=None, end=None)]
    log.write_bytes(Layout().header() + b"".join(map(Layout().line, map(LogRow.of, visits))))
    assert read_log(log) == visits


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-13 15:30",
        "2/13/2024 3:30 PM",
        "13/02/24 15:30:00",
        "13.02.2024 15:30",
        "2024/2/13 15:30",
        "13-Feb-24 15:30",
        "Tuesday, February 13, 2024 3:30:00 p.m.",
        "45335.6458333",
    ],
)
def test_dates_as_spreadsheets_rewrite_them(log, text):
    write_starts(log, text)
    assert read_log(log)[0].start == datetime(2024, 2, 13, 15, 30)


def test_the_order_of_day_and_month_comes_from_other_rows_or_the_option(log):
    write_starts(log, "01/02/2024 9:00", "13/02/2024 9:00")
    assert read_log(log)[0].start.month == 2
    write_starts(log, "01/02/2024 9:00")
    assert [read_log(log, day_first)[0].start.month for day_first in (True, False)] == [2, 1]


@pytest.mark.parametrize(
    ("starts", "message"),
    [
        (["01/02/2024 9:00"], "line 2: .*--day-first"),
        (["13/02/2024 9:00", "02/13/2024 9:00"], "line 2: .*line 3 has the month first"),
        *[([bad], "line 2: start is") for bad in ("30:05.2", "2024-02-13", "Feb 13 9:00", "###")],
    ],
)
def test_doubtful_dates_are_never_guessed(log, starts, message):
    write_starts(log, *starts)
    with pytest.raises(FacestreamError, match=message):
        read_log(log)


def test_dates_cut_to_the_minute_keep_the_time_present(log):
    rows = [f"\na,Ada,2/13/2024 9:00,2/13/2024 9:00,{at},{at + 5},1,1" for at in (100, 120, 140)]
    log.write_text(EIGHT_COLUMNS + "".join(rows))
    assert summarise(read_log(log))[0].present_s == 15


def test_totals_and_torn_lines_are_left_out_with_a_warning(log, caplog):
    log.write_text(EIGHT_COLUMNS + "\na,Ada,,,0,1,1,1\nTotal,,,,,,1,\na,Ada,2024-0")
    assert len(read_log(log)) == 1
    assert "left out 2 line(s)" in caplog.text


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 70), st.integers(0, 50)), min_size=1, max_size=6))
def test_each_hour_counts_once_and_on_its_own_day(stays):
    hour = timedelta(hours=1)
    visits = [visit(0, start=NOON + at * hour, end=NOON + (at + n) * hour) for at, n in stays]
    hours = {12 + at + passed for at, n in stays for passed in range(n)}
    first_day = int(NOON.timestamp() // 86400)
    days = summarise(visits)[0].days
    for day in range(6):
        expected = 3600 * sum(each // 24 == day for each in hours)
        assert total_s(days.get(first_day + day, [])) == expected


def test_days_are_local_and_a_clock_change_adds_no_time():
    (person,) = summarise([between("2024-03-31T00:30+01:00", "2024-03-31T03:30+02:00")])
    assert list(person.days.values()) == [[(1800, 9000)]]


def test_undated_visits_overlap_only_within_a_recording():
    visits = [visit(0, start=None, end=None, source=source) for source in "aab"]
    assert summarise(visits)[0].recordings == {"a": [(0, 0.5)], "b": [(0, 0.5)]}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_a_page_with_faces_is_private(log, tmp_path, caplog):
    visits = [visit(1), visit(2), visit(3), visit(4, id="../outside")]
    log.write_bytes(Layout().header() + b"".join(map(Layout().line, map(LogRow.of, visits))))
    (sightings := tmp_path / "sightings").mkdir()
    for name in ("v1", "../outside"):
        Image.new("L", (92, 112)).save(sightings / f"{name}.png")
    (sightings / "v2.png").write_text("damaged")
    write_report(log, page := tmp_path / "report.html")
    write_report(log, page, sightings)
    assert page.read_text().count("<img") == 1
    assert page.stat().st_mode & 0o777 == 0o600
    assert "v2.png" in caplog.text


@pytest.mark.parametrize("output", ["visits.csv", "gallery.db"])
def test_the_page_replaces_only_a_page(log, tmp_path, output):
    write_starts(log)
    (tmp_path / "gallery.db").write_text("faces")
    before = (tmp_path / output).read_text()
    with pytest.raises(FacestreamError, match="choose another output"):
        write_report(log, tmp_path / output)
    assert (tmp_path / output).read_text() == before


@pytest.mark.parametrize(("starts", "shown"), [([], "no visits"), (["1/2/24 9:00"], "2024-01-02")])
def test_the_command(log, tmp_path, monkeypatch, starts, shown):
    monkeypatch.chdir(tmp_path)
    write_starts(log, *starts)
    assert CliRunner().invoke(app, ["report", "visits.csv", "--month-first"]).exit_code == 0
    assert shown in (tmp_path / "report.html").read_text()


def test_a_retyped_name_is_the_same_person(log):
    rows = "\na,Zoë B,,,0,1,1,1\na,Zoe\u0308\u00a0B,,,2,3,1,1"
    log.write_bytes((EIGHT_COLUMNS + rows).encode())
    assert [person.name for person in summarise(read_log(log))] == ["Zoë B"]
