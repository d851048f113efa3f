"""`find`: whom it finds, how long a million visits take, and what `--quick` saves.

python -m benchmarks.finding
"""

import logging
import os
import tempfile
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import stream
from benchmarks.running import facestream, seconds
from benchmarks.shared_data import unpacked
from benchmarks.video import ROUNDS, decode, encode, memory, signer_frames
from stream.core.log_rows import LogRow
from stream.faces.recogniser import Recogniser
from stream.faces.vectors import unit
from stream.store.file_content import stamp_of
from stream.store.index import Index, IndexedVisit
from stream.store.recordings import options_text

_LEAST_PHOTOS = 10
_RECORDINGS, _VISITS_EACH = 10_000, 100


def hidden_among_others(folder: Path, index: Path, photos_asked: int, others: list[Path]) -> dict:
    """Each LFW test person with enough photos is asked for by some, and sought in the rest."""
    everyone = unpacked("people") / "test"
    totals, settings = np.zeros(5), stream.Settings(min_size=40)
    people = [
        each for each in sorted(everyone.iterdir()) if len([*each.glob("*.*")]) >= _LEAST_PHOTOS
    ]
    for person in people:
        asked, sought = np.split(sorted(person.iterdir()), [photos_asked])
        (who := folder / f"{photos_asked}/{person.name}").mkdir(parents=True)
        for photo in asked:
            picture = cv2.imread(str(photo))
            margin = len(picture) // 8  # The named face is the one in the middle.
            cv2.imwrite(str(who / f"{photo.stem}.png"), picture[margin:-margin, margin:-margin])
        found = stream.find(who, everyone, *others, index=index, settings=settings)
        sure, possibly = (
            {Path(m.source) for m in each} for each in (found.moments, found.possibly)
        )
        wrong = {each for each in sure if each.parent != person}
        hits = len(sure & set(sought)), len((sure | possibly) & set(sought))
        totals += len(sought), *hits, len(wrong), bool(wrong)
    return {
        "searches": len(people),
        "faces": found.searched,
        "found": f"{totals[1] / totals[0]:.1%}",
        "or possibly": f"{totals[2] / totals[0]:.1%}",
        "wrong hits": int(totals[3]),
        "searches with one": int(totals[4]),
    }


def a_million_visits(folder: Path) -> None:
    """Made-up strangers with blank crops, in files that only stand for recordings."""
    model, rng = Recogniser.load(), np.random.default_rng(0)
    options, blank = options_text(stream.Settings(), with_naming=False), [np.zeros((112, 92), "u1")]
    who, rows = unpacked("orl") / "s1", [LogRow("", "", "", "", 0, 1, 9, 0, "v")] * _VISITS_EACH
    for name, recordings in (("small", 1), ("large", _RECORDINGS)):
        (archive := folder / name).mkdir()
        with Index(folder / f"{name}.db", model).using(write=True) as index:
            for number in range(recordings):
                (path := archive / f"{number}.mp4").touch()
                faces = unit(rng.standard_normal((_VISITS_EACH, 192)))
                visits = [IndexedVisit(*each, blank) for each in zip(rows, faces, strict=True)]
                reading = index.add(str(number), options, visits)
                index.note_file(str(path), stamp_of(os.stat(path)), reading)
        find = "find", who, archive, "--index", folder / f"{name}.db", "--page", folder / "x.html"
        took_s = min(seconds(facestream, *find) for _ in range(ROUNDS))
        print(f"{recordings * _VISITS_EACH:9,} visits: {took_s:.2f} s, {max(memory(*find)):.0f} MB")


def quick(folder: Path, minutes: int = 10) -> None:
    """720p with a keyframe every 2 s, a clock and noise. Someone is there for 12 s in 2 minutes."""
    busy, rng = list(islice(signer_frames(720), 360)), np.random.default_rng(0)
    empty = cv2.resize(busy[0][:, :300], busy[0].shape[1::-1])
    noisy = [cv2.add(empty, rng.integers(7, size=empty.shape, dtype=np.uint8)) for _ in range(7)]

    def pictures():
        for index in range(3600):
            picture = (busy[index - 1010] if 1010 <= index < 1370 else noisy[index % 7]).copy()
            yield cv2.putText(
                picture, f"2026-03-04 09:00:{index // 30:02}", (20, 40), 0, 1, (255,) * 3, 2
            )

    options = {"preset": "veryfast", "g": "60", "sc_threshold": "0", "b": "2M"}
    encode(part := folder / "part.h264", pictures(), options)
    (video := folder / "still.h264").write_bytes(part.read_bytes() * (minutes // 2))
    plain_s, run = seconds(decode, video), ("run", video, "--no-window", "--log")
    for name, extra in (("run", ()), ("run --quick", ("--quick",))):
        took_s = seconds(facestream, *run, log := folder / f"{name}.csv", *extra)
        visits = len(log.read_text().splitlines()) - 1
        print(f"{name}: {took_s:.1f} s, {plain_s / took_s:.1f}× plain decoding, {visits} visits")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch
        for more in ([], [unpacked("varied")]):
            for count in (1, 5):
                with tempfile.TemporaryDirectory() as asked:
                    results = hidden_among_others(Path(asked), Path(scratch, "i.db"), count, more)
                    print(f"From {count} photo(s):", results)
        a_million_visits(Path(scratch))
        quick(Path(scratch))
