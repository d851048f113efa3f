"""Goes through folders of recordings on every core, and logs each exactly once."""

from __future__ import annotations

import logging
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import AbstractContextManager, ExitStack, closing
from time import monotonic
from typing import NamedTuple

from stream.errors import FacestreamError
from stream.faces.finder import load_finder
from stream.gallery import Gallery
from stream.outputs.archive_log import ArchiveLog, Recording
from stream.outputs.json_lines import print_event
from stream.outputs.progress import progress_bar
from stream.outputs.tables import FramesCsv
from stream.outputs.visit_log import VisitLog
from stream.photos import find_files
from stream.results import FrameResult
from stream.running.crews import cluster_crew, local_crew, usable_cores
from stream.running.job import Job
from stream.running.stopping import Stopper
from stream.running.summary import Summary
from stream.running.worker import Order, Outcome, read_recording
from stream.settings import Settings
from stream.strangers.sightings import Sightings
from stream.video.sources import VIDEO_SUFFIXES, is_live, source_name

_AHEAD = 256
log = logging.getLogger(__name__)


class _Task(NamedTuple):
    name: str
    recording: Recording

    def start(self, crew: Executor, order: Order) -> Future[Outcome]:
        seed = repr((self.name, *self.recording[1:]))
        return crew.submit(read_recording, self.name, os.path.abspath(self.name), seed, order)


def run_archive(job: Job, gallery: Gallery, settings: Settings) -> Summary:
    for spec in job.sources:
        if is_live(spec) and not os.path.isdir(spec):
            raise FacestreamError(f"{source_name(spec)}: run a live source apart from an archive")
    files = find_files(job.sources, VIDEO_SUFFIXES)
    load_finder(settings.cascade, settings.aligner)
    roster, recogniser = gallery.roster(settings.false_accept), gallery.recogniser
    namer, version = roster.namer(), roster.version
    wanted = bool(job.frames), bool(job.sightings)
    order = Order(namer, gallery.recogniser_path, recogniser.fingerprint, settings, *wanted)
    sightings = Sightings(job.sightings, roster, job.keep_days) if job.sightings else None
    summary, started = Summary(), monotonic()
    failures: list[str] = []
    with VisitLog(job.log):  # recovers what a killed run left open
        pass
    with ExitStack() as stack:
        archive = stack.enter_context(ArchiveLog(job.log))
        tasks = _still_to_do(_readable(files, failures), archive, version, job.redo)
        frames = stack.enter_context(FramesCsv(job.frames)) if job.frames else None
        roster.warn_if_empty()
        stopper = stack.enter_context(Stopper())
        report = stack.enter_context(progress_bar())
        done, total = 0, sum(task.recording.size for task in tasks) or 1
        report(f"0 of {len(tasks)} recordings", 0)
        outcomes = stack.enter_context(closing(_outcomes(tasks, job, order, stopper)))  # type: ignore[type-var]
        for count, (task, outcome) in enumerate(outcomes, 1):
            for warning in outcome.warnings:
                log.warning("%s", warning)
            if outcome.error:
                failures.append(outcome.error)
            else:
                _record(task, outcome, job, sightings, frames)
                visits = [event.visit for event in outcome.events if event.kind == "departure"]
                archive.add(task.recording, visits, version, redo=job.redo)
                summary.frames += outcome.frames
                for visit in visits:
                    summary.count(visit)
            done += task.recording.size
            report(f"{count} of {len(tasks)} recordings", done / total)
    if failures:
        listed = f"{len(failures)} of {len(files)} recordings could not be read:"
        if len(failures) == len(files):
            raise FacestreamError("\n  ".join([listed, *failures]))
        log.warning("%s", "\n  ".join([listed, *failures]))
    summary.seconds, summary.interrupted_by = monotonic() - started, stopper.signal
    return summary


def _readable(files: list[str], failures: list[str]) -> list[_Task]:
    """Each recording once, however many paths lead to it."""
    tasks: dict[str, _Task] = {}
    for file in files:
        try:
            recording = Recording.at(file)
        except FacestreamError as error:
            failures.append(str(error))
        else:
            tasks.setdefault(recording.path, _Task(file, recording))
    return list(tasks.values())


def _still_to_do(tasks: list[_Task], archive: ArchiveLog, version: str, redo: bool) -> list[_Task]:
    versions = [archive.covered_with(task.recording) for task in tasks]
    if not redo and (covered := sum(each is not None for each in versions)):
        log.info("Skipping %d recording(s) that %s already covers.", covered, archive.path)
        if outdated := sum(each not in (None, version) for each in versions):
            log.warning(
                "the gallery has changed since %d of them were logged; --redo replaces their rows",
                outdated,
            )
    return [task for task, each in zip(tasks, versions, strict=True) if redo or each is None]


def _record(
    task: _Task, outcome: Outcome, job: Job, sightings: Sightings | None, frames: FramesCsv | None
) -> None:
    if sightings:
        outcome.events = sightings.label(FrameResult(task.name, None, [], outcome.events)).events
    if job.json:
        for event in outcome.events:
            print_event(event)
    if frames:
        # Strangers have only now been given their numbers.
        names = {event.visit.id: event.visit.name for event in outcome.events}
        for number, time_s, faces, _ in outcome.faces:
            faces = [face._replace(name=names.get(face.visit, face.name)) for face in faces]
            frames.write_faces(task.name, number, time_s, faces)


def _outcomes(
    tasks: list[_Task], job: Job, order: Order, stopper: Stopper
) -> Iterator[tuple[_Task, Outcome]]:
    """In the order of `tasks`, so that the log does not depend on who was quickest.

    When a worker dies, the oldest recording is tried alone, to learn whether it is to blame.
    """

    def crew() -> AbstractContextManager[Executor]:
        if job.cluster:
            return cluster_crew(job.cluster)
        return local_crew(min(job.workers or usable_cores(), len(tasks)))

    waiting, alone = deque(tasks), False
    while waiting:
        with crew() as executor:
            futures: deque[Future[Outcome]] = deque()
            while waiting:
                try:
                    while len(futures) < min(1 if alone else _AHEAD, len(waiting)):
                        futures.append(waiting[len(futures)].start(executor, order))
                    while not (stopper.requested or wait([futures[0]], 0.1).done):
                        pass
                    if stopper.requested:
                        return
                    outcome = futures.popleft().result()
                except Exception as error:
                    if alone:
                        cause = f"{waiting[0].name}: its worker failed ({error})"
                        yield waiting.popleft(), Outcome(error=cause)
                    alone = not alone
                    break
                alone = False
                yield waiting.popleft(), outcome
