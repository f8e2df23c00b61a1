"""`hex-line-2`: the compiled network against PyTorch's, and its encoding against the rules."""

import random
from collections import Counter

import numpy as np
import pytest
import torch

from agents import create_network
from agents.hexline.patterns import PATTERN_OF
from agents.loading import load_model, make_evaluator
from agents.mcts import Searcher, SearchSettings
from agents.mcts.evaluators import LineEvaluator, MeanEvaluator, first_look, mean_of
from agents.nets.lines2 import local
from agents.nets.lines2.encoder import is_threatened
from hexenv import GameBatch, HexGame
from tests.agents.mcts.test_hexline import open_game
from tests.rules import AXES, LIMIT, Rules, around, distance, long_game, windows_through

VALUE_ERROR, LOGIT_ERROR = 0.01, 0.15  # of fixed-point numbers


@pytest.fixture(scope="module")
def net():
    torch.manual_seed(0)
    net = create_network("hex-line-2", hidden=16)
    with torch.no_grad():
        net.value.weight.mul_(20)
    return net


def bounded_game(seed, stones=30):
    game = HexGame(board_radius=4)
    for cell in random.Random(seed).sample(around((0, 0), 4), stones):
        game.place(*cell)
    return game


GAMES = {
    "empty": HexGame(),
    "one stone": HexGame.from_moves([(5, -3)]),
    **{f"seed {seed}": open_game(seed, 20 + seed) for seed in range(3)},
    "bounded": bounded_game(1),
    "at the limit": HexGame.from_moves([(LIMIT, -LIMIT), (LIMIT - 1, 1 - LIMIT)]),
    "wide": HexGame.from_moves(long_game(150)),
}


def compiled(evaluator, *games):
    """The last game's value and logits, from memory that has just served the others."""
    for game in games:
        cells, logits, values = evaluator.evaluate(GameBatch([game]))
    offered = zip(map(tuple, cells[0].tolist()), logits[0].tolist(), strict=True)
    return values[0], {cell: logit for cell, logit in offered if logit > -np.inf}


def outputs_of(net, *games):
    encoding = net.family.encode(GameBatch(games))
    return encoding, net(*map(torch.from_numpy, encoding.inputs))


def in_torch(net, game):
    encoding, (logits, values, *_) = outputs_of(net, game, game)
    cells = list(map(tuple, encoding.cells[1, encoding.mask[1]].tolist()))
    scores = zip(cells, logits[-len(cells) :].tolist(), strict=True)
    return values[1].item(), {cell: logit for cell, logit in scores if cell not in game.stones}


def colony_of(net, game):
    return tuple(net.family.encode(GameBatch([game])).cells[0, 0].tolist())


@pytest.mark.parametrize("name", GAMES)
def test_compiled_and_torch_agree(net, name):
    value, logits = compiled(make_evaluator(net), GAMES[name])
    expected_value, expected_logits = in_torch(net, GAMES[name])
    assert value == pytest.approx(expected_value, abs=VALUE_ERROR) and 0 < abs(value) < 0.99
    assert logits == pytest.approx(expected_logits, abs=LOGIT_ERROR)


@pytest.mark.parametrize("name", GAMES)
def test_compiled_and_torch_agree_on_the_shipped_champion(name):
    """Trained weights are larger, and so is the rounding."""
    champion = load_model("champion")
    value, logits = compiled(make_evaluator(champion), GAMES[name])
    expected_value, expected_logits = in_torch(champion.network().eval(), GAMES[name])
    assert value == pytest.approx(expected_value, abs=3 * VALUE_ERROR)
    assert logits == pytest.approx(expected_logits, abs=3 * LOGIT_ERROR)


