import copy
import json
import pickle
from collections import Counter
from itertools import combinations
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from hexenv import HexGame, Record, load_games, load_puzzles, observe, save_games
from tests.rules import Rules, drawn, position
from tests.search.test_solver import after, assert_no_defence, forcing_turns

ID = "HexConnect6-Puzzle-v0"
FILES = Path(__file__).parent / "files"
TWO_THREES = position("X X X", ".", ".", ". . . . X X X")


def play(env, cells):
    """The reward and the end of each step."""
    return [env.step(env.cell_to_action(cell))[1:3] for cell in cells]


def solved(env, turns):
    """Play as the solver does. Gives the reward."""
    for turns_left in range(turns, 0, -1):
        for cell in env.game.solve(turns_left).line[: env.game.stones_left]:
            _, reward, terminated, truncated, _ = env.step(env.cell_to_action(cell))
            assert not truncated
            if terminated:
                return reward


@pytest.mark.parametrize("turns", range(2, 7))
def test_the_solver_solves_what_is_dealt(turns):
    env = gym.make(ID, turns=turns, split="test", random_symmetry=True)
    known, dealt = {game.zhash for game in load_puzzles(turns, "test")}, set()
    for seed in range(12):
        observation, info = env.reset(seed=seed)
        game = env.game.clone()
        dealt.add(game.zhash)
        assert (info["seat"], game.solve().turns) == (game.current_player, turns)
        assert any(
            np.array_equal(observation, observe(game.transformed(k)).observation) for k in range(12)
        )
        assert solved(env, turns) == 1
        assert env.game.winner == game.current_player
        assert env.game.total_stones - game.total_stones > 4 * (turns - 1), "a poor defence"
    assert dealt <= known and len(dealt) > 9


@pytest.mark.parametrize("turns", range(2, 7))
def test_puzzles_hold_by_the_plain_rules(turns):
    for game in load_puzzles(turns, "test")[:3]:
        assert_no_defence(game, turns, Counter())


def test_every_winning_turn_earns_the_reward_and_every_other_fails_at_once():
    env = gym.make(ID, window=31)
    for game in [each for each in load_puzzles(2, "test") if each.total_stones < 20][:2]:
        winning = {frozenset(won.moves[-2:]) for won, blocks in forcing_turns(game) if not blocks}
        cells = sorted(set().union(*Rules.of(game).gaps(game.current_player, 2)))
        assert winning
        for first, second in combinations(cells, 2):
            env.reset(options={"game": game})
            if not any(first in turn for turn in winning):
                assert play(env, [first]) == [(-1, True)]
            elif {first, second} in winning:
                assert play(env, [first, second]) == [(0, False)] * 2
                assert solved(env, 1) == 1
            else:
                assert play(env, [first, second]) == [(0, False), (-1, True)]


def test_a_missed_six_fails():
    env = gym.make(ID)
    env.reset(options={"game": TWO_THREES})
    assert play(env, [(3, 0), (7, 3), (2, 1)]) == [(0, False), (0, False), (-1, True)]


def test_a_quiet_turn_that_still_wins_in_time_earns_the_reward():
    game = position("X X X", ".", ".", ". . . . X X X", ".", ".", "X X X", ".", ".", "X X X")
    env = gym.make(ID, turns=3, window=31)
    env.reset(options={"game": game})
    assert play(env, [(8, 6), (9, 1)]) == [(0, False)] * 2
    assert solved(env, 2) == 1


def test_the_defence_holds_whenever_it_can():
    """After a wasted turn, with a win in two to stop. All replies are tried by brute force."""
    env, seen = gym.make(ID, turns=3), Counter()
    for game in [each for each in load_puzzles(3, "test") if each.total_stones < 20][:8]:
        env.reset(options={"game": game})
        turn = [(q, r) for q, r, _ in game.scored_moves(6)[4:]]
        if None in map(env.cell_to_action, turn) or game.threats(1 - game.current_player):
            continue
        rules, later = Rules.of(after(game, turn)), after(game, turn)
        cells = set().union(*rules.gaps(0, 2), *rules.gaps(1, 2))
        holds = any(not after(later, reply).solve(2).win for reply in combinations(cells, 2))
        assert play(env, turn)[-1] == ((-1, True) if holds else (0, False))
        seen[holds] += 1
    assert seen[True] >= 4


