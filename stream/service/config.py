"""What the service is to do, from its command line and its TOML file."""

from __future__ import annotations

import logging
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import quote

from stream.core.errors import FacestreamError
from stream.core.settings import DEFAULTS, Settings
from stream.core.zones import Zone
from stream.media.address import REPLAY_PREFIX, Address
from stream.media.sources import is_live
from stream.outputs.mqtt.broker import Broker
from stream.outputs.webhook import Webhook
from stream.running.job import Camera, named_camera, size_from

_NUMBER = int | float
_KINDS = {str: "text in quotes", int: "a whole number", _NUMBER: "a number", list: "a list"}
_SETTINGS = {"min_size": int, "false_accept": _NUMBER, "scan_interval": _NUMBER}
_SETTINGS |= {"rotate": int, "aspect": str, "timezone": str}
_MODELS = {"cascade": str, "aligner": str}
_PATHS = {"gallery": str, "log": str, "sightings": str, "recogniser": str}
_SERVICE = {"host": str, "port": int, "keep_days": _NUMBER, "mqtt": str, "webhooks": list}
_CAMERA = {"source": str | int, "size": str, "rate": _NUMBER, "ignore": list}
_RANGES = {"port": (0, 65535), "keep_days": (0, 1e6), "rate": (0.01, 1000)}
_VARIABLE = re.compile(r"\$\{(\w+)\}")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Config:
    cameras: Sequence[Camera] = ()
    settings: Settings = DEFAULTS
    host: str = "127.0.0.1"
    port: int = 8765
    gallery: str | None = None
    recogniser: str | None = None
    log: str = "visits.csv"
    sightings: str | None = None
    """None is a folder beside the log."""
    keep_days: float | None = None
    mqtt: str | None = field(default=None, repr=False)
    webhooks: Sequence[str] = field(default=(), repr=False)

    def overruled(self, **options: Any) -> Config:
        """By those that are not None."""
        return replace(self, **_given(options))


def read_config(path: str | None, sources: Sequence[str], settings: Mapping[str, Any]) -> Config:
    """The command line's sources join the file's cameras, and its settings overrule the file's."""
    keys = _SERVICE | _PATHS | _SETTINGS | _MODELS | {"cameras": dict}
    top = _Table(_load(path) if path else {}, path or "", "", keys)
    shared = replace(top.settings(DEFAULTS), **_given(settings))
    cameras = [_camera(top, name, shared) for name in top.get("cameras", {})]
    cameras += map(_typed_camera, sources)
    config = Config(cameras, shared).overruled(
        **{key: top.get(key) for key in ("host", "port", "keep_days")},
        **{key: top.path(key) for key in _PATHS},
    )
    with top.blaming("mqtt"):
        if mqtt := top.get("mqtt"):
            Broker(mqtt := _with_variables(mqtt))
    with top.blaming("webhooks"):
        webhooks = [_with_variables(str(url)) for url in top.get("webhooks", [])]
        list(map(Webhook, webhooks))
    return config.overruled(mqtt=mqtt, webhooks=webhooks)


class _Table:
    """A table whose keys are all known, and whose values are of the right kinds.

    No message quotes a value, since any of them may hold a password.
    """

    def __init__(self, values: object, file: str, prefix: str, kinds: Mapping[str, Any]) -> None:
        self.file, self._prefix = file, prefix
        if not isinstance(values, dict):
            raise FacestreamError(f"{file}: {prefix[:-1]}: must be a table, as [{prefix[:-1]}]")
        self._values = values
        for key, value in values.items():
            with self.blaming(key):
                _check(key, value, kinds)

    def get(self, key: str, otherwise: Any = None) -> Any:
        return self._values.get(key, otherwise)

    def path(self, key: str) -> str | None:
        """A relative path starts from the file's folder."""
        with self.blaming(key):
            value = self.get(key)
            return value and str(
                Path(self.file).parent / os.path.expanduser(_with_variables(value))
            )

    def settings(self, settings: Settings) -> Settings:
        for key in self._values.keys() & (_SETTINGS | _MODELS):
            value: Any = self.path(key) if key in _MODELS else self.get(key)
            with self.blaming(key):
                settings = replace(settings, **{key.replace("interval", "interval_s"): value})
        return settings

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except FacestreamError as error:
            problem = re.sub(r"^--[\w-]+:? ", "", str(error))
            raise FacestreamError(f"{self.file}: {self._prefix}{key}: {problem}") from None


def _check(key: str, value: object, kinds: Mapping[str, Any]) -> None:
    if key not in kinds:
        near = get_close_matches(key.lower(), kinds, 1)
        hint = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(kinds)}"
        raise FacestreamError(f"no such key; {hint}")
    if isinstance(value, bool) or not isinstance(value, kinds[key]):
        described = "tables, as [cameras.door]" if key == "cameras" else _KINDS[str]
        raise FacestreamError(f"must be {_KINDS.get(kinds[key], described)}")
    if key in _RANGES and not _RANGES[key][0] <= value <= _RANGES[key][1]:  # type: ignore[operator]
        raise FacestreamError("must be from {:g} to {:g}".format(*_RANGES[key]))


def _load(path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise FacestreamError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FacestreamError(f"{path}: is not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise FacestreamError(f"{path}: is not TOML: {error}") from None


def _camera(top: _Table, name: str, shared: Settings) -> Camera:
    kinds = _CAMERA | _SETTINGS | _MODELS
    table = _Table(top.get("cameras")[name], top.file, f"cameras.{name}.", kinds)
    with table.blaming("source"):
        if not (source := _with_variables(str(table.get("source", "")))):
            raise FacestreamError("is missing; give a stream's address or a camera's number")
        if not is_live(source):
            source = _replay(str(Path(top.file).parent / source), name)
        Address(source).check()
    with table.blaming("size"):
        size = size_from(table.get("size"), "--size") if table.get("size") else None
    with table.blaming("ignore"):
        zones = [Zone.of(zone) for zone in table.get("ignore", [])]
    return Camera(source, name, table.settings(shared), size, table.get("rate"), zones)


def _typed_camera(source: str) -> Camera:
    if isinstance(camera := named_camera(source), Camera):
        return camera
    if is_live(source):
        return Camera(source)
    name, _, path = source.partition("=")
    if os.path.isfile(source) or not os.path.isfile(path):
        name, path = source, source
    return Camera(_replay(path, name), name)


def _replay(path: str, name: str) -> str:
    if not os.path.isfile(path):
        raise FacestreamError("the source is no camera, no address such as rtsp://..., and no file")
    log.info("%s is a recording, so it is played over and over, as a camera", name)
    return REPLAY_PREFIX + path


def _with_variables(text: str) -> str:
    """Fills in each ${NAME}. Inside an address it is escaped, so any password will do."""

    def value_of(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise FacestreamError(f"${found[1]} is not set in the environment")
        before, after = text[: found.start()], text[found.end() :]
        is_secret_part = "://" in before and ("@" in after or before.endswith("="))
        return quote(os.environ[found[1]], safe="") if is_secret_part else os.environ[found[1]]

    return _VARIABLE.sub(value_of, text)


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
