import multiprocessing
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import numpy as np
import pytest
from record_helpers import EIGHT_COLUMNS, column, entry, held_by_excel, read_rows, room_for

from stream.core.errors import FacestreamError
from stream.store.visit_log import VisitLog

processes = multiprocessing.get_context("spawn")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "visits [1].csv"


def log_visits(path, *visits):
    with VisitLog(path) as log:
        for each in visits:
            log.update(going_on=[each])
            log.update([each])


def side_files(path):
    """A kill may leave SQLite's own unused journal, which its next write removes."""
    return {file.suffix for file in path.parent.iterdir()} - {".csv", ".record", ".record-journal"}


def test_runs_append_under_one_header(path):
    log_visits(path)
    log_visits(path, entry(1))
    log_visits(path, entry(2, start=None, end=None, name="=1+1"))
    assert path.read_bytes().decode().splitlines() == [
        EIGHT_COLUMNS + ",visit",
        "door,Ada,2024-02-01T12:00:01.000+00:00,2024-02-01T12:00:01.500+00:00,"
        "1.000,1.500,12,0.7500,v1",
        "door,'=1+1,,,2.000,2.500,12,0.7500,v2",
    ]
    assert not side_files(path)


def test_a_bom_comes_with_the_first_text_that_needs_it(path):
    log_visits(path, entry(1))
    before = path.read_bytes()
    log_visits(path, entry(2, name="Nguyễn"), entry(3, name="李"))
    assert path.read_bytes().startswith(b"\xef\xbb\xbf" + before)
    assert column(path, "name") == ["Ada", "Nguyễn", "李"]


def test_new_rows_follow_what_excel_saved(path):
    saved = (
        "\ufeffName;Source;Start;End;Start_s;End_s;Frames;Score;\r\nJosé;a;;;1,5;2;3;0,9;".encode()
    )
    path.write_bytes(saved)
    log_visits(path, entry(1, name="a;b", start=None, end=None))
    assert path.read_bytes() == saved + b'\r\n"a;b";door;;;1,000;1,500;12;0,7500;\r\n'


@pytest.mark.parametrize("content", ["a,b\n1,2\n", "source,name,notes\n", "\0\1\2"])
def test_other_columns_are_refused(path, content):
    path.write_text(content)
    with pytest.raises(FacestreamError, match="column"):
        log_visits(path)
    assert path.read_text() == content
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["absent/visits.csv", "."])
def test_an_unwritable_log_fails_at_once(tmp_path, name):
    with pytest.raises(FacestreamError, match="Cannot"):
        VisitLog(tmp_path / name).__enter__()
    assert not list(tmp_path.iterdir())


def test_the_null_device_is_left_alone():
    log_visits(os.devnull, entry(1, name="李"))
    assert not os.path.isfile(os.devnull)


@pytest.mark.parametrize("torn", [b"hall,Bo,2024-02", b'hall,"Bo, J', "hall,李".encode()[:-1]])
def test_a_torn_last_line_does_no_harm(path, torn, caplog):
    log_visits(path, entry(1))
    path.write_bytes(path.read_bytes() + torn)
    log_visits(path, entry(2))
    assert column(path, "visit") == ["v1", "v2"]
    assert "hall" in caplog.text


def test_a_log_moved_away_is_started_again(path):
    with VisitLog(path) as log:
        path.rename(path.with_name("january.csv"))
        log.update([entry(1)])
    assert column(path, "visit") == ["v1"]


def test_rows_wait_while_excel_holds_the_log(path, caplog):
    with VisitLog(path) as log:
        with held_by_excel(path):
            log.update([entry(1)])
            log.update([entry(2)])
        assert read_rows(path) == []
        log.update()
        assert column(path, "visit") == ["v1", "v2"]
    assert caplog.text.count("open in another program") == 1


def test_waiting_rows_outlast_exits_while_excel_holds_the_log(path):
    log_visits(path)
    with held_by_excel(path):
        log_visits(path, entry(1, score=np.float32(0.5)))
        log_visits(path, entry(2))
    log_visits(path)
    assert sorted(column(path, "visit")) == ["v1", "v2"]
    assert not side_files(path)


