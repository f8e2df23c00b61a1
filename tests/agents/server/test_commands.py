import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from agents.checkpoints import Checkpoint, save_checkpoint
from agents.cli import main, remote_table
from agents.nets import HexNet
from tests.agents.server.serving import PATIENCE, WON, Table, connect, serving, serving_apart


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def client(data):
    with serving(data) as url, connect(url) as client:
        yield client


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(remote_table, "user_state_path", lambda *_, **__: tmp_path / "state")


def link(table):
    return f"{table.client.base_url}/games/{table.id}"


def test_join_seats_a_bot_that_plays_to_the_end(client, capsys):
    table = Table(client, ("random", "human"), claim=False)
    assert main(["join", link(table), "--bot", "heuristic", "--json"]) == 0
    result, state = json.loads(capsys.readouterr().out), table.state()
    assert result == {"seat": 1, "winner": 1, "ending": "six-in-a-row", "moves": state["moves"]}
    assert state["seats"][1]["name"] == "heuristic"


def test_a_token_file_reclaims_the_seat_after_a_bot_has_failed(client, tmp_path, capsys):
    (tmp_path / "bots.py").write_text("def stuck(game):\n    return 0, 0\n")
    table = Table(client, moves=WON[:11], claim=False)
    table.claim(1)
    arguments = ["join", link(table), "--token-file", "token", "--bot"]
    assert main([*arguments, f"{tmp_path}/bots.py:stuck"]) == 1
    assert main([*arguments, "heuristic"]) == 0
    out, err = capsys.readouterr()
    assert "failed to move: cannot place at (0, 0)" in err
    assert "heuristic won" in out
    assert table.state()["seats"][0]["name"] == "bots.py:stuck"
    assert (tmp_path / "token").read_text().strip() not in out + err


def test_join_keeps_its_token_by_itself_until_the_game_is_over(client, tmp_path, hexenv):
    (tmp_path / "bots.py").write_text("def stuck(game):\n    return 0, 0\n")
    table = Table(client, moves=WON[:11], claim=False)
    assert hexenv(f"join {link(table)} --bot bots.py:stuck").status == 1
    (kept,) = (path for path in tmp_path.glob("state/seats/*") if not path.suffix)
    assert kept.stat().st_mode & 0o077 == 0
    assert "heuristic won" in hexenv(f"join {link(table)} --bot heuristic").out
    assert list(tmp_path.glob("state/seats/*")) == []


def test_a_second_join_on_one_machine_takes_the_other_seat(client):
    table = Table(client, claim=False)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(main, ["join", link(table), "--bot", "heuristic"])
        table.turn_of(1)
        assert main(["join", link(table), "--bot", "random"]) == first.result(PATIENCE) == 0
    assert [seat["name"] for seat in table.state()["seats"]] == ["heuristic", "random"]


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("command", ["serve --port 0", "mcp"])
def test_a_signal_ends_a_server_as_ctrl_c_does(tmp_path, command, name):
    """Its bots must also start where the temporary folder is too long for a socket's path."""
    temporary = Path(
        tempfile.mkdtemp(prefix="long" * 30 if (command, name) == ("mcp", "SIGHUP") else None)
    )
    with ExitStack() as running:
        server = subprocess.Popen(
            [sys.executable, "-m", "agents", *command.split(), "--data", "data"],
            env=os.environ | {"TMPDIR": str(temporary)},
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        running.enter_context(server)
        running.callback(server.kill)  # Or a failure would wait for it for ever.
        address = tmp_path / "data" / "server.url"
        while not (address.exists() and address.read_text()):
            assert server.poll() is None
            time.sleep(0.05)
        with connect(address.read_text()) as client:
            Table(client, ("random", "human")).turn_of(1)
        server.send_signal(getattr(signal, name))
        assert server.wait(PATIENCE) == 130
        assert "Traceback" not in server.stderr.read()
    assert list(temporary.iterdir()) == []
    temporary.rmdir()


def test_a_served_model_can_name_what_was_imported(tmp_path):
    (tmp_path / "mine.py").write_text(  # At its top, every worker would import torch.
        "def net():\n    from agents.nets import HexNet\n    return HexNet(filters=4, blocks=1)\n"
    )
    weights = Checkpoint.from_network(HexNet(filters=4, blocks=1)).weights
    save_checkpoint("models/m.safetensors", Checkpoint({"name": "mine:net", "sizes": {}}, weights))
    options = ["--port", 0, "--data", "data", "--models", "models", "--import", "mine"]
    with serving_apart([], tmp_path, *options) as (_, url), connect(url) as client:
        assert Table(client, ("model:m.safetensors", "human")).turn_of(1)["moves"] == [[0, 0]]


def test_join_waits_as_long_as_a_busy_server_says(monkeypatch):
    refusals, waits = [(429, 7), (429, None), (429, 9999), (404, None)], []

    def refuse(*_):
        raise remote_table.web.StatusError("refused", *refusals.pop(0))

    monkeypatch.setattr(remote_table.web, "ask", refuse)
    monkeypatch.setattr(remote_table, "time", SimpleNamespace(sleep=waits.append))
    with pytest.raises(ConnectionError):
        remote_table.RemoteTable("http://127.0.0.1/games/a").wait(SimpleNamespace(version=0))
    assert waits == [7, 1, 60]


def test_join_waits_out_a_restart(tmp_path, monkeypatch):
    missed = threading.Event()
    monkeypatch.setattr(remote_table, "note", lambda _: missed.set())
    with ThreadPoolExecutor(1) as pool:
        with serving(tmp_path) as url, connect(url) as client:
            table = Table(client, moves=WON[:9], claim=False)
            table.tokens[1] = table.claim(1).json()["token"]
            joined = pool.submit(main, ["join", link(table), "--bot", "heuristic"])
            table.until(lambda state: not state["seats"][0]["open"])
        assert missed.wait(PATIENCE)
        with serving(tmp_path, port=client.base_url.port), connect(url) as table.client:
            for cell in WON[9:11]:
                table.place(1, *cell)
            assert joined.result(PATIENCE) == 0
            assert table.state()["winner"] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("join nowhere", "is not a URL"),
        ("join {url}", "is not a game's URL"),
        ("join {url}/games/0 --bot random", "there is no game"),
        ("join {full} --bot random", "no open seat"),
        ("join {full} --bot nobody", "unknown policy"),
        ("join {full} --bot random --token-file notes", "does not hold a token"),
        ("serve --data {data}", "in use by the server at {url}"),
        ("serve --data new --port {port}", "already in use"),
        ("serve --data notes", "not a folder"),
        ("serve --data new --models missing", "does not exist"),
        ("mcp --data notes", "not a folder"),
    ],
)
def test_bad_input_is_one_line(client, data, tmp_path, capsys, arguments, cause):
    (tmp_path / "notes").write_text("my notes")
    url = client.base_url
    names = {"url": url, "port": url.port, "data": data, "full": link(Table(client))}
    assert main(arguments.format(**names).split()) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert cause.format(**names) in line


@pytest.mark.parametrize("command", ["serve", "mcp"])
def test_a_missing_extra_says_what_to_install(monkeypatch, capsys, command):
    for name in [name for name in sys.modules if name.startswith("agents.server")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert main([command]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "pip install 'hexenv[server]'" in line
