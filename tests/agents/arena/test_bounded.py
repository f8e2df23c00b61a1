import json
from pathlib import Path

import pytest

from agents import Arena, ArenaResult, round_robin
from agents.arena import RoundRobinResult
from hexenv import HexGame
from hexenv.records import load_games

VERSION_2 = Path(__file__).with_name("match_v2.json")


def play(*arguments, **options):
    return Arena(*arguments, **{"seed": 0} | options).play(verbose=False)


def test_games_stay_on_the_board_and_a_full_one_is_a_draw():
    result = play("heuristic", "heuristic", 6, board_radius=3)
    assert result.draws == 6
    for record in result.games:
        assert (record.board_radius, record.metadata["reason"]) == (3, "full-board")
        assert len(record.moves) == 37
    assert "board radius 3" in str(result)


def test_a_stone_off_the_board_forfeits():
    result = play(lambda game: (6, 0), "random", 2, board_radius=5)
    assert result.forfeits == [2, 0]
    assert "off the board" in result.games[0].metadata["detail"]


def test_given_openings_are_put_on_the_board_or_refused():
    result = play("heuristic", "random", 2, board_radius=4, openings=[[(0, 0), (4, 0)]])
    assert [record.board_radius for record in result.games] == [4, 4]
    with pytest.raises(ValueError, match=r"opening 2: .*\(5, 0\).*off the board"):
        Arena("heuristic", "random", board_radius=4, openings=[[], [(0, 0), (5, 0)]])
    full = play("heuristic", "heuristic", 1, board_radius=3).games
    with pytest.raises(ValueError, match="opening 1: its stones fill the board"):
        Arena("heuristic", "random", openings=full)
    with pytest.raises(ValueError, match="board_radius"):
        Arena("heuristic", "random", board_radius=2)


@pytest.mark.parametrize(
    ("options", "version", "radius"),
    [({}, 1, None), ({"board_radius": 5}, 2, 5), ({"openings": [HexGame(board_radius=4)]}, 2, 4)],
)
def test_only_a_bounded_file_has_version_2(tmp_path, options, version, radius):
    out = tmp_path / "table.json"
    bots = ["heuristic", "random", "heuristic:epsilon=0.5"]
    played = round_robin(bots, 2, seed=0, out=out, verbose=False, **options)
    data = json.loads(out.read_text())
    assert [each["version"] for each in (data, *data["matches"])] == [version] * 4
    assert ("board_radius" in out.read_text()) == bool(radius)
    assert RoundRobinResult.load(out).to_dict() == played.to_dict()
    assert {record.board_radius for record in load_games(out)} == {radius}


def test_a_version_2_file_loads_and_repeats():
    result = ArenaResult.load(VERSION_2)
    assert [record.board_radius for record in result.games] == [4, 4]
    assert Arena.from_result(result, workers=2).play(verbose=False).games == result.games


def test_the_command_resumes_on_the_files_board(hexenv, tmp_path):
    command = f"arena heuristic random --games 2 --json --out {tmp_path / 'match.json'} --resume"
    for options in ("--board-radius 4", ""):
        assert json.loads(hexenv(f"{command} {options}").out)["settings"]["board_radius"] == 4
    assert "it has board_radius 4" in hexenv(f"{command} --board-radius 5").err
