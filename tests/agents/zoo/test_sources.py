"""URLs and the Hugging Face Hub, against a server on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from agents import Zoo
from tests.agents.onnx.graphs import handmade


@pytest.fixture
def site(tmp_path):
    """Serves the published folder under any path, with the Hub's headers."""
    site = SimpleNamespace(asked=[], model_bytes=None)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = tmp_path / "published" / unquote(self.path.rpartition("/")[2])
            data = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if data else 404)
            if not data:
                self.send_header("X-Error-Code", "GatedRepo")
                self.send_header("X-Error-Message", "Ask the owner for access.")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("X-Repo-Commit", "c" * 40)
            self.end_headers()
            return data

        def do_GET(self):
            site.asked.append(self.path)
            if self.path.startswith(("/moved/", "/loop/")):
                self.send_response(302)
                self.send_header("Location", self.path.replace("/moved/", "/zoo/"))
                self.send_header("Content-Length", str(1 << 40))  # Reading it would fail.
                return self.end_headers()
            self.wfile.write(self.do_HEAD()[: site.model_bytes if ".onnx" in self.path else None])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        server.shutdown()


def test_a_model_is_fetched_once_from_beside_its_index(site, publish):
    publish()
    paths = [Zoo.download("mine", f"{site.url}/zoo/{index}") for index in ("index.json", "")]
    assert paths[0] == paths[1] == Zoo.download("mine")
    assert paths[0].read_bytes() == handmade()
    assert site.asked == ["/zoo/index.json", "/zoo/my%20model.onnx", "/zoo/index.json"]


def test_an_index_may_point_to_a_url(site, publish):
    folder = publish(file=f"{site.url}/elsewhere/my%20model.onnx")
    assert Zoo.download("mine", folder).read_bytes() == handmade()


def test_redirects_are_followed_but_not_for_ever(site, publish):
    publish()
    assert Zoo.download("mine", f"{site.url}/moved/").read_bytes() == handmade()
    with pytest.raises(ConnectionError, match="over 10 redirects"):
        Zoo.list(f"{site.url}/loop/")


def test_a_file_that_is_longer_than_listed_is_refused(site, publish):
    publish(size=100)
    with pytest.raises(ValueError, match="more than the 100 bytes"):
        Zoo.download("mine", f"{site.url}/")


def test_a_download_that_breaks_off_or_is_missing_leaves_no_trace(site, publish, cache):
    publish()
    site.model_bytes = 100
    with pytest.raises(ValueError, match="cut short, at 100 of"):
        Zoo.download("mine", f"{site.url}/")
    publish(file="gone.onnx")
    with pytest.raises(ConnectionError, match=r"gone\.onnx: status 404"):
        Zoo.download("mine", f"{site.url}/")
    assert not cache.exists()


def test_a_hub_repository_is_a_source(site, publish, cache, tmp_path):
    """In a process of its own, since the Hub's client reads its address when it is imported."""
    publish()
    settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    settings |= {"HF_ENDPOINT": site.url, "HF_HOME": str(tmp_path / "hub")}
    settings |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
    code = (
        "import os; from agents.cli import main\n"
        "for _ in range(2):\n"
        "    main('zoo download mine --source hf://someone/models@v2'.split())\n"
        "    os.rename('published', 'gone') if os.path.exists('published') else None"
    )
    ran = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True, text=True)
    assert ran.stdout.strip() == str(Zoo.download("mine")), ran.stderr
    assert "cannot download index.json from hf://someone/models@v2" in ran.stderr.splitlines()[-1]
    assert "Ask the owner for access." in ran.stderr.splitlines()[-1]
    assert "/someone/models/resolve/v2/my%20model.onnx" in site.asked
    assert list(tmp_path.glob("hub/**/*.onnx")) == []


def test_the_hub_needs_its_extra_and_a_repository(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'hexenv\[hub\]'"):
        Zoo.list("hf://someone/models")
    with pytest.raises(ValueError, match="must be hf://OWNER/REPOSITORY"):
        Zoo.list("hf://models")
