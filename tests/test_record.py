"""The record behind a log: recordings, spreadsheets, export, and what release 0.1 left."""

import multiprocessing
import os
import shutil
import signal
import sqlite3
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from record_helpers import EIGHT_COLUMNS, column, entry, held_by_excel, read_rows, room_for
from scenes import facestream

from stream.core.errors import FacestreamError
from stream.core.stopping import Stopper
from stream.running.to_read import recognise_files, split_by_coverage
from stream.store.export import export_log
from stream.store.recordings import ReadWith
from stream.store.visit_log import VisitLog

LOG = Path("visits.csv")


@pytest.fixture(autouse=True)
def files(here):
    for name in "abc":
        Path(name).write_text(name)


def finish(log, name, numbers, version="one"):
    (file,) = recognise_files([name], log, [], Stopper())
    entries = [entry(each, source=name)._replace(recording=file.logged.id) for each in numbers]
    log.finish_recording(file.logged.id, file.state, file.content, ReadWith(version), entries)


def add(name, numbers, version="one"):
    with VisitLog(LOG) as log:
        finish(log, name, numbers, version)


def add_live(*numbers):
    with VisitLog(LOG) as log:
        log.update(map(entry, numbers))


def covered(*names):
    with VisitLog(LOG) as log:
        found = [recognise_files([name], log, [], Stopper()) for name in names]
    return [bool(split_by_coverage(each, ReadWith("one"), bool, set(), "")[1]) for each in found]


def logged():
    return [int(float(start)) for start in column(LOG, "start_s")]


def test_a_recording_is_covered_under_any_name_even_without_visits():
    add("a", [1, 2])
    add("b", [])
    os.symlink("a", "link")
    shutil.copy("a", "copy")
    os.rename("b", "moved")
    os.utime("moved", (0, 0))
    assert covered("./a", "link", "copy", "moved", "c") == [True] * 4 + [False]


@pytest.mark.parametrize("header", ["", EIGHT_COLUMNS + "\r\n"])
def test_a_new_reading_replaces_only_its_own_rows(header):
    LOG.write_bytes(header.encode())
    add("a", [1, 2])
    add("b", [3])
    add("./a", [4])
    assert logged() == [3, 4]
    add("b", [])
    assert logged() == [4]


def changed(content, start, end):
    return content[:start] + bytes(end - start) + content[end:]


CONTENT = np.random.default_rng(0).bytes(200_000)


@pytest.mark.parametrize(
    ("later", "name", "rows"),
    [
        (CONTENT + b"more", "a", [2]),
        (CONTENT + b"more", "renamed", [2]),
        (changed(CONTENT, 100, 200) + b"more", "a", [2]),
        (changed(CONTENT, 150_000, 150_001) + b"more", "a", [1, 2]),
        (changed(CONTENT, 150_000, 150_001), "a", [1, 2]),
        (changed(CONTENT, 100, 200), "a", [1, 2]),
        (CONTENT[:-1], "a", [1, 2]),
    ],
    ids=["grown", "and renamed", "and closed", "longer", "one byte", "the header", "shorter"],
)
def test_a_grown_file_replaces_its_rows_and_any_other_change_keeps_them(later, name, rows):
    Path("a").write_bytes(CONTENT)
    add("a", [1])
    modified_ns = os.stat("a").st_mtime_ns
    Path(name).write_bytes(later)
    os.utime(name, ns=(modified_ns, modified_ns))
    assert covered(name) == [False]
    add(name, [2])
    assert (logged(), covered(name)) == (rows, [True])


@pytest.mark.parametrize("left", [None, "", EIGHT_COLUMNS + ",visit\n"])
def test_a_deleted_or_emptied_log_covers_nothing(left):
    add("a", [1])
    add("b", [])
    LOG.unlink()
    if left is not None:
        LOG.write_text(left)
    assert covered("a", "b") == [False, False]
    add("a", [1])
    assert logged() == [1]


def delete_row(index):
    lines = LOG.read_text().splitlines(keepends=True)
    LOG.write_text("".join(lines[: index + 1] + lines[index + 2 :]))


def test_a_row_deleted_by_hand_stays_deleted_until_its_recording_has_none():
    add("a", [1, 2])
    add("b", [3])
    delete_row(0)
    assert (covered("a", "b"), logged()) == ([True, True], [2, 3])
    delete_row(0)
    assert (covered("a", "b"), logged()) == ([False, True], [3])


