import json
from pathlib import Path

import pytest

from hexenv.game import HexGame
from hexenv.records import Record, load_games

FIRST, SECOND = {"moves": [[0, 0]]}, {"moves": [[0, 0], [1, -1]]}


def test_version_1_files_stay_readable(won):
    setup = {"stones": [[0, 0, 0], [1, 0, 1]], "to_move": 1, "stones_left": 1}
    metadata = {"playercircle": "Zoë", "reason": "surrender"}
    assert list(load_games(Path(__file__).parent / "files" / "version_1.jsonl")) == [
        Record(won, 0),
        Record([(3, -2), (4, -2)], 1, metadata, max_stones=200, radius=5),
        Record([(-1, 0)], setup=setup),
    ]


def test_a_newer_version_is_refused_whatever_it_holds(refusal):
    assert "version 3 is newer than version 2" in refusal({"version": 3, "turns": "?"})


def test_a_game_s_own_dict_loads(load):
    data = HexGame.triangle().to_dict()
    assert load(data)[0].game().to_dict() == data


def test_the_board_names_the_winner_if_the_file_does_not(load, won):
    assert load({"moves": won})[0].winner == 0


def test_other_keys_become_metadata(load):
    assert load(FIRST | {"winner": 1, "reason": "timeout"}) == [
        Record([(0, 0)], 1, {"reason": "timeout"})
    ]


def test_keys_may_be_in_any_case(load):
    assert load({"Moves": [[0, 0]], "WINNER": 1, "maxStones": 9}) == [
        Record([(0, 0)], 1, max_stones=9)
    ]


@pytest.mark.parametrize(
    ("result", "winner"), [(1.0, 0), ("+1", 0), (-1, 1), (-1.0, 1), (0.0, None), (None, None)]
)
def test_hexbot_results_are_for_player_0(load, result, winner):
    assert load(FIRST | {"result": result})[0].winner == winner


@pytest.mark.parametrize(("result", "winner"), [("WIN", 1), ("LOSS", 0), ("DRAW", None)])
def test_hexbot_online_results_are_for_its_own_seat(load, result, winner):
    assert load(FIRST | {"result": result, "my_player": 1})[0].winner == winner


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([FIRST, SECOND]),
        json.dumps([FIRST, SECOND], indent=2),
        json.dumps({"games": [FIRST, SECOND]}),
        json.dumps(FIRST, indent=2) + json.dumps(SECOND, indent=2),
        json.dumps([FIRST["moves"], SECOND["moves"]]),
        "[[0, 0]]\n[[0, 0], [1, -1]]",
        '{"moves": [[0, 0]]}\n{"htttx": "1. [1,-1];"}',
    ],
)
def test_games_may_be_collected_in_any_way(load, text):
    assert load(text) == [Record(FIRST["moves"]), Record(SECOND["moves"])]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"moves": [[0, 0], [0, 0]]}', "move 2: cannot place at (0, 0)"),
        ('{"moves": [[0, 0], [9, 0]]}', "out of reach"),
        ('{"moves": [[0, 0], [1.5, 0]]}', "move 2: q must be a whole number, not 1.5"),
        ('{"moves": [[0, true]]}', "r must be a whole number, not True"),
        ('{"moves": [[0, 0, 1, 1]]}', "move 1: expected [q, r]"),
        ('{"moves": null}', '"moves" must be a list'),
        ('{"moves": [], "moves": []}', "'moves' appears twice"),
        ('{"moves": [], "Moves": []}', '"moves" twice'),
        ('{"moves": [], "winner": 3}', "the winner 3 fits no known way"),
        ('{"moves": [], "result": 0.5}', "the result '0.5' fits no known way"),
        ('{"moves": [], "winner": "X", "result": -1}', "the winner 'x' with the result -1"),
        ('{"moves": [], "radius": 2}', "radius"),
        ('{"moves": [], "setup": {"stones": [[0, 0]], "to_move": 0}}', "[q, r, player]"),
        ('{"games": [{"moves": []}, {"moves": [[0, 0], [0, 0]]}]}', "game 2: move 2"),
        ('{"move": []}', "but found ['move']"),
        ('{"moves": [[0, 0], [1', "invalid JSON further on, at line 4"),
        ("{moves: []}", "invalid JSON"),
        ("7", "a game must be a JSON object"),
    ],
)
def test_a_broken_line_is_named(refusal, line, cause):
    message = refusal(f"{json.dumps(SECOND)}\n\n{line}\n{json.dumps(FIRST)}\n")
    assert message.startswith("line 3: ")
    assert cause in message


def test_a_winner_against_the_six_is_refused(refusal, won):
    assert "Player 0 has six in a row" in refusal({"moves": won, "result": -1})


@pytest.mark.parametrize("text", ['[{"moves": []},\n', '{"moves": [[0, 0]', '{"moves": [], "na'])
def test_a_file_cut_short_is_refused(refusal, text):
    assert refusal(text).startswith("line 1: the file ends")
