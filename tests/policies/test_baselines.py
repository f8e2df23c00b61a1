from collections import Counter

import pytest

from hexenv import HexGame, IllegalMoveError, make_policy
from tests.rules import LIMIT, Rules, around, position, wander


def play(first, second, max_stones=200):
    game = HexGame(max_stones)
    while not game.is_over:
        game.place(*(first, second)[game.current_player].best_move(game))
    return game


def finish_turn(policy, game):
    player = game.current_player
    while not game.is_over and game.current_player == player:
        game.place(*policy.best_move(game))


def test_blocks_a_threat_with_a_gap():
    game = position("O X X . . X X O", to_move="O")
    assert make_policy("heuristic").best_move(game) in {(3, 0), (4, 0)}


def test_wins_with_two_stones_rather_than_block():
    game = position("X X . X . X", "O O O O O .")
    finish_turn(make_policy("heuristic"), game)
    assert game.winner == 0


def test_blocks_when_its_last_stone_cannot_complete_a_four():
    game = position("X X X X . .", ". . . . . .", "X O O O O O .", stones_left=1)
    assert make_policy("heuristic").best_move(game) == (6, 2)


@pytest.mark.parametrize("start", [(0, 0), (LIMIT - 2, -LIMIT)])
def test_always_takes_a_win_and_always_blocks(start):
    heuristic, seen = make_policy("heuristic", seed=0), Counter()
    for game in (game for seed in range(30) for game in wander(seed, 90, start)):
        if game.is_over:
            continue
        rules, after = Rules.of(game), game.clone()
        finish_turn(heuristic, after)
        if rules.winning_cells():
            assert after.winner == rules.mover
            seen["wins"] += 1
        elif rules.smallest_blocks():
            assert after.threats(1 - rules.mover) == []
            seen["blocks"] += 1
    assert min(seen["wins"], seen["blocks"]) > 50


def test_finds_the_one_win_among_many_threats():
    rows = ["X X X X X O", *[".", "X X X X", ".", "."] * 40]
    game = position(*[f"{'. ' * (7 * n)}{row}" for n, row in enumerate(rows)], stones_left=1)
    assert make_policy("heuristic").best_move(game) == (-1, 0)


def test_random_draws_evenly_from_the_candidates():
    game, policy = position("X O X", ". O . . . . . . X"), make_policy("random", seed=0)
    cells = game.candidate_moves()
    counts = Counter(policy.best_move(game) for _ in range(400 * len(cells)))
    assert sorted(counts) == cells
    assert 320 < min(counts.values()) <= max(counts.values()) < 480


@pytest.mark.parametrize("spec", ["random", "heuristic", "heuristic:epsilon=0.3"])
def test_a_seed_fixes_the_game(spec):
    games = [play(make_policy(spec, s), make_policy(spec, s + 1), 40).moves for s in (1, 1, 3)]
    assert games[0] == games[1] != games[2]


def test_epsilon_weakens_the_heuristic():
    strong, weak = make_policy("heuristic", 0), make_policy("heuristic:epsilon=0.5", 0)
    assert sum(play(weak, strong).winner == 1 for _ in range(20)) >= 18


def test_a_finished_game_has_no_move():
    with pytest.raises(IllegalMoveError, match="over"):
        make_policy("random").best_move(HexGame.from_moves([(0, 0)], max_stones=1))


BOUNDED_SPECS = ["random", "heuristic", "heuristic:epsilon=0.5", "alphabeta:depth=4"]


@pytest.mark.parametrize("spec", BOUNDED_SPECS)
@pytest.mark.parametrize("opening", [[], [(3, -3)], [(-1, 3)]], ids=["own", "corner", "edge"])
def test_it_plays_a_bounded_board_to_the_end(spec, opening):
    game, policy = HexGame.from_moves(opening, board_radius=3), make_policy(spec, seed=0)
    while not game.is_over:
        game.place(*policy.best_move(game))
    assert game.winner is not None or sorted(game.stones) == around((0, 0), 3)


@pytest.mark.parametrize("spec", BOUNDED_SPECS)
def test_it_finds_the_last_empty_cell(spec):
    for last in [(0, 0), (3, 0), (-2, -1)]:
        stones = {(q, r): (q - r) % 3 % 2 for q, r in around((0, 0), 3) if (q, r) != last}
        game = HexGame.from_position(stones, to_move=1, board_radius=3)
        assert make_policy(spec).best_move(game) == last


@pytest.mark.parametrize("spec", ["heuristic", "alphabeta:depth=4"])
@pytest.mark.parametrize("symmetry", range(12))
def test_it_wins_and_blocks_along_the_edge_but_not_across_it(spec, symmetry):
    def after_turn(stones, to_move):
        game = HexGame.from_position(stones, to_move, board_radius=5).transformed(symmetry)
        finish_turn(make_policy(spec, seed=0), game)
        return game

    along = {(q, -5): 0 for q in range(4)}
    across = {(q, 0): 1 for q in range(1, 6)} | {(0, 0): 0}  # Five, and then the board ends.
    assert after_turn(along | across, 0).winner == 0
    blocked = after_turn(along | across, 1)
    assert blocked.winner is None and blocked.threats(0) == []
