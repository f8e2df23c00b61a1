import copy
import pickle

import numpy as np
import pytest

from hexenv import GameBatch, HexGame, IllegalMoveError, observe
from tests.rules import long_game, position, wander

LIMIT = 10**9
WON = [(0, 0), (0, 4), (3, 5), (1, 0), (2, 0), (-4, 3), (6, -4), (3, 0), (4, 0), (-3, -3), (7, 2)]
WON += [(5, 0)]


def varied_games():
    return [
        HexGame(),
        HexGame(max_stones=9),
        HexGame.triangle(),
        HexGame.from_moves(WON[:-1]),
        HexGame.from_moves(long_game(90), radius=5),
        position("X X X X . .", "O O O . O .", at=(LIMIT - 7, 0)),
        list(wander(0, 30, start=(28, -3)))[-1],
    ]


def assert_holds(batch, games):
    assert [game.to_dict() for game in batch] == [game.to_dict() for game in games]
    for name in ("current_player", "stones_left", "is_over", "zhash"):
        assert getattr(batch, name).tolist() == [getattr(game, name) for game in games]
    assert batch.winner.tolist() == [-1 if game.winner is None else game.winner for game in games]
    views, (planes, masks) = [observe(game, batch.window) for game in games], batch.observe()
    assert np.array_equal(planes, [view.observation for view in views])
    assert np.array_equal(masks, [view.action_mask for view in views])


@pytest.mark.parametrize(("seed", "window"), [(0, 19), (1, 7), (2, 33), (3, 19)])
def test_any_series_of_calls_agrees_with_single_games(seed, window):
    rng, games = np.random.default_rng(seed), varied_games()
    observe(games[-1], 9)  # A board remembers its views, which may be of another width.
    batch = GameBatch(games, window)
    for _ in range(250):
        where, call = rng.random(len(games)) < 0.8, rng.choice(5, p=[0.5, 0.25, 0.18, 0.01, 0.06])
        chosen = [game for game, is_in in zip(games, where, strict=True) if is_in]
        if call < 2:
            views = [observe(game, window) for game in games]
            actions = [(rng.random(window**2) + view.action_mask).argmax() for view in views]
            cells = [view.action_to_cell(a) for view, a in zip(views, actions, strict=True)]
            assert batch.cells_to_actions(cells).tolist() == actions
            batch.place(cells, where) if call else batch.step(actions, where)
            for game, cell, is_in in zip(games, cells, where, strict=True):
                if is_in and not game.is_over:
                    game.place(*cell)
        elif call == 2:
            batch.undo(where & [bool(game.moves) for game in games])
            for game in chosen:
                if game.moves:
                    game.undo()
        elif call == 3:
            batch.reset(where)
            for game in chosen:
                while game.moves:
                    game.undo()
        else:
            indices = np.r_[rng.permutation(len(games))[:7], -1]
            batch, games = batch.take(indices), [games[index].clone() for index in indices]
        if rng.random() < 0.5:
            assert_holds(batch, games)


def test_copies_are_independent():
    game = HexGame.from_moves([(0, 0)])
    batch = GameBatch([game])
    children = batch.take([0, 0])
    children.place([(1, 0), (0, 1)])
    batch[0].place(2, 2)
    assert [each.moves[-1] for each in (game, *batch, *children)] == [(0, 0)] * 2 + [(1, 0), (0, 1)]


def test_games_grow_far_from_the_centre():
    batch, moves = GameBatch(2), long_game(400)
    for q, r in moves:
        batch.place([(q, r), (-r, -q)])
    assert_holds(batch, [HexGame.from_moves(moves), HexGame.from_moves(moves).transformed(9)])


