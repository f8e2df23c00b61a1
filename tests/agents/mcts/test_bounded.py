"""The agent on bounded boards."""

import random
from functools import cache

import numpy as np
import pytest
import torch

from agents import Bot, Ensemble, Orca, create_network
from agents.analysis import Analyst, analyze
from agents.hexline.patterns import digits_of
from agents.loading import make_evaluator
from agents.mcts import Searcher, SearchSettings
from agents.mcts.evaluators import first_look
from agents.mcts.player import uniform
from agents.nets.lines import LineFamily
from hexenv import GameBatch, HexGame, Record, make_policy
from tests.rules import AXES, Rules, around, distance, windows_through

CENTRE = (0, 0)


def scattered(radius, stones, seed=0):
    """Random stones, from a corner on, of a game that is still on."""
    rng, game = random.Random(seed), HexGame.from_moves([(radius, 0)], board_radius=radius)
    while game.total_stones < stones:
        game.place(*rng.choice(game.candidate_moves()))
        if game.is_over:
            game.undo()
    return game


@cache
def line_net():
    torch.manual_seed(0)
    net = create_network("hex-line")
    for weights in net.parameters():
        torch.nn.init.normal_(weights, std=0.1)
    return net, make_evaluator(net)


def is_on_board(window, radius):
    return all(distance(cell, CENTRE) <= radius for cell in window)


def always(value):
    return lambda planes: (np.zeros((len(planes), 361)), np.full(len(planes), value))


BOTS = {
    "champion": lambda: Orca.load(sims=8, temperature=1, seed=0),
    "careless": lambda: Orca.load(level=1, seed=0),
    "function": lambda: Bot(uniform, sims=4, seed=0),
    "stack": lambda: Bot(Ensemble.from_checkpoints(["champion"] * 2), sims=4),
    "mixed": lambda: Bot(Ensemble([None, uniform]), sims=2),
    "ensemble alone": lambda: Ensemble([None, uniform]),
}


@pytest.mark.parametrize("name", BOTS)
def test_a_bot_plays_a_board_to_its_end(name):
    bot, game = BOTS[name](), HexGame(board_radius=3)
    while not game.is_over:
        game.place(*bot.best_move(game))
    assert game.winner is not None or game.total_stones == 37


@pytest.mark.parametrize(("radius", "stones"), [(3, 2), (3, 20), (4, 9), (6, 40), (23, 30)])
def test_hex_line_sees_only_the_board_and_no_live_window_that_leaves_it(radius, stones):
    game = scattered(radius, stones)
    encoding = LineFamily().encode(GameBatch([game]))
    cells = list(map(tuple, encoding.cells[0].tolist()))
    assert is_on_board(cells, radius) and set(game.candidate_moves()) < set(cells)
    digit_of = {cell: 1 + (owner != game.current_player) for cell, owner in game.stones.items()}
    for cell, codes in zip(cells, encoding.inputs[0], strict=True):
        seen = [line[at : at + 6] for line in digits_of(codes).tolist() for at in range(6)]
        for window, digits in zip(windows_through(cell), seen, strict=True):
            real = [digit_of.get(each, 0) for each in window]
            if is_on_board(window, radius):
                assert digits == real
            else:
                assert {1, 2} <= set(digits) or (not any(real) and 2 in digits)


@pytest.mark.parametrize(("radius", "k"), [(3, 1), (5, 4), (9, 7), (23, 11)])
def test_compiled_hex_line_agrees_with_torch_on_any_image_of_the_board(radius, k):
    (net, evaluator), game = line_net(), scattered(radius, 25)
    encoding = LineFamily().encode(GameBatch([game]))
    with torch.no_grad():
        logits, value, _ = net(*map(torch.from_numpy, encoding.inputs))
    scores = dict(zip(map(tuple, encoding.cells[0].tolist()), logits.tolist(), strict=True))
    cells = [cell for cell in scores if cell not in game.stones]
    shares = torch.tensor([scores[cell] for cell in cells]).softmax(0).tolist()
    images = [HexGame.from_moves([cell]).transformed(k).moves[0] for cell in cells]
    policy, values = first_look([evaluator], game.transformed(k))
    assert policy == pytest.approx(dict(zip(images, shares, strict=True)), abs=1e-4)
    assert values[0] == pytest.approx(value.item(), abs=1e-4) and 0 < abs(values[0]) < 0.9999


