"""The one runner: checks a job, opens its log and sinks, and feeds them from all its sources."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Protocol

import cv2

from stream.core.cells import on_one_line
from stream.core.errors import FacestreamError, check_type
from stream.core.log_rows import LogRow
from stream.core.results import Likeness
from stream.core.safe_files import StrPath
from stream.core.settings import DEFAULTS, Settings
from stream.core.stopping import POLL_S, Stopper
from stream.faces.finder import load_finder
from stream.media.files import VIDEO_SUFFIXES, find_files
from stream.media.sources import Source, open_source
from stream.outputs.frames_table import FramesTable
from stream.outputs.json_lines import JsonLines
from stream.outputs.sink import Sink
from stream.people.sighting_keeper import SightingKeeper
from stream.running.feeds import Feeds
from stream.running.job import Job
from stream.running.memory import Heap
from stream.running.opening import open_camera, open_file
from stream.running.outlet import Outlet
from stream.running.scribe import Scribe
from stream.running.summary import Summary
from stream.running.to_read import RecordingFile, recognise_files, split_by_coverage
from stream.store.browsing import Filter
from stream.store.gallery import Gallery, as_gallery
from stream.store.known_logs import KnownLog, note_log
from stream.store.recordings import ReadWith, options_text
from stream.store.visit_log import VisitLog

if TYPE_CHECKING:
    from stream.outputs.hiding import Policy

log = logging.getLogger(__name__)


class Service(Protocol):
    """Runs beside the cameras, and keeps the run going until it is stopped."""

    @property
    def sink(self) -> Sink: ...

    def serve(self, feeds: Feeds) -> None: ...


def run_job(
    job: Job,
    gallery: Gallery | StrPath | None = None,
    settings: Settings = DEFAULTS,
    service: Service | None = None,
) -> Summary:
    """If a source or an output fails, the rest go on, and its error is raised at the end."""
    check_type("a job", job, Job, "a Job")
    check_type("settings", settings, Settings, "a Settings")
    cv2.setNumThreads(0)  # Its threads would spin on the cores that the decoder needs.
    return _Runner(job, as_gallery(gallery), settings, service).run()


class _Runner:
    def __init__(
        self, job: Job, gallery: Gallery, settings: Settings, service: Service | None
    ) -> None:
        job.check(gallery.path, gallery.recogniser_path, settings.cascade, settings.aligner)
        if settings.quick and job.output:
            raise FacestreamError(f"{job.output}: --quick leaves frames out, so it writes no video")
        for each in (settings, *(camera.settings or settings for camera in job.cameras)):
            load_finder(each.cascade, each.aligner)
        self._job, self._gallery, self._settings, self._service = job, gallery, settings, service
        self._roster, self._stopper = gallery.roster(settings.false_accept), Stopper()
        self._table = FramesTable(job.frames) if job.frames else None
        self._unreadable: list[str] = []
        self._errors: list[Exception] = []

    def run(self) -> Summary:
        job, started = self._job, monotonic()
        names = find_files(job.paths, VIDEO_SUFFIXES) if job.is_archive else job.paths
        if self._settings.start is not None and (len(names) + len(job.cameras) > 1):
            raise FacestreamError("--start is the time of one recording; give that alone")
        with ExitStack() as stack:
            opened = self._open_sources(stack)
            sinks = self._sinks()
            self._feeds = feeds = self._open_stores(stack)
            stack.enter_context(self._stopper)
            self._stopper.on_stop = feeds.stop_sources
            files = self._files_to_read(names)
            for sink in sinks:
                feeds.outlets.append(outlet := Outlet(sink, self._stopper))
                stack.callback(outlet.close)
            self._roster.warn_if_empty()
            feeds.wide_crops = max((sink.wide_crops for sink in sinks), default=0)
            lanes = self._camera_lanes(opened)
            if job.is_archive:
                lanes.append(partial(feeds.archive, files, self._unreadable))
            elif files:
                lanes.append(partial(feeds.files, files, opened))
            self._side_by_side(lanes)
        feeds.summary.seconds = monotonic() - started
        self._raise_failures(len(names))
        return feeds.summary

    def _camera_lanes(self, opened: dict[str, Source]) -> list[Callable[[], None]]:
        feeds, cameras = self._feeds, self._job.cameras
        if self._service:
            serving = partial(self._service.serve, feeds)
            return [serving, *(partial(feeds.camera_for_ever, each) for each in cameras)]
        return [partial(feeds.camera, each, opened.get(each.spec)) for each in cameras]

    def _open_sources(self, stack: ExitStack) -> dict[str, Source]:
        """Those that must be there, to fail before any work. Only the first file stays open."""
        job, opened = self._job, {}
        if job.cameras and len(job.sources) == 1 and not job.wait:
            opened[job.cameras[0].spec] = stack.enter_context(
                open_camera(job.cameras[0], job, self._settings)
            )
        for path in [] if job.is_archive else job.paths:
            if opened:
                open_source(path, quiet=True).close()
            else:
                opened[path] = stack.enter_context(open_file(path, job, self._settings))
        return opened

    def _sinks(self) -> list[Sink]:
        """Each is checked here, before anything is written. Their libraries are slow to import."""
        job, sinks = self._job, list[Sink]()
        if job.output:
            from stream.outputs.labelled_video import LabelledVideo

            sinks.append(LabelledVideo(job.output, job.overwrite, self._blur(), self._stopper))
        if job.window and (job.cameras or not job.is_archive):
            from stream.outputs.screen import Screen
            from stream.outputs.window import has_display

            if has_display():
                sinks.append(Screen(self._gallery, self._likeness, self._blur(), self._stopper))
        sinks += [self._table] if self._table else []
        sinks += [JsonLines()] if job.json else []
        sinks += [self._service.sink] if self._service else []
        if job.mqtt:
            from stream.outputs.mqtt.publisher import Publisher

            titles = (
                [camera.title for camera in job.cameras] if job.cameras or self._service else None
            )
            sinks.append(Publisher(job.mqtt, titles, self._roster, self._last_seen))
        if job.webhooks:
            from stream.outputs.webhook import Webhook

            sinks += map(Webhook, job.webhooks)
        if job.console and not job.is_archive:
            from stream.outputs.console import LiveConsole

            sinks.append(LiveConsole(lambda: dict(self._feeds.running)))
        return sinks

    def _blur(self) -> Policy | None:
        if not self._job.blur:
            return None
        from stream.outputs.hiding import Policy

        cascade = load_finder(self._settings.cascade, self._settings.aligner).cascade
        return Policy.of(self._job.blur, cascade)

    def _open_stores(self, stack: ExitStack) -> Feeds:
        job, roster = self._job, self._roster
        keeping = roster, job.keep_days, self._service is not None
        keeper = SightingKeeper(job.sightings, *keeping) if job.sightings else None
        visit_log = stack.enter_context(VisitLog(job.log))
        if job.log != os.devnull:
            known = KnownLog(job.log, job.sightings or "", self._settings.false_accept)
            note_log(self._gallery.path, known)
        outputs = keeper.folder_id if keeper else None, self._table.place if self._table else None
        read_with = ReadWith(roster.version, options_text(self._settings), *outputs)
        scribe = stack.enter_context(Scribe(visit_log)) if job.cameras or self._service else None
        return Feeds(
            job, self._gallery, self._settings, visit_log, keeper, read_with, self._stopper, scribe
        )

    def _files_to_read(self, names: list[str]) -> list[RecordingFile]:
        feeds, table = self._feeds, self._table
        files = recognise_files(names, feeds.visit_log, self._unreadable, self._stopper)
        if self._job.redo or not self._job.is_archive:
            return files
        has_sighting = feeds.keeper.has if feeds.keeper else lambda _: False
        in_table = table.earlier_sources() if table else set()
        files, covered = split_by_coverage(
            files, feeds.read_with, has_sighting, in_table, self._job.log
        )
        if table:
            table.kept_sources = in_table & {on_one_line(file.name) for file in covered}
        return files

    def _side_by_side(self, lanes: Sequence[Callable[[], None]]) -> None:
        def run_lane(lane: Callable[[], None]) -> None:
            try:
                lane()
            except Exception as error:
                self._errors.append(error)
                if len(lanes) > 1:
                    log.warning("%s; the other sources go on", error)

        heap = Heap() if self._job.cameras or self._service else None
        threads = [threading.Thread(target=run_lane, args=(lane,), daemon=True) for lane in lanes]
        for thread in threads:
            thread.start()
        try:
            _join(threads, heap)
        except BaseException:  # Sources must not be closed under the threads that read them.
            self._stopper.stop()
            _join(threads)
            raise

    def _likeness(self, visit_id: str) -> Likeness | None:
        return self._feeds.likeness(visit_id)

    def _last_seen(self, name: str) -> LogRow | None:
        with self._feeds.visit_log.record.reading() as record:
            return next((entry.row for entry in record.browsing.page(Filter(name), 1)), None)

    def _raise_failures(self, file_count: int) -> None:
        if self._unreadable:
            heading = f"{len(self._unreadable)} of {file_count} recordings could not be read:"
            listed = "\n  ".join([heading, *self._unreadable])
            if len(self._unreadable) == file_count and not self._job.cameras:
                raise FacestreamError(listed)
            log.warning("%s", listed)
        for error in (*self._errors, *(outlet.failure for outlet in self._feeds.outlets)):
            if error:
                raise error


def _join(threads: list[threading.Thread], heap: Heap | None = None) -> None:
    for thread in threads:
        while thread.is_alive():
            thread.join(POLL_S)
            if heap:
                heap.return_if_due()
