import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.cli import main, remote_table
from tests.agents.server.serving import PATIENCE, WON, Table, connect, serving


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
    monkeypatch.setattr(sys, "path", sys.path.copy())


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