def test_a_full_disk_tears_nothing_and_loses_nothing(path):
    log_visits(path, *map(entry, range(9)))
    path.write_bytes(path.read_bytes() + b"\n" * 1_000_000)  # so that the record still has room
    before = path.read_bytes()
    with pytest.raises(FacestreamError, match="next run will add"), room_for(len(before) + 20):
        log_visits(path, entry(9))
    assert path.read_bytes() == before
    log_visits(path)
    assert column(path, "visit") == [f"v{number}" for number in range(10)]


def test_rows_that_fit_nowhere_are_in_the_error(path):
    explained = pytest.raises(FacestreamError, match="not in it:\ndoor,Ada")
    with ExitStack() as disk, explained, VisitLog(path) as log:
        disk.enter_context(room_for(0))
        log.update([entry(1)])


def test_rows_go_into_the_csv_when_only_the_record_is_full(path):
    explained = pytest.raises(FacestreamError, match="all the same")
    with ExitStack() as disk, explained, VisitLog(path) as log:
        disk.enter_context(room_for(1000))
        log.update([entry(1)])
    log_visits(path, entry(2))
    assert column(path, "visit") == ["v1", "v2"]


def test_a_damaged_journal_is_set_aside(path, caplog):
    path.with_name(f".{path.name}.{'0' * 12}.journal").write_text('[{"sou')
    log_visits(path, entry(1))
    assert side_files(path) == {".damaged"}
    assert "damaged" in caplog.text


def test_an_open_visit_gets_one_row_at_exit_and_a_departed_one_no_second(path):
    with VisitLog(path) as log:
        log.update([entry(1)])
        log.update(going_on=[entry(1), entry(2)])
    assert column(path, "visit") == ["v1", "v2"]


def test_threads_share_a_log(path):
    def come_and_go(number):
        log.update(going_on=[entry(number)])
        log.update([entry(number)])

    with VisitLog(path) as log, ThreadPoolExecutor(4) as threads:
        list(threads.map(come_and_go, range(60)))
    assert sorted(map(float, column(path, "start_s"))) == list(range(60))


def stay_in_view(path, ready):
    with VisitLog(path) as log:
        log.update(going_on=[entry(1, name="unknown")])
        log.update(going_on=[entry(1)])
        ready.set()
        time.sleep(60)


def test_an_open_visit_is_recovered_once_its_process_is_dead(path):
    process = processes.Process(target=stay_in_view, args=(path, ready := processes.Event()))
    process.start()
    assert ready.wait(60)
    log_visits(path)
    assert read_rows(path) == []
    process.kill()
    process.join()
    log_visits(path)
    log_visits(path)
    assert [(row["visit"], row["name"]) for row in read_rows(path)] == [("v1", "Ada")]
    assert not side_files(path)


def log_for_ever(path, source, arrived):
    with VisitLog(path) as log:
        for number in count():
            log.update(going_on=[entry(number, source=source, id=f"{source}-{number}", frames=1)])
            arrived.value = number + 1
            log.update([entry(number, source=source, id=f"{source}-{number}")])


@pytest.mark.parametrize("header", ["", EIGHT_COLUMNS + "\n"])
def test_processes_killed_at_any_moment_leave_each_visit_once(path, header):
    path.write_text(header)
    chance, arrivals = random.Random(0), {}
    for round_number in range(3):
        writers = []
        for source in (f"{round_number}a", f"{round_number}b", f"{round_number}c"):
            arrivals[source] = arrived = processes.RawValue("i")
            writers.append(processes.Process(target=log_for_ever, args=(path, source, arrived)))
            writers[-1].start()
        while not all(arrived.value for arrived in arrivals.values()):
            assert all(writer.is_alive() for writer in writers)
            time.sleep(0.01)
        for writer in writers:
            time.sleep(chance.uniform(0, 0.1))
            writer.kill()
            writer.join()
    log_visits(path)
    for source, arrived in arrivals.items():
        logged = sorted(float(row["start_s"]) for row in read_rows(path) if row["source"] == source)
        assert logged == list(range(len(logged)))
        assert len(logged) >= arrived.value
    assert not side_files(path)
