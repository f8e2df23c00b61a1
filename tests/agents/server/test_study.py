import json
from contextlib import contextmanager
from dataclasses import asdict
from unittest.mock import Mock

import pytest

from agents.analysis import analyze
from agents.server.api.study import MOST_GAMES
from agents.server.limits import Limits
from agents.server.workers import JobError, Workers
from hexenv import HexGame
from tests.agents.server.serving import connect, hold_bots, serving
from tests.agents.server.studied import MISSED, TWO_THREES

LIMITS = Limits(stones=30, thinkers=1)
TRIES = 500
OPENING = [[0, 0], [1, 0], [0, 1]]
SITE_POSITION = {
    "gamePosition": {
        "cells": [{"x": 0, "y": 0, "player": "player-1", "moveId": 1}],
        "currentTurnPlayer": "player-2",
        "placementsRemaining": 2,
    }
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), limits=LIMITS) as url, connect(url) as client:
        yield client


@pytest.fixture
def may_go_on(monkeypatch):
    """Analysis stands still until this is set."""
    _, event = hold_bots(monkeypatch)
    yield event
    event.set()


def ask(client, route, **game):
    return client.post(f"/api/study/{route}", json=game)


@pytest.mark.parametrize(
    "content",
    [
        "version[1];\n1. [1,0][0,1];",
        '{"moves": [[0, 0], [1, 0], [0, 1]]}',
        "0,0 1,0 0,1",
        "game_id;move_num;q;r\r\n7;0;0;0\r\n7;1;1;0\r\n7;2;0;1\r\n".encode("utf-16"),
    ],
)
def test_import_tells_the_format_from_the_content(client, content):
    (game,) = client.post("/api/study/import", content=content).json()
    assert game["moves"] == OPENING


def test_an_imported_set_up_can_be_analysed(client):
    (game,) = client.post("/api/study/import", json=SITE_POSITION).json()
    assert (game["moves"], game["setup"]) == ([[0, 0]], None)  # Its stones are in a legal order.
    setup = {"stones": [[0, 0, 0], [1, 0, 0]], "to_move": 1, "stones_left": 2}
    (game,) = client.post("/api/study/import", json=setup).json()
    assert game["setup"] == setup
    assert len(ask(client, "position", **game).json()["best"]) == 2


def test_an_import_takes_the_codes_that_its_file_leaves_open(client):
    theirs = {"moves": OPENING, "result": 1}
    assert "ambiguous" in client.post("/api/study/import", json=theirs).json()["detail"]
    (game,) = client.post("/api/study/import?winners=1,-1", json=theirs).json()
    assert game["winner"] == 0


def test_imported_text_is_made_printable(client):
    content = r'{"moves": [], "playercross": "A\ud800\u001b<b>", "elo": NaN, "deep": {"a": 1}}'
    (game,) = client.post("/api/study/import", content=content).json()
    assert game["metadata"] == {"playercross": "A<b>", "elo": "nan"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no game"),
        ("0,0 1,0\n0,0 0,0", "line 2: move 2: cannot place at (0, 0)"),
        (b"PK\x03\x04", "a zip archive"),
        (json.dumps(HexGame.from_moves(OPENING, board_radius=5).to_dict()), "only the infinite"),
        ("/etc/hostname", "expected a game"),
        (" ".join(f"{4 * n},0" for n in range(31)), "game 1 is over this server's limit of 30"),
        ("0,0\n" * (MOST_GAMES + 1), "limit of 1,000 games"),
    ],
    ids=["empty", "illegal", "zip", "bounded", "path", "stones", "games"],
)
def test_a_bad_import_names_its_cause(client, content, cause):
    answer = client.post("/api/study/import", content=content)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


@pytest.mark.parametrize("route", ["position", "defence", "review", "export"])
@pytest.mark.parametrize(
    ("game", "cause"),
    [
        ({"moves": [[0, 0], [20, 0]]}, "out of reach"),
        ({"moves": MISSED, "winner": 0}, "Player 1 has six"),
        ({"moves": [[4 * n, 0] for n in range(31)]}, "limit of 30 stones"),
        ({"moves": OPENING, "board_radius": 5}, "only the infinite board"),
        ({"moves": [], "radius": 2}, "radius must be"),
        ({"moves": [], "setup": {"stones": [[0, 0, 2]], "to_move": 0}}, "setup.stones"),
    ],
)
def test_a_bad_game_is_refused_before_any_work(client, route, game, cause):
    answer = ask(client, route, **game)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


