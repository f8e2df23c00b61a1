import itertools
import pickle

import numpy as np
import pytest

from hexenv import HexGame, Record, checks, make_policy, observe, to_arrays
from tests.rules import long_game, wander

KEYS = ["observation", "action_mask", "action", "player", "value", "decided", "game"]
WON = [
    (0, 0),
    (0, 1),
    (1, 1),
    (1, 0),
    (2, 0),
    (2, 1),
    (3, 1),
    (3, 0),
    (4, 0),
    (0, 2),
    (1, 2),
    (5, 0),
]


def played(game, stones, spec="random", seed=0):
    policy = make_policy(spec, seed)
    while not game.is_over and len(game.moves) < stones:
        game.place(*policy.best_move(game))
    return game


def wandered(seed, **options):
    return list(wander(seed, 50, leaps=0.3, **options))[-1]


def by_hand(games, window, dtype, symmetries):
    """Each row's observation, mask, action, player and game; and the stones out of view."""
    rows, missed = [], 0
    for (index, game), symmetry in itertools.product(enumerate(games), range(symmetries)):
        data = game.transformed(symmetry).to_dict()
        replay = HexGame.from_dict(data | {"moves": []})
        for move in data["moves"]:
            view = observe(replay, window, dtype)
            action = view.cell_to_action(move if replay.stones or game.board_radius else (0, 0))
            if action is None:
                missed += 1
            else:
                rows.append(
                    (view.observation, view.action_mask, action, replay.current_player, index)
                )
            replay.place(*move)
    return list(map(np.array, zip(*rows, strict=True))), missed


@pytest.mark.parametrize(
    ("window", "dtype", "symmetries"), [(19, "float32", 1), (11, "uint8", 12), (33, "uint8", 2)]
)
def test_rows_are_what_observe_gives(window, dtype, symmetries):
    games = [
        wandered(0),
        wandered(1, start=(3, -5), radius=5),
        HexGame(),
        wandered(2, start=(-4000, 70), radius=20),
        played(HexGame.triangle(), 20),
        played(HexGame.from_moves([(5, -5)], board_radius=5), 91, "heuristic"),
        played(HexGame.from_position({(4, 0): 0, (0, -4): 1}, 1, 1, board_radius=4), 20),
        HexGame.from_moves(long_game(150)),
        wandered(3),
    ]
    arrays = to_arrays(games, window, dtype, symmetries)
    expected, missed = by_hand(games, window, dtype, symmetries)
    for key, column in zip([*KEYS[:4], "game"], expected, strict=True):
        np.testing.assert_array_equal(arrays[key], column, strict=True)
    assert arrays.out_of_view == missed > 0
    assert arrays["action_mask"][np.arange(len(expected[0])), arrays["action"]].all()


def test_it_is_a_dict_of_rows_that_says_what_it_left_out(tmp_path):
    arrays = to_arrays(Record([(0, 0), (8, 0), (16, 0), (15, 0)]))
    assert list(arrays) == KEYS
    assert {len(array) for array in arrays.values()} == {3}
    assert arrays.out_of_view == pickle.loads(pickle.dumps(arrays)).out_of_view == 1
    assert "1 out of view" in repr(arrays)
    np.savez(tmp_path / "rows.npz", **arrays)
    with np.load(tmp_path / "rows.npz") as saved:
        assert saved["player"].tolist() == [0, 1, 0]


def test_an_opening_stone_anywhere_on_the_infinite_board_is_the_centre_action():
    assert to_arrays(Record([(3, 4)]))["action"].tolist() == [180]
    assert to_arrays(Record([(3, 0)], board_radius=3))["action"].tolist() == [6 * 7 + 3]


def test_the_value_is_for_the_mover_and_only_a_cut_off_game_is_undecided():
    full = played(HexGame(board_radius=3), 37, "heuristic")
    assert full.is_over and full.winner is None
    records = [
        Record(WON),  # The six settles it.
        Record(WON[:3], winner=1),
        Record(WON[:3]),
        Record(WON[:3], max_stones=3),
        Record.from_game(full),
        Record(full.moves[:-1], board_radius=3, max_stones=36),
    ]
    arrays = to_arrays(iter(records), window=19)
    outcomes = [(1, True), (-1, True), (0, False), (0, False), (0, True), (0, False)]
    for game, (value, decided) in enumerate(outcomes):
        rows = arrays["game"] == game
        assert rows.sum() == len(records[game].moves)
        assert (arrays["value"][rows] == value * (1 - 2 * arrays["player"][rows])).all()
        assert (arrays["decided"][rows] == decided).all()


def test_a_bounded_board_has_its_own_width():
    small = HexGame.from_moves(WON, board_radius=5)
    assert to_arrays(small)["observation"].shape == (12, 7, 11, 11)
    with pytest.raises(ValueError, match=r"game 1: its view is 19 wide.*pass window=19"):
        to_arrays([small, Record(WON)])
    with pytest.raises(ValueError, match=r"game 0: a board of radius 5 .* a window of 9"):
        to_arrays(small, window=9)


def test_no_games_give_no_rows():
    arrays = to_arrays([], dtype=np.uint8)
    assert (arrays["observation"].shape, arrays["value"].shape) == ((0, 7, 19, 19), (0,))
    assert arrays["observation"].dtype == np.uint8


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (Record([(0, 0), (0, 0)]), "move 2: .* occupied"),
        (Record([(0, 0), (9, 0)]), "move 2: .* out of reach"),
        (Record([(0, 0), (2**32, 1)]), "move 2: .* must lie within"),
        (Record([(0, 0), (2**70, 1)]), "move 2: .* must lie within"),
        (Record([(0, 0), (4, 0)], board_radius=3), "move 2: .* off the board"),
        (Record([*WON, (6, 0)]), "move 13: .* is over"),
        (Record(WON, max_stones=5), "move 6: .* is over"),
        (Record(WON, winner=1), "Player 1 is given as the winner"),
        (Record([(10**9, 10**9)]), "symmetry 1 takes this game too far out"),
        (Record(WON, board_radius=99), "board_radius must be from 3 to 23"),
    ],
)
def test_an_illegal_game_is_named(record, cause):
    with pytest.raises(ValueError, match=f"game 1: {cause}"):
        to_arrays([Record(WON), record], window=19, symmetries=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"records": "games.jsonl"}, r"not a path: pass load_games\('games.jsonl'\)"),
        ({"records": [WON]}, "must be Records or HexGames"),
        ({"records": None}, "must be Records or HexGames"),
        ({"window": 8}, "window must be odd"),
        ({"dtype": "int8"}, "dtype must be"),
        ({"symmetries": 13}, "symmetries must be from 1 to 12"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        to_arrays(**{"records": []} | arguments)


def test_endless_games_are_refused_once_they_pass_the_memory(monkeypatch):
    monkeypatch.setattr(checks, "_memory", lambda: 10**9)
    with pytest.raises(ValueError, match="positions do not fit in memory"):
        to_arrays(itertools.repeat(Record(WON)), symmetries=12)
