import pickle
import random
from itertools import combinations, takewhile

import pytest

from hexenv import HexGame
from tests.rules import Rules, around, drawn, position, wander
from tests.search.proofs import find
from tests.search.referee import assert_wins, legal_turns
from tests.search.test_solver import after

TWO_TRIANGLES = {(q + far, r): 0 for q, r in [(0, 0), (1, 0), (0, 1)] for far in (0, 30)}


def as_sets(turns):
    assert len(set(map(frozenset, turns))) == len(turns)
    return set(map(frozenset, turns))


def assert_loses(game, turn, turns):
    later = after(game, turn)
    found = find(later, turns, wide=True)
    assert found.turns and not later.is_over
    assert_wins(Rules.of(later), found.proof, turns, game.to_dict()["max_stones"] or 10_000)


@pytest.mark.parametrize("symmetry", range(12))
def test_48_of_the_990_near_replies_to_a_triangle_hold(symmetry):
    game = HexGame.triangle().transformed(symmetry)
    defences, near = game.defences(), Rules.of(game).empty_within(3)
    assert defences.threatened and not defences.lost and not defences.out_of_budget
    holding = {turn for turn in as_sets(defences.holding) if turn <= near}
    replies = list(combinations(near, 2))
    assert (len(holding), len(replies)) == (48, 990)
    if symmetry == 0:
        assert holding == {frozenset(t) for t in replies if not after(game, t).solve().win}


def small_positions():
    """Seeded set-ups on a board of 61 cells, in each symmetry by turns, with no six to make."""
    for seed in range(1500):
        cells = random.Random(seed).sample(around((0, 0), 4), 24)
        stones = {cell: int(index > 15) for index, cell in enumerate(cells)}
        if not (rules := Rules(stones, 1, 1 + seed % 2, board_radius=4)).gaps(0, 6):
            game = HexGame.from_position(stones, 1, rules.left, board_radius=4)
            yield game.transformed(seed // 2 % 12)


def test_the_turns_that_hold_are_those_of_brute_force_and_lost_is_proven():
    """On a small board, every legal turn can be tried."""
    wanted = {(turns, False, 1) for turns in (None, 1, 2, 3)}
    wanted |= {(None, False, 2), (None, True, 2), (2, False, 2)}
    for game in takewhile(lambda _: wanted, small_positions()):
        defences, rules = game.defences(), Rules.of(game)
        kind = defences.turns, bool(defences.single_cells), rules.left
        if kind not in wanted or not defences.threatened or rules.winning_cells():
            continue
        wanted.remove(kind)
        turns = list(legal_turns(rules, rules.empty_within(8)))
        wins = {frozenset(turn): after(game, turn).solve().turns for turn in turns}
        assert as_sets(defences.holding) == {turn for turn, win in wins.items() if not win}
        assert defences.lost == all(wins.values()) and not defences.out_of_budget
        if defences.lost:
            assert defences.turns == max(wins.values())
            for turn in turns:
                assert_loses(game, turn, defences.turns)
    assert not wanted


@pytest.mark.parametrize("symmetry", range(12))
def test_lost_on_the_infinite_board_holds_against_the_referee(symmetry):
    rng, seed = random.Random(symmetry), 20 * symmetry
    games = (g for s in range(seed, seed + 20) for g in wander(s, 20, leaps=0.02) if not g.is_over)
    game = next(g for g in games if (g.defences(4, 20_000).turns or 0) >= 2).transformed(symmetry)
    defences, rules = game.defences(4), Rules.of(game)
    assert defences.lost and not defences.holding
    # Only a turn that stops each four is worth the referee's time.
    threats = rules.gaps(1 - rules.mover)
    cells = set().union(*threats, *rules.gaps(1 - rules.mover, 2), *rules.gaps(rules.mover, 2))
    turns = [t for t in combinations(sorted(cells), rules.left) if all(g & set(t) for g in threats)]
    for turn in rng.sample(turns, min(len(turns), 6)):
        assert_loses(game, turn, defences.turns)


def test_two_triangles_cannot_both_be_held():
    defences = HexGame.from_position(TWO_TRIANGLES, 1).defences()
    assert (defences.threatened, defences.lost, defences.holding) == (True, True, [])
    assert defences.turns >= 6


def test_a_counter_threat_far_away_holds():
    game = HexGame.from_position(TWO_TRIANGLES | drawn("O O", at=(0, 40)), 1)
    assert frozenset({(2, 40), (3, 40)}) in as_sets(game.defences().holding)


def test_a_stone_that_is_enough_goes_with_every_legal_cell():
    game = position("O X X X X . O", to_move="O")
    assert not game.defences().threatened
    game = position("O X X X X . . O", to_move="O")
    defences = game.defences()
    assert defences.single_cells == [(5, 0), (6, 0)] and defences.other_turns == []
    seconds = {first: after(game, [first]).legal_moves() for first in defences.single_cells}
    expected = {frozenset({first, second}) for first in seconds for second in seconds[first]}
    assert as_sets(defences.holding) == expected
    assert pickle.loads(pickle.dumps(game.defences())).holding == defences.holding


def test_a_six_holds():
    stones = drawn("X X X X X", ".", "O O O O O X")
    holding = HexGame.from_position(stones, 1).defences().holding
    assert ((-1, 2),) in holding
    assert HexGame.from_position(stones, 1, 1).defences().holding == [((-1, 2),)]


def test_every_turn_is_in_a_legal_order():
    stones = {(0, 0): 0, (1, 0): 0, (0, 1): 0} | drawn("O . O", at=(0, 12))
    game = HexGame.from_position(stones, 1, radius=5)
    for turn in game.defences().holding:
        assert not after(game, turn).solve(shortest=False).win


def test_nothing_is_threatened_in_a_quiet_or_finished_game():
    quiet = [HexGame(), position("X X", to_move="O"), after(position("X X X X X"), [(5, 0)])]
    for defences in (game.defences() for game in quiet):
        assert not (defences.threatened or defences.lost or defences.out_of_budget)
        assert defences.holding == [] and defences.turns is None
    assert not HexGame.triangle().defences(max_turns=5).threatened


def test_a_budget_that_runs_out_claims_no_loss():
    game = HexGame.triangle()
    before, whole = game.to_dict(), game.defences()
    for nodes in (1, 100, whole.nodes // 2):
        part = game.defences(max_nodes=nodes)
        assert part.out_of_budget and not part.lost and part.nodes == nodes
        assert as_sets(part.holding) < as_sets(whole.holding)
    assert game.defences(time_limit=1e-9).out_of_budget
    assert game.to_dict() == before and game.defences() == whole


@pytest.mark.parametrize(
    "option",
    [
        {"max_turns": -1},
        {"max_turns": 41},
        {"max_nodes": 0},
        {"max_nodes": 2.5},
        {"time_limit": -1},
    ],
)
def test_a_bad_budget_is_named(option):
    for search in (HexGame().defences, HexGame().solve):
        with pytest.raises((TypeError, ValueError), match=next(iter(option))):
            search(**option)


def test_other_bad_values_are_named():
    with pytest.raises(TypeError, match="shortest"):
        HexGame().solve(shortest="no")
    with pytest.raises(ValueError, match="depth"):
        HexGame().search(depth=-1)
