"""The attendance sheet, from logs written through the record."""

import csv
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from scenes import facestream

import stream
from stream.core.log_rows import LogRow
from stream.core.results import Visit
from stream.running.summary import Summary
from stream.store.record import Entry
from stream.store.visit_log import VisitLog

ZONE = timezone(timedelta(hours=9))
pytestmark = pytest.mark.usefixtures("here")


def write_log(gallery, *visits):
    """Each is a name, a day and time in March 2026 or else a file and seconds, and minutes."""
    entries, directory = [], gallery.directory()
    for number, (name, when, minutes, *near) in enumerate(visits):
        score, guess = near or (0.999, name)
        if isinstance(when, tuple):
            (source, start_s), start = when, None
        else:
            start = datetime.strptime(f"2026-03-{when}", "%Y-%m-%d %H:%M").replace(tzinfo=ZONE)
            source, start_s = "door", (start - start.replace(hour=8, minute=0)).total_seconds()
        end = start and start + timedelta(minutes=minutes)
        times = start, end, start_s, start_s + 60 * minutes
        row = LogRow.of(Visit(source, name, *times, 9, score, f"v{number}"))
        entries.append(Entry(row, directory.id_of(name), directory.id_of(guess)))
    with VisitLog("visits.csv") as log:
        log.update(entries)


@pytest.fixture
def week(here, gallery):
    write_log(
        gallery,
        ("s1", "02 08:55", 10),
        ("s1", "02 09:00", 10),
        ("s3", "02 09:20", 5),
        ("s1", "02 14:00", 1),
        ("unknown", "03 09:00", 1, 0.93, "s3"),
        ("unknown-4", "03 09:30", 2, 0.97, "s3"),
        ("unknown", "03 09:00", 1, 0.5, "s1"),
        ("s3", "04 23:50", 20),
    )


def statuses(gallery, **options):
    sessions = stream.attendance(gallery=gallery, **options)
    return {s.title[-2:]: " ".join(mark.status for mark in s.marks.values()) for s in sessions}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {},
            {
                "02": "present present",
                "03": "absent probably",
                "04": "absent present",
                "05": "absent present",
            },
        ),
        ({"start": "2026-03-02 09:00", "end": "10:00", "late_after": 10}, {"02": "present late"}),
        (
            {"start": "2 March 2026", "end": "2.3.2026", "late_after": "9:00"},
            {"02": "present late"},
        ),
        ({"end": "2026-03-02", "late_after": 30}, {"02": "late late"}),
        ({"start": "2026-03-02 1:00 pm", "end": "3pm"}, {"02": "present absent"}),
        ({"start": "2026-03-02T04:00Z", "end": "2026-03-02"}, {"02": "present absent"}),
        (
            {"start": "03/02/2026", "end": "03/02/2026", "day_first": False},
            {"02": "present present"},
        ),
        ({"start": datetime(2026, 3, 3, 10), "end": "2026-03-03"}, {"03": "absent absent"}),
        ({"start": "2026-03-09", "end": "2026-03-09"}, {"09": "absent absent"}),
        ({"start": "2026-03-09"}, {}),
    ],
)
def test_who_was_there(week, gallery, options, expected):
    assert statuses(gallery, **options) == expected


def test_one_day_gives_times_and_counts_each_minute_once(week, gallery):
    options = "--day", "2026-03-02", "--late-after", "09:10", "--gallery", gallery.path
    done = facestream("attendance", "visits.csv", *options, "--csv", "sheet.csv")
    assert done.stdout.startswith("2026-03-02: 1 present, 1 late; late after 09:10:00")
    assert Path("sheet.csv").read_bytes().decode().split("\r\n") == [
        "\ufeffname,status,first_seen,last_seen,minutes,confirm_visit",
        "s1,present,08:55:00,14:01:00,16.0,",
        "s3,late,09:20:00,09:25:00,5.0,",
        "",
    ]


def test_several_days_give_a_grid_and_the_command_that_confirms_a_guess(week, gallery):
    arguments = "attendance", "--to", "2026-03-03", "--csv", "sheet.csv", "--gallery", gallery.path
    assert "facestream correct v5 --name s3" in facestream(*arguments).stdout
    stream.correct("v5", name=None, gallery=gallery)
    assert "facestream correct v4 --name s3" in facestream(*arguments).stdout
    stream.correct("v4", name="s3", gallery=gallery)
    assert "correct" not in facestream(*arguments).stdout
    with open("sheet.csv", encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [
            ["name", "2026-03-02", "2026-03-03", "present", "late", "probably", "absent"],
            ["s1", "present", "absent", "1", "0", "0", "1"],
            ["s3", "present", "present", "2", "0", "0", "0"],
        ]


def test_each_recording_without_a_date_is_a_session(gallery):
    write_log(gallery, ("s1", ("in/ab", 30), 1), ("s3", ("in/ab", 400), 1), ("s3", ("in/cd", 0), 1))
    assert statuses(gallery, late_after=5) == {"ab": "present late", "cd": "absent present"}
    assert statuses(gallery, source="ab", start="0:05") == {"ab": "absent present"}
    with pytest.raises(stream.FacestreamError, match="no dates"):
        statuses(gallery, start="today")


def test_a_name_stays_text_and_the_report_holds_the_sheet(gallery):
    write_log(gallery, ("=<b>Zoë", "02 09:00", 1))
    facestream("attendance", "--csv", "sheet.csv", "--gallery", gallery.path)
    assert "'=<b>Zoë,present" in Path("sheet.csv").read_text()
    facestream("report", "--gallery", gallery.path)
    page = Path("report.html").read_text()
    assert '<bdi>s1</bdi><td class="absent">absent' in page
    assert "<b>Zoë" not in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--from 03/02/2026", "the day or the month first"),
        ("--from soon", "--from is 'soon'"),
        ("--from 25:00", "--from is '25:00'"),
        ("--from 10:00 --to 09:00", "is not after"),
        ("--late-after nan", "--late-after is nan"),
        ("--source gate", "no visit has the source gate"),
        ("--csv visits.csv", "is an input"),
        ("--csv other.csv", "is not an attendance sheet"),
    ],
)
def test_a_mistake_is_explained(week, arguments, cause):
    Path("other.csv").write_text("name,mark\nAda,10\n")
    assert cause in facestream("attendance", *arguments.split(), fails=True).stderr


@pytest.mark.parametrize(
    ("named", "near", "far", "expected"),
    [(10, 5, 2, True), (0, 2, 0, False), (0, 10, 90, False), (100, 4, 0, False)],
)
def test_a_run_speaks_of_near_misses_only_when_they_are_many(named, near, far, expected):
    summary = Summary()
    for name, score in [("Ada", 1)] * named + [("unknown-1", 0.95)] * near + [("unknown", 0)] * far:
        summary.count(Visit("", name, None, None, 0, 1, 1, score))
    assert summary.has_many_near_misses == expected
