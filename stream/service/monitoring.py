"""`/health` for a supervisor, and `/metrics` for Prometheus."""

from collections.abc import Iterator

from fastapi import APIRouter
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream.service.desk import AtDesk, Desk

router = APIRouter()


@router.get("/health")
async def health(desk: AtDesk) -> Response:
    """Needs no token, so it tells nothing of cameras or people. 503 while the log fails."""
    if desk.feeds.visit_log.is_writable:
        return JSONResponse({"status": "ok"})
    return JSONResponse({"status": "the log cannot be written"}, 503)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(desk: AtDesk) -> Response:
    registry = CollectorRegistry()
    registry.register(_Figures(desk))
    ProcessCollector(registry=registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _Figures(Collector):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def collect(self) -> Iterator[Metric]:
        desk, camera = self._desk, ["camera"]
        up = GaugeMetricFamily("facestream_camera_up", "1 while it gives frames", labels=camera)
        in_view = GaugeMetricFamily("facestream_in_view", "Open visits", labels=camera)
        visits = CounterMetricFamily("facestream_visits", "Ended", labels=[*camera, "named"])
        for each in desk.cameras.all():
            up.add_metric([each.name], each.state == "up")
            in_view.add_metric([each.name], len(each.in_view))
            for is_named in (True, False):
                count = desk.board.departures[each.name, is_named]
                visits.add_metric([each.name, str(is_named).lower()], count)
        frames = CounterMetricFamily("facestream_frames", "Frames looked at", labels=camera)
        dropped = CounterMetricFamily("facestream_dropped_frames", "Frames missed", labels=camera)
        for source, loop in list(desk.feeds.running.items()):
            frames.add_metric([source.name], loop.frames)
            dropped.add_metric([source.name], source.dropped)
        yield from (up, in_view, visits, frames, dropped)
        yield GaugeMetricFamily("facestream_people", "Enrolled people", len(desk.names()))
        pictures = desk.cameras.pictures_encoded
        yield CounterMetricFamily("facestream_pictures_encoded", "For live views", pictures)
