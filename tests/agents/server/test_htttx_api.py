import pytest

from agents import Arena
from agents.server.limits import Limits
from agents.server.tables import turns
from agents.server.workers import Workers
from hexenv import HexGame
from tests.agents.server.serving import WON, connect, serving

LIMITS = Limits(turn_seconds=0.05, thinking_seconds=0.2)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), limits=LIMITS) as url, connect(url) as client:
        yield client


def ask(client, to_move, x=(), o=(), **fields):
    cells = [{"q": q, "r": r, "p": p} for p, cells in (("x", x), ("o", o)) for q, r in cells]
    root = client.get("/capabilities.json").json()["stateless"]["versions"]["v1-alpha"]["api_root"]
    body = {"board": {"to_move": to_move, "cells": cells[::-1]}, **fields}
    return client.post(f"/{root}/turn", json=body)


def pieces(answer):
    return [(piece["q"], piece["r"]) for piece in answer.json()["move"]["pieces"]]


def row(length):
    return [(q, 0) for q in range(length)]


def test_the_arena_plays_a_match_against_the_endpoint(client):
    result = Arena(f"{client.base_url}:time=0.03", "random", 4, seed=0).play(verbose=False)
    assert list(result.wins) == [4, 0]
    assert {game.metadata["reason"] for game in result.games} == {"six-in-a-row"}


@pytest.mark.parametrize(("mover", "value"), [("x", 1), ("o", -1)])
def test_a_win_is_taken_and_valued_for_x(client, mover, value):
    answer = ask(client, mover, **{mover: row(4)})
    first, second = pieces(answer)
    assert HexGame.from_position(dict.fromkeys([*row(4), first], 0), 0).would_win(*second)
    assert answer.json()["move"]["evaluation"] == {"heuristic": value}


def test_a_request_id_comes_back_unchanged(client):
    features = client.get("/capabilities.json").json()["stateless"]["versions"]["v1-alpha"]
    assert features["request_id"] is True
    for number in (0, 2**70):
        assert ask(client, "x", x=row(4), request_id=number).json()["request_id"] == number
    assert "request_id" not in ask(client, "x", x=row(4)).json()
    for wrong in (-1, "7", 1.5, True):
        assert ask(client, "x", x=row(4), request_id=wrong).status_code == 422


def test_a_win_in_one_stone_comes_second_of_two(client):
    game = HexGame.from_position(dict.fromkeys(row(5), 0), to_move=0)
    for cell in pieces(ask(client, "x", x=row(5))):
        game.place(*cell)
    assert (game.winner, len(game.moves)) == (0, 2)


def test_a_threat_is_blocked_even_with_no_time(client):
    game = HexGame.from_position(dict.fromkeys(row(4), 0), to_move=1)
    for cell in pieces(ask(client, "o", x=row(4), time_limit=0)):
        game.place(*cell)
    assert game.threats(0) == []


def test_the_empty_board_gets_one_piece(client):
    assert pieces(ask(client, "x")) == [(0, 0)]


@pytest.mark.parametrize(("asked", "most"), [(None, 0.05), (0.1, 0.1), (1e9, 0.2)])
def test_the_search_is_given_less_than_the_limit(client, monkeypatch, asked, most):
    given, champion = [], turns.champion
    monkeypatch.setattr(Workers, "call", lambda _, job, *arguments: job(*arguments))
    monkeypatch.setattr(turns, "champion", lambda time: given.append(time) or champion(time=time))
    assert len(pieces(ask(client, "o", x=WON[:1], time_limit=asked))) == 2
    assert 0 < max(given) < most


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"x": row(6)}, "six in a line"),
        ({"x": row(1), "o": row(1)}, "two pieces on one cell"),
        ({"x": [(10**12, 0)]}, "cells.0.q"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, fields, cause):
    answer = ask(client, "o", **fields)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]
