from collections import Counter
from itertools import combinations

import pytest

from hexenv import HexGame
from tests.rules import LIMIT, Rules, drawn, position, wander


def after(game, cells):
    game = game.clone()
    for cell in cells:
        game.place(*cell)
    return game


def open_positions(seeds, stones=40, start=(0, 0)):
    """Random positions, at either point in a turn, in which the mover cannot win at once."""
    for seed in seeds:
        for game in wander(seed, stones, start, leaps=0.02):
            if not game.is_over and not Rules.of(game).winning_cells():
                yield game.clone()


def assert_no_defence(game, turns, seen):
    """Play the solver's first turn, and try every reply by the plain rules."""
    solution, rules = game.solve(turns, max_nodes=10**7), Rules.of(game)
    assert solution.win
    if solution.turns == 1:
        assert rules.after(*solution.line).winner == rules.mover
        return
    seen["counter-threats"] += bool(rules.gaps(1 - rules.mover))
    turn = solution.line[: rules.left]
    defender = rules.after(*turn)
    assert defender.gaps(rules.mover), "nothing is threatened"
    assert not defender.winning_cells(), "the defender wins first"
    # Any reply but these leaves a threat standing, and no reply wins.
    for block in defender.smallest_blocks():
        assert len(block) == 2, "the defender has a stone to spare"
        assert_no_defence(after(game, [*turn, *block]), solution.turns - 1, seen)


@pytest.mark.parametrize("start", [(0, 0), (LIMIT - 1, 3 - LIMIT)])
def test_no_defence_refutes_a_claimed_win(start):
    seen = Counter()
    for game in open_positions(range(30), start=start):
        solution = game.solve(max_turns=6, max_nodes=5_000)
        if solution.win:
            assert_no_defence(game, solution.turns, seen)
            assert after(game, solution.line).winner == game.current_player
            assert len(solution.line) - game.stones_left in (4 * solution.turns - n for n in (4, 5))
            seen[min(solution.turns, 4), game.stones_left] += 1
    assert min(seen[turns, left] for turns in (2, 3, 4) for left in (1, 2)) >= 3
    assert seen["counter-threats"] >= 20


def forcing_turns(game):
    """By brute force: each turn that forces or wins, with the ways to block it."""
    rules, mover = Rules.of(game), game.current_player
    cells = set().union(*rules.gaps(mover, 1), *rules.gaps(1 - mover, 2))
    for turn in combinations(sorted(cells), rules.left):
        later = after(game, turn)
        threats = [set(threat) - later.stones.keys() for threat in later.threats(mover)]
        if threats and not set.intersection(*threats) and not later.threats():
            pairs = combinations(set().union(*threats), 2)
            yield later, [pair for pair in pairs if all(threat & set(pair) for threat in threats)]


def test_finds_every_win_in_two_and_in_three():
    seen = Counter()
    for game in list(open_positions(range(100, 112), stones=16))[::2]:
        turns = list(forcing_turns(game))
        in_three = any(
            all(after(later, block).solve(2).win for block in blocks) for later, blocks in turns
        )
        expected = 2 if any(not blocks for _, blocks in turns) else 3 if in_three else None
        assert game.solve(3).turns == expected
        seen[expected] += 1
    assert min(seen[2], seen[3], seen[None]) >= 3


def test_a_win_this_turn():
    solution = position("O X X . X . X O").solve()
    assert (solution.turns, sorted(solution.line)) == (1, [(3, 0), (5, 0)])


def test_two_open_threes_win_in_two():
    assert position("X X X", ".", ".", ". . . . . . . X X X").solve().turns == 2


def test_a_threat_must_be_blocked_first():
    stones = drawn("X X X", ".", ".", ". . . . . . . X X X") | drawn("O O O O", at=(0, 20))
    assert not HexGame.from_position(stones, to_move=0).solve().win


def test_a_stone_that_blocks_and_forces_leaves_the_other_free_to_build():
    own = [(1, 0), (2, 0), (3, 0), (0, 6), (22, 2), (23, 1), (20, 3), (20, 0)]
    game = HexGame.from_position(dict.fromkeys(own, 0) | {(0, r): 1 for r in range(1, 6)}, 0)
    assert game.solve().turns == after(game, [(0, 0)]).solve().turns == 3


def test_a_win_must_come_before_the_stone_limit():
    stones = drawn("X X X", ".", ".", ". . . . . . . X X X")
    wins = [HexGame.from_position(stones, 0, max_stones=n).solve().win for n in (7, 10, 11, 12)]
    assert wins == [False, False, False, True]


def test_budgets_are_kept_and_reported():
    game = next(g for g in open_positions(range(30)) if (g.solve().turns or 0) >= 4)
    before, short = game.to_dict(), game.solve(max_nodes=5)
    assert (short.win, short.turns, short.line, short.nodes) == (False, None, [], 5)
    assert short.out_of_budget and game.to_dict() == before
    assert game.solve(max_turns=3) == game.solve(max_turns=3)
    assert not game.solve(max_turns=3).win and not game.solve(max_turns=3).out_of_budget


def test_a_finished_or_empty_game_has_no_win():
    assert not HexGame().solve().win
    assert not after(position("X X X X X"), [(5, 0)]).solve().win


def test_more_threes_than_fit_in_memory_still_give_a_win():
    stones = {(q + 20 * (n % 50), 20 * (n // 50)): 0 for n in range(2_000) for q in range(3)}
    game = HexGame.from_position(stones, to_move=0)
    assert after(game, game.solve().line).winner == 0


@pytest.mark.parametrize(
    "option", [{"max_turns": 0}, {"max_turns": 41}, {"max_nodes": 0}, {"time_limit": 0}]
)
def test_a_bad_budget_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        HexGame().solve(**option)
