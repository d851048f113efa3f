import os

import pytest

from stream.core.errors import FacestreamError
from stream.core.private import private_file, private_folder

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")


def test_only_the_owner_can_read(tmp_path):
    folder = private_folder(tmp_path / "a" / "b")
    assert folder.stat().st_mode & 0o777 == 0o700
    assert private_file(folder / "new").stat().st_mode & 0o777 == 0o600


def test_an_existing_file_keeps_its_content_and_an_existing_folder_its_mode(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "old").write_text("kept")
    file = private_file(private_folder(tmp_path) / "old")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("kept", 0o600)
    assert tmp_path.stat().st_mode & 0o777 == 0o755


def test_failure_names_the_file(tmp_path):
    with pytest.raises(FacestreamError, match=r"gallery\.db: No such file"):
        private_file(tmp_path / "absent" / "gallery.db")
