import tracemalloc
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from agents.train import ReplayBuffer
from agents.train.episode import Decision, Episode, mover_at, value_targets
from agents.train.replay import length_priority, priorities
from hexenv import HexGame, Record, load_games, save_games

FILES = Path(__file__).parent / "files"

# X gets four in a row by stone 7. O blocks both ends, or plays elsewhere and loses.
THREAT = [(0, 0), (0, 3), (2, 3), (1, 0), (2, 0), (4, 4), (-3, 4), (3, 0), (0, -4)]
BLOCKED = [*THREAT, (-1, 0), (4, 0), (5, -5), (-5, -1)]
IGNORED = [*THREAT, (6, 5), (-5, 7), (4, 0), (5, 0)]


def quiet_game(stones, step=(2, 0)):
    return Record([(n * step[0], n * step[1]) for n in range(stones)])


def decision(ply, value=0.0, proven=0):
    return Decision(ply, np.array([[0, 1]]), np.ones(1), value, proven)


def test_the_mover_is_the_games_own():
    game = HexGame()
    for ply, cell in enumerate(BLOCKED):
        assert mover_at(ply) == game.current_player
        game.place(*cell)


def test_the_value_changes_sign_with_the_player_and_not_with_each_stone():
    targets = value_targets([decision(ply) for ply in range(7)], winner=0, value_lambda=1)
    assert targets.tolist() == [1, -1, -1, 1, 1, -1, -1]


def test_a_game_that_was_cut_off_has_no_value_targets():
    assert np.isnan(value_targets([decision(1), decision(2)], None, 1.0)).all()


def test_with_search_values_a_cut_off_game_ends_in_the_last_of_them():
    decisions = [decision(2)._replace(value=0.2), decision(3)._replace(value=0.6)]
    assert value_targets(decisions, None, 0.5).tolist() == pytest.approx([-0.2, 0.6])


def test_no_value_is_passed_back_across_a_stray_stone():
    decisions = [decision(1), decision(2)._replace(value=0.4, strayed=True), decision(3)]
    assert value_targets(decisions, 0, 1.0).tolist() == pytest.approx([0.4, 0.4, 1])


def test_a_proof_is_the_value_target_whatever_the_outcome():
    decisions = [decision(2), decision(3, proven=1), decision(4)]
    assert value_targets(decisions, winner=1, value_lambda=1).tolist() == [-1, 1, -1]


def test_value_lambda_mixes_in_the_search_values():
    decisions = [decision(2, value=0.2), decision(3, value=0.0)]
    assert value_targets(decisions, 0, 0.5).tolist() == pytest.approx([-0.15, 0.5])


@pytest.mark.parametrize(
    ("lengths", "priority"),
    [
        ((1, 9), 0),
        ((10, 19), 0.2),
        ((20, 29), 0.4),
        ((30, 39), 0.7),
        ((40, 44), 1),
        ((45, 59), 1.3),
        ((60, 9999), 1.8),
    ],
)
def test_priority_by_length(lengths, priority):
    assert [length_priority(stones) for stones in lengths] == [priority, priority]


def test_blocking_and_surviving_multiply_the_priority():
    boosted = priorities(Episode.from_record(Record(BLOCKED)), 3, 2) / 0.2
    assert boosted.tolist() == pytest.approx([1] * 8 + [6, 6, 1, 1])


def test_a_threat_that_wins_earns_no_boost():
    assert priorities(Episode.from_record(Record(IGNORED)), 3, 2) == pytest.approx(0.2)


def test_positions_are_drawn_by_priority():
    buffer = ReplayBuffer()
    buffer.extend([quiet_game(11), quiet_game(61, step=(0, -2))])
    from_short = Counter(cells[0, 1] == 0 for cells in buffer.sample(20_000, seed=0).cells)[True]
    assert from_short / 20_000 == pytest.approx(2 / (2 + 108), rel=0.2)


def test_a_short_game_is_dropped():
    buffer = ReplayBuffer()
    assert buffer.push(quiet_game(9)) == len(buffer) == 0


