"""Enrols the sample people and labels the sample video."""

from pathlib import Path

from stream.answers.report.page import write_report
from stream.core.private import private_folder
from stream.core.safe_files import writing
from stream.media.address import REPLAY_PREFIX
from stream.people.enrolment import enrol
from stream.running import Camera, Job, run_job
from stream.store.gallery import Gallery

_FOLDER = Path("facestream-demo")
_PACKAGE = Path(__file__).parents[1]
SAMPLES = _PACKAGE / "samples" if (_PACKAGE / "samples").is_dir() else _PACKAGE.parent / "samples"
"""A wheel carries them inside the package; a checkout has them at the top."""


def serve_demo(host: str | None, port: int | None, folder: Path = _FOLDER) -> None:
    """Apart from the other demo's files, and with all that the last one was taught."""
    from stream.service.config import Config
    from stream.service.server import serve

    gallery = Gallery(private_folder(folder / "served") / "gallery.db")
    if not gallery.path.exists():
        enrol(SAMPLES / "people", gallery=gallery)
    camera = Camera(f"{REPLAY_PREFIX}{SAMPLES / 'visitors.mp4'}", "Front door")
    config = Config(
        [camera], gallery=str(gallery.path), log=str(gallery.path.parent / "visits.csv")
    )
    serve(config.overruled(host=host, port=port))


def run_demo(folder: Path = _FOLDER) -> str:
    log, video, page = (
        str(folder / name) for name in ("visits.csv", "labelled.mp4", "report.html")
    )
    with writing(folder):
        folder.mkdir(exist_ok=True)
        Path(log).unlink(missing_ok=True)
    gallery = Gallery(folder / "gallery.db")
    people = enrol(SAMPLES / "people", gallery=gallery)
    job = Job([str(SAMPLES / "visitors.mp4")], log=log, output=video, overwrite=True)
    summary = run_job(job, gallery)
    write_report(log, page, gallery=gallery)
    return (
        f"Enrolled {', '.join(people)}.\n{summary}\n"
        f"Labelled video: {video}\nLog:            {log}\nReport:         {page}"
    )
