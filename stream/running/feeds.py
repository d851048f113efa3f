"""The three ways that results come about: from a camera, from files in turn, from an archive."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice

from stream.core.errors import FacestreamError
from stream.core.progress_bar import progress_bar
from stream.core.results import Event, FrameResult, Likeness
from stream.core.settings import Settings
from stream.core.stopping import Stopper
from stream.media.live import FIRST_RETRY_S, LONGEST_RETRY_S
from stream.media.sources import Source
from stream.outputs.sink import CameraState, Step
from stream.people.sighting_keeper import SightingKeeper
from stream.running.job import Camera, Job
from stream.running.logbook import Logbook
from stream.running.opening import open_camera, open_file
from stream.running.outlet import Outlet
from stream.running.pools import available_cores, outcomes_of, pool_for
from stream.running.scribe import Scribe
from stream.running.seams import Seam, Seams
from stream.running.summary import Summary
from stream.running.to_read import RecordingFile
from stream.running.worker import Instructions, Outcome, read_recording
from stream.store.gallery import Gallery
from stream.store.recordings import ReadWith
from stream.store.visit_log import VisitLog
from stream.tracking.hindsight import Hindsight, SettledFrame
from stream.tracking.loop import FrameLoop
from stream.tracking.register import bridge_s
from stream.tracking.same_person import SamePerson
from stream.tracking.tracks import WHOLE_VIEW, View

_FRAMES_A_STEP = 64
"""A long visit's frames all settle at once, and go to the sinks in parts of this many."""

log = logging.getLogger(__name__)


