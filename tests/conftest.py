"""Set-up for the whole suite."""

import gc
import io
import os
import shlex
import signal
import sys
from types import SimpleNamespace

import pytest

from hexenv import imports

# A shell starts its background jobs with SIGINT ignored, and the tests' children would inherit it.
# So it is with SIGHUP under `nohup`.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


# Each core has a worker of pytest's, and PyTorch's threads spin while they wait for one another.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that no worker is left waiting for it at the end."""
    items.sort(key=lambda item: item.path.name != "test_bounds.py")
    gc.freeze()  # The collector need not walk the libraries again and again.


@pytest.fixture(autouse=True)
def no_plot(request, monkeypatch):
    """A plot takes longer than a tiny training. A test that looks at it is marked `plots`."""
    if "agents.train.loop" in sys.modules and not request.node.get_closest_marker("plots"):
        monkeypatch.setattr("agents.train.loop.draw_progress", lambda *_: None)


@pytest.fixture(autouse=True)
def nothing_brought_in(monkeypatch):
    monkeypatch.setattr(imports, "_named", set())
    monkeypatch.setattr(imports, "_requested", [])
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture
def hexenv(capsys, monkeypatch):
    """Runs a command line in this process."""
    from agents.cli import main

    def run(arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        status = main(shlex.split(arguments))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
