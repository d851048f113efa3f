"""What one `run` is asked to do, and the checks that come before any work."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from stream.core.errors import FacestreamError, check_type
from stream.core.safe_files import StrPath, refuse_to_replace
from stream.core.settings import Settings
from stream.core.zones import Zone
from stream.media.address import Address, Kind
from stream.media.sources import is_live, source_name, source_spec


@dataclass(frozen=True)
class Camera:
    """A camera, stream or pipe. What is not given here is as for the whole job."""

    source: str | int = field(repr=False)
    name: str | None = None
    """What the log calls it, in place of its address."""
    settings: Settings | None = None
    size: tuple[int, int] | None = None
    rate: float | None = None
    ignore: Sequence[Zone] = ()
    """Where faces do not count, such as a television or the street."""

    @property
    def spec(self) -> str:
        return str(self.source)

    @property
    def has_own_clock(self) -> bool:
        """False for a pipe, whose frames are timed by what it states."""
        return Address(self.spec).kind is not Kind.PIPE

    @property
    def title(self) -> str:
        return self.name or source_name(self.spec)


@dataclass(frozen=True)
class Job:
    sources: Sequence[StrPath | int | Camera]
    log: str = "visits.csv"
    frames: str | None = None
    output: str | None = None
    overwrite: bool = False
    blur: Literal["unknown", "all"] | None = None
    window: bool = False
    console: bool = False
    json: bool = False
    sightings: str | None = None
    keep_days: float | None = None
    """None leaves it as the folder of sightings was last told, which is 30 days at first."""
    size: tuple[int, int] | None = None
    rate: float | None = None
    redo: bool = False
    workers: int | None = None
    cluster: str | None = None
    wait: bool = False
    """Keep trying a lone camera that is down at the start, as is done with several sources."""
    mqtt: str | None = field(default=None, repr=False)
    """A broker's address, for Home Assistant."""
    webhooks: Sequence[str] = field(default=(), repr=False)

    @property
    def cameras(self) -> list[Camera]:
        given = [
            each if isinstance(each, Camera) else Camera(source_spec(each)) for each in self.sources
        ]
        return _told_apart([camera for camera in given if _is_camera(camera.spec)])

    @property
    def paths(self) -> list[str]:
        """The recordings, and folders of them."""
        specs = [
            each.spec if isinstance(each, Camera) else source_spec(each) for each in self.sources
        ]
        return [spec for spec in specs if not _is_camera(spec)]

    @property
    def is_archive(self) -> bool:
        """Whether its recordings are read in other processes, and only if the log lacks them."""
        return bool(self.cluster or (self.redo and not self.output)) or any(
            map(os.path.isdir, self.paths)
        )

    def check(self, *inputs: StrPath | None) -> None:
        check_type("a job's sources", self.sources, list | tuple, "a list")
        if self.output and (self.is_archive or len(self.sources) > 1):
            raise FacestreamError(f"{self.output}: --output takes one recording, camera or stream")
        for camera in self.cameras:
            Address(camera.spec, title=camera.name).check()
        names = [camera.name for camera in self.cameras if camera.name]
        if twice := [name for name in names if names.count(name) > 1]:
            raise FacestreamError(f"{twice[0]}: two cameras have that name")
        if files := [e for e in self.sources if isinstance(e, Camera) and not _is_camera(e.spec)]:
            raise FacestreamError(f"{files[0].spec}: is a recording, not a camera or a stream")
        outputs = [path for path in (self.log, self.frames, self.output) if path]
        places = [os.path.realpath(path) for path in outputs]
        for path, place in zip(outputs, places, strict=True):
            refuse_to_replace(path, *self.paths, *filter(None, inputs))
            if places.count(place) > 1 and place != os.devnull:
                raise FacestreamError(f"{path}: is given for two outputs; choose another for one")


def named_camera(source: str) -> str | Camera:
    """A camera for `NAME=CAMERA`, and any other text as it is."""
    named = re.fullmatch(r"([\w .-]+)=(.+)", source, re.DOTALL)
    if named and is_live(named[2]) and not os.path.exists(source):
        return Camera(named[2], named[1])
    return source


def size_from(text: str, option: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"\s*([1-9]\d*)\s*[xX×]\s*([1-9]\d*)\s*", text)):
        raise FacestreamError(f"{option}: {text!r} is not like 1280x720")
    return int(size[1]), int(size[2])


def _told_apart(cameras: list[Camera]) -> list[Camera]:
    """Two addresses that differ only in a password may yet be two cameras."""
    specs: dict[str, list[str]] = defaultdict(list)
    apart = []
    for camera in cameras:
        namesakes = specs[camera.title]
        is_another = not camera.name and bool(namesakes) and camera.spec not in namesakes
        namesakes.append(camera.spec)
        name = f"{camera.title} ({len(namesakes)})" if is_another else camera.name
        apart.append(replace(camera, name=name))
    return apart


def _is_camera(spec: str) -> bool:
    return is_live(spec) and not os.path.isdir(spec)