@dataclass
class Feeds:
    """Each method that feeds runs in a thread of its own, until its sources end or are stopped."""

    job: Job
    gallery: Gallery
    settings: Settings
    visit_log: VisitLog
    keeper: SightingKeeper | None
    read_with: ReadWith
    stopper: Stopper
    scribe: Scribe | None = None
    outlets: list[Outlet] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    running: dict[Source, FrameLoop] = field(default_factory=dict)
    latest: dict[str, FrameResult] = field(default_factory=dict)
    """Of each camera that has given a frame, by its title."""
    wide_crops: int = 0
    _counting: threading.Lock = field(default_factory=threading.Lock)
    _cores: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(available_cores())
    )
    """More loops than cores, all at work at once, would spend their time on passing the GIL."""

    def camera(self, camera: Camera, opened: Source | None) -> None:
        if source := opened or self._when_up(camera):
            with source:
                self._follow(source, camera.settings or self.settings, None, camera)
            self._tell(camera.title, CameraState("ended"))

    def camera_for_ever(self, camera: Camera) -> None:
        """Whatever goes wrong with it, it is started again."""
        while not self.stopper.requested:
            try:
                return self.camera(camera, None)
            except Exception as error:
                # Another's error may quote the address, with its password.
                cause = error if isinstance(error, FacestreamError) else type(error).__name__
                log.warning("%s failed (%s); starting it again", camera.title, cause)
                self._tell(camera.title, CameraState("down", f"{camera.title}: {cause}"))
                self.stopper.wait(LONGEST_RETRY_S)

    def likeness(self, visit_id: str) -> Likeness | None:
        """Of someone who is in view."""
        found = (loop.visits.likeness(visit_id) for loop in list(self.running.values()))
        return next(filter(None, found), None)

    def files(self, files: list[RecordingFile], opened: dict[str, Source]) -> None:
        with self._joining(files) as seams:
            for file in files:
                with opened.pop(file.name, None) or open_file(
                    file.name, self.job, self.settings
                ) as source:
                    self._follow(source, self.settings, file, seam=seams.before(file, source.clock))
                if self.stopper.requested:
                    return

    def archive(self, files: list[RecordingFile], failures: list[str]) -> None:
        job, roster = self.job, self.gallery.roster(self.settings.false_accept)
        instructions = self._instructions(self._wants_settled_frames(), self.keeper is not None)
        pool = pool_for(len(files), job.workers, job.cluster)
        done, total = 0, sum(file.content.size for file in files) or 1
        outcomes = outcomes_of(files, pool, instructions, self.stopper)
        with progress_bar() as report, closing(outcomes), self._joining(files) as seams:
            report(f"0 of {len(files)} recordings", 0)
            for count, (file, outcome) in enumerate(outcomes, 1):
                for warning in outcome.warnings:
                    log.warning("%s", warning)
                if outcome.error:
                    failures.append(outcome.error)
                else:
                    logbook = Logbook(self.visit_log, self.keeper, roster, file)
                    self._enter(file.name, outcome, logbook, seams.before(file, outcome.clock))
                done += file.content.size
                report(f"{count} of {len(files)} recordings", done / total)
        self.summary.interrupted_by = self.summary.interrupted_by or self.stopper.signal

    def stop_sources(self) -> None:
        for source in list(self.running):
            source.stop()

    def _instructions(self, keep_frames: bool, keep_likenesses: bool) -> Instructions:
        roster = self.gallery.roster(self.settings.false_accept)
        model = self.gallery.recogniser_path, roster.recogniser.fingerprint
        return Instructions(roster.namer(), *model, self.settings, keep_frames, keep_likenesses)

    def _enter(self, name: str, outcome: Outcome, logbook: Logbook, seam: Seam) -> None:
        result = logbook.enter(FrameResult(name, None, [], outcome.events))
        joined = result._replace(events=seam.join(result.events, outcome.length_s))
        logbook.finish(self.read_with, seam.follows)
        self._publish(Step(joined, is_last=True), _renamed(outcome.faces, result))
        self._count(outcome.frames, 0)

    @contextmanager
    def _joining(self, files: list[RecordingFile]) -> Iterator[Seams]:
        instructions = self._instructions(keep_frames=False, keep_likenesses=False)

        def read_again(path: str, seed: str) -> list[Event]:
            return read_recording(path, path, seed, instructions._replace(is_again=True)).events

        same, bridge = SamePerson(instructions.namer), bridge_s(self.settings.rate)
        seams = Seams(files, self.visit_log.record, same, bridge, read_again)
        try:
            yield seams
        finally:
            for departure in seams.untold():
                self._publish(Step(FrameResult(departure.visit.source, None, [], [departure])), ())

    def _when_up(self, camera: Camera) -> Source | None:
        retry_s, reported = FIRST_RETRY_S, None
        while True:
            try:
                source = open_camera(camera, self.job, self.settings, self.stopper)
            except FacestreamError as error:
                if str(error) != reported and not self.stopper.requested:
                    log.warning("%s; trying again until it is there", reported := str(error))
                    self._tell(camera.title, CameraState("down", reported))
            else:
                if reported:
                    log.warning("%s: connected", camera.title)
                return source
            if self.stopper.wait(retry_s):
                return None
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    def _follow(
        self,
        source: Source,
        settings: Settings,
        file: RecordingFile | None,
        camera: Camera | None = None,
        seam: Seam | None = None,
    ) -> None:
        roster = self.gallery.roster(settings.false_accept)
        seed, version = file.logged.seed if file else "", roster.version
        view = View(camera.ignore, len(self.job.cameras)) if camera else WHOLE_VIEW
        naming = roster.recogniser.embed, roster.namer
        loop = FrameLoop(source.name, *naming, settings, seed, self.wide_crops, view)
        scribe = self.scribe if source.is_live else None
        logbook = Logbook(self.visit_log, self.keeper, roster, file, loop.visits, scribe)
        results = map(logbook.enter, self._ending_visits(loop, source))
        hindsight = Hindsight(source.is_live) if self._wants_settled_frames() else None
        self.running[source] = loop
        if self.stopper.requested:
            source.stop()
        try:
            for result in self._watched(results, source) if camera else results:
                if hindsight:
                    hindsight.add(result)
                if seam and (result.events or result.is_last):
                    length_s = source.duration_s or 0 if result.is_last else None
                    result = result._replace(events=seam.join(result.events, length_s))
                step = Step(result, source, is_last=result.is_last)
                self._publish(step, hindsight.settled() if hindsight else ())
        finally:
            del self.running[source]
            self._count(loop.frames, source.dropped)
        if seam and source.is_finished:
            logbook.finish(self.read_with._replace(gallery=version), seam.follows)
        if not (source.is_live or source.is_finished):
            self.summary.interrupted_by = self.stopper.signal

    def _ending_visits(self, loop: FrameLoop, source: Source) -> Iterator[FrameResult]:
        """Those in front of a camera that fails get their departures."""
        try:
            yield from loop.over(source, self._cores)
        except Exception:
            if source.is_live:
                yield loop.finish()
            raise

    def _watched(self, results: Iterable[FrameResult], source: Source) -> Iterator[FrameResult]:
        """Keeps a camera's latest frame, and tells when it goes down or comes up."""
        told: str | None = ""
        for result in results:
            if result.frame:
                self.latest[source.name] = result
            if (problem := source.problem) != told and (problem or result.frame):
                told = problem
                self._tell(source.name, CameraState("down" if told else "up", told or ""))
            yield result

    def _tell(self, camera: str, state: CameraState) -> None:
        self._offer(Step(FrameResult(camera, None, [], []), state=state))

    def _publish(self, step: Step, settled: Iterable[SettledFrame]) -> None:
        for event in step.result.events:
            if event.kind == "departure":
                with self._counting:
                    self.summary.count(event.visit)
        frames = iter(settled)
        part = list(islice(frames, _FRAMES_A_STEP))
        while len(part) == _FRAMES_A_STEP:
            self._offer(Step(FrameResult(step.result.source, None, [], []), step.source, part))
            part = list(islice(frames, _FRAMES_A_STEP))
        self._offer(step._replace(settled=part))

    def _offer(self, step: Step) -> None:
        for outlet in self.outlets:
            outlet.offer(step)

    def _wants_settled_frames(self) -> bool:
        return any(outlet.sink.wants_settled_frames for outlet in self.outlets)

    def _count(self, frames: int, dropped: int) -> None:
        with self._counting:
            self.summary.frames += frames
            self.summary.dropped += dropped


def _renamed(frames: list[SettledFrame], result: FrameResult) -> Iterator[SettledFrame]:
    """A worker's frames, with the numbers that strangers have only now been given."""
    names = {event.visit.id: event.visit.name for event in result.events}
    for frame in frames:
        yield frame._replace(
            faces=[f._replace(name=names.get(f.visit, f.name)) for f in frame.faces]
        )
