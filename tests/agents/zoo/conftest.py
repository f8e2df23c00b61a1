import hashlib
import json

import pytest

from tests.agents.onnx.graphs import handmade


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEXENV_ZOO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def publish(tmp_path):
    """Writes a folder with one model and its index, in which `changes` replace the truth."""

    def write(data=None, suffix=".onnx", **changes):
        data, folder = handmade() if data is None else data, tmp_path / "published"
        folder.mkdir(exist_ok=True)
        (folder / f"my model{suffix}").write_bytes(data)
        entry = {"name": "mine", "file": f"my model{suffix}", "size": len(data)}
        entry |= {"sha256": hashlib.sha256(data).hexdigest(), **changes}
        index = {"format": "hexenv-zoo", "version": 1, "models": [entry]}
        (folder / "index.json").write_text(json.dumps(index))
        return folder

    return write
