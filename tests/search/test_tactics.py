import random
from collections import Counter
from itertools import islice

import pytest

from hexenv import HexGame
from hexenv.search import solver as solver_module
from hexenv.search.solver import fresh_solver
from tests.rules import AXES, LIMIT, Rules, around, drawn, position, wander
from tests.search import referee
from tests.search.proofs import find, last_proof
from tests.search.referee import assert_wins, set_up
from tests.search.test_solver import after, open_positions

TRIANGLE = {(0, 0): 0, (1, 0): 0, (0, 1): 0}


def passed(game):
    rules = Rules.of(game)
    rules.mover, rules.left = 1 - rules.mover, 2
    return rules


def any_win(game, max_turns):
    """`solve(shortest=False)`, and the proof that it left."""
    solution = game.solve(max_turns, 20_000, shortest=False)
    return solution, last_proof(solver_module._memory.solver) if solution.win else None


@pytest.mark.parametrize("start", [(0, 0), (LIMIT - 1, 3 - LIMIT)])
def test_no_defence_refutes_a_proof_with_merged_blocks_or_without(start):
    seen, solver, before = Counter(), None, referee.seen["counter-threats"]
    for game in islice(open_positions(range(14), 32, start), 0, None, 3):
        solution, proof = any_win(game, 4)
        assert solution.win == game.solve(4).win and not solution.out_of_budget
        if solution.win:
            assert_wins(Rules.of(game), proof, solution.turns)
            assert after(game, solution.line).winner == game.current_player
            assert len(solution.line) - game.stones_left in (4 * solution.turns - n for n in (4, 5))
        solver = fresh_solver(1000, wide=False)
        for threat, rules in enumerate((Rules.of(game), passed(game))):
            found = find(game, 5, 64, threat=bool(threat), solver=solver)
            if found.turns:
                assert_wins(rules, found.proof, found.turns)
                seen[threat, min(found.turns, 3)] += 1
    assert min(seen[threat, turns] for threat in (0, 1) for turns in (2, 3)) >= 1
    assert seen[1, 1] and referee.seen["counter-threats"] >= before + 5


@pytest.mark.parametrize("symmetry", range(12))
def test_proofs_hold_in_every_symmetry(symmetry):
    games = (g for g in open_positions([200 + symmetry, 300 + symmetry], 24) if g.solve(5).turns)
    for game in [HexGame.from_position(TRIANGLE, 0), *islice(games, 2)]:
        turned = game.transformed(symmetry)
        found = find(turned, 6)
        assert found.turns
        if game.total_stones > 3 or symmetry % 6 == 0:
            assert_wins(Rules.of(turned), found.proof, found.turns)


def test_proofs_hold_on_a_bounded_board_and_near_the_stone_limit():
    seen = Counter()
    for seed in range(12):
        for game in islice(wander(seed, 26, leaps=0, board_radius=4), 10, None, 3):
            if game.is_over or not (turns := find(game, 4).turns):
                continue
            last = game.total_stones + game.stones_left + 4 * (turns - 1)
            for limit in range(max(last - 2, game.total_stones + 1), min(last + 1, 62)):
                short = HexGame.from_moves(game.moves, max_stones=limit, board_radius=4)
                found = find(short, 4, wide=True)
                assert bool(found.turns) == short.solve(4).win
                if found.turns:
                    assert_wins(Rules.of(short), found.proof, found.turns, limit)
                seen[bool(found.turns)] += 1
    assert min(seen[True], seen[False]) >= 5


def test_a_pass_counts_for_the_stone_limit():
    stones = drawn("X X X", ".", ".", ". . . . . . . X X X")
    games = [HexGame.from_position(stones, 1, max_stones=limit) for limit in (13, 14)]
    assert [find(game, threat=True).turns for game in games] == [0, 2]


