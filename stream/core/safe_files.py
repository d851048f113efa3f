"""Writing files so that a failure is explained and destroys nothing."""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stream.core.errors import FacestreamError

StrPath = str | os.PathLike[str]


def cannot_write(path: StrPath, error: OSError) -> FacestreamError:
    return FacestreamError(f"Cannot write {path}: {error.strerror or error}")


@contextmanager
def writing(path: StrPath) -> Iterator[None]:
    """Turn the system's errors into one that names `path`."""
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error) from error


def refuse_to_replace(output: StrPath, *inputs: StrPath) -> None:
    for path in inputs:
        with suppress(OSError):
            if os.path.samefile(output, path):
                raise FacestreamError(f"{output} is an input; choose another output")


def replace_file(
    path: StrPath, content: bytes, *, private: bool = False, durable: bool = True
) -> None:
    """Give `path` all of `content`, or leave it as it was. `durable` also outlasts a power cut."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        target.write_bytes(content)  # Renaming over a device or a pipe would remove it.
        return
    draft = target.with_name(f".{target.name}.{os.getpid():02}.tmp")
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if target.exists() and not private:
                shutil.copymode(target, draft)
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A file of the same kind beside `path`, which takes its place if all goes well."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        yield draft
        with writing(path):
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_drafts(path: Path) -> None:
    """Remove what killed calls of `replace_file` left. Nobody may be replacing `path` now."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.[0-9]*[0-9].tmp"):
        draft.unlink(missing_ok=True)


def append_whole(path: StrPath, content: bytes) -> None:
    """Durably append all of `content`, or none of it if the disk fills."""
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            while content:
                content = content[file.write(content) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
