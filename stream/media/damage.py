"""Works out how much of a recording could not be decoded."""

from __future__ import annotations

import av
from av.container import InputContainer

from stream.media.timeline import Timeline, start_of

_FORMATS_THAT_STATE_THEIR_LENGTH = frozenset({"mov", "matroska", "avi", "asf", "flv"})
_SHORTEST_LOSS_S = 0.25
_LARGEST_FRAMING_BYTES = 512


def _family(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def duration_of(container: InputContainer, video: av.VideoStream) -> float | None:
    if _family(container) == "avi" and video.frames and video.time_base:
        # FFmpeg shortens a cut-off AVI's duration to match, but leaves its count of frames.
        return float(video.frames * video.time_base)
    if not container.duration or container.duration < 0:
        return None
    duration_s = container.duration / av.time_base
    if _family(container) in {"matroska", "asf"} and duration_s > start_of(container):
        return duration_s - start_of(container)  # these state when they end
    return duration_s


class Damage:
    """Watches every packet of a container go by."""

    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        self.duration_s = duration_of(container, video)
        self.flawed_frames = 0
        self.has_holes = False
        self._start_s = start_of(container)
        self._states_length = _family(container) in _FORMATS_THAT_STATE_THEIR_LENGTH
        self._skips_silently = _family(container) == "matroska"
        self._next_byte: int | None = None
        self._last_packets: dict[int, av.Packet] = {}

    def note(self, packet: av.Packet) -> None:
        self._last_packets[packet.stream_index] = packet
        if packet.is_corrupt:
            self.has_holes = True
        if self._skips_silently and (position := packet.pos) is not None:
            next_byte = self._next_byte or position
            if position - next_byte > _LARGEST_FRAMING_BYTES:
                self.has_holes = True
            # Sound packets that are laced into one block all give that block's position.
            self._next_byte = max(position, next_byte) + packet.size

    def report(self, timeline: Timeline) -> str | None:
        """What was lost, once the last packet has gone by; None if nothing was."""
        losses = []
        if self._is_cut_off(timeline) and self.duration_s:
            missing_s = self.duration_s - timeline.end_s
            losses.append(f"the last {missing_s:.1f} s of {self.duration_s:.1f} s are missing")
        if (self.has_holes or self.flawed_frames) and timeline.gaps_s:
            losses.append(f"{timeline.gaps_s:.2f} s along the way could not be decoded")
        if self.flawed_frames:
            losses.append(f"{self.flawed_frames} frame(s) had errors")
        return "; ".join(losses) or None

    def _is_cut_off(self, timeline: Timeline) -> bool:
        if not (self._states_length and self.duration_s):
            return False
        # The sound may rightly outlast the picture.
        ends_s = [
            float((packet.pts + (packet.duration or 0)) * packet.time_base) - self._start_s
            for packet in self._last_packets.values()
            if packet.pts is not None and packet.time_base
        ]
        return self.duration_s - max([timeline.end_s, *ends_s]) > _SHORTEST_LOSS_S
