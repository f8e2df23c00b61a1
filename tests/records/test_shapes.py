"""The shapes in which files list a game's stones."""

import json

import pytest

from hexenv.records import Record

TURNS = [[(0, 0)], [(1, 0), (0, 1)], [(-1, 0), (2, 2)], [(3, -1)]]
MOVES = [cell for turn in TURNS for cell in turn]
SIDES = [0, 1, 1, 0, 0, 1]
OBJECT_TURNS = [[{"q": q, "r": r} for q, r in turn] for turn in TURNS]
TEXT = "0,0\n1,0 0,1\n-1,0 2,2\n3,-1\n"
CONFIG = {"win_length": 6, "placement_radius": 6, "max_moves": 300}


def with_sides(names, sides=SIDES):
    return [[q, r, names[side]] for (q, r), side in zip(MOVES, sides, strict=True)]


SHAPES = {
    "a turn to a line": TEXT,
    "a stone to a line": TEXT.replace(" ", "\n"),
    "a JSON turn to a line": "\n".join(map(json.dumps, TURNS)),
    "a turn of objects to a line": "\n".join(map(json.dumps, OBJECT_TURNS)),
    "a turn in an object to a line": "\n".join(json.dumps({"moves": turn}) for turn in TURNS),
    "a side's turn to a line": "\n".join(
        json.dumps({"turn": n, "player": n % 2, "moves": turn}) for n, turn in enumerate(TURNS)
    ),
    "a list of sides' turns": [
        {"side": "XO"[n % 2], "stones": turn} for n, turn in enumerate(OBJECT_TURNS)
    ],
    "nested turns": TURNS,
    "nested turns, indented": json.dumps(TURNS, indent=1),
    "nested turns of objects": OBJECT_TURNS,
    "nested turns in a list of games": [TURNS],
    "turns as moves": {"moves": TURNS},
    "turns": {"Turns": TURNS},
    "turns with sides": {
        "turns": [{"side": "xo"[n % 2], "pieces": t} for n, t in enumerate(TURNS)]
    },
    "q and r": {"moves": [{"q": q, "r": r} for q, r in MOVES]},
    "bare x and y": [{"X": q, "Y": r} for q, r in MOVES],
    "named sides": {"moves": with_sides(["P1", "P2"])},
    "numbered sides": with_sides([1, 2]),
    "under one key": {"game": {"moves": MOVES}},
    "numbered stones": {
        "stones": [
            {"q": q, "r": r, "p": p, "moveId": n} for n, (q, r, p) in enumerate(with_sides("xo"))
        ]
    },
}


@pytest.mark.parametrize("content", SHAPES.values(), ids=SHAPES)
def test_each_shape_is_the_same_one_game(load, content):
    assert load(content) == [Record(MOVES)]


def test_a_game_by_turns_ends_with_its_result_or_where_the_opening_comes_again(load):
    text = f"{TEXT}\n{TEXT}-1\n5,5\n5,6 5,7 1\n"
    assert load(text) == [Record(MOVES), Record(MOVES, 1), Record([(5, 5), (5, 6), (5, 7)], 0)]


def test_each_array_of_turns_is_a_game(load):
    other = [[(5, 5)], [(5, 6), (5, 7)]]
    assert [len(game.moves) for game in load(f"{json.dumps(TURNS)}\n{json.dumps(other)}")] == [6, 3]


@pytest.mark.parametrize("text", ["0,0\n0,0 1,0\n", "0,0 1,0\n0,0 2,0\n", "1,1 1\n2,2 3,3 -1\n"])
def test_short_games_are_not_taken_for_turns(load, text):
    assert len(load(text)) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,0\n1,0 0,1\n2,0 3,0 4,0\n", "line 3: move 4: a turn of 3 stones"),
        ("0,0\n1,0\n2,0 3,0\n", "line 3: move 3: a turn of 2 stones, where the mover has 1"),
        ("0,0\n1,0 0,1\n2,0 1,0\n", "line 3: move 5: cannot place at (1, 0)"),
        ("1,0 0,1\n2,0 3,0\n", "line 1: these may be games of two stones, or the turns"),
        ({"moves": TURNS[1:]}, "line 1: move 1: a turn of 2 stones"),
        (with_sides("XO", [0, 1, 0, 1, 0, 1]), "line 1: move 3: it is not the turn of 'X'"),
        ({"a": [{"moves": []}], "b": [{"moves": []}]}, "line 1: there are games under more than"),
        ({"stones": with_sides("XO")}, "line 1: a position must say who is to move"),
        ({"stones": MOVES, "to_move": 0}, "line 1: stone 1 names no player"),
        ({"moves": [], "game_config": {"win_length": 4}}, 'line 1: "win_length" is 4'),
        ({"moves": MOVES, "result": {"won": 1}}, 'line 1: "result" has no "winner"'),
    ],
)
def test_a_fault_is_named(refusal, content, message):
    assert refusal(content).startswith(message)


@pytest.mark.parametrize(
    "position",
    [
        {"stones": [[5, 5, "P2"], [0, 0, "P1"]], "attacker": "P2", "placements_remaining": 2},
        {"stones": [[5, 5, 1], [0, 0, 0]], "to_move": 1},
        {"stones": [{"q": 5, "r": 5, "player": 2}, {"q": 0, "r": 0, "player": 1}], "to_move": 2},
        {
            "board": {
                "to_move": "o",
                "cells": [{"q": 5, "r": 5, "p": "o"}, {"q": 0, "r": 0, "p": "x"}],
            }
        },
    ],
)
def test_stones_with_a_mover_are_a_set_up(load, position):
    setup = {"stones": [[0, 0, 0], [5, 5, 1]], "to_move": 1, "stones_left": 2}
    assert load(position) == [Record([], setup=setup)]


def test_games_under_any_key_take_the_rules_beside_them(load):
    openings = [{"moves": MOVES}, {"moves": MOVES[:3], "radius": 6}]
    book = {"title": "Two", "tags": ["a"], "radius": 9, "openings": openings}
    assert load(book) == [Record(MOVES, radius=9), Record(MOVES[:3], radius=6)]


@pytest.mark.parametrize(
    "moves", [MOVES[1:], TURNS[1:], with_sides(["P1", "P2"])[1:], MOVES, TURNS]
)
def test_strix_implies_the_opening_stone_and_does_not_count_it(load, moves):
    game = {"game_config": CONFIG}
    assert load(game | {"moves": moves}) == [Record(MOVES, None, game, max_stones=301, radius=6)]
