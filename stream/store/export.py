"""Writes every visit in a log's record to a CSV, in the form of a new log."""

import os

from stream.core.errors import FacestreamError
from stream.core.safe_files import writing
from stream.store.log_file import LogFile
from stream.store.record import Record, State
from stream.store.visit_log import VisitLog


def export_log(path: str, output: str | None = None) -> int:
    """Over the log itself, unless there is an `output`. Returns the number of visits."""
    if not (os.path.exists(path) or Record(path).path.exists()):
        raise FacestreamError(f"{path}: there is no such log")
    is_elsewhere = output is not None and os.path.realpath(output) != os.path.realpath(path)
    if is_elsewhere and os.path.isfile(str(output)):
        raise FacestreamError(f"{output} already exists; choose another output, or delete it")
    with VisitLog(path) as log, log.changing() as record:
        entries = record.entries(State.LISTED, State.UNLISTED, State.WAITING)
        target = LogFile(str(output)) if is_elsewhere else log.file
        with writing(target.name):
            target.write_afresh([entry.row for entry in entries])
        if not is_elsewhere:
            record.set_state(entries, State.LISTED)
            record.csv_stamp = target.stamp
    return len(entries)
