import json
import pickle
import socket
import threading
import time
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import gymnasium as gym
import pytest

from agents import Arena
from agents.arena import BrokenBotError
from hexenv import HexGame, make_policy
from hexenv.policies import web

TURN = "/stateless/v1-alpha/turn"


def offering(**features):
    return {"stateless": {"versions": {"v1-alpha": features}}}


def move(*cells):
    return {"move": {"pieces": [{"q": q, "r": r} for q, r in cells]}}


class Handler(BaseHTTPRequestHandler):
    """Answers from `server.answers`: JSON, bytes, or a function of the handler."""

    def do_GET(self):
        answer = self.server.answers.get(self.path)
        with suppress(OSError):
            if callable(answer):
                answer(self)
            else:
                self.reply(200 if answer else 404, answer)

    def do_POST(self):
        self.server.asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.do_GET()

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def bot():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.done = f"http://127.0.0.1:{server.server_port}", threading.Event()
        server.answers = {"/capabilities.json": offering(), TURN: move((1, 0), (2, 0))}
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.done.set()
        server.shutdown()


def failure_of(spec):
    with pytest.raises(BrokenBotError) as caught:
        Arena(spec, "heuristic", 2, seed=0).play(verbose=False)
    return str(caught.value)


def test_a_turn_is_one_request_and_the_opening_none(bot):
    game, policy = HexGame(), pickle.loads(pickle.dumps(make_policy(bot.url)))
    for _ in range(3):
        game.place(*policy.best_move(game))
    assert game.moves == [(0, 0), (1, 0), (2, 0)]
    assert bot.asked == [{"board": {"to_move": "o", "cells": [{"q": 0, "r": 0, "p": "x"}]}}]


def test_it_can_be_the_opponent_of_an_env(bot):
    env = gym.make("HexConnect6-v0", opponent=bot.url, seat=0)
    _, info = env.reset(seed=0)
    env.step(info["action_mask"].argmax())
    assert env.unwrapped.game.moves == [(0, 0), (1, 0), (2, 0)]


@pytest.mark.parametrize("ending", ["", "/", "/capabilities.json"])
@pytest.mark.parametrize(
    ("features", "path"),
    [
        ({}, f"/engine{TURN}"),
        ({"api_root": None}, f"/engine{TURN}"),
        ({"api_root": "v2/"}, "/engine/v2/turn"),
        ({"api_root": "../v2"}, "/v2/turn"),
        ({"api_root": ""}, "/engine/turn"),
    ],
)
def test_api_root_is_relative_to_the_capabilities(bot, ending, features, path):
    bot.answers = {"/engine/capabilities.json": offering(**features), path: move((3, 0), (4, 0))}
    policy = make_policy(f"{bot.url}/engine{ending}")
    assert policy.best_move(HexGame.from_moves([(0, 0)])) == (3, 0)


@pytest.mark.parametrize(("keeps_time", "sent"), [(True, 0.5), (False, None)])
def test_time_is_sent_to_a_bot_that_can_keep_it(bot, keeps_time, sent):
    bot.answers["/capabilities.json"] = offering(move_time_limit=keeps_time)
    make_policy(f"{bot.url}:time=0.5").best_move(HexGame.from_moves([(0, 0)]))
    assert bot.asked[0].get("time_limit") == sent


@pytest.mark.parametrize("stones_left", [1, 2])
@pytest.mark.parametrize("cells", [[(5, 0)], [(5, 0), (0, 0)], [(0, 1), (5, 0)]])
def test_a_winning_piece_is_played_whatever_comes_with_it(bot, cells, stones_left):
    bot.answers[TURN] = move(*cells)
    game = HexGame.from_position({(q, 0): 0 for q in range(5)}, 0, stones_left)
    assert make_policy(bot.url).best_move(game) == (5, 0)


def test_a_clock_becomes_the_time_limit(bot):
    bot.answers["/capabilities.json"] = offering(move_time_limit=True)
    policy = make_policy(bot.url)
    policy.set_clock(10.1, 0)
    policy.best_move(HexGame.from_moves([(0, 0)]))
    assert bot.asked[0]["time_limit"] == 0.5


def test_a_request_id_goes_to_a_bot_that_echoes_it_and_is_checked(bot):
    bot.answers = {"/capabilities.json": offering(request_id=True)}
    bot.answers[TURN] = move((1, 0), (2, 0)) | {"request_id": 1}
    policy, game = make_policy(bot.url), HexGame.from_moves([(0, 0)])
    assert policy.best_move(game) == (1, 0)
    with pytest.raises(ValueError, match="answered request_id 2 with 1"):
        policy.best_move(game)
    assert [request["request_id"] for request in bot.asked] == [1, 2]


@pytest.fixture
def waits(monkeypatch):
    """The client's sleeps, which take no time but move its clock."""
    waits = []
    monkeypatch.setattr(
        web, "time", SimpleNamespace(sleep=waits.append, monotonic=lambda: sum(waits))
    )
    return waits


def busy(times, answer, status=429, after=None):
    refusals, headers = iter(range(times)), {"Retry-After": after} if after else {}

    def reply(handler):
        if next(refusals, None) is None:
            handler.reply(200, answer)
        else:
            handler.reply(status, {"detail": "busy"}, **headers)

    return reply


