"""Runs recordings one after another, and live sources side by side."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from queue import Queue
from time import monotonic, perf_counter

from stream.faces.finder import load_finder
from stream.gallery import Gallery
from stream.outputs.archive_log import Recording, note_logged
from stream.outputs.json_lines import print_event
from stream.outputs.tables import FramesCsv
from stream.outputs.visit_log import VisitLog
from stream.pipeline import Pipeline
from stream.results import FrameResult, Likeness
from stream.running.job import Job
from stream.running.pictures import Pictures
from stream.running.replay import Replay
from stream.running.stopping import Stopper
from stream.running.summary import Summary
from stream.settings import Settings
from stream.strangers.sightings import Sightings
from stream.video.sources import Source, is_live, open_source

_CHECKPOINT_S = 1.0
Step = tuple[Pipeline, FrameResult]


class Session:
    def __init__(self, job: Job, gallery: Gallery, settings: Settings) -> None:
        self._job, self._settings = job, settings
        load_finder(settings.cascade, settings.aligner)
        self._roster = gallery.roster(settings.false_accept)
        self._running: dict[Source, Pipeline] = {}
        self._stopper, self._summary = Stopper(), Summary()

    def run(self) -> Summary:
        job, summary = self._job, self._summary
        with ExitStack() as stack:
            lanes = self._open_lanes(stack)
            pictures = Pictures(job, self._roster.gallery, self._likeness, self._stopper)
            pictures.open(stack, lanes[0][0])
            self._sightings = (
                Sightings(job.sightings, self._roster, job.keep_days) if job.sightings else None
            )
            self._log = stack.enter_context(VisitLog(job.log))
            table = stack.enter_context(FramesCsv(job.frames)) if job.frames else None
            video = (pictures.second_reading, pictures.film) if pictures.second_reading else None
            replays: dict[Pipeline, Replay] = defaultdict(
                lambda: Replay(table, video, self._stopper)
            )
            outputs = []
            if job.console:
                from stream.outputs.console import Counters, LiveConsole

                def counters() -> dict[str, Counters]:
                    return {
                        source.name: Counters(each.frames, source.dropped, dict(each.seconds))
                        for source, each in list(self._running.items())
                    }

                outputs.append(stack.enter_context(LiveConsole(counters)).write)
            self._roster.warn_if_empty()
            self._stopper.on_stop = self._stop_sources
            stack.enter_context(self._stopper)
            steps = self._lane(lanes[0]) if len(lanes) == 1 else self._side_by_side(lanes)
            started = monotonic()
            for pipeline, result in stack.enter_context(closing(steps)):  # type: ignore[type-var]
                for event in result.events:
                    if job.json:
                        print_event(event)
                    if event.kind == "departure":
                        summary.count(event.visit)
                for write in outputs:
                    write(result)
                pictures.write(result, pipeline.source.is_live)
                if pipeline.source.is_live:
                    if table:
                        table.write(result)
                elif table or video:
                    replays[pipeline].write(result)
            summary.seconds = monotonic() - started
        return summary

    def _open_lanes(self, stack: ExitStack) -> list[list[Source | str]]:
        """Opens every source, to fail before any work; only the first file is kept open."""
        lanes: list[list[Source | str]] = []
        files: list[Source | str] = []
        for spec in self._job.sources:
            source = open_source(spec, size=self._job.size, rate=self._job.rate)
            if is_live(spec):
                lanes.append([stack.enter_context(source)])
            elif files:
                source.close()
                files.append(spec)
            else:
                files.append(stack.enter_context(source))
        return [*lanes, files] if files else lanes

    def _stop_sources(self) -> None:
        for source in list(self._running):
            source.stop()

    def _likeness(self, visit_id: str) -> Likeness | None:
        found = (each.visits.likeness(visit_id) for each in list(self._running.values()))
        return next(filter(None, found), None)

    def _lane(self, sources: Sequence[Source | str]) -> Iterator[Step]:
        for each in sources:
            with open_source(each) if isinstance(each, str) else each as source:
                yield from self._logged(source)
            if self._stopper.requested:
                if not source.is_live:
                    self._summary.interrupted_by = self._stopper.signal
                return

    def _logged(self, source: Source) -> Iterator[Step]:
        """The source's results, each after what it adds to the log is safe."""
        roster, spec = self._roster, source.address.spec
        recording, version = None if is_live(spec) else Recording.at(spec), roster.version
        pipeline = Pipeline(source, roster.recogniser.embed, roster.namer, self._settings)
        self._running[source], visits, checkpointed = pipeline, [], perf_counter()
        if self._stopper.requested:
            source.stop()
        for result in pipeline:
            if self._sightings:
                result = self._sightings.label(result)
            for event in result.events:
                self._log.record(event)
                if recording and event.kind == "departure":
                    visits.append(event.visit)
            if result.events or perf_counter() - checkpointed > _CHECKPOINT_S:
                self._log.checkpoint(pipeline.visits.open_visits())
                checkpointed = perf_counter()
            yield pipeline, result
        del self._running[source]
        self._summary.frames += pipeline.frames
        self._summary.dropped += source.dropped
        if recording:
            note_logged(self._job.log, recording, visits, version if source.is_finished else None)

    def _side_by_side(self, lanes: list[list[Source | str]]) -> Iterator[Step]:
        queue: Queue[Step | Exception | None] = Queue(len(lanes))

        def feed(lane: list[Source | str]) -> None:
            try:
                for step in self._lane(lane):
                    queue.put(step)
            except Exception as error:
                queue.put(error)
            queue.put(None)

        for lane in lanes:
            threading.Thread(target=feed, args=(lane,), daemon=True).start()
        left = len(lanes)
        try:
            while left:
                if (step := queue.get()) is None:
                    left -= 1
                elif isinstance(step, Exception):
                    raise step
                else:
                    yield step
        finally:
            self._stopper.stop()
            while left:  # Sources must not be closed under the threads that read them.
                left -= queue.get() is None
