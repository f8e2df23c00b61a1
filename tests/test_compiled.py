import numba
import numpy as np
import pytest

from hexenv import HexGame, IllegalMoveError, compiled, observe
from tests.rules import position, wander


@pytest.mark.parametrize(("seed", "start"), [(0, (0, 0)), (1, (30, 1)), (2, (10**9 - 3, 0))])
def test_a_board_agrees_with_its_game(seed, start):
    board = compiled.board_of(HexGame())
    for game in wander(seed, 60, start):
        compiled.place(board, *game.moves[-1])
        assert compiled.mover(board) == game.current_player
        assert compiled.stones_left(board) == game.stones_left
        assert compiled.winner(board) == (-1 if game.winner is None else game.winner)
        assert compiled.is_over(board) == game.is_over
        assert list(map(tuple, compiled.candidates(board))) == game.candidate_moves()
        for player in (0, 1):
            found = compiled.threats(board, player).tolist()
            assert sorted(tuple(map(tuple, cells)) for cells in found) == game.threats(player)
        legal, (q, r) = set(game.legal_moves()), game.moves[-1]
        for cell in ((q, r), (q + 1, r), (q + 8, r), (q + 9, r), (q + 2**32, r)):
            assert compiled.is_legal(board, *cell) == (cell in legal)
        view, (planes, mask, origin) = observe(game), compiled.observe(board)
        assert np.array_equal(planes, view.observation)
        assert np.array_equal(mask, view.action_mask)
        assert origin == view.origin


@numba.njit
def rollout(board, seed):
    placed = 0
    while not compiled.is_over(board):
        q, r = compiled.random_move(board, seed + placed)
        compiled.place(board, q, r)
        placed += 1
    winner, planes = compiled.winner(board), compiled.observe(board, 9, np.uint8)[0]
    for _ in range(placed):
        compiled.undo(board)
    return winner, placed, planes


def test_a_users_kernel_plays_what_python_would():
    game = HexGame.from_moves([(0, 0), (1, 0)], max_stones=150)
    board = compiled.board_of(game)
    winner, placed, planes = rollout(board, 7)
    assert list(map(tuple, compiled.candidates(board.copy()))) == game.candidate_moves()
    for seed in range(7, 7 + placed):
        cell = compiled.random_move(compiled.board_of(game), seed)
        assert cell in game.candidate_moves()
        game.place(*cell)
    assert game.is_over
    assert winner == (-1 if game.winner is None else game.winner)
    assert np.array_equal(planes, observe(game, 9, "uint8").observation)


def test_running_out_of_room_is_an_error_in_a_users_kernel():
    with pytest.raises(IndexError, match="out of room"):
        rollout(compiled.board_of(HexGame(), room=5), 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda board: compiled.place(board, 0, 0), IllegalMoveError, "cannot place"),
        (lambda board: compiled.place(board, 2**62, 0), IllegalMoveError, "cannot place"),
        (compiled.undo, IllegalMoveError, "cannot undo"),
        (lambda board: compiled.threats(board, 2), ValueError, "player must be 0 or 1"),
        (lambda board: compiled.observe(board, 49), ValueError, "window must be an odd number"),
        (lambda board: compiled.mover(HexGame()), TypeError, r"\(HexGame\): .* from board_of"),
        (lambda board: compiled.observe(board, 9, "uint8"), TypeError, "np.float32 or np.uint8"),
        (lambda board: compiled.mover(board[:-1]), ValueError, "not a whole board"),
        (lambda board: compiled.mover(board[:0]), ValueError, "not a whole board"),
        (lambda board: compiled.place(board[1:], 1, 1), ValueError, "not a whole board"),
    ],
)
def test_a_bad_call_is_named_and_changes_nothing(call, error, message):
    board = compiled.board_of(position("X O X"))
    before = board.tobytes()
    with pytest.raises(error, match=message):
        call(board)
    assert board.tobytes() == before


def test_stacked_boards_are_boards():
    boards = np.stack([compiled.board_of(HexGame.from_moves([(0, 0)]))] * 2)
    compiled.place(boards[1], 1, 0)
    assert [compiled.is_legal(board, 0, 0) for board in boards] == [False, False]
    assert [compiled.is_legal(board, 1, 0) for board in boards] == [True, False]
    with pytest.raises(ValueError, match="not a whole board"):
        compiled.mover(boards)
