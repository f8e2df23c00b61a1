"""Bounded boards against the plain rules, above all at their edges and corners."""

import pickle
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from hexenv import GameBatch, HexGame, IllegalMoveError, compiled, find_winning_moves, observe
from tests.rules import Rules, around, drawn, wander
from tests.search.test_solver import after, assert_no_defence, forcing_turns
from tests.test_game import assert_agrees

FIXTURES = Path(__file__).parent / "fixtures"


def at_the_edge(seed, radius, stones):
    """Random games that start in each corner in turn, or along each edge."""
    start = HexGame.from_moves([(radius, -(seed // 6 % 2) * (radius // 2))]).transformed(seed % 6)
    return wander(seed, stones, start.moves[0], leaps=0.05, board_radius=radius)


def full_board(radius):
    """A drawn game."""
    for seed in range(100):
        cells, game = around((0, 0), radius), HexGame(board_radius=radius)
        random.Random(seed).shuffle(cells)
        while not game.is_over:
            game.place(*cells.pop())
        if game.winner is None:
            return game


@pytest.mark.parametrize("radius", [3, 5, 9, 23])
def test_wins_threats_and_moves_agree_with_the_rules(radius):
    closed_threats = 0
    for seed in range(12):
        rules = Rules(board_radius=radius)
        for game in at_the_edge(seed, radius, 34):
            rules = rules.after(game.moves[-1])
            assert_agrees(game, rules)
            closed_threats += len(HexGame.from_moves(game.moves).threats(0)) > len(game.threats(0))
            if not game.is_over and game.total_stones % 11 == 0:
                assert game.legal_moves() == sorted(rules.empty_within(8))
                assert game.candidate_moves() == sorted(rules.empty_within(2))
                assert {(q, r) for q, r, _ in game.scored_moves(999)} == rules.empty_within(2)
                forcing = [*rules.gaps(rules.mover, 3), *rules.gaps(1 - rules.mover)]
                assert game.forcing_moves() == sorted(set().union(*forcing))
        for _ in range(9):
            game.undo()
        assert_agrees(game, Rules.of(game))
    assert closed_threats >= 10


def positions(seeds, radius, stones):
    for seed in seeds:
        for game in at_the_edge(seed, radius, stones):
            if not game.is_over and not Rules.of(game).winning_cells():
                yield game.clone()


def test_no_defence_refutes_a_proof():
    seen = Counter()
    for game in positions(range(24), radius=6, stones=40):
        solution = game.solve(max_turns=5, max_nodes=5_000)
        if solution.win:
            assert_no_defence(game, solution.turns, seen)
            assert after(game, solution.line).winner == game.current_player
            seen[min(solution.turns, 3)] += 1
        else:
            seen["spoilt by the edge"] += HexGame.from_moves(game.moves).solve(3).win
    assert min(seen[2], seen[3], seen["spoilt by the edge"]) >= 5


def test_the_solver_finds_every_win_in_two():
    seen = Counter()
    for game in list(positions(range(24), radius=5, stones=26))[::3]:
        expected = any(not blocks for _, blocks in forcing_turns(game))
        assert game.solve(2).win == expected
        seen[expected] += 1
    assert min(seen[True], seen[False]) >= 3


def test_alphabeta_stays_on_the_board_until_it_is_full():
    game = HexGame(board_radius=3)
    while not game.is_over:
        game.place(*game.search(2)["best_move"])
    assert game.total_stones == 37


def test_five_at_the_edge_take_one_block():
    stones = drawn("X X X X X", at=(1, 0))
    game = HexGame.from_position(stones, to_move=1, board_radius=5)
    assert find_winning_moves(game, 0) == [(0, 0)]
    assert not game.would_win(6, 0, player=0)


def test_the_opening_stone_goes_anywhere_on_the_board():
    game = HexGame(board_radius=9)
    assert game.legal_moves() == sorted(around((0, 0), 9))
    assert observe(game).action_mask.sum() == len(game.legal_moves())


def test_a_full_board_is_a_draw():
    game = full_board(3)
    assert (game.total_stones, game.legal_moves()) == (37, [])
    assert "full board" in repr(game)


@pytest.mark.parametrize(
    "start",
    [
        lambda: HexGame(board_radius=5).place(3, 3),
        lambda: HexGame.from_moves([(0, 0), (3, 3)], board_radius=5),
        lambda: HexGame.from_position({(3, 3): 0}, 1, board_radius=5),
        lambda: GameBatch(1, board_radius=5).place([(3, 3)]),
    ],
)
def test_a_cell_off_the_board_is_named(start):
    with pytest.raises(ValueError, match=r"\(3, 3\).* off the board"):
        start()


@pytest.mark.parametrize("radius", [2, 24, 0, 5.0, True])
def test_a_bad_radius_is_named(radius):
    with pytest.raises((TypeError, ValueError), match="board_radius"):
        HexGame(board_radius=radius)


def test_a_view_must_hold_the_board():
    game = HexGame.from_moves([(5, 0)], board_radius=5)
    with pytest.raises(ValueError, match="11 cells wide"):
        observe(game, window=9)
    wide = observe(game, window=15).observation
    assert np.array_equal(wide[:, 2:-2, 2:-2], observe(game).observation)


@pytest.mark.parametrize("radius", [3, 5, 9])
def test_the_view_is_fixed_and_shows_what_the_rules_say(radius):
    for game in at_the_edge(radius, radius, 30):
        view, rules = observe(game), Rules.of(game)
        assert view.origin == (-radius, -radius)
        if game.is_over or game.total_stones % 4:
            continue
        expected = np.zeros_like(view.observation)
        for q, r in around((0, 0), radius):
            if (q, r) in rules.stones:
                expected[int(rules.stones[q, r] != rules.mover), q + radius, r + radius] = 1
        for plane, player in ((5, rules.mover), (6, 1 - rules.mover)):
            for window in rules.windows(player, 1):
                for q, r in set(window) - rules.stones.keys():
                    at = plane, q + radius, r + radius
                    expected[at] = max(expected[at], rules.count(window, player) / 5)
        assert np.allclose(view.observation[[0, 1, 5, 6]], expected[[0, 1, 5, 6]])
        legal = [view.action_to_cell(action) for action in np.flatnonzero(view.action_mask)]
        assert legal == game.legal_moves()


@pytest.mark.parametrize("k", range(12))
def test_every_symmetry_applies_to_the_planes(k):
    *_, game = at_the_edge(1, 5, 25)
    cells = np.array(around((0, 0), 5))
    images = [HexGame.from_moves([cell]).transformed(k).moves[0] for cell in cells]
    before, later = observe(game).observation, observe(game.transformed(k)).observation
    assert np.array_equal(before[:, *(cells + 5).T], later[:, *(np.array(images) + 5).T])


def test_a_batch_keeps_the_bound():
    games = [list(at_the_edge(seed, 5, 12))[-1] for seed in range(4)]
    batch = pickle.loads(pickle.dumps(GameBatch(games))).take([3, 0])
    assert (batch.board_radius.tolist(), batch.window) == ([5, 5], 11)
    assert batch[0].to_dict() == games[3].to_dict()
    assert np.array_equal(batch.observe()[0][1], observe(games[0]).observation)
    assert GameBatch([games[0], HexGame()]).board_radius.tolist() == [5, 0]


def test_compiled_code_keeps_the_bound():
    game = HexGame.from_moves([(5, 0)], board_radius=5)
    board = compiled.board_of(game)
    assert compiled.is_legal(board, 4, 0) and not compiled.is_legal(board, 6, 0)
    assert np.array_equal(compiled.observe(board)[0], observe(game).observation)


def test_the_hash_tells_boards_apart():
    games = [HexGame.from_moves([(0, 0)], board_radius=radius) for radius in (None, 5, 6)]
    assert len({game.zhash for game in games}) == 3


def test_only_a_bounded_game_is_stored_as_version_2():
    game = pickle.loads((FIXTURES / "game_v2.pickle").read_bytes())
    stored = {"moves": [[5, 0], [0, 0], [-5, 5]], "max_stones": None, "radius": 8}
    assert game.to_dict() == stored | {"version": 2, "board_radius": 5}
    assert HexGame.from_moves(game.moves).to_dict() == stored | {"version": 1}
    with pytest.raises(IllegalMoveError, match="off the board"):
        HexGame.from_dict(game.to_dict()).place(6, 0)
