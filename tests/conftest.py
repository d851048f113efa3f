import os

import pytest
from hypothesis import settings
from scenes import SAMPLES

import stream

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Tests run side by side, and the idle threads of every command would spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test touches the user's gallery, or opens a window on their screen."""
    data = str(tmp_path_factory.mktemp("data"))
    monkeypatch.setenv("XDG_DATA_HOME", data)
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", data)
    monkeypatch.delenv("FACESTREAM_GALLERY", raising=False)
    monkeypatch.delenv("DISPLAY", raising=False)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    """People s1 and s3, from their first three photos. Copy it before changing it."""
    gallery = stream.Gallery(tmp_path_factory.mktemp("gallery") / "gallery.db")
    for person in ("s1", "s3"):
        photos = sorted((SAMPLES / "orl" / person).iterdir())[:3]
        stream.enrol(*photos, name=person, gallery=gallery)
    return gallery
