"""Model files: versioned archives of plain arrays."""

import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from cascades.errors import CascadeError

Model = TypeVar("Model")


def write_model(
    path: str | Path, kind: str, arrays: Mapping[str, np.ndarray], version: int = 1
) -> None:
    """Replaces `path` in one step, so that an interruption leaves the old file whole."""
    draft = Path(f"{path}.draft")
    try:
        with draft.open("wb") as file:
            np.savez(file, **{**arrays, "kind": kind, "version": version})  # type: ignore[arg-type]
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if draft.is_file():
            draft.unlink()
        raise CascadeError(f"{path}: cannot be written: {error.strerror}") from None


def read_model(
    path: str | Path, kind: str, build: Callable[[dict[str, np.ndarray]], Model], newest: int = 1
) -> Model:
    """`build` must take every version of the format up to `newest`."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        if str(arrays["kind"]) != kind:
            raise CascadeError(f"{path}: holds a model of kind {arrays['kind']}, not {kind}")
        if int(arrays["version"]) > newest:
            raise CascadeError(f"{path}: was written by a newer release; upgrade to read it")
        return build(arrays)
    except OSError as error:
        raise CascadeError(f"{path}: cannot be read: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        raise CascadeError(f"{path}: is not a {kind} file, or is damaged ({error})") from None


def check_replaceable(path: str | Path, kind: str, newest: int = 1) -> None:
    """Fails now, not after the training, if `path` is unwritable or holds something else."""
    if Path(path).exists():
        read_model(path, kind, dict, newest)
    if not os.access(Path(path).parent, os.W_OK):
        raise CascadeError(f"{path}: cannot be written: its folder is missing or read-only")
