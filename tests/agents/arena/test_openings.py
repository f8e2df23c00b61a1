from agents.arena import openings
from agents.arena.openings import fair_openings, is_fair, shape_of
from hexenv import HexGame


def moves(games):
    return [game.moves for game in games]


def test_openings_follow_the_seed_and_a_longer_match_begins_alike():
    assert moves(fair_openings(5, seed=1)) == moves(fair_openings(9, seed=1))[:5]
    assert moves(fair_openings(5, seed=1)) != moves(fair_openings(5, seed=2))


def test_no_opening_is_an_image_of_another():
    seen = set()
    for game in fair_openings(300, seed=0):
        images = {frozenset(game.transformed(k).stones.items()) for k in range(12)}
        assert not images & seen
        seen |= images


def test_a_shape_ignores_symmetry_and_shift_but_not_colour():
    game = HexGame.from_moves([(0, 0), (1, 0), (2, 1), (-1, 2), (0, 3)])
    shape = shape_of(game.stones)
    assert all(shape_of(game.transformed(k).stones) == shape for k in range(12))
    assert shape_of({(q + 4, r - 9): owner for (q, r), owner in game.stones.items()}) == shape
    assert shape_of({cell: 1 - owner for cell, owner in game.stones.items()}) != shape


def test_a_forced_win_for_either_side_is_unfair():
    two_threes = dict.fromkeys([(0, 0), (1, 0), (2, 0), (0, 5), (1, 5), (2, 5)], 0)
    assert not is_fair(HexGame.from_position(two_threes, to_move=0))
    assert not is_fair(HexGame.from_position(two_threes, to_move=1))
    assert is_fair(HexGame.from_moves([(0, 0), (1, 0), (0, 1)]))


def test_openings_repeat_only_once_they_are_used_up(monkeypatch):
    monkeypatch.setattr(openings, "OPENING_STONES", 2)  # Five ways to place the second stone.
    shapes = [shape_of(game.stones) for game in fair_openings(7, seed=0)]
    assert len(set(shapes[:5])) == len(set(shapes)) == 5