def shapes(size):
    """Stones within two steps of another, or four along a line, up to symmetry and shifts."""
    steps = {*around((0, 0), 2), *((q * n, r * n) for q, r in AXES for n in range(-4, 5))}

    def canonical(cells):
        forms = []
        for turn in range(12):
            cells = sorted((r, q) if turn == 6 else (-r, q + r) for q, r in cells)
            forms.append(tuple((q - cells[0][0], r - cells[0][1]) for q, r in cells))
        return min(forms)

    found = {((0, 0),)}
    for _ in range(size - 1):
        grown = {frozenset({*s, (q + a, r + b)}) for s in found for q, r in s for a, b in steps}
        found = {canonical(cells) for cells in grown if len(cells) > len(next(iter(found)))}
    return [HexGame.from_position(dict.fromkeys(cells, 0), 0) for cells in found]


@pytest.mark.parametrize(("size", "count", "wins"), [(3, 41, 18), (4, 779, 539)])
def test_every_winning_shape_is_found(size, count, wins):
    games = shapes(size)
    solutions = [game.solve(shortest=False) for game in games]
    assert (len(games), sum(solution.win for solution in solutions)) == (count, wins)
    assert not any(solution.out_of_budget for solution in solutions)
    for game, solution in zip(games, solutions, strict=True):
        assert solution.win == game.solve().win == bool(find(game, wide=True).turns)


def test_a_triangle_is_proved_in_a_few_nodes():
    assert find(HexGame.triangle(), nodes=32, threat=True).turns >= 6
    assert not find(HexGame.triangle(), most_turns=5, threat=True).turns


def test_a_search_says_whether_more_nodes_would_help():
    assert not find(HexGame.triangle(), nodes=2, threat=True).is_exhausted
    assert find(position("X X"), nodes=2000).is_exhausted
    assert find(position("X"), nodes=1).is_exhausted


def test_stones_outside_the_zone_leave_the_win():
    rng, seen = random.Random(0), Counter()
    for game in islice(open_positions(range(40, 52), 26), 0, None, 5):
        for threat, rules in enumerate((Rules.of(game), passed(game))):
            found = find(game, 4, 2000, threat=bool(threat))
            if not found.turns:
                continue
            seen[min(found.turns, 3)] += 1
            for stones, zone in found.zones.items():
                assert len(set(zone)) == len(zone) and not rules.stones.keys() & zone
                assert zone[: len(found.proof[0])] == found.proof[0]
                for extra in outside(rules, zone, stones, rng):
                    later = set_up(rules, extra)
                    assert not later.gaps(1 - rules.mover, 6)
                    again = HexGame.from_position(later.stones, later.mover, later.left)
                    assert again.solve(found.turns, shortest=False).win
                assert_wins(later, found.proof, found.turns)
    assert min(seen[turns] for turns in (1, 2, 3)) >= 3


def outside(rules, zone, stones, rng):
    """Each cell beside the stones; or some pairs that share a window with the defender's."""
    if stones == 1:
        return [[cell] for cell in sorted(rules.empty_within(1) - set(zone))]
    windows = sorted(sorted(gaps - set(zone)) for gaps in rules.gaps(1 - rules.mover, 1))
    windows = [cells for cells in windows if len(cells) > 1]
    return [rng.sample(cells, 2) for cells in rng.choices(windows, k=12)]


def test_a_zone_has_the_cells_of_counter_threats():
    stones = drawn("X X X", ".", ".", ". . . . . . . X X X") | drawn("O O O", at=(0, 20))
    zones = find(HexGame.from_position(stones | drawn("O O", at=(0, 30)), 0)).zones
    assert {q for q, r in zones[1] if r >= 20} == {-3, -2, -1, 3, 4, 5}
    assert {q for q, r in zones[2] if r == 30} == {-4, -3, -2, -1, 2, 3, 4, 5}


def test_there_is_no_zone_that_does_not_fit_or_ignores_the_stone_limit():
    stones = drawn("X X X", ".", ".", ". . . . . . . X X X")
    assert find(HexGame.from_position(stones, 0), room=3).zones == {1: None, 2: None}
    zones = find(HexGame.from_position(stones, 0, max_stones=13)).zones
    assert zones[1] and zones[2] is None
    assert find(position("X")).zones[1] is None


def test_more_threes_than_fit_in_memory_still_give_a_win():
    stones = {(q + 20 * (n % 50), 20 * (n // 50)): 0 for n in range(2_000) for q in range(3)}
    game = HexGame.from_position(stones, to_move=0)
    assert after(game, game.solve(shortest=False).line).winner == 0
