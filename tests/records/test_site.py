import json

import pytest

from hexenv.records import Record

MOVES = [(0, 0), (1, -1), (0, 1), (-1, 0)]


@pytest.fixture
def game():
    """Bea, who is listed second, opens and wins by resignation."""
    movers = ["b", "a", "a", "b"]
    return {
        "players": [
            {"playerId": "a", "displayName": "Ann"},
            {"playerId": "b", "displayName": "Bea"},
        ],
        "moveCount": len(MOVES),
        "gameResult": {"winningPlayerId": "b", "reason": "surrender"},
        "moves": [
            {"moveNumber": number, "playerId": mover, "x": x, "y": y}
            for number, (mover, (x, y)) in enumerate(zip(movers, MOVES, strict=True), start=2)
        ],
    }


@pytest.fixture
def position():
    return {
        "cells": [
            {"x": 0, "y": 0, "player": "player-2", "moveId": 1},
            {"x": 30, "y": -1, "player": "player-1", "moveId": 2},
        ],
        "currentTurnPlayer": "player-2",
        "placementsRemaining": 1,
    }


def test_whoever_opened_is_player_0(load, game):
    [record] = load(json.dumps(game, indent=2))
    assert (record.moves, record.winner) == (MOVES, 0)
    names = {"playercross": "Bea", "playercircle": "Ann", "reason": "surrender"}
    assert record.metadata.items() >= names.items()


def test_moves_are_ordered_by_number(load, game):
    game["moves"].reverse()
    assert load(game)[0].moves == MOVES


def test_the_site_s_version_is_not_ours(load, game):
    assert load(game | {"version": 3})[0].moves == MOVES


def test_a_player_who_never_moved_can_win(load, game):
    game |= {"moves": game["moves"][:1], "moveCount": 1, "gameResult": {"winningPlayerId": "a"}}
    assert load(game)[0].winner == 1


def test_a_game_with_no_moves_has_no_seats_and_no_winner(load, game):
    [record] = load(game | {"moves": [], "moveCount": 0})
    assert (record.moves, record.winner) == ([], None)


def test_an_unfinished_game_has_no_winner(load, game):
    assert load(game | {"gameResult": None})[0].winner is None


def test_a_missing_move_is_noticed(refusal, game):
    del game["moves"][1]
    assert "expected moveNumber 3, but found moveNumber 4" in refusal(game)


def test_a_missing_last_move_is_noticed(refusal, game):
    game["moves"].pop()
    assert '"moveCount" is 4, but there are 3 moves' in refusal(game)


def test_a_move_out_of_turn_is_refused(refusal, game):
    game["moves"][2]["playerId"] = "b"
    assert "move 3: it is not the turn of 'b'" in refusal(game)


def test_an_unknown_winner_is_refused(refusal, game):
    game["gameResult"]["winningPlayerId"] = "c"
    assert "the winner 'c' is not one of the players" in refusal(game)


def test_a_sandbox_position_is_a_set_up(load, position):
    setup = {"stones": [[0, 0, 1], [30, -1, 0]], "to_move": 1, "stones_left": 1}
    assert load({"name": "Far", "gamePosition": position}) == [
        Record([], None, {"name": "Far"}, setup=setup)
    ]
    assert load({"gamePosition": position, "solutions": [[[1, 1]]]})[0].setup == setup
    assert load(position)[0].game().current_player == 1


def sandbox(moves, mover="player-2", left=1):
    """The site's second colour opens, and the cells are listed in another order."""
    cells = [
        {"x": x, "y": y, "player": f"player-{2 - (n + 1) // 2 % 2}", "moveId": n + 1}
        for n, (x, y) in enumerate(moves)
    ]
    position = {"cells": cells[::-1], "currentTurnPlayer": mover, "placementsRemaining": left}
    return {"name": "A", "gamePosition": position}


def test_a_sandbox_in_a_legal_order_is_a_game(load, won):
    assert load(sandbox(MOVES)) == [Record(MOVES, None, {"name": "A"})]
    assert load(sandbox(MOVES[:1], "player-1", 2))[0].moves == MOVES[:1]
    assert load(sandbox(won)) == [Record(won, 0, {"name": "A"})]


@pytest.mark.parametrize(("mover", "left"), [(0, 1), (1, 2)])
def test_a_sandbox_whose_moves_leave_another_mover_is_a_set_up(load, mover, left):
    [record] = load(sandbox(MOVES, f"player-{mover + 1}", left))
    assert (record.moves, record.setup["to_move"], record.setup["stones_left"]) == ([], mover, left)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"currentTurnPlayer": "player-3"}, "'player-3'"),
        ({"placementsRemaining": 3}, "stones_left"),
        ({"cells": [{"x": 0, "player": "player-1"}]}, 'a cell has no "y"'),
        ({"cells": [{"x": 0, "y": 0, "player": "player-1"}] * 2}, "two stones on one cell"),
        ({"cells": [{"x": x, "y": 0, "player": "player-1"} for x in range(6)]}, "six"),
    ],
)
def test_an_impossible_position_is_refused(refusal, position, change, cause):
    assert cause in refusal({"gamePosition": position | change})
