"""Enrols the sample people and labels the sample video."""

from pathlib import Path

from stream.answers.report.page import write_report
from stream.core.safe_files import writing
from stream.people.enrolment import enrol
from stream.running import Job, run_job
from stream.store.gallery import Gallery

_PACKAGE = Path(__file__).parents[1]
SAMPLES = _PACKAGE / "samples" if (_PACKAGE / "samples").is_dir() else _PACKAGE.parent / "samples"
"""A wheel carries them inside the package; a checkout has them at the top."""


def run_demo(folder: Path = Path("facestream-demo")) -> str:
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