def test_without_priority_by_length_every_position_is_as_likely():
    buffer = ReplayBuffer(by_length=False)
    buffer.extend([quiet_game(6), quiet_game(46, step=(0, -2))])
    from_short = sum(cells[0, 1] == 0 for cells in buffer.sample(5_000, seed=0).cells)
    assert from_short / 5_000 == pytest.approx(0.1, rel=0.2)


def test_the_oldest_games_leave():
    buffer = ReplayBuffer(capacity=25)
    buffer.extend([quiet_game(11), quiet_game(11, (0, 2)), quiet_game(11, (0, 2))])
    assert len(buffer) == 20
    assert all(cells[0, 0] == 0 for cells in buffer.sample(100, seed=0).cells)


def test_fills_from_a_file_of_games_anywhere_on_the_board(tmp_path):
    save_games(tmp_path / "games.jsonl", Record([(q - 10**8, r - 7) for q, r in IGNORED]))
    buffer = ReplayBuffer()
    assert buffer.extend(load_games(tmp_path / "games.jsonl")) == 12
    for moves, cells, policy, value in zip(*buffer.sample(50, seed=0), strict=True):
        assert [*map(tuple, moves), *map(tuple, cells)] == IGNORED[: len(moves) + 1]
        assert (policy.tolist(), value) == ([1], 1 - 2 * mover_at(len(moves)))


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (HexGame.triangle(), "set-up"),
        (Record([(0, 0), (0, 0)]), "occupied"),
        (Record(IGNORED, winner=1), "six in a row"),
        (quiet_game(4200, (8, 0)), "cells from its first stone"),
        ("a game", "must be a Record"),
    ],
)
def test_refuses_what_cannot_be_learned_from(game, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ReplayBuffer().push(game)


def test_an_empty_buffer_saves_and_loads_but_cannot_be_sampled(tmp_path):
    ReplayBuffer().save(tmp_path / "empty.npz")
    with pytest.raises(ValueError, match="empty"):
        ReplayBuffer.load(tmp_path / "empty.npz").sample(1)


def test_a_loaded_buffer_gives_the_same_samples(tmp_path, played_games):
    buffer = ReplayBuffer()
    buffer.extend([*played_games, quiet_game(12)])
    buffer.save(tmp_path / "buffer.npz")
    loaded = ReplayBuffer.load(tmp_path / "buffer.npz")
    np.testing.assert_equal(loaded.sample(500, seed=3), buffer.sample(500, seed=3))


def test_reads_version_1():
    buffer = ReplayBuffer.load(FILES / "buffer_v1.npz")
    samples = buffer.sample(200, seed=0)
    assert len(buffer) == 12
    assert max(samples.moves, key=len).tolist() == [list(cell) for cell in IGNORED[:-1]]
    assert set(samples.values) == {-1, 1}


@pytest.mark.parametrize("kept", [0, 3, 200, -30])
def test_names_a_damaged_file(tmp_path, kept):
    (tmp_path / "cut.npz").write_bytes((FILES / "buffer_v1.npz").read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"cut\.npz is damaged"):
        ReplayBuffer.load(tmp_path / "cut.npz")


def test_refuses_a_newer_version_and_pickles(tmp_path):
    np.savez(tmp_path / "new.npz", version=3)
    np.savez(tmp_path / "pickled.npz", version=np.array(1, object))
    with pytest.raises(ValueError, match="version 3: upgrade"):
        ReplayBuffer.load(tmp_path / "new.npz")
    with pytest.raises(ValueError, match="damaged"):
        ReplayBuffer.load(tmp_path / "pickled.npz")


def test_400_000_positions_with_the_widest_targets_take_under_300_mb():
    widest = [Decision(ply, np.ones((64, 2), int), np.full(64, 1 / 64)) for ply in range(1, 21)]
    episode = Episode.from_decisions(quiet_game(21).moves, 0, widest)
    arrays = {name: value for name, value in vars(episode).items() if hasattr(value, "copy")}
    tracemalloc.start()
    buffer = ReplayBuffer(400_000, 1, 1)
    while len(buffer) < 400_000:
        buffer.push(replace(episode, **{name: array.copy() for name, array in arrays.items()}))
    buffer.sample(1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 300e6
