"""The moments that were found, as clips and as subtitles."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from stream.answers.find.finding import Found
from stream.core.cells import on_one_line
from stream.core.progress_bar import Report
from stream.core.results import Visit
from stream.core.safe_files import StrPath, replace_file, writing
from stream.core.settings import Settings
from stream.media.files import is_photo

_MARGIN_S = 0.5
"""Before and after a clip, so that it does not start in mid-word."""
_SHORTEST_CUE_S = 1.0
_NOT_TAGS = str.maketrans("<>{}\\", "‹›()/")
"""Players obey these in a subtitle, which has no way to escape them."""


def write_subtitles(found: Found, folder: StrPath) -> list[Path]:
    """One for each recording with a moment, named so that a player finds it beside that."""
    paths, text = [], on_one_line(found.name).translate(_NOT_TAGS)
    for stem, moments in _by_recording(found, folder):
        cues = (
            f"{number}\n{_srt_time(start)} --> {_srt_time(max(end, start + _SHORTEST_CUE_S))}\n"
            f"{text}\n\n"
            for number, (start, end) in enumerate(_joined(moments, 0), 1)
        )
        paths.append(_free_path(stem, ".srt", content := "".join(cues).encode()))
        with writing(paths[-1]):
            replace_file(paths[-1], content, durable=False)
    return paths


def write_clips(
    found: Found, folder: StrPath, settings: Settings, on_progress: Report
) -> list[Path]:
    """Named after the recording and the times, so the same name means the same clip."""
    from stream.media.clips import Clip, cut_clips
    from stream.tracking.footage import shape_of
    from stream.tracking.shapes import FixedShape

    paths, recordings = [], list(_by_recording(found, folder))
    for count, (stem, moments) in enumerate(recordings):
        on_progress(f"cutting clips from {moments[0].source}", count / len(recordings))
        clips = [
            Clip(start, end, Path(f"{stem} {_file_time(start)} to {_file_time(end)}.mp4"))
            for start, end in _joined(moments, _MARGIN_S)
        ]
        shaper = FixedShape(shape_of(moments[0].source, settings))
        cut_clips(moments[0].source, clips, settings, shaper)
        paths += [clip.path for clip in clips]
    return paths


def _by_recording(found: Found, folder: StrPath) -> Iterator[tuple[Path, list[Visit]]]:
    """Each with a place in the folder. Recordings that share a name keep their own folders."""
    moments, by_stem = defaultdict(list), defaultdict(list)
    for moment in found.moments:
        if not is_photo(moment.source):
            moments[moment.source].append(moment)
    for source in moments:
        by_stem[Path(source).stem.casefold()].append(os.path.abspath(source))
    for source, its_moments in moments.items():
        namesakes, place = by_stem[Path(source).stem.casefold()], Path(os.path.abspath(source))
        root = os.path.commonpath([os.path.dirname(each) for each in namesakes])
        has_a_twin = sum(Path(each).parent == place.parent for each in namesakes) > 1
        stem = Path(folder, (place if has_a_twin else place.with_suffix("")).relative_to(root))
        with writing(stem.parent):
            stem.parent.mkdir(parents=True, exist_ok=True)
        yield stem, its_moments


def _free_path(stem: Path, suffix: str, content: bytes) -> Path:
    """A recording may have subtitles already, which are not ours to replace."""
    path, number = Path(f"{stem}{suffix}"), 1
    with writing(path):
        while path.exists() and path.read_bytes() != content:
            path = Path(f"{stem}.{(number := number + 1)}{suffix}")
    return path


def _joined(moments: list[Visit], margin_s: float) -> list[tuple[float, float]]:
    spans: list[tuple[float, float]] = []
    for start, end in sorted((max(m.start_s - margin_s, 0), m.end_s + margin_s) for m in moments):
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return spans


def _srt_time(seconds: float) -> str:
    whole, thousandths = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{thousandths:03}"


def _file_time(seconds: float) -> str:
    return _srt_time(seconds)[:-2].replace(":", ".").replace(",", ".")
