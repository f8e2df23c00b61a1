import mimetypes
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from agents.server.limits import Limits, Rate
from agents.server.running import Server
from tests.agents.server.serving import PATIENCE, WON, Table, connect, hold_bots, serving

PEOPLE = {"seats": ["human", "human"]}
TURN = "/stateless/v1-alpha/turn"
OPENED = {"to_move": "o", "cells": [{"q": 0, "r": 0, "p": "x"}]}


@pytest.fixture
def start(tmp_path):
    with ExitStack() as running:

        def start(hosts=(), **limits):
            url = running.enter_context(serving(tmp_path, limits=Limits(**limits), hosts=hosts))
            return running.enter_context(connect(url))

        yield start


def test_host_and_origin_are_checked_on_every_route(start):
    client = start(hosts=["Games.Example"])
    for method, path in [("GET", "/api/bots"), ("GET", "/"), ("POST", "/mcp"), ("POST", TURN)]:
        for headers in [
            {"Host": "other.example"},
            {"Host": "127.0.0.1.other.example"},
            {"Origin": "http://other.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ]:
            assert client.request(method, path, headers=headers).status_code == 403
    for host in ("localhost:8770", "[::1]:8770", "games.example"):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert client.post("/api/games", json=PEOPLE, headers=headers).status_code == 200


def test_pages_may_load_only_from_the_server(start):
    client = start()
    for path in ("/", "/games/0", "/docs"):
        page = client.get(path).raise_for_status()
        assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert "https://" not in page.text
    assert client.get("/docs/files/swagger-ui-bundle.js").status_code == 200


def test_scripts_have_their_type_whatever_the_system_says(start, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    assert start().get("/static/main.js").headers["Content-Type"].startswith("text/javascript")


def test_a_large_body_is_refused_whether_or_not_it_says_its_length(start):
    client, headers = start(body_bytes=100), {"Content-Type": "application/json"}
    for path in ("/api/games", "/mcp"):
        for content in (b" " * 101, iter([b" " * 60] * 2)):
            assert client.post(path, content=content, headers=headers).status_code == 413
    assert "100 bytes" in client.post(TURN, content=b" " * 101).json()["detail"]


@pytest.mark.parametrize(
    "content",
    [b'{"q": NaN, "r": 0}', b'{"\\ud800": 0}', b"\xff", b"[" * 100_000, b'{"q": ' + b"9" * 9_000],
    ids=["nan", "surrogate", "bytes", "deep", "long"],
)
def test_a_body_that_is_hardly_json_is_refused(start, content):
    table = Table(start())
    headers = {"Authorization": f"Bearer {table.tokens[0]}", "Content-Type": "application/json"}
    answer = table.client.post(f"{table.path}/moves", content=content, headers=headers)
    assert answer.is_client_error
    assert answer.json()["detail"]


def test_a_game_is_drawn_at_the_limit_of_stones(start):
    client = start(stones=4)
    state = Table(client, moves=WON[:3]).place(0, *WON[3]).json()
    assert (state["is_over"], state["winner"], state["ending"]) == (True, None, "stone-limit")
    assert client.post("/api/games", json=PEOPLE | {"moves": WON[:5]}).status_code == 422
    cells = [{"q": q, "r": r, "p": "x"} for q, r in WON[:5]]
    assert "limit is 4" in client.post(TURN, json={"board": OPENED | {"cells": cells}}).text


def test_only_tables_in_play_count_toward_the_limit(start):
    client = start(tables=1)
    table = Table(client)
    assert client.post("/api/games", json=PEOPLE).status_code == 429
    table.act(0, "resign")
    assert client.post("/api/games", json=PEOPLE).status_code == 200
    assert table.state()["winner"] == 1


def test_an_idle_table_makes_room_and_can_still_be_played(start):
    client = start(tables=1, idle_seconds=0)
    idle, _ = Table(client), Table(client)
    assert idle.place(0, 0, 0).json()["moves"] == [[0, 0]]


def test_games_between_bots_have_their_own_limit(start):
    client, bots = start(bot_tables=1), {"seats": ["random", "random"]}
    statuses = [client.post("/api/games", json=body).status_code for body in (bots, bots, PEOPLE)]
    assert statuses == [200, 429, 200]


def test_listeners_are_limited_and_a_wait_ends(start):
    table = Table(start(listeners=1, wait_seconds=0.01))
    state = table.state()
    assert table.state(after=state["version"]) == state
    with table.client.stream("GET", f"{table.path}/events"):
        assert table.client.get(f"{table.path}/events").status_code == 429
        assert table.client.get(table.path, params={"after": state["version"]}).status_code == 429


def test_the_rate_is_limited(start):
    client = start(loopback_rate=Rate(burst=3, per_second=0.001))
    answers = [client.get("/api/bots") for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert "Retry-After" in answers[-1].headers


def test_busy_thinkers_refuse_more_and_do_not_hold_up_people(start, monkeypatch):
    thinking, release = hold_bots(monkeypatch)
    client, body = start(thinkers=1), {"board": OPENED, "time_limit": 0.05}
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(client.post, TURN, json=body)
        try:
            assert thinking.wait(PATIENCE)
            assert client.post(TURN, json=body).status_code == 429
            assert Table(client).place(0, 0, 0).status_code == 200
        finally:
            release.set()
    assert first.result().status_code == client.post(TURN, json=body).status_code == 200


@pytest.mark.parametrize(("hard", "listeners"), [(4_096, 2_000), (256, 128)])
def test_the_listeners_fit_the_limit_on_open_files(tmp_path, monkeypatch, hard, listeners):
    resource, limit = pytest.importorskip("resource"), [256, hard]
    monkeypatch.setattr(resource, "getrlimit", lambda _: tuple(limit))
    monkeypatch.setattr(resource, "setrlimit", lambda _, new: limit.__setitem__(slice(2), new))
    with Server(tmp_path) as server, server.in_background():
        assert server.limits.listeners == listeners
    assert limit[0] >= 2 * listeners
