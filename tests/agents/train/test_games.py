from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from agents.loading import make_evaluator
from agents.train.config import TrainConfig
from agents.train.episode import Decision, mover_at, value_targets
from agents.train.metrics import game_metrics
from agents.train.selfplay.games import Task, play_task, search_settings
from agents.train.selfplay.starts import draw_length, draw_start
from agents.train.selfplay.workers import tasks_for
from agents.train.state import RunState
from hexenv import HexGame

NO_OUTSIDERS = {"heuristic_prob": 0, "colony_prob": 0}
NO_CHANCE = {
    **NO_OUTSIDERS,
    "opening_stones": 0,
    "temp_threshold": 0,
    "dirichlet_epsilon": 0,
    "play_style": "close",
}


@pytest.fixture
def play(config):
    def play(games=6, evaluator=None, **options):
        task = Task(config(**{"mcts_sims": 16, "max_stones": 60} | options), games, seed=0)
        return play_task(make_evaluator(evaluator), task).episodes

    return play


def targets(episodes):
    return [(each.cells.tolist(), each.policy.tolist(), str(each.values)) for each in episodes]


def distance(first, second):
    dq, dr = first - second
    return max(abs(dq), abs(dr), abs(dq + dr))


def blank_network(observations):
    return np.zeros((len(observations), 361)), np.zeros(len(observations))


def test_games_are_legal_and_each_stone_has_a_search_of_its_own(play):
    for episode in play(**NO_OUTSIDERS):
        assert episode.record().game().winner == episode.winner or len(episode.moves) == 60
        assert episode.plies.tolist() == list(range(episode.plies[0], len(episode.moves)))
        sums = np.add.reduceat(episode.policy.astype(float), episode.offsets[:-1])
        assert sums == pytest.approx(1, abs=0.01)


def test_a_seed_repeats_the_games(play):
    assert targets(play()) == targets(play())


@pytest.mark.parametrize(
    "change",
    [
        {"mcts_sims": 24},
        {"c_puct": 5.0},
        {"dirichlet_alpha": 3.0},
        {"dirichlet_epsilon": 0.9},
        {"gumbel": True},
        {"solver_nodes": 0},
        {"use_ab_hybrid": False},
        {"ab_hybrid_depth": 20},
        {"play_style": "close"},
        {"distant_explore_prob": 1.0},
        {"distant_range": (7, 8)},
        {"c_blend_adjacent": 0.9},
        {"c_blend_distant": 0.9},
        {"value_lambda": 0.5},
        {"temp_threshold": 0},
        {"stray_prob": 0.5},
    ],
    ids=str,
)
def test_the_option_changes_what_is_learned(play, change):
    base = {"evaluator": blank_network, "solver_nodes": 1, "games": 4}
    assert targets(play(**base | change)) != targets(play(**base))


def test_close_play_adds_no_distant_cells(config):
    assert search_settings(config(play_style="close", distant_explore_prob=1)).distant_prob == 0


def test_leaves_are_batched_across_games_up_to_mcts_batch_size(play):
    sizes = []

    def network(observations):
        sizes.append(len(observations))
        return blank_network(observations)

    play(games=8, evaluator=network, mcts_sims=4, mcts_batch_size=5, max_stones=20)
    assert max(sizes) == 5


def test_openings_vary_games_that_would_otherwise_repeat(play):
    assert game_metrics(play(**NO_CHANCE), 60)["repeated_share"] == pytest.approx(5 / 6)
    varied = play(**NO_CHANCE | {"opening_stones": 8})
    assert game_metrics(varied, 60)["repeated_share"] == 0
    assert 1 < max(episode.plies[0] for episode in varied) <= 9


def test_games_at_the_stone_limit_are_left_out_of_the_value_loss(play):
    cut_off = [episode for episode in play(max_stones=20) if episode.winner is None]
    assert {len(episode.moves) for episode in cut_off} == {20}
    assert all(np.isnan(episode.values[-1]) or abs(episode.values[-1]) == 1 for episode in cut_off)
    assert any(np.isnan(episode.values).all() for episode in cut_off)


def test_the_search_does_not_see_the_cut_off_coming(play):
    (short,), (long,) = (play(1, max_stones=limit, value_lambda=0) for limit in (20, 30))
    assert len(short.moves) == 20 < len(long.moves)
    np.testing.assert_equal(short.values, long.values[: len(short)])
    np.testing.assert_equal(short.policy, long.policy[: len(short.policy)])


def test_some_games_are_cut_off_at_an_eighth_of_the_limit(play):
    episodes = play(12, max_stones=176, short_prob=0.5)
    lengths = [len(episode.moves) for episode in episodes]
    assert game_metrics(episodes, 176)["cut_off_share"] <= lengths.count(176) / 12
    assert lengths.count(22) > 1
    assert max(lengths) > 22


