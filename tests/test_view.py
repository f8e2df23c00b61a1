import random

import numpy as np
import pytest

from hexenv import HexGame, observe
from tests.rules import LIMIT, Rules, drawn, long_game, position, wander


def cells_of(view):
    return [view.action_to_cell(action) for action in range(view.action_mask.size)]


def expected_planes(game, view):
    rules, recent = Rules.of(game), game.moves[::-1][:4]
    sides = (rules.mover, 1 - rules.mover)
    columns = [
        [
            *(rules.stones.get(cell) == side for side in sides),
            1 - recent.index(cell) / 4 if cell in recent else 0,
            rules.mover,
            rules.left / 2,
            *(0 if cell in rules.stones else rules.fullest(cell, side) / 5 for side in sides),
        ]
        for cell in cells_of(view)
    ]
    return np.array(columns, np.float32).T.reshape(view.observation.shape)


def assert_keeps_its_guarantee(game, window=19):
    """Returns whether there was anything to guarantee."""
    rules, view = Rules.of(game), observe(game, window)
    needed = rules.winning_cells() or set().union(*rules.smallest_blocks())
    actions = [view.cell_to_action(cell) for cell in needed]
    assert view.action_mask.any()
    assert not needed or any(a is not None and view.action_mask[a] for a in actions)
    return bool(needed)


@pytest.mark.parametrize(
    ("window", "start", "radius"),
    [
        (19, (0, 0), 8),
        (19, (28, -35), 8),
        (19, (LIMIT, -LIMIT), 8),
        (19, (0, 0), 5),
        (19, (0, 0), 12),
        (7, (0, 0), 8),
        (47, (-3, 9), 8),
    ],
)
def test_planes_and_mask_agree_with_the_rules(window, start, radius):
    for game in wander(window + radius, 60, start, leaps=0.2, radius=radius):
        view = observe(game, window)  # at every stone, so that most are drawn on the last picture
        if game.total_stones % (window // 3) == 0 or game.is_over:
            rules = Rules.of(game)
            np.testing.assert_array_equal(view.observation, expected_planes(game, view))
            assert view.action_mask.tolist() == [rules.is_legal(cell) for cell in cells_of(view)]


@pytest.mark.parametrize("seed", range(10))
def test_the_view_depends_only_on_the_moves(seed):
    views = {}
    for game in wander(seed, 120, leaps=0.3):
        views[game.total_stones] = observe(game)
    while game.moves:
        observe(game, 9)
        for twin in (game, HexGame.from_moves(game.moves)):
            view, first = observe(twin), views[game.total_stones]
            assert view.origin == first.origin
            np.testing.assert_array_equal(view.observation, first.observation)
            np.testing.assert_array_equal(view.action_mask, first.action_mask)
        game.undo()


@pytest.mark.parametrize("window", [7, 19])
def test_the_view_holds_a_win_or_a_block_in_random_games(window):
    games = (game for seed in range(25) for game in wander(seed, 120, leaps=0.25))
    due = [assert_keeps_its_guarantee(game, window) for game in games if not game.is_over]
    assert sum(due) > 200


@pytest.mark.parametrize("gap", [14, 25, 40, 10**6])
@pytest.mark.parametrize("seed", range(8))
def test_the_view_follows_two_fights_far_apart(seed, gap):
    rng = random.Random(seed)
    stones = drawn("X X X . . .", ". O O O . .") | drawn("O O . O", "X . X X", at=(gap, -3))
    game = HexGame.from_position(stones, seed % 2)
    while not game.is_over and game.total_stones < 50:
        assert_keeps_its_guarantee(game)
        game.place(*rng.choice(game.forcing_moves() or game.candidate_moves()))


def test_a_far_win_outranks_a_near_block():
    stones = drawn("O O O O") | drawn("O X X X X", at=(40, 0))
    game = HexGame.from_position(stones, to_move=1, stones_left=1)
    game.place(0, 1)
    assert observe(game).cell_to_action((45, 0)) is not None


def test_the_view_stays_still_during_close_play():
    game = HexGame()
    for cell in [(0, 0), (1, 2), (-3, 1), (4, -2), (0, 5), (-4, -2)]:
        game.place(*cell)
        assert observe(game).origin == (-9, -9)


def test_the_view_follows_a_game_a_thousand_cells_wide():
    game = HexGame.from_moves(long_game(260))
    assert observe(game).cell_to_action(game.moves[-1]) is not None


@pytest.mark.parametrize("corner", [0, LIMIT - 30, -LIMIT])
def test_a_full_view_moves_to_a_legal_cell(corner):
    cells = [(q, r) for q in range(31) for r in range(31)]
    stones = {(corner + q, corner + r): (q + 2 * r) // 2 % 2 for q, r in cells}
    game = HexGame.from_position(stones, 0)
    view = observe(game)
    game.place(*view.action_to_cell(view.action_mask.argmax()))
    assert observe(game).action_mask.any()


def test_the_empty_board_offers_its_centre():
    view = observe(HexGame())
    assert np.flatnonzero(view.action_mask).tolist() == [180]
    assert view.action_to_cell(180) == (0, 0)
    assert (view.observation.dtype, view.action_mask.dtype) == (np.float32, np.int8)


def test_actions_follow_q_and_then_r():
    view = observe(HexGame())
    assert view.cell_to_action((-8, -7)) == 19 * 1 + 2
    assert view.cell_to_action((10, 0)) is None


def test_a_set_up_looks_the_same_in_any_order():
    stones = drawn("X O X") | drawn("O O X", at=(30, 30))
    backwards = dict(reversed(stones.items()))
    first, second = (observe(HexGame.from_position(each, 0)) for each in (stones, backwards))
    np.testing.assert_array_equal(first.observation, second.observation)
    assert not first.observation[2].any()


@pytest.mark.parametrize("window", [5, 20, 49, -1, 19.0, "19"])
def test_a_bad_window_is_refused(window):
    with pytest.raises((TypeError, ValueError), match="window"):
        observe(position("X"), window)


@pytest.mark.parametrize("action", [-1, 361, 1.5])
def test_a_bad_action_is_refused(action):
    with pytest.raises((TypeError, ValueError), match="action"):
        observe(HexGame()).action_to_cell(action)
