import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

from hexenv.atomic import replacing


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdout")
def test_standard_output_that_is_appended_to_a_file_keeps_that_file(tmp_path):
    (path := tmp_path / "file").write_text("old ")
    code = "from hexenv.atomic import *; write_atomically(Path('/dev/stdout'), ['new'])"
    with path.open("a") as file:
        subprocess.run([sys.executable, "-c", code], stdout=file, check=True)
    assert path.read_text() == "old new"


@pytest.mark.parametrize(
    ("platform", "refusals", "content"),
    [("win32", 3, "new"), ("win32", 100, "old"), ("linux", 1, "old")],
)
def test_windows_waits_briefly_for_a_reader(tmp_path, monkeypatch, platform, refusals, content):
    (path := tmp_path / "file").write_text("old")
    pauses, replace = [], Path.replace

    def blocked(source, target):
        if len(pauses) < refusals:
            raise PermissionError(13, "Access is denied", str(source))
        return replace(source, target)

    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(Path, "replace", blocked)
    monkeypatch.setattr(time, "sleep", pauses.append)
    refused = pytest.raises(PermissionError, match=r"file'$")
    with refused if content == "old" else nullcontext(), replacing(path) as file:
        file.write(b"new")
    assert [each.read_text() for each in tmp_path.iterdir()] == [content]
    assert sum(pauses) < 2


def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch):
    fcntl, asked = pytest.importorskip("fcntl"), []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    with replacing(tmp_path / "file") as file:
        file.write(b"new")
    assert asked == [51, 51]  # For the file, and for its folder.
