import re

import pytest

from hexenv import HexGame, Record, save_games
from tests.records.test_saving import random_game


def sandbox_from(text):
    """What the online game's importer makes of `text`, by the rules of HeXO at 8fe5e279."""
    assert len(text) <= 50_000 and text.startswith("version[")
    version, *turns = filter(None, map(str.strip, text.split(";")))
    assert version == "version[1]" and turns
    stones = {(0, 0): 1}
    for number, turn in enumerate(turns, start=1):
        assert re.fullmatch(rf"{number}\.(\s*\[\s*-?\d+\s*,\s*-?\d+\s*\])+", turn)
        pairs, player = re.findall(r"(-?\d+)\s*,\s*(-?\d+)", turn), 1 + number % 2
        for q, r in pairs:
            x, y = int(q) + int(r), -int(r)
            assert (x, y) not in stones and max(abs(x), abs(y)) <= 1_000
            stones[x, y] = player
    assert len(stones) <= 2_000
    cells = [
        {"x": x, "y": y, "player": f"player-{owner}", "moveId": number}
        for number, ((x, y), owner) in enumerate(stones.items(), start=1)
    ]
    mover, left = (player, 1) if len(pairs) == 1 else (3 - player, 2)
    position = {"cells": cells, "currentTurnPlayer": f"player-{mover}", "placementsRemaining": left}
    return {"gamePosition": position}


@pytest.fixture
def export(tmp_path):
    def export(games):
        save_games(tmp_path / "site.txt", games, "htttx-site")
        return (tmp_path / "site.txt").read_text()

    return export


def rows(stones, width):
    """A game with no six, in rows that go back and forth."""
    cells = ((n % width, n // width) for n in range(stones))
    return [(width - 1 - q if r % 2 else q, 2 * r) for q, r in cells]


def test_a_game_comes_back_from_the_site_as_it_left(load, export, won):
    games = [random_game(stones).moves for stones in (2, 3, 40, 151)]
    for moves in (*games, won, rows(2_000, 1_000)):
        record = Record(moves, metadata={"playercross": "A;B"}, max_stones=5_000, radius=12)
        [back] = load(sandbox_from(export(record)))
        assert back.moves == moves


def test_a_site_game_keeps_its_coordinates(load, export):
    cells = [(0, 0), (2, -3), (-1, 4), (5, 1)]
    moves = [{"x": x, "y": y, "playerId": side} for (x, y), side in zip(cells, "abba", strict=True)]
    result = {"winningPlayerId": "b", "reason": "surrender"}
    sandbox = sandbox_from(export(load({"moves": moves, "gameResult": result})))
    assert [(cell["x"], cell["y"]) for cell in sandbox["gamePosition"]["cells"]] == cells


def test_the_site_gets_the_main_line_from_the_origin(export):
    root = Record([(3, 3), (4, 3), (3, 5)]).tree()
    root.add_line([(3, 3), (2, 2)]).clock = 5
    assert export(Record.from_tree(root, winner=0)) == "version[1];\n1. [1,0][2,-2];\n"


@pytest.mark.parametrize(
    ("games", "cause"),
    [
        (HexGame.triangle(), "no set-up position"),
        (Record([(0, 0)]), "2 to 2,000 stones, not 1"),
        (Record(rows(2_001, 1_000)), "2 to 2,000 stones, not 2,001"),
        (Record(rows(1_002, 2_000)), "no coordinate beyond ±1,000"),
        (Record([(0, 0), (1, 0)], board_radius=5), "a bounded board"),
        ([Record([(0, 0), (1, 0)])] * 2, "game 2: this format holds one game"),
    ],
)
def test_what_the_site_would_refuse_is_not_written(export, tmp_path, games, cause):
    with pytest.raises(ValueError, match=cause):
        export(games)
    assert not list(tmp_path.iterdir())