def test_a_proof_ends_the_game_and_becomes_both_targets(play):
    proofs = 0
    for episode in play(games=12, play_out_prob=0, **NO_OUTSIDERS):
        game = HexGame.from_moves(episode.moves[:-1])
        if episode.winner == game.current_player:
            target = episode.cells[episode.offsets[-2] :].tolist()
            assert episode.record().game().winner is None
            assert episode.values[-1] == 1
            assert episode.moves[-1].tolist() in target
            proofs += game.solve().win and len(target) == 1
    assert proofs


def test_the_heuristics_stones_are_not_trained_on_and_it_takes_either_seat(play):
    episodes = play(games=10, heuristic_prob=1)
    seats = {frozenset(map(mover_at, episode.plies.tolist())) for episode in episodes}
    assert seats == {frozenset({0}), frozenset({1})}
    assert {episode.opponent for episode in episodes} == {"heuristic"}


def test_a_colony_is_founded_far_from_the_other_stones(play):
    for episode in play(games=10, heuristic_prob=0, colony_prob=1, opening_stones=0):
        first = min(set(range(1, len(episode.moves))) - set(episode.plies.tolist()))
        assert min(distance(episode.moves[first], cell) for cell in episode.moves[:first]) >= 6


def test_a_long_search_is_broken_off_between_batches(config):
    calls = count()
    task = Task(config(mcts_sims=100_000), games=1, seed=0)
    assert play_task(make_evaluator(blank_network), task, lambda: next(calls) >= 3).episodes == []
    assert next(calls) == 4


def test_an_iteration_is_split_into_tasks_with_seeds_of_their_own(config):
    state, options = RunState(seed=0), config(games_per_iter=7, games_per_task=3)
    tasks = tasks_for(options, state) + tasks_for(options, replace(state, iteration=1))
    assert [task.games for task in tasks] == [3, 3, 1] * 2
    assert len({task.seed for task in tasks}) == 6


def test_self_play_without_noise_does_not_flatten_its_targets(config):
    assert not search_settings(config(**NO_CHANCE, gumbel=False)).flatten_root


def test_self_play_spends_no_time_on_retried_proofs(config):
    assert not search_settings(config(use_ab_hybrid=True)).retry_proofs


def test_varied_starts_are_open_games_of_many_shapes():
    config, generator = TrainConfig(varied_prob=1.0), np.random.default_rng(0)
    games = [draw_start(config, generator).game for _ in range(60)]
    assert not any(game.is_over or game.solve(max_nodes=32).win for game in games)
    spans = [np.ptp(game.moves, axis=0).max() for game in games if game.total_stones > 20]
    assert min(spans) < 12 and max(spans) > 30
    assert all(draw_length(config, generator, 190) >= 210 for _ in range(5))


def test_large_varied_starts_are_often_undecided():
    config, generator = TrainConfig(varied_prob=1.0, varied_stones=400), np.random.default_rng(0)
    games = [draw_start(config, generator).game for _ in range(60)]
    large = [game for game in games if game.total_stones > 150]
    assert max(game.total_stones for game in large) <= 1 + config.opening_stones + 400
    assert sum(not game.defences(max_nodes=2000).lost for game in large) > len(large) / 2


def test_an_opponents_stones_are_targets_and_the_outcome_passes_through_them():
    config = TrainConfig(opponents=("random",), mcts_sims=1, solver_nodes=0, max_stones=300)
    episodes = play_task(make_evaluator(None), Task(config, 4, 0)).episodes
    assert {each.opponent for each in episodes} == {"league"}
    for episode in [each for each in episodes if each.winner is not None]:
        assert np.array_equal(episode.plies, np.arange(episode.plies[0], len(episode.moves)))
        signs = [1 if mover_at(ply) == episode.winner else -1 for ply in episode.plies]
        assert episode.values.tolist() == signs
    assert any(each.winner is not None for each in episodes)


def test_a_value_is_passed_back_across_a_stone_that_was_not_searched():
    cell, weight = np.zeros((1, 2), int), np.ones(1)
    decisions = [Decision(2, cell, weight, 0.2), Decision(3, cell, weight, np.nan)]
    assert value_targets(decisions, 1, 0.5).tolist() == pytest.approx([0.6, -1])
    assert value_targets(decisions, None, 0.5).tolist() == pytest.approx([0.2, -0.2])


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"heuristic_prob": 1}, "heuristic"),
        ({"opponents": ("random",), "opponent_prob": 1}, "random"),
    ],
)
def test_a_record_names_the_side_that_the_model_played(play, options, name):
    sides = set()
    for episode in play(**options):
        notes = episode.record().metadata
        searched = episode.plies[np.diff(episode.offsets) > 1]  # A league's stone is one cell.
        (side,) = set(map(mover_at, searched.tolist()))
        names = [notes["playercross"], notes["playercircle"]]
        assert (names[side], names[1 - side]) == ("model", name)
        assert 1 <= notes["openingstones"] <= episode.plies[0]
        sides.add(side)
    assert sides == {0, 1}