def test_what_was_evaluated_before_changes_nothing_at_all(net):
    """A walk like a search's: stones come and go, change places, and change their owners."""
    rng, used, game = random.Random(0), make_evaluator(net), open_game(1, 16)
    for step in range(300):
        for _ in range(min(rng.randrange(6), game.total_stones - 1)):
            game.undo()
        for _ in range(rng.randrange(7)):
            cells = [
                cell for cell in around((0, 0), 4 + step // 60) if Rules.of(game).is_legal(cell)
            ]
            if not game.would_win(*(cell := rng.choice(cells))):
                game.place(*cell)
        earlier = [rng.choice(list(GAMES.values()))] * (step % 50 == 0)
        assert compiled(used, *earlier, game) == compiled(LineEvaluator(used.model), game)


def test_memory_that_fills_up_starts_afresh(net):
    evaluator, game = make_evaluator(net), open_game(1)
    value = compiled(evaluator, game)[0]
    for shift in range(100, 4_000, 100):
        assert (
            compiled(evaluator, HexGame.from_moves([(q + shift, r) for q, r in game.moves]))[0]
            == value
        )
    accumulators = evaluator._memory._kept[1]
    assert accumulators["restarts"].max() > 1 and accumulators["entries"].max() < 5_000


@pytest.mark.parametrize("k", range(12))
def test_it_is_invariant_under_symmetries_and_shifts(net, k):
    def moved(moves):
        image = HexGame.from_moves(moves).transformed(k).moves
        return [(q - 1_000_003, r + 77 * k) for q, r in image]

    game, evaluator = open_game(5), make_evaluator(net)
    image = HexGame.from_moves(moved(game.moves))
    (value, logits), (same, others) = compiled(evaluator, game), compiled(evaluator, image)
    assert logits.pop(colony_of(net, game)) == others.pop(colony_of(net, image))
    assert (same, others) == (value, {moved([cell])[0]: logit for cell, logit in logits.items()})


def pattern(rules, cell, axis):
    digits = {cell: 1 if owner == rules.mover else 2 for cell, owner in rules.stones.items()}
    line = [(cell[0] + axis[0] * k, cell[1] + axis[1] * k) for k in range(-5, 6)]
    return PATTERN_OF[sum(digits.get(each, 0) * 3**k for k, each in enumerate(line))]


def active_cells(rules):
    def is_live(window):
        return len({rules.stones[cell] for cell in window if cell in rules.stones}) < 2

    in_line = {(q + a * k, r + b * k) for q, r in rules.stones for a, b in AXES for k in (-3, 3)}
    supported = (rules.empty_within(2) | in_line) - rules.stones.keys()
    return {cell for cell in supported if any(map(is_live, windows_through(cell)))}


def segments(rules):
    for stone, owner in rules.stones.items():
        for index, axis in enumerate(AXES):
            windows = windows_through(stone)[6 * index : 6 * index + 6]
            counts = [(window, rules.count(window, owner)) for window in windows]
            cells = {
                cell
                for window, stones in counts
                for cell in window
                if stones
                and cell not in rules.stones
                and (stones > 1 or distance(cell, stone) <= 3)
            }
            if cells:
                yield pattern(rules, stone, axis), frozenset(cells & active_cells(rules))


@pytest.mark.parametrize("seed", range(2))
def test_cells_and_segments_are_as_the_rules_say(net, seed):
    game = open_game(seed, 17 + seed)
    encoding, rules = net.family.encode(GameBatch([game])), Rules.of(game)
    cells, (rows, found, *_) = list(map(tuple, encoding.cells[0].tolist())), encoding.inputs
    assert sorted(cells[1:]) == sorted(active_cells(rules)) and not rows[0].any()
    for cell, row in zip(cells[1:], rows[1:].tolist(), strict=True):
        assert row[:3] == [pattern(rules, cell, axis) for axis in AXES]
        assert {cells[n] for n in row[3:] if n} == {c for c in cells if distance(c, cell) == 1}
    encoded = ((row[0], frozenset(cells[n] for n in row[1:] if n)) for row in found.tolist())
    assert Counter(encoded) == Counter(segments(rules))


@pytest.mark.parametrize("radius", [5, 8, 12])
def test_the_colonys_cell_is_legal_and_far_from_every_stone(net, radius):
    game = HexGame.from_moves([(0, 0), (4, 1), (-3, 2), (1, -4), (2, 2)], radius=radius)
    for _ in range(12):
        cell = colony_of(net, game)
        assert min(distance(cell, stone) for stone in game.moves) == min(radius, 8)
        game.place(*cell)
    assert max(distance(cell, (0, 0)) for cell in game.moves) <= 30  # It goes round, not away.


def test_the_kernels_give_pytorchs_outputs_and_gradients(net, monkeypatch):
    def outputs_and_gradients():
        _, (logits, values, _, danger) = outputs_of(net, GAMES["empty"], *map(open_game, range(3)))
        loss = logits.sin().sum() + 30 * values.sum() + danger.sum()
        return logits, values, *torch.autograd.grad(loss, list(net.parameters()))

    ours = outputs_and_gradients()
    monkeypatch.setattr(local._Compiled, "apply", local.in_pytorch)
    for found, expected in zip(ours, outputs_and_gradients(), strict=True):
        assert expected.any() and (found - expected).abs().max() <= 1e-4 * expected.abs().max()


def test_a_cell_is_judged_by_what_is_near_it(net):
    """Far stones reach it only through the head, which weighs all cells' scores alike."""

    def scores(stones):
        found = []
        hook = lambda *arguments: found.append(real(*arguments)) or found[-1]  # noqa: E731
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("agents.nets.lines2.network.local_layers", hook)
            encoding, _ = outputs_of(net, HexGame.from_position(stones, to_move=1))
        return dict(zip(map(tuple, encoding.cells[0, 1:].tolist()), found[0][1][1:], strict=True))

    real, triangle = local.local_layers, {(0, 0): 0, (1, 0): 0, (0, 1): 0}
    alone, beside = scores(triangle), scores(triangle | {(20, 0): 1, (0, -20): 0})
    assert all(torch.allclose(score, beside[cell], atol=1e-5) for cell, score in alone.items())


def test_danger_is_a_forced_win_if_the_mover_passed():
    pair = {(0, 0): 0, (1, 0): 0}
    games = [
        HexGame.from_position(pair, 1),
        HexGame.triangle(),
        HexGame.from_position(pair | {(0, 1): 0}, 0),
    ]
    assert is_threatened(GameBatch(games)).tolist() == [False, True, False]


def test_members_of_one_generation_keep_the_fast_path(net):
    torch.manual_seed(1)
    nets, game = [net, create_network("hex-line-2")], open_game(2)
    members = list(map(make_evaluator, nets))
    stack = mean_of(members)
    assert isinstance(stack, LineEvaluator) and len(stack.members) == 2
    policy, values = first_look(members, game)
    searcher = Searcher(stack, SearchSettings(solver_nodes=0, flatten_root=False))
    searcher.search([game], 1)
    nodes = searcher._trees[id(game)].nodes
    assert nodes[0]["estimate"] == pytest.approx(values.mean(), abs=1e-6)
    first, second = sorted(policy.values(), reverse=True)[:40:39]
    assert nodes[1]["prior"] / nodes[40]["prior"] == pytest.approx(first / second, rel=1e-4)
    assert isinstance(
        mean_of([members[0], make_evaluator(load_model("champion-1"))]), MeanEvaluator
    )


@pytest.mark.parametrize(
    ("index", "spoil", "cause"),
    [
        (0, lambda cells: cells + 10_000, "patterns must be"),
        (0, lambda cells: cells - 1, "patterns must be"),
        (0, lambda cells: cells[:, :8], "columns"),
        (0, lambda cells: cells.float(), "integers"),
        (1, lambda segments: segments.index_fill(1, torch.tensor([5]), 900), "cells must exist"),
        (2, lambda offsets: offsets + 1, "offsets must rise"),
        (3, lambda offsets: offsets[1:], "offsets must rise"),
    ],
)
def test_a_wrong_batch_is_refused_before_the_kernels_see_it(net, index, spoil, cause):
    inputs = list(map(torch.from_numpy, net.family.encode(GameBatch([open_game(1)])).inputs))
    inputs[index] = spoil(inputs[index])
    with pytest.raises((TypeError, ValueError), match=cause):
        net(*inputs)
