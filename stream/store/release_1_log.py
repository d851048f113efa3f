"""Moves into the record what release 0.1 kept beside a log: its journals and its coverage."""

from __future__ import annotations

import glob
import json
import logging
import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from stream.core.log_rows import LogRow
from stream.core.results import Visit
from stream.core.safe_files import StrPath
from stream.store.file_content import FileState
from stream.store.record import CURRENT, Entry, RecordChange, side_file

_SAMPLE = slice(8192, 12288)
"""The bytes of a recording whose checksum that release noted."""

log = logging.getLogger(__name__)


def old_side_files(csv: StrPath) -> list[Path]:
    stem = side_file(csv, "")
    process = "[0-9a-f]" * 12
    endings = "covered", "lock", f"{process}.journal", f"{process}.owner"
    return [path for end in endings for path in stem.parent.glob(glob.escape(stem.name) + end)]


def old_sample_of(path: str) -> int:
    with open(path, "rb") as file:
        return zlib.crc32(file.read(_SAMPLE.stop)[_SAMPLE])


def take_in(files: list[Path], record: RecordChange) -> None:
    """The CSV's own rows must be in the record already. Doing this twice does no harm."""
    entries = record.entries(*CURRENT)
    by_mark = {f"{entry.row.visit} {entry.row.source}": entry for entry in entries}
    by_mark |= {entry.row.numbers_mark: entry for entry in entries}
    for path in files:
        if path.suffix == ".covered":
            _take_coverage(path, by_mark, record)
        elif path.suffix == ".journal":
            for row in _journal_rows(path):
                if by_mark.keys().isdisjoint((f"{row.visit} {row.source}", row.numbers_mark)):
                    record.put(Entry(row))


def _take_coverage(path: Path, by_mark: dict[str, Entry], record: RecordChange) -> None:
    latest = {}
    for line in path.read_bytes().splitlines():
        with suppress(ValueError, TypeError):  # That recording is then read again.
            (place, size, modified_ns, sample), gallery, marks = json.loads(line)
            latest[place] = FileState(ascii(place), size, modified_ns, ""), sample, gallery, marks
    for file, sample, gallery, marks in latest.values():
        entries = [by_mark[mark] for mark in marks if mark in by_mark]
        rows_were_deleted = marks and not entries
        if not rows_were_deleted and all(
            r.path != file.path for r in record.recordings.undigested_like(file)
        ):
            record.set_recording(entries, record.recordings.add_undigested(file, sample, gallery))


def _journal_rows(path: Path) -> list[LogRow]:
    try:
        return [LogRow.of(_visit(fields)) for fields in json.loads(path.read_bytes())]
    except (ValueError, TypeError, KeyError):
        kept = path.replace(path.with_suffix(".damaged"))
        log.warning("Cannot recover the visits in %s: damaged", kept)
        return []


def _visit(fields: dict[str, Any]) -> Visit:
    for key in ("start", "end"):
        fields[key] = fields[key] and datetime.fromisoformat(fields[key])
    return Visit(**fields)
