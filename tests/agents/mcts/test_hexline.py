"""The compiled `hex-line` against PyTorch's, and the batches that train networks."""

import numpy as np
import pytest
import torch

from agents import create_network
from agents.hexline.accumulator import follow, new_accumulator
from agents.hexline.evaluate import evaluate, new_layers
from agents.loading import make_evaluator
from agents.nets import ViewFamily
from agents.nets.lines import LineFamily
from agents.train.losses import training_batch
from agents.train.replay import Positions
from hexenv import GameBatch, HexGame, observe
from hexenv.engine.cells import unpack
from hexenv.engine.jit import kernel
from hexenv.engine.state import now
from tests.rules import AXES, Rules, wander


@kernel
def evaluate_after(accumulator, layers, model, earlier, board, cells, logits):
    follow(accumulator, earlier, 0)
    evaluate(accumulator, layers, model, now(earlier), cells, logits)  # must leave no trace
    follow(accumulator, board, 0)
    return evaluate(accumulator, layers, model, now(board), cells, logits)


@pytest.fixture(scope="module", params=[32, 40], ids=["head of 32", "head of 40"])
def net(request):
    torch.manual_seed(0)
    net = create_network("hex-line", head=request.param)
    for weights in net.parameters():
        torch.nn.init.normal_(weights, std=0.1)
    return net, make_evaluator(net).model


def open_game(seed, stones=30):
    return [game.clone() for game in wander(seed, stones, leaps=0.2) if not game.is_over][-1]


def compiled(model, game, earlier=None):
    """The value and each move's logit, from memory that has just served another game."""
    memory, earlier = (new_accumulator(40), new_layers(40)), earlier or HexGame()
    cells, logits = np.empty(4096, np.int64), np.empty(4096, np.float32)
    value, count = evaluate_after(*memory, model, earlier._board, game._board, cells, logits)
    return value, dict(
        zip(map(unpack, cells[:count].tolist()), logits[:count].tolist(), strict=True)
    )


def batch_of(family, moves, cells, weights, symmetries=(0,)):
    count = len(symmetries)
    parts = ([np.array(part)] * count for part in (moves, cells, np.float32(weights)))
    positions = Positions(*parts, np.zeros(count, np.float32), [np.array(cells)] * count)
    return training_batch(family, positions, np.array(symmetries))


def lines_of(*games):
    return LineFamily().encode(GameBatch(games))


def in_torch(net, game):
    encoding = lines_of(open_game(99), game)
    with torch.no_grad():
        logits, values, _ = net(*map(torch.from_numpy, encoding.inputs))
    cells = list(map(tuple, encoding.cells[1, encoding.mask[1]].tolist()))
    scores = zip(cells, logits[-len(cells) :].tolist(), strict=True)
    return values[1].item(), {cell: logit for cell, logit in scores if cell not in game.stones}


