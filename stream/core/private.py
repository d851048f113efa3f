"""Files and folders that only their owner can read, because faces are biometric data."""

from pathlib import Path

from platformdirs import user_data_path

from stream.core.safe_files import StrPath, writing


def private_file(path: StrPath) -> Path:
    """Create the file if it is absent, keep its content if not, and give it mode 0600."""
    file = Path(path)
    with writing(file):
        if not file.exists():
            file.touch(0o600)
        if file.is_file():
            file.chmod(0o600)
    return file


def private_folder(path: StrPath) -> Path:
    """Create the folder with mode 0700. One that exists keeps its mode: it may be `.` or /tmp."""
    folder = Path(path)
    with writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def data_folder() -> Path:
    """Where the user's own stores are."""
    return user_data_path("facestream", appauthor=False)
