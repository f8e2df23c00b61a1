import copy
import pickle

import numpy as np
import pytest

from hexenv.game import HexGame
from hexenv.records import Record


def test_game_replays_the_moves(won):
    game = Record(won).game()
    assert (game.moves, game.winner) == (won, 0)


def test_moves_become_tuples_of_plain_integers():
    record = Record(np.array([[0, 0], [1, -1]]), np.int64(1))
    assert repr((record.moves, record.winner, record.metadata)) == "([(0, 0), (1, -1)], 1, {})"


def test_a_win_off_the_board_is_allowed():
    assert Record([(0, 0)], winner=1).game().winner is None


def test_a_winner_that_contradicts_the_board_is_refused(won):
    with pytest.raises(ValueError, match="Player 0 has six in a row"):
        Record(won, winner=1).game()


@pytest.mark.parametrize("winner", [-1, 2, "0", True])
def test_the_winner_is_a_player(winner):
    with pytest.raises(ValueError, match="winner must be 0, 1 or None"):
        Record([], winner)


@pytest.mark.parametrize("move", [(0.5, 0), (1, 2, 3), "12", 7])
def test_a_move_is_two_integers(move):
    with pytest.raises(TypeError, match="two integers"):
        Record([move])


def test_from_game_keeps_the_set_up_and_the_options():
    game = HexGame.from_position({(0, 0): 1}, to_move=1, stones_left=1, max_stones=9, radius=5)
    game.place(1, 1)
    assert Record.from_game(game).game().to_dict() == game.to_dict()


def test_records_pickle_and_copy():
    record = Record.from_game(HexGame.triangle(), winner=1, metadata={"seats": ["a", "b"]})
    assert pickle.loads(pickle.dumps(record)) == copy.deepcopy(record) == record