def test_a_position_has_its_forced_win(client):
    outlook = ask(client, "position", moves=[], setup=TWO_THREES).json()
    assert (outlook["value"], outlook["win_turns"]) == (1, 2)
    assert HexGame.from_dict({"moves": outlook["win_line"], "setup": TWO_THREES}).winner == 0


def test_the_defence_tells_a_winning_turn_from_a_wasted_one(client):
    won = ask(client, "defence", moves=[[3, 0], [3, 4]], setup=TWO_THREES).json()
    assert (won["escapes"], won["win_turns"]) == (False, 1)
    wasted = ask(client, "defence", moves=MISSED[:13]).json()
    assert (wasted["escapes"], len(wasted["cells"])) == (True, 2)
    assert ask(client, "defence", moves=MISSED).status_code == 409


def test_a_review_comes_turn_by_turn(client):
    with review_under_way(client, MISSED) as review:
        steps = [json.loads(line) for line in review.iter_lines()]
    assert [step["turn"]["number"] for step in steps] == list(range(1, 13))
    assert steps[6]["turn"]["escape"] and steps[6]["turn"]["win_turns"] == 1
    assert [step["losing_turn"] is None for step in steps] == [True] * 11 + [False]


def test_a_review_in_the_workers_is_that_of_analyze(client):
    with review_under_way(client, MISSED[:13]) as review:
        steps = list(review.iter_lines())
    turns = [asdict(turn) for turn in analyze(HexGame.from_moves(MISSED[:13])).turns]
    assert [json.loads(step)["turn"] for step in steps] == json.loads(json.dumps(turns))


def test_a_worker_that_fails_is_explained_in_the_log_alone(client, monkeypatch, caplog):
    monkeypatch.setattr(Workers, "call", Mock(side_effect=JobError("its process has died")))
    turn = client.post("/stateless/v1-alpha/turn", json={"board": {"to_move": "x", "cells": []}})
    for answer in (turn, ask(client, "position", moves=OPENING)):
        assert answer.status_code == 503 and answer.json()["detail"].endswith("log says why")
    with review_under_way(client) as review:
        assert review.read() == b""
    assert caplog.text.count("its process has died") == 3


@contextmanager
def review_under_way(client, moves=OPENING):
    """The review before it gives its place up a moment after its end, so this may ask again."""
    for _ in range(TRIES):
        with client.stream("POST", "/api/study/review", json={"moves": moves}) as answer:
            if answer.status_code == 200:
                yield answer
                return
    pytest.fail("no review is admitted")


def test_reviews_past_the_limit_are_refused(client, may_go_on):
    with review_under_way(client) as first:
        with client.stream("POST", "/api/study/review", json={"moves": OPENING}) as second:
            assert second.status_code == 429
        may_go_on.set()
        assert len(list(first.iter_lines())) == 2


def test_a_review_gives_way_when_its_reader_leaves(client, may_go_on):
    with review_under_way(client):
        pass
    with review_under_way(client) as second:
        may_go_on.set()
        assert len(list(second.iter_lines())) == 2


def test_an_export_imports_as_the_same_game(client):
    game = {"moves": OPENING, "winner": 1, "metadata": {"playercross": "Zoë"}}
    for format in ("htttx", "jsonl"):
        text = ask(client, f"export?format={format}", **game).content
        (again,) = client.post("/api/study/import", content=text).json()
        assert {key: again[key] for key in game} == game


def test_a_study_is_exported_as_it_was_imported(client):
    text = "version[2];\nx [0,0] : o [0,2] <1,1>;\n1. [1,0] {@900} [/]\n  (1. [2,0] [3,0] {%7};);\n"
    (game,) = client.post("/api/study/import", content=text).json()
    assert ask(client, "export", **game).text == text


def test_a_study_with_an_illegal_variation_is_not_exported(client):
    study = {"variations": [{"line": 0, "stone": 1, "moves": [[0, 0]]}], "notes": []}
    answer = ask(client, "export?format=jsonl", moves=OPENING, study=study)
    assert answer.status_code == 422 and "in a variation, move 2" in answer.json()["detail"]


def test_the_site_gets_a_game_but_no_set_up(client):
    answer = ask(client, "export?format=htttx-site", moves=[[0, 0], [1, 2]], winner=1)
    assert answer.text == "version[1];\n1. [3,-2];\n"
    answer = ask(client, "export?format=htttx-site", moves=[], setup=TWO_THREES)
    assert answer.status_code == 409 and "set-up" in answer.json()["detail"]