@pytest.mark.parametrize("before", [[], [1, 2]])
def test_rows_that_a_spreadsheet_saves_over_are_put_back(before, caplog):
    with VisitLog(LOG) as log:
        log.update(map(entry, before))
        header, *rows = LOG.read_text().replace(",", ";").splitlines(keepends=True)
        opened = "".join([header, *reversed(rows)]).replace("Ada", "Grace")
        for number in (3, 4):
            log.update([entry(number)])
            LOG.write_text(opened)
            log.update()
    rows = [(row["visit"], row["name"]) for row in read_rows(LOG, ";")]
    assert rows == [(f"v{n}", "Grace") for n in reversed(before)] + [("v3", "Ada"), ("v4", "Ada")]
    assert "putting them back" in caplog.text


def test_replaced_rows_that_a_spreadsheet_saves_back_go_again():
    add("a", [1])
    opened = LOG.read_text()
    add("a", [2])
    LOG.write_text(opened)
    add_live()
    assert logged() == [2]


def test_export_writes_every_visit_with_the_names_that_the_user_typed():
    add_live(1, 2, 3)
    whole = LOG.read_text().replace("Ada", "李", 1)
    LOG.write_text(whole)
    delete_row(1)
    add_live()
    LOG.unlink()
    assert "3 visit(s)" in facestream("export", "--output", "all.csv").stdout
    assert "exists" in facestream("export", "--output", "all.csv", fails=True).stderr
    facestream("export", LOG)
    add_live()
    assert LOG.read_text("utf-8-sig") == Path("all.csv").read_text("utf-8-sig") == whole
    assert "no such log" in facestream("export", "other.csv", fails=True).stderr


def test_a_damaged_record_is_made_again_from_the_log(caplog):
    add("a", [1, 2])
    Path(".visits.csv.record").write_bytes(b"\xff" * 8192)
    add("a", [1, 2])
    assert (logged(), export_log(str(LOG))) == ([1, 2], 2)
    assert "made again" in caplog.text


def test_two_runs_at_once_log_a_recording_once():
    with VisitLog(LOG) as one, VisitLog(LOG) as other:
        finish(one, "a", [1])
        finish(other, "a", [1])
    assert logged() == [1]


def test_a_busy_record_holds_no_camera_up_for_long():
    with VisitLog(LOG) as log:
        other = sqlite3.connect(".visits.csv.record", isolation_level=None)
        other.execute("BEGIN IMMEDIATE")
        log.update([entry(1)])
        assert logged() == []
        other.close()
    assert logged() == [1]


def test_many_replacements_share_rewrites(monkeypatch):
    names, replace, rewrites = [f"{number}.ts" for number in range(40)], os.replace, count()
    monkeypatch.setattr(os, "replace", lambda *paths: (next(rewrites), replace(*paths)))
    for offset in (0, 100):
        with VisitLog(LOG) as log:
            for number, name in enumerate(names):
                Path(name).write_text(name)
                finish(log, name, [number + offset])
    assert logged() == list(range(100, 140))
    assert next(rewrites) < 20


def test_recordings_wait_while_excel_holds_the_log():
    add("a", [1])
    with held_by_excel(LOG):
        add("b", [2])
    assert logged() == [1]
    assert (covered("a", "b"), logged()) == ([True, True], [1, 2])


def test_a_full_disk_leaves_the_recording_for_next_time():
    add("a", [0])
    with pytest.raises(FacestreamError, match="annot write"), room_for(700):
        add("b", range(1, 9))
    assert (logged(), covered("a", "b")) == ([0], [True, False])
    add("b", range(1, 9))
    assert logged() == list(range(9))


def redo_until_killed(moment):
    calls = count(1)

    def then_die(call):
        def wrapped(*arguments):
            call(*arguments)
            if next(calls) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

        return wrapped

    os.fsync, os.replace = then_die(os.fsync), then_die(os.replace)
    add("a", [2, 4])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGKILL")
@pytest.mark.parametrize(("earlier", "moment"), [([], 1), ([1, 2], 1), ([1, 2], 2)])
def test_a_kill_after_any_write_neither_loses_nor_repeats_rows(earlier, moment):
    add("a", earlier)
    process = multiprocessing.get_context("spawn").Process(target=redo_until_killed, args=[moment])
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert logged() in (earlier, [2, 4])
    assert (covered("a"), logged()) == ([True], [2, 4])
    assert not list(Path().glob(".*.tmp"))