def assert_alike(first, second):
    assert first[0] == pytest.approx(second[0], abs=1e-4) and 0 < abs(first[0]) < 0.9999
    assert first[1] == pytest.approx(second[1], abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_compiled_and_torch_agree(net, seed):
    game = open_game(seed, 20 + seed)
    assert_alike(compiled(net[1], game), in_torch(net[0], game))


@pytest.mark.parametrize("shared", [0, 1, 12, 20])
def test_what_was_evaluated_before_changes_nothing(net, shared):
    game, earlier = open_game(1, 20), HexGame.from_moves(open_game(1, 20).moves[:shared])
    for _ in range(8):
        earlier.place(*earlier.legal_moves()[-1])
    assert compiled(net[1], game, earlier) == compiled(net[1], game)


def test_an_accumulator_that_is_full_starts_afresh(net):
    memory, game = (new_accumulator(40), new_layers(40)), open_game(1)
    cells, logits = np.empty(4096, np.int64), np.empty(4096, np.float32)
    for shift in range(100, 2_000, 100):
        far = HexGame.from_moves([(q + shift, r) for q, r in game.moves])
        value, _ = evaluate_after(*memory, net[1], far._board, game._board, cells, logits)
        assert value == compiled(net[1], game)[0] and memory[0]["entries"][0] <= len(memory[0])


@pytest.mark.parametrize("k", range(12))
def test_both_are_invariant_under_symmetries_and_shifts(net, k):
    def moved(moves):
        image = HexGame.from_moves(moves).transformed(k).moves
        return [(q - 1_000_003, r + 77 * k) for q, r in image]

    game = open_game(5)
    value, logits = compiled(net[1], game)
    expected = value, {moved([cell])[0]: logit for cell, logit in logits.items()}
    image = HexGame.from_moves(moved(game.moves))
    assert_alike(compiled(net[1], image, game), expected)
    assert_alike(in_torch(net[0], image), expected)


def test_codes_are_the_lines_as_the_mover_sees_them():
    game = open_game(2)
    batch, rules = batch_of(LineFamily(), game.moves, [(0, 0)], [1]), Rules.of(game)
    cells, all_codes = batch.encoding.cells[0], batch.encoding.inputs[0]
    digits = {cell: 1 if owner == rules.mover else 2 for cell, owner in rules.stones.items()}
    for (q, r), codes in zip(cells.tolist(), all_codes.tolist(), strict=True):
        assert codes == [
            sum(digits.get((q + dq * k, r + dr * k), 0) * 3 ** (k + 5) for k in range(-5, 6))
            for dq, dr in AXES
        ]
    assert set(game.candidate_moves()) < set(map(tuple, cells[batch.legal[0]].tolist()))


def test_two_cells_share_a_line_exactly_when_they_are_in_line():
    batch = lines_of(open_game(2))
    (q, r), (_, all_lines, _, line_offsets, _) = batch.cells[0].T, batch.inputs
    for axis, constant in enumerate((r, q, q + r)):
        lines = all_lines[:, axis]
        np.testing.assert_array_equal(lines[:, None] == lines, constant[:, None] == constant)
    assert sum(len(set(lines)) for lines in all_lines.T) == line_offsets[1]


def test_a_target_out_of_sight_leaves_its_share_to_the_others():
    cells, weights = np.array([(4, 4), (1, 0), (0, 2)]), np.array([0.6, 0.3, 0.1])
    batch = batch_of(LineFamily(), [(0, 0)], cells, weights)
    shares = zip(
        map(tuple, batch.encoding.cells[0].tolist()), batch.policy[0].tolist(), strict=True
    )
    assert {cell: p for cell, p in shares if p} == pytest.approx({(1, 0): 0.75, (0, 2): 0.25})


def test_windows_are_the_views_of_the_transformed_game():
    game = open_game(3, 50)
    target, rules = observe(game).action_to_cell(observe(game).action_mask.argmax()), Rules.of(game)
    cells, weights = np.array([target, (500, 0)]), np.array([0.5, 0.5])
    batch = batch_of(ViewFamily(), game.moves, cells, weights, range(12))
    for k in range(12):
        view = observe(game.transformed(k))
        action = view.cell_to_action(HexGame.from_moves([target]).transformed(k).moves[0])
        np.testing.assert_array_equal(batch.encoding.inputs[0][k], view.observation)
        np.testing.assert_array_equal(batch.legal[k], view.action_mask)
        assert view.cell_to_action(batch.continuations[k][0]) == action
        assert batch.policy[k].tolist() == [a == action for a in range(361)]
    gaps = [[len(gap) for gap in rules.gaps(side)] for side in (rules.mover, 1 - rules.mover)]
    assert batch.threats[0].tolist() == [side.count(n) for side in gaps for n in (2, 1)] != [0] * 4


@pytest.mark.parametrize("moves", [[(0, 0), (0, 0)], [(0, 0), (30, 0)], [(2**40, 0)]])
def test_an_illegal_position_is_refused(moves):
    with pytest.raises(ValueError, match="game 0"):
        batch_of(LineFamily(), moves, [(1, 1)], [1])