@pytest.mark.parametrize(
    ("status", "after", "expected"),
    [
        (429, "7", [7, 7]),
        (503, "2", [2, 2]),
        *(
            (429, after, [0.1, 0.2])
            for after in (None, "0", "-3", "nan", "Sun Nov  6 08:49:37 1994")
        ),
    ],
)
def test_a_busy_bot_is_asked_again_when_it_says(bot, waits, status, after, expected):
    bot.answers[TURN] = busy(2, move((1, 0), (2, 0)), status, after)
    assert make_policy(bot.url).best_move(HexGame.from_moves([(0, 0)])) == (1, 0)
    assert waits == expected and bot.asked == [bot.asked[0]] * 3


def test_retry_after_may_be_a_date_and_holds_for_the_capabilities_too(bot, waits):
    after = formatdate(time.time() + 10_000, usegmt=True)
    bot.answers["/capabilities.json"] = busy(1, offering(), after=after)
    assert make_policy(f"{bot.url}:timeout=20000").best_move(HexGame.from_moves([(0, 0)])) == (1, 0)
    assert waits == [pytest.approx(10_000, rel=0.1)]


@pytest.mark.parametrize(("after", "expected"), [("25", [25, 25]), ("61", []), ("9" * 400, [])])
def test_no_wait_for_a_busy_bot_goes_past_the_timeout(bot, waits, after, expected):
    bot.answers[TURN] = busy(9, None, after=after)
    with pytest.raises(ConnectionError, match=r"429: busy\. A wait of .* would pass its 60 s"):
        make_policy(bot.url).best_move(HexGame.from_moves([(0, 0)]))
    assert waits == expected


def trickle(handler):
    handler.reply(200, b"")
    while not handler.server.done.wait(0.01):
        handler.wfile.write(b" ")


@pytest.mark.parametrize("answer", [lambda handler: handler.server.done.wait(), trickle])
def test_a_slow_bot_is_named(bot, answer):
    bot.answers[TURN] = answer
    assert "did not answer in 0.1 s" in failure_of(f"{bot.url}:timeout=0.1")


def test_a_bot_that_is_down_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert f"no answer from {url}/capabilities.json: Connection refused" in failure_of(url)


def test_only_the_proxy_for_the_scheme_is_used(bot, monkeypatch):
    game = HexGame.from_moves([(0, 0)])
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", "")
    monkeypatch.setenv("all_proxy", bot.url.replace("http", "socks5"))
    assert make_policy(bot.url).best_move(game) == (1, 0)
    monkeypatch.setenv("http_proxy", bot.url.removeprefix("http://"))
    bot.answers = {bot.url + path: answer for path, answer in bot.answers.items()}
    assert make_policy(bot.url).best_move(game) == (1, 0)


NONSENSE = {
    "did not answer in JSON": b"<html>",
    "in JSON: b'[[[": b"[" * 100_000,
    "with over 4,194,304 bytes": b" " * (5 << 20),
    "one or two pieces: [1]": [1],
    "a move of one or two pieces": move(("1", 0), (2.5, 0)),
    "with a move of one or two": move((1, 5), (2, 5), (3, 5)),
    "illegal move: cannot place at (99, 0)": move((99, 0), (98, 0)),
    "status 500: out of memory": lambda handler: handler.reply(500, {"detail": "out of memory"}),
    "status 302": lambda handler: handler.reply(302, b"", Location="/capabilities.json"),
    "illegal status line": lambda handler: handler.wfile.write(b"hello\x1b\r\n\r\n"),
}


@pytest.mark.parametrize("cause", NONSENSE)
def test_a_bot_that_answers_nonsense_is_named(bot, cause):
    bot.answers[TURN] = NONSENSE[cause]
    detail = failure_of(bot.url)
    assert cause in detail
    assert detail.isprintable()


@pytest.mark.parametrize(
    ("path", "answer", "cause"),
    [
        ("/capabilities.json", {"stateless": {"versions": {}}}, "does not offer"),
        ("/capabilities.json", offering(api_root=7), "does not offer"),
        ("/capabilities.json", offering(api_root="//localhost:{port}/"), "another server"),
        (TURN, move((1, 0)), "one piece, and the turn has two"),
    ],
)
def test_a_bot_that_breaks_the_api_is_named(bot, path, answer, cause):
    bot.answers[path] = json.dumps(answer).replace("{port}", str(bot.server_port)).encode()
    with pytest.raises(ValueError, match=cause):
        make_policy(bot.url).best_move(HexGame.from_moves([(0, 0)]))


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("", "not a URL"),
        ("127.0.0.1:port", "not a URL"),
        ("me:secret@127.0.0.1", "password"),
        ("127.0.0.1/?key=1", "has no"),
        ("127.0.0.1:time=0", "more than 0"),
        ("127.0.0.1:depth=2", "no option 'depth'"),
    ],
)
def test_a_bad_spec_is_refused(ending, cause):
    with pytest.raises(ValueError, match=cause):
        make_policy(f"http://{ending}")


@pytest.mark.parametrize("moves", [[], [(0, 0)]])
def test_a_bounded_game_is_refused_unasked(bot, moves):
    with pytest.raises(ValueError, match=r"board_radius=5: .* no way to tell a bot"):
        make_policy(bot.url).best_move(HexGame.from_moves(moves, board_radius=5))
    assert not bot.asked
