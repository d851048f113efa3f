"""Plays made-up boxes and embeddings through the rules for visits, with no picture or model."""

from dataclasses import dataclass, field
from itertools import count

import numpy as np

from cascades.detection import Detection, Grades
from stream.core.results import FrameResult
from stream.faces.calibration import Bars, Calibration
from stream.faces.naming import Namer, Verdict
from stream.tracking.hindsight import Hindsight
from stream.tracking.stay import Link, Look
from stream.tracking.tracks import COAST_S, Moment, Track
from stream.tracking.visits import Visits

RATE = 25
WIDTH = 60
_AXES = iter(np.eye(400))
CALIBRATION = Calibration(
    np.zeros((1, 400)),
    np.zeros(2),
    np.zeros(2),
    0.09,
    0.23,
    0.125,
    Bars.for_model(0.1, 0.23, 0.125, 0.5),
)


def someone():
    """An embedding at right angles to all that came before."""
    return next(_AXES)


def like(embedding, cosine):
    return cosine * embedding + np.sqrt(1 - cosine**2) * someone()


ADA, BO = someone(), someone()


class Enrolled:
    """Names from a cosine of 0.6, keeps a name from 0.55, and leans to it from 0.4."""

    def __init__(self, **people):
        self.names, self._templates = list(people), np.array(list(people.values()))

    def verdict(self, embedding):
        cosines = self._templates @ embedding
        score = np.interp(cosines.max(), [0, 0.4, 0.55, 0.6, 1], [0, 0.5, 0.96, 0.99, 1])
        return Verdict(self.names[cosines.argmax()], score, cosines.max())


def namer(**people):
    return Namer(Enrolled(**people), CALIBRATION, 0.01)


@dataclass
class Shot:
    """A face from one time up to another. Shots with the same `track` share one."""

    face: np.ndarray | None
    """None has an eye outside the frame."""
    start: float
    end: float
    track: object = field(default_factory=count().__next__)
    x: float = 0
    quality: float = 1
    score: float = 0.99
    facing: complex = 0
    enters: str = ""
    """"jolted" or "suspect", in its first frame."""
    drifts: bool = False


class Played:
    def __init__(self, shots, changes=None, empty_after_s=10):
        """`changes` maps times to the namers that take over then."""
        self.looks, self.events, self.live, self.settled = [], [], [], []
        self.looks_back = []
        self._showing, self._before, tracks = {}, {}, {}
        visits, hindsight = Visits("", namer(Ada=ADA, Bo=BO), ""), Hindsight()
        for index in range(round(max(shot.end for shot in shots) * RATE) + empty_after_s * RATE):
            now = self._now = index / RATE
            if now in (changes or {}):
                visits.register.change_namer(changes[now])
            tracks = {key: each for key, each in tracks.items() if now - each.last_s < COAST_S}
            self._stage([shot for shot in shots if shot.start <= now < shot.end], tracks, now)
            events = visits.events(now)
            faces = visits.update(list(tracks.values()), self, now)
            events += visits.events(now)
            self.events += [(now, event) for event in events]
            self.live.append(faces)
            frame = type("Frame", (), {"index": index, "time_s": now})
            settled_s = visits.settled_before(now)
            hindsight.add(FrameResult("", frame, faces, events, settled_s=settled_s))
            self.settled += [each.faces for each in hindsight.settled()]
        self.events += [(np.inf, event) for event in visits.events(np.inf)]

    def _stage(self, shots, tracks, now):
        self._before, self._showing = self._showing, {}
        for shot in shots:
            box = Detection(shot.x, 0, WIDTH, WIDTH, shot.score)
            if shot.track not in tracks:
                tracks[shot.track] = Track(box, Grades(), now, now, now, visible=False)
            track = tracks[shot.track]
            track.move(box, now)
            entering = shot.enters if self._before.get(track) is not shot else ""
            track.jolted = entering == "jolted"
            track.suspect |= entering == "suspect"
            # A new shot changes the thumbnail a little, and one that drifts keeps changing it.
            turn = 0.3 * (self._before.get(track) is not shot)
            angle = np.arctan2(*track.thumbnail[:2]) + turn
            checked = track.checked_thumbnail
            track.thumbnail = np.array([np.sin(angle), np.cos(angle)])
            if shot.drifts and checked is not None:
                track.thumbnail = -checked
            self._showing[track] = shot
        for track in tracks.values():
            track.visible = track in self._showing

    def look(self, tracks):
        self.looks += [self._now] * len(tracks)
        return [_look(self._showing[each], each, each.moment, Link.of(each)) for each in tracks]

    def look_back(self, track):
        self.looks_back.append(self._now)
        at = Moment(track.previous_s, track.frames - 1)
        return (
            _look(self._before[track], track, at, Link.FOLLOWED) if track in self._before else None
        )

    def with_wide_crop(self, look, best):
        return look

    def visits(self):
        """Each one's name, start and end, to a tenth of a second."""
        rows = [event.visit for _, event in self.events if event.kind == "departure"]
        rows.sort(key=lambda visit: (visit.start_s, visit.name))
        return [(v.name, round(v.start_s, 1), round(v.end_s + 1 / RATE, 1)) for v in rows]

    def times_of(self, kind):
        return [round(now, 1) for now, event in self.events if event.kind == kind]


def _look(shot, track, at, link):
    if shot.face is None:
        return None
    return Look(at, link, shot.quality, np.array(at.time_s), shot.face, track.place, shot.facing)


def names(frames):
    """Runs of frames with the same names: each run's first second, and those names."""
    runs = []
    for index, faces in enumerate(frames):
        shown = "+".join(sorted(face.name for face in faces))
        if not runs or runs[-1][1] != shown:
            runs.append((round(index / RATE, 2), shown))
    return runs