def test_a_threat_that_is_left_standing_fails_as_soon_as_it_cannot_be_blocked():
    stones = drawn("X X X", ".", ".", ". . . . X X X") | drawn("X O O O O", at=(0, 6))
    game = HexGame.from_position(stones | drawn("X X X", at=(0, -3)), to_move=0)
    env = gym.make(ID, turns=6, window=31)
    env.reset(options={"game": game})
    assert play(env, [(8, 0), (8, 1)]) == [(0, False), (-1, True)]
    assert env.game.winner == 1


@pytest.mark.parametrize("turns", [2, 6])
def test_random_play_ends_in_time_with_a_loss(turns):
    envs, rng = (
        gym.make_vec(ID, 16, turns=turns, autoreset_mode="SameStep"),
        np.random.default_rng(0),
    )
    infos, steps, ends = envs.reset(seed=0)[1], np.zeros(16), 0
    for _ in range(30):
        actions = (rng.random((16, 361)) * infos["action_mask"]).argmax(axis=1)
        _, rewards, terminated, truncated, infos = envs.step(actions)
        assert np.array_equal(rewards, -1.0 * terminated) and not truncated.any()
        steps, ends = np.where(terminated, 0, steps + 1), ends + terminated.sum()
        assert steps.max() < 2 * turns
    assert ends >= 32


def half_solved(file):
    env = gym.make(ID, turns=3, file=file, random_symmetry=True)
    env.reset(seed=0)
    play(env, env.game.solve().line[:2])
    return env


@pytest.fixture
def own_file(tmp_path):
    games, metadata = load_puzzles(3, "test")[:2], {"turns": 3, "split": "train"}
    save_games(tmp_path / "own.jsonl", [Record(game.moves, None, metadata) for game in games])
    return tmp_path / "own.jsonl"


def test_a_copy_goes_on_alike_and_needs_no_file(own_file):
    envs = [half_solved(None), half_solved(own_file)]
    own_file.unlink()
    for env in envs:
        twin = copy.deepcopy(env)
        assert solved(twin, 2) == solved(env, 2) == 1
        assert np.array_equal(twin.reset()[0], env.reset()[0])


def test_a_stored_env_goes_on():
    env = pickle.loads((FILES / "puzzle_v3.pickle").read_bytes())
    assert solved(env, 2) == 1
    env.reset()
    assert solved(env, 3) == 1


def test_a_file_of_puzzles_is_proven_again(own_file):
    assert [game.moves for game in load_puzzles(3, file=own_file)] == [
        record.moves for record in load_games(own_file)
    ]
    with pytest.raises(ValueError, match=r"own\.jsonl has no puzzle of 3 turns in the test"):
        gym.make(ID, turns=3, split="test", file=own_file)
    with own_file.open("a") as file:
        json.dump({"moves": [[0, 0]], "metadata": {"turns": 3, "split": "train"}}, file)
    with pytest.raises(ValueError, match="game 3 is no puzzle"):
        gym.make(ID, turns=3, file=own_file)


def test_no_puzzle_of_a_file_is_dropped_for_its_spelling(own_file):
    text = own_file.read_text()
    own_file.write_text(
        text.replace('"turns":3,"split":"train"', '"turns":"3","split":"Train "', 1)
    )
    assert len(load_puzzles(3, file=own_file)) == 2
    own_file.write_text(text.replace('"train"', '"trian"', 1))
    with pytest.raises(ValueError, match=r"game 1 needs metadata .*'trian'"):
        load_puzzles(3, file=own_file)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: gym.make(ID, turns=1), "turns"),
        (lambda: gym.make_vec(ID, 2, turns=7), "turns"),
        (lambda: gym.make(ID, split="validation"), "split"),
        (lambda: gym.make(ID).set_opponent("random"), "best defence"),
        (lambda: gym.make(ID).reset(options={"game": HexGame.triangle()}), "no forced win in 2"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(ValueError, match=cause):
        misuse()
