import json
from collections import Counter

import pytest

from agents.puzzles import OPENING_STONES, canonical
from hexenv import HexGame, Record, load_games, load_puzzles, save_games


def test_the_shipped_puzzles_are_distinct_and_the_splits_share_no_game():
    positions, openings = Counter(), {"train": set(), "test": set()}
    for turns in range(2, 7):
        for split, count in (("train", 2_000), ("test", 500)):
            games = load_puzzles(turns, split)
            assert len(games) == count
            positions.update(map(canonical, games))
            openings[split] |= {tuple(game.moves[:OPENING_STONES]) for game in games}
    assert set(positions.values()) == {1}
    train, test = ({canonical(HexGame.from_moves(m)) for m in each} for each in openings.values())
    assert train.isdisjoint(test)


def test_the_key_of_a_position_ignores_symmetry_shift_and_colour():
    game, other = load_puzzles(2, "test")[:2]
    shifted = {(q + 9, r - 4): 1 - owner for (q, r), owner in game.stones.items()}
    same = [game.transformed(k) for k in range(12)]
    same.append(HexGame.from_position(shifted, 1 - game.current_player))
    assert set(map(canonical, same)) == {canonical(game)}
    assert canonical(HexGame.from_position(shifted, game.current_player)) != canonical(game)
    assert canonical(other) != canonical(game)


@pytest.fixture
def games(tmp_path, monkeypatch):
    """Three won games, and a turned copy of the first."""
    monkeypatch.chdir(tmp_path)
    won = [HexGame.from_moves(g.moves + g.solve().line) for g in load_puzzles(4, "test")[:3]]
    save_games("games.jsonl", [*won, won[0].transformed(7), HexGame.triangle()])


def test_mining_finds_each_puzzle_once_and_keeps_the_shipped_split(hexenv, games):
    done = hexenv("puzzles games.jsonl --turns 2 --turns 4 --out found.jsonl --json")
    assert done.status == 0 and "Left out: 1 game" in done.err
    assert json.loads(done.out)["puzzles"][1] == {"turns": 4, "train": 0, "test": 3}
    expected = [game.moves for game in load_puzzles(4, "test")[:3]]
    assert [game.moves for game in load_puzzles(4, "test", "found.jsonl")] == expected
    for record in load_games("found.jsonl"):
        assert record.game().solve().turns == record.metadata["turns"]
    assert hexenv("puzzles games.jsonl --turns 4 --most 5 --out few.jsonl").status == 0
    assert len(list(load_games("few.jsonl"))) == 1


def test_mining_replaces_no_file(hexenv, games):
    save_games("quiet.jsonl", Record([(0, 0), (1, 0), (2, 0)]))
    assert "exists and is not empty" in hexenv("puzzles games.jsonl --out quiet.jsonl").err
    assert "found no puzzle in 1 game" in hexenv("puzzles quiet.jsonl --out found.jsonl").err
