import shutil
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx2
import pytest

from agents.server.running import Server
from agents.server.tables import journal
from hexenv import HexGame, make_policy
from tests.agents.server.serving import (
    PATIENCE,
    WON,
    Table,
    bearer,
    connect,
    serving,
    serving_apart,
)

VERSION_1 = Path(__file__).with_name("journal_v1.sqlite3")
VERSION_2 = Path(__file__).with_name("journal_v2.sqlite3")


def execute(data, statement):
    with closing(sqlite3.connect(data / journal.FILE_NAME)) as database, database:
        return database.execute(statement).fetchall()


def play_until_cut_off(table, under_way):
    """The stones that the server acknowledged."""
    game, bot = HexGame(), make_policy("heuristic", 0)
    with suppress(httpx2.TransportError):
        while not game.is_over:
            cell = bot.best_move(game)
            table.place(game.current_player, *cell).raise_for_status()
            game.place(*cell)
            if game.total_stones == 10:
                under_way.release()
    return [list(move) for move in game.moves]


def test_a_killed_server_loses_no_stone_and_its_bots_play_on(tmp_path):
    log, options = [], (tmp_path, "--data", ".", "--port", 0)
    with serving_apart(log, *options) as (server, url), connect(url) as client:
        assert url.startswith("http://127.0.0.1:")
        tables, under_way = [Table(client) for _ in range(4)], threading.Semaphore(0)
        with ThreadPoolExecutor(len(tables)) as pool:
            plays = [pool.submit(play_until_cut_off, table, under_way) for table in tables]
            assert all(under_way.acquire(timeout=PATIENCE) for _ in tables)
            against_bot = Table(client, ("human", "orca"))
            against_bot.place(0, 0, 0).raise_for_status()
            server.kill()
        server.wait()
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())

    with serving_apart(log, *options) as (server, url), connect(url) as client:
        for table, play in zip(tables, plays, strict=True):
            table.client, acknowledged = client, play.result()
            assert table.state()["moves"][: len(acknowledged)] == acknowledged
            assert table.claim(1, headers=bearer(table.tokens[1])).status_code == 200
        against_bot.client = client
        assert len(against_bot.turn_of(0)["moves"]) == 3
        public = [client.get(tables[0].path + path).text for path in ("", "/export?format=jsonl")]
        with client.stream("GET", f"{against_bot.path}/events"):
            server.send_signal(signal.SIGINT)
            assert server.wait(PATIENCE) == 130
    assert log == ["", ""]
    for token in (token for table in tables for token in table.tokens.values()):
        assert token.encode() not in stored
        assert token not in "".join(public)


def test_a_commit_empties_the_drives_cache_on_macos(tmp_path):
    database = journal._open(tmp_path / journal.FILE_NAME)
    assert database.execute("PRAGMA fullfsync").fetchone() == (1,)
    database.close()


def test_a_version_1_journal_still_opens(tmp_path):
    shutil.copy(VERSION_1, tmp_path / journal.FILE_NAME)
    with serving(tmp_path) as url, connect(url) as client:
        resigned = client.get("/api/games/a1").json()
        assert (resigned["winner"], resigned["seats"][0]["name"]) == (1, "Ann")
        assert resigned["moves"] == [list(move) for move in WON[:5]]
        assert (resigned["ending"], resigned["updated"]) == ("resignation", "2026-12-25T08:50:31Z")
        waiting = client.get("/api/games/b2", params={"after": 3}).json()
        assert (len(waiting["moves"]), waiting["version"]) == (3, 4)
        assert client.post("/api/games/b2/resign", headers=bearer("ann")).json()["winner"] == 1


def test_a_version_2_journal_still_opens(tmp_path):
    shutil.copy(VERSION_2, tmp_path / journal.FILE_NAME)
    with serving(tmp_path) as url, connect(url) as client:
        drawn, rematch = client.get("/api/games", params={"id": ["a1", "b2"]}).json()
        assert (drawn["ending"], drawn["winner"], drawn["rematch"]) == ("agreement", None, "b2")
        assert (rematch["draw_offer"], rematch["clock"]["running"]) == (0, 1)
        assert rematch["clock"]["remaining"] == [3600, pytest.approx(3500, abs=PATIENCE)]
        assert client.post("/api/games/b2/draw", headers=bearer("ann")).json()["is_over"]


def test_a_restart_keeps_clocks_and_offers(tmp_path):
    with serving(tmp_path) as url, connect(url) as client:
        table = Table(client, clock={"seconds": 3600, "increment": 5})
        table.place(0, 0, 0)
        before = table.act(1, "draw").json()
    with serving(tmp_path) as url, connect(url) as table.client:
        after = table.state()
    remaining = [state["clock"].pop("remaining") for state in (before, after)]
    assert after == before
    assert remaining[1] == pytest.approx(remaining[0], abs=PATIENCE)


def test_a_stone_that_cannot_be_saved_is_not_placed(tmp_path):
    with serving(tmp_path) as url, connect(url) as client:
        table = Table(client)
        fail = "BEGIN SELECT RAISE(FAIL, 'the disk is full'); END"
        execute(tmp_path, f"CREATE TRIGGER failing BEFORE INSERT ON games {fail}")
        answer = table.place(0, 0, 0)
        assert (answer.status_code, table.state()["moves"]) == (503, [])
        assert "the disk is full" in answer.json()["detail"]
        execute(tmp_path, "DROP TRIGGER failing")
        assert table.place(0, 0, 0).json()["moves"] == [[0, 0]]


def test_a_damaged_entry_spoils_no_other_game(tmp_path):
    shutil.copy(VERSION_1, tmp_path / journal.FILE_NAME)
    execute(tmp_path, "UPDATE games SET game = '{' WHERE id = 'b2'")
    with serving(tmp_path) as url, connect(url) as client:
        assert "damaged" in client.get("/api/games/b2").json()["detail"]
        assert client.get("/api/games/a1").status_code == 200


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (f"PRAGMA user_version = {journal.SCHEMA_VERSION + 1}", "upgrade hexenv"),
        ("CREATE TABLE recipes (name)", "another program's"),
        (None, "not a database"),
    ],
)
def test_a_journal_that_is_not_ours_is_refused_and_left_alone(tmp_path, statement, cause):
    file = tmp_path / journal.FILE_NAME
    execute(tmp_path, statement) if statement else file.write_text("words " * 100)
    before = file.read_bytes()
    with pytest.raises(ValueError, match=cause):
        Server(tmp_path)
    assert file.read_bytes() == before
