"""The rules for whether two sets of looks show one person.

A bar is a standing: how many spreads a cosine lies above that of two strangers in front of one
poor camera. The recogniser's calibration turns it into a cosine, so the rules suit any model.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stream.core.results import UNKNOWN, Box
from stream.faces.naming import Namer
from stream.tracking.stay import Evidence, Link, Look, Stay

_QUALITIES = (0.0, 0.15, 0.5, 0.9)
"""A poor look says less, and so needs less. Each row of bars below has one for each quality."""
_GOES_ON = {
    # Nobody can take a followed face's place unseen, so only a plain mismatch counts.
    Link.FOLLOWED: (-9.0, -3.0, -1.0, 0.0),
    # These two are held against the frame just before, where one person hardly differs.
    Link.JOLTED: (-9.0, 0.3, 2.0, 2.8),
    Link.SUSPECT: (1.2, 1.2, 2.2, 2.8),
}
_PLAINLY_THE_SAME = 3.5
"""A look that matches its stay this well needs no second look at the frame before."""
_FADED = 1.4
"""A face that fades into another matches at each step, but ends up under this."""
_BLENDED = 0.25
"""A look that is more than this share of the way from either face is a blend of both."""
_IN_PLACE = 0.5
"""In face widths. One who moves further may just have walked into another light."""
_SAME_POSE = 0.1
"""The most that `Look.facing` may move. A turn of the head changes a face as much as a fade."""
_GOOD_QUALITY = 0.7
"""A look this good can speak against a stay."""
_RETURNING = 2.2
"""Two stays over this are one person, wherever the second appears."""
_RETURNING_NEARBY = 1.2
"""For a face that is soon back where it was lost: few other people could be there."""
_SOON_S = 1.0
"""After longer, the next person in a queue could be in that place."""
_WALKING = 4.0
"""Face widths a second."""
_LEANING_TO_A_NAME = 0.5
"""The score that a nearby face needs of its own, to take the name of the one that was lost."""
_SURELY_ANOTHER = -0.3
"""Two good likenesses under this are two people, and there is nothing to wait for."""
_REFLECTION = 3.3
"""Two faces in view together are one person only on strong evidence."""
_MAYBE_A_REFLECTION = 1.2
"""A stranger who resembles someone in view this much is worth a second look."""


class SamePerson(NamedTuple):
    namer: Namer

    def is_plain(self, stay: Stay, look: Look) -> bool:
        return self._resemblance(stay, look) >= _PLAINLY_THE_SAME

    def goes_on(self, stay: Stay, look: Look) -> bool:
        quality = min(look.quality, stay.evidence.quality)
        bar = np.interp(quality, _QUALITIES, _GOES_ON[look.link])
        return bool(self._resemblance(stay, look) >= bar)

    def has_strayed(self, stay: Stay) -> bool:
        """Whether the latest look is a good one, and yet unlike the stay as a whole."""
        look = stay.recent[-1]
        is_unlike = self._standing(stay.evidence.embedding, look.embedding) < _PLAINLY_THE_SAME
        return is_unlike and look.quality >= _GOOD_QUALITY

    def fade_in(self, stay: Stay) -> range | None:
        """The recent looks during which a stay has gradually become someone else, if it has.

        Only a name is worth the risk of cutting one person's visit in two.
        """
        recent = stay.recent
        if len(recent) < 3 or min(look.quality for look in recent[-2:]) < _GOOD_QUALITY:
            return None
        was, now = stay.before(1), Evidence.of(recent[-2:])
        standing = self._standing(was.embedding, now.embedding)
        if was.quality < _GOOD_QUALITY or standing >= _RETURNING:
            return None
        names = {self.namer.name(self.namer.verdict(each.embedding)) for each in (was, now)}
        faded_in_place = standing < _FADED and _kept_still(recent)
        if len(names) == 1 or (UNKNOWN in names and not faded_in_place):
            return None
        way = now.embedding - was.embedding
        progress = [(look.embedding - was.embedding) @ way / (way @ way) for look in recent]
        start = next(at for at in range(1, len(recent)) if progress[at] > _BLENDED)
        return range(
            start, next(at for at in range(start, len(recent)) if progress[at] > 1 - _BLENDED)
        )

    def returned(self, absent: Stay, present: Stay) -> bool:
        if UNKNOWN not in (absent.name, present.name):
            return absent.name == present.name
        bar = _RETURNING_NEARBY if _came_back_nearby(absent, present) else _RETURNING
        return self.between(absent, present) >= bar

    def spans_a_seam(self, before: np.ndarray, after: np.ndarray, away_s: float) -> bool:
        """Whether the embeddings at the end of one file and the start of the next are of one."""
        bar = _GOES_ON[Link.JOLTED][-2] if away_s < _SOON_S else _RETURNING
        return self._standing(before, after) >= bar

    def was_a_lapse(self, before: Stay, between: Stay, after: Stay) -> bool:
        """Whether a track left a person only for a moment, as when a hand crosses the face."""
        is_on_their_track = (
            between.stretches[0].follows is before.stretches[-1]
            and after.stretches[0].follows is between.stretches[-1]
        )
        if (
            not is_on_their_track
            or between.announced_as
            or between.last_s - between.first_s > _SOON_S
        ):
            return False
        return max(self.between(between, each) for each in (before, after)) >= _RETURNING_NEARBY

    def may_be(self, known: Stay, new: Stay) -> bool:
        """Whether a better look could yet show a new face to be a known one, or its reflection."""
        if known.last_s >= new.first_s:  # They have been in view together.
            return self.between(known, new) >= _MAYBE_A_REFLECTION
        are_good = min(known.evidence.quality, new.evidence.quality) >= _GOOD_QUALITY
        return not are_good or self.between(known, new) >= _SURELY_ANOTHER

    def is_reflection(self, one: Stay, other: Stay) -> bool:
        if UNKNOWN in (one.claim, other.claim):
            return self.between(one, other) >= _REFLECTION
        return one.claim == other.claim and self.between(one, other) >= _RETURNING

    def between(self, one: Stay, other: Stay) -> float:
        return self._standing(one.evidence.embedding, other.evidence.embedding)

    def _resemblance(self, stay: Stay, look: Look) -> float:
        """To the whole stay or, since a head turns, to the latest look at it."""
        known = stay.evidence.embedding, stay.recent[-1].embedding
        return max(self._standing(each, look.embedding) for each in known)

    def _standing(self, one: np.ndarray, other: np.ndarray) -> float:
        return self.namer.calibration.hard_standing(float(one @ other))


def _kept_still(looks: list[Look]) -> bool:
    first, last = looks[0], looks[-1]
    return _gap(first.box, last.box) < _IN_PLACE and abs(first.facing - last.facing) < _SAME_POSE


def _came_back_nearby(absent: Stay, present: Stay) -> bool:
    away_s = present.first_s - absent.last_s
    if present.entered_at is None or away_s > _SOON_S:
        return False
    leans_to_the_name = present.candidate == absent.name and present.score >= _LEANING_TO_A_NAME
    if absent.name != UNKNOWN and not leans_to_the_name:
        return False
    return _gap(absent.last_box, present.entered_at) <= 1 + _WALKING * away_s


def _gap(one: Box, other: Box) -> float:
    """Between their centres, in widths of the first."""
    across, down = (
        (one.x + one.w / 2 - other.x - other.w / 2),
        (one.y + one.h / 2 - other.y - other.h / 2),
    )
    return math.hypot(across, down) / one.w
