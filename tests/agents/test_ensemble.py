import os
import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch

from agents import Bot, Ensemble, create_network
from agents.checkpoints import checkpoint_path, save_checkpoint
from agents.loading import make_evaluator
from agents.mcts.expansion import PRIOR_SHARPNESS
from agents.mcts.tree import children_in
from hexenv import HexGame, IllegalMoveError, observe

QUIET = [(0, 0), (1, 1), (-1, 2)]


def constant(value, favourite=0):
    """A window network with one value, and a liking for one action."""

    def network(observations):
        logits = np.zeros((len(observations), 361))
        logits[:, favourite] = 30
        return logits, np.full(len(observations), value)

    return network


@pytest.fixture(scope="module")
def lines():
    """Two `hex-line` networks that differ, even in size, and their evaluators."""
    torch.manual_seed(0)
    nets = [create_network("hex-line", hidden=4, head=head) for head in (8, 40)]
    for net in nets:
        for weights in net.parameters():
            torch.nn.init.normal_(weights, std=0.2)
    return nets, [make_evaluator(net) for net in nets]


@pytest.fixture
def game():
    return HexGame.from_moves(QUIET)


def test_the_policy_is_the_mean_over_legal_cells(game):
    view, cells = observe(game), [(2, 0), (0, 3)]
    first, second, taken = (view.cell_to_action(cell) for cell in [*cells, (0, 0)])
    members = [constant(0.5, first), constant(0.5, first), constant(-0.5, second)]
    ensemble = Ensemble([*members, constant(-0.5, taken)])
    policy, value, std = ensemble.evaluate(game)
    even = 1 / len(policy)
    assert [policy[cell] for cell in cells] == pytest.approx([(2 + even) / 4, (1 + even) / 4])
    assert set(policy) <= set(game.legal_moves())
    assert (value, std) == (0, 0.5)
    assert ensemble.best_move(game) == cells[0]


@pytest.mark.parametrize("kind", ["hex-line", "window"])
def test_the_search_uses_the_mean_of_the_members(kind, lines, game):
    members = lines[1] if kind == "hex-line" else [constant(0.5, 182), constant(0.1, 200)]
    ensemble, alone = Ensemble(members), [Ensemble([each]).evaluate(game) for each in members]
    policy, value, std = ensemble.evaluate(game)
    assert policy == pytest.approx(
        {c: (alone[0].policy[c] + alone[1].policy[c]) / 2 for c in policy}
    )
    assert std == pytest.approx(abs(alone[0].value - alone[1].value) / 2)
    assert std > 0.001

    bot = Bot(ensemble, sims=1)
    cells = bot._policy.search(game).cells.tolist()
    [tree] = bot._policy._searcher._trees.values()
    root, shares = tree.nodes[0], np.array([policy[q, r] for q, r in cells]) ** PRIOR_SHARPNESS
    priors = tree.nodes["prior"][slice(*children_in(root["link"].item()))]
    assert root["estimate"] == pytest.approx(value, abs=1e-6)
    assert priors == pytest.approx(shares / shares.sum(), abs=1e-5)


def test_twins_search_as_one_does(lines, game):
    member = lines[1][0]
    one, twins = (Bot(net, sims=50, seed=0) for net in (member, Ensemble([member, member])))
    assert twins.evaluate(game) == pytest.approx(one.evaluate(game), abs=1e-4)


def test_a_copy_plays_a_whole_game_and_none_plays_on_after_it(lines):
    ensemble, game = Ensemble(lines[1]), HexGame(max_stones=30)
    players = pickle.loads(pickle.dumps([ensemble, Bot(ensemble, time=0.002)]))
    while not game.is_over:
        game.place(*players[game.current_player].best_move(game))
    assert repr(players[1]) == "Bot(mcts, time=0.002, Ensemble(2 members))"
    with pytest.raises(IllegalMoveError, match="over"):
        ensemble.evaluate(game)


@pytest.mark.parametrize("boost", [1, 2])
def test_it_is_an_opponent_in_the_vector_env(lines, boost):
    bot = Bot(Ensemble(lines[1], sims_boost=boost), sims=4)
    envs = gym.make_vec("hexenv:HexConnect6-v0", 2, opponent=bot, seat=1)
    observations, _ = envs.reset(seed=0)
    assert observations[:, 1].sum() == 2
    assert (bot.best_moves_in_batch is None) == (boost > 1)


@pytest.mark.parametrize(("other", "simulations"), [(0.1, 8), (0.9, 32)])
def test_more_simulations_go_only_where_members_disagree(game, other, simulations):
    bot = Bot(Ensemble([constant(0), constant(other)], sims_boost=4), sims=8)
    assert bot._policy.search(game).simulations == simulations


@pytest.mark.parametrize(("other", "nodes"), [(0.1, (48, 2_000)), (0.9, (480, 20_000))])
def test_a_deeper_solve_goes_only_where_members_disagree(game, other, nodes):
    bot = Bot(Ensemble([constant(0), constant(other)], solver_boost=10), sims=2)
    bot.best_move(game)
    [tree] = (bot._policy._searcher._trees | bot._policy._deeper._trees).values()
    assert (tree.state["leaf_nodes"][0], tree.state["root_nodes"][0]) == nodes


def test_the_latest_are_those_of_the_newest_run_by_number(lines, game, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"no run in .* has a checkpoint"):
        Ensemble.from_latest()
    (old, new), evaluators = lines
    save_checkpoint(checkpoint_path("runs/earlier", 50), old)
    os.utime(checkpoint_path("runs/earlier", 50), (0, 0))
    for number, net in ((9, old), (10, new)):
        save_checkpoint(checkpoint_path("runs/later", number), net)
    assert Ensemble.from_latest(1).evaluate(game) == Ensemble(evaluators[1:]).evaluate(game)
    checkpoint_path("runs/later", 11).write_text("damaged")
    with pytest.warns(UserWarning, match="damaged"), pytest.warns(UserWarning, match="2 of 3"):
        assert len(Ensemble.from_latest(3, "runs/later")) == 2


def test_the_latest_leave_out_the_untrained_network(lines, game, tmp_path):
    (untrained, trained), evaluators = lines
    save_checkpoint(checkpoint_path(tmp_path, 0), untrained)
    with pytest.raises(FileNotFoundError, match="no trained checkpoint"):
        Ensemble.from_latest(run_dir=tmp_path)
    save_checkpoint(checkpoint_path(tmp_path, 1), trained)
    with pytest.warns(UserWarning, match="1 of 3"):
        ensemble = Ensemble.from_latest(run_dir=tmp_path)
    assert ensemble.evaluate(game) == Ensemble(evaluators[1:]).evaluate(game)


def test_what_cannot_work_is_refused():
    boosted = Ensemble([constant(0)], solver_boost=2)
    for make, cause in [
        (lambda: Ensemble([]), "at least one member"),
        (lambda: Ensemble([constant(0)], threshold=0.5), "no effect without"),
        (lambda: Ensemble.from_checkpoints("one.safetensors"), "must be a list"),
        (lambda: Ensemble.from_checkpoints(["agent.zip"]), "Stable-Baselines3 model"),
        (lambda: Bot(boosted, time=1), "keeps its time"),
        (lambda: Bot(boosted, solver_nodes=0), "needs the solver"),
        (lambda: Bot(boosted).save("never.safetensors"), "no network that a checkpoint can hold"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            make()
