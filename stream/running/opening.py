"""Opens a job's sources as it asks."""

from stream.core.settings import Settings
from stream.core.stopping import Stopper
from stream.media.sources import Source
from stream.running.job import Camera, Job
from stream.running.pools import available_cores
from stream.tracking.footage import open_footage


def open_file(path: str, job: Job, settings: Settings) -> Source:
    return open_footage(path, settings, in_one_shape=bool(job.output))


def open_camera(
    camera: Camera, job: Job, settings: Settings, stopper: Stopper | None = None
) -> Source:
    return open_footage(
        camera.spec,
        camera.settings or settings,
        in_one_shape=bool(job.output),
        size=camera.size or job.size,
        rate=camera.rate or job.rate,
        title=camera.name,
        threaded=len(job.cameras) < available_cores(),
        stopper=stopper,
    )