def test_any_action_opens_in_the_centre_and_a_finished_game_ignores_its_own():
    batch = GameBatch([HexGame(), HexGame.from_moves(WON)])
    batch.step([0, -1])
    assert [game.moves for game in batch] == [[(0, 0)], WON]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda batch: batch[3], IndexError, "no game 3 in a batch of 3"),
        (lambda batch: batch[-4], IndexError, "no game -4"),
        (lambda batch: batch[10**30], IndexError, "no game"),
        (lambda batch: batch[1.0], TypeError, "index must be an integer"),
        (lambda batch: batch.take([0, 3]), IndexError, "no game 3"),
        (lambda batch: batch.take([-(2**63)]), IndexError, "no game"),
        (lambda batch: batch.take(np.array([2**64 - 1], np.uint64)), IndexError, "no game"),
        (lambda batch: batch.take([True, False, True]), TypeError, "must be integers"),
        (lambda batch: batch.take([[0]]), ValueError, "must have shape"),
        (lambda batch: batch.step([181, 181, 361]), ValueError, "action of game 2 must be from 0"),
        (lambda batch: batch.step([181, -1, 181]), ValueError, "action of game 1 must be from 0"),
        (lambda batch: batch.step([181, 181]), ValueError, r"must have shape \(3,\)"),
        (lambda batch: batch.step([181, 181, 180]), IllegalMoveError, "game 2: .* occupied"),
        (lambda batch: batch.step([181] * 3, where=[0, 1, 2]), ValueError, "must be 3 booleans"),
        (lambda batch: batch.place([(1, 1), (1, 1), (9, 9)]), IllegalMoveError, "game 2: .* reach"),
        (lambda batch: batch.place([(2**40, 0)] * 3), IllegalMoveError, "game 0: .* within"),
        (lambda batch: batch.place([(0.5, 0)] * 3), TypeError, "must be integers"),
        (lambda batch: batch.undo(), IllegalMoveError, "game 1: cannot undo"),
        (lambda batch: batch.actions_to_cells([0, 0, 361]), ValueError, "action of game 2"),
    ],
)
def test_a_bad_call_is_named_and_changes_nothing(call, error, message):
    games = [HexGame.from_moves([(0, 0)]), HexGame(), HexGame.from_moves([(0, 0)])]
    batch = GameBatch(games)
    with pytest.raises(error, match=message):
        call(batch)
    assert_holds(batch, games)


@pytest.mark.parametrize(
    ("games", "error", "message"),
    [
        (-1, ValueError, "games must be at least 0"),
        (10**12, ValueError, "do not fit in memory"),
        ([[(0, 0)]], TypeError, "a number or a list"),
        (HexGame(), TypeError, "a number or a list"),
    ],
)
def test_bad_games_are_named(games, error, message):
    with pytest.raises(error, match=message):
        GameBatch(games)


def test_a_batch_may_be_empty():
    batch = GameBatch(3).take([])
    batch.step([])
    batch.undo(where=[])
    assert len(batch) == len(GameBatch([])) == len(batch.winner) == 0
    assert batch.observe()[0].shape == (0, 7, 19, 19)


@pytest.mark.parametrize("duplicate", [copy.copy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_is_equal_and_independent(duplicate):
    batch = GameBatch(varied_games(), window=9)
    other = duplicate(batch)
    batch.reset()
    assert other.window == 9
    assert_holds(other, varied_games())


def test_stones_cells_and_legality_agree_with_single_games():
    games = [*varied_games(), HexGame.from_moves(WON)]
    batch = GameBatch(games, 9)
    (cells, owners), in_view = batch.stones(), batch.view_cells()
    tried = np.concatenate([in_view, in_view + 7, np.full((len(games), 1, 2), 2**62)], axis=1)
    legal = batch.is_legal(tried)
    assert batch.total_stones.tolist() == [game.total_stones for game in games]
    for row, game in enumerate(games):
        held = zip(map(tuple, cells[row].tolist()), owners[row].tolist(), strict=True)
        assert {cell: owner for cell, owner in held if owner >= 0} == game.stones
        assert list(map(tuple, in_view[row])) == [*map(observe(game, 9).action_to_cell, range(81))]
        assert legal[row].tolist() == [accepts(game, cell) for cell in tried[row].tolist()]
    assert not batch.is_legal(tried, where=~legal).any()
    assert GameBatch(2).stones()[1].tolist() == [[-1], [-1]]


def accepts(game, cell):
    try:
        game.clone().place(*cell)
    except IllegalMoveError:
        return False
    return True


def test_from_moves_replays_each_game():
    far = list(wander(1, 60, start=(500, -900)))[-1].moves
    lists = [[], WON, np.array(long_game(90), np.int16), far]
    batch, games = GameBatch.from_moves(lists, 11), list(map(HexGame.from_moves, lists))
    assert_holds(batch, games)
    batch.undo(where=[False, True, True, True])
    for game in games[1:]:
        game.undo()
    assert_holds(batch, games)
    assert len(GameBatch.from_moves([])) == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: GameBatch.from_moves([[(0, 0)], [(0, 0), (0, 0)]]), "game 1: .* occupied"),
        (lambda: GameBatch.from_moves([[*WON, (9, 0)]]), "game 0: .* over"),
        (lambda: GameBatch.from_moves([[0, 0]]), r"shape \(n, 2\)"),
        (lambda: GameBatch.from_moves([[(0.5, 0)]]), "must be integers"),
        (lambda: GameBatch(2).is_legal([(0, 0), (0, 0)]), r"shape \(len, k, 2\)"),
        (lambda: GameBatch(2).is_legal([[(0, 0)]]), r"shapes \(2, k, 2\)"),
        (lambda: GameBatch(1).is_legal([[(0, 0)]], [True, True]), r"and \(1, k\)"),
    ],
)
def test_wrong_moves_or_cells_are_named(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