def test_nothing_that_is_kept_carries_over_to_another_board():
    moves = scattered(4, 9).moves
    games = [HexGame.from_moves(moves, board_radius=radius) for radius in (None, 4, 5, None, 4)]
    bot, seeds = Orca.load(sims=30), [0] * len(games)
    fresh = [Orca.load(sims=30).policy(game) for game in games]
    assert [bot.policy(game) for game in games] == fresh and fresh[0] != fresh[1] != fresh[2]
    alone = [Orca.load(sims=30).best_moves_in_batch(GameBatch([game]), [0]) for game in games]
    assert bot.best_moves_in_batch(GameBatch(games), seeds).tolist() == np.vstack(alone).tolist()


def test_the_network_chooses_the_opening_stone_only_on_a_bounded_board():
    def likes_a_corner(planes):
        logits = np.zeros((len(planes), 19, 19))
        logits[:, 9 + 4, 9 - 4] = 20
        return logits.reshape(-1, 361), np.zeros(len(planes))

    assert Bot(likes_a_corner, sims=4).best_move(HexGame(board_radius=4)) == (4, -4)
    assert Bot(likes_a_corner, sims=4).best_move(HexGame()) == CENTRE
    assert Orca.load(sims=4).best_move(HexGame(board_radius=4)) == CENTRE


def test_distant_cells_and_noise_stay_on_the_board():
    settings = SearchSettings(distant_prob=1, dirichlet_epsilon=0.5, blend_distant=0.5)
    searcher = Searcher(make_evaluator(None), settings, seed=0)
    for game in (HexGame(board_radius=3), scattered(3, 1), scattered(5, 3)):
        assert set(searcher.search([game], 8)[0].shares()) <= set(game.legal_moves())


@pytest.mark.parametrize("value", [-0.9, 0.9])
def test_a_player_with_no_open_window_is_never_ahead(value):
    searcher, kinds = Searcher(make_evaluator(always(value)), SearchSettings(solver_nodes=0)), set()
    windows = {w for c in around(CENTRE, 3) for w in windows_through(c) if is_on_board(w, 3)}
    for seed, stones in np.ndindex(6, 36):
        rules = Rules.of(game := scattered(3, stones + 1, seed))
        favoured = rules.mover if value > 0 else 1 - rules.mover
        can_win = any(all(rules.stones.get(c, favoured) == favoured for c in w) for w in windows)
        if not rules.winning_cells():
            searcher.reset()
            searcher.search([game], 1)
            estimate = next(iter(searcher._trees.values())).nodes[0]["estimate"]
            assert estimate == pytest.approx(value * can_win)
            kinds.add(can_win)
    assert kinds == {False, True}


def test_the_last_cell_of_a_board_is_a_draw():
    analysis = Bot(always(0.9)).analyze(scattered(3, 36))
    assert analysis.value == 0 and [len(move.line) for move in analysis.moves] == [1]


@pytest.mark.parametrize("axis", AXES)
def test_four_stones_at_the_edge_win_only_if_the_six_fits(axis):
    stones = {(axis[0] * k, axis[1] * k): 0 for k in range(1, 5)}
    stones[-axis[0], -axis[1]] = 1
    values = [
        Bot(sims=8).evaluate(HexGame.from_position(stones, 0, board_radius=r)) for r in (4, 5)
    ]
    assert values == [0, 1]


def test_a_window_that_is_narrower_than_the_board_is_refused():
    game = HexGame.from_moves([CENTRE], board_radius=10)
    for player in (Bot(uniform), Ensemble([None, uniform])):
        with pytest.raises(ValueError, match="window of 19 cells cannot hold a board of radius 10"):
            player.best_move(game)
    assert Orca.load(sims=2).best_move(game) in game.legal_moves()


def test_the_champion_beats_the_heuristic_on_a_19_by_19_board():
    winners = []
    for seed in range(10):
        game = scattered(9, 3, seed)
        players = Orca.load(sims=32, seed=0), make_policy("heuristic", seed=seed)
        while not game.is_over:
            game.place(*players[game.current_player].best_move(game))
        winners.append(game.winner)
    assert winners.count(0) >= 8 and 1 not in winners


def test_a_review_stays_on_the_board_to_the_last_cell():
    game = scattered(3, 36)
    game.place(*game.legal_moves()[0])
    review = analyze(Record.from_game(game), Analyst(sims=8))
    advice = [cell for turn in review.turns for cell in (turn.better or []) + turn.win_line]
    assert is_on_board(advice, 3) and (review.winner, review.turns[-1].value_after) == (None, 0)
