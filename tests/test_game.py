import copy
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

from hexenv import HexGame, IllegalMoveError, evaluate_moves, find_winning_moves
from hexenv.game import scene_of
from tests.rules import LIMIT, Rules, around, distance, long_game, position, wander

FIXTURES = Path(__file__).parent / "fixtures"
STARTS = [(0, 0), (-31, 30), (-1000, -77), (LIMIT, -LIMIT), (-LIMIT + 3, -LIMIT + 2)]
X_WINS = [(0, 0), (0, 3), (1, 3), (1, 0), (2, 0), (2, 3), (3, 3), (3, 0), (4, 0), (9, 0), (9, 1)]
X_WINS += [(5, 0)]


def state(game):
    return game.to_dict(), game.zhash, game.current_player, game.stones_left, game.winner


def assert_agrees(game, rules):
    assert game.stones == rules.stones
    assert (game.current_player, game.stones_left) == (rules.mover, rules.left)
    assert game.winner == rules.winner
    for player in (0, 1):
        assert game.threats(player) == sorted(rules.windows(player, 4))
        wins = set() if game.is_over else set().union(*rules.gaps(player, 5))
        assert find_winning_moves(game, player) == sorted(wins)
        assert game.count_winning_moves(player) == len(wins)
        assert game.has_winning_move(player) == bool(wins)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("seed", range(4))
def test_place_and_undo_agree_with_the_rules(seed, start):
    history, states = [Rules()], [state(HexGame())]
    for game in wander(seed, 100, start):
        history.append(history[-1].after(game.moves[-1]))
        states.append(state(game))
        assert_agrees(game, history[-1])
    while game.moves:
        game.undo()
        assert state(game) == states[game.total_stones]
        if game.total_stones % 7 == 0:
            assert_agrees(game, history[game.total_stones])


@pytest.mark.parametrize("seed", range(4))
def test_branching_after_undo_agrees_with_the_rules(seed):
    rng, game, history = random.Random(seed), HexGame(), [Rules()]
    for _ in range(400):
        if game.is_over or (game.moves and rng.random() < 0.46):
            game.undo()
            history.pop()
        else:
            cell = rng.choice([c for c in around((31, -32), 5) if history[-1].is_legal(c)])
            game.place(*cell)
            history.append(history[-1].after(cell))
        assert_agrees(game, history[-1])


@pytest.mark.parametrize("radius", [5, 8, 11])
@pytest.mark.parametrize("start", STARTS[::3])
def test_lists_of_moves_agree_with_the_rules(radius, start):
    *_, game = wander(radius, 25, start, leaps=0.3, radius=radius)
    rules = Rules.of(game)
    assert game.legal_moves() == sorted(rules.empty_within(radius))
    assert game.candidate_moves() == sorted(rules.empty_within(2))
    for cell in rules.empty_within(radius + 1) - rules.empty_within(radius):
        with pytest.raises(IllegalMoveError, match="out of reach"):
            game.place(*cell)
    for cell in game.legal_moves():
        game.place(*cell)
        game.undo()


@pytest.mark.parametrize("seed", range(5))
def test_forcing_moves_make_or_block_a_threat(seed):
    for game in wander(seed, 60):
        if not game.is_over and game.total_stones % 5 == 0:
            rules = Rules.of(game)
            expected = set().union(*rules.gaps(rules.mover, 3), *rules.gaps(1 - rules.mover))
            assert game.forcing_moves() == sorted(expected)


def test_turns_are_one_stone_and_then_two():
    game, seen = HexGame(), []
    for cell in long_game(5):
        seen.append((game.current_player, game.stones_this_turn, game.stones_per_turn))
        game.place(*cell)
    assert seen == [(0, 0, 1), (1, 0, 2), (1, 1, 2), (0, 0, 2), (0, 1, 2)]


def test_the_first_stone_of_a_turn_can_win():
    game = HexGame.from_moves(X_WINS)
    assert (game.winner, game.is_over, game.legal_moves()) == (0, True, [])
    assert scene_of(game).winning == [(q, 0) for q in range(6)]


def test_a_run_of_more_than_six_wins():
    game = position("X X X X . X X X X")
    assert (game.max_line(4, 0), game.would_win(4, 0), game.would_win(4, 0, 1)) == (9, True, False)
    game.place(4, 0)
    assert game.winner == 0


def test_the_empty_board_takes_any_cell():
    game = HexGame()
    assert game.legal_moves() == [(0, 0)]
    game.place(np.int32(-500), np.uint8(200))
    assert game.moves == [(-500, 200)]


def test_a_game_grows_to_ten_thousand_stones_and_is_then_drawn():
    moves = long_game(10_000)
    game = HexGame.from_moves(moves)
    assert (game.moves, game.is_over, game.winner) == (moves, True, None)
    for _ in moves:
        game.undo()
    assert state(game) == state(HexGame())


def test_max_stones_is_a_draw_unless_its_last_stone_wins():
    drawn = HexGame.from_moves(X_WINS[:5], max_stones=5)
    assert (drawn.is_over, drawn.winner) == (True, None)
    assert HexGame.from_moves(X_WINS, max_stones=len(X_WINS)).winner == 0


def test_stones_that_share_no_line_all_fit():
    stones = {(n * 99_991, -n * 70_001 + 7): n % 2 for n in range(9_999)}
    game = HexGame.from_position(stones, to_move=1)
    game.place(1, 7)
    assert game.stones == stones | {(1, 7): 1}


def test_a_set_up_keeps_its_mover_and_stops_undo():
    game = position("X X X", to_move="X", stones_left=1)
    game.place(3, 0)
    assert (game.moves, game.total_stones, game.current_player) == ([(3, 0)], 4, 1)
    game.undo()
    with pytest.raises(IllegalMoveError, match="undo"):
        game.undo()
    assert (game.current_player, game.stones_this_turn) == (0, 1)


def test_triangle():
    game = HexGame.triangle()
    assert game.stones == {(0, 0): 0, (1, 0): 0, (0, 1): 0}
    assert (game.current_player, game.stones_left) == (1, 2)


@pytest.mark.parametrize("seed", range(4))
def test_a_set_up_equals_the_game_that_led_to_it(seed):
    for game in wander(seed, 70):
        if not game.is_over:
            same = HexGame.from_position(game.stones, game.current_player, game.stones_left)
            assert same.zhash == game.zhash
            assert same.threats(0) + same.threats(1) == game.threats(0) + game.threats(1)


def test_the_hash_tells_positions_apart_and_ignores_order():
    assert (
        HexGame.from_moves([(0, 0), (1, 0), (2, 0)]).zhash
        == HexGame.from_moves([(0, 0), (2, 0), (1, 0)]).zhash
    )
    phases = {position("X O", to_move=p, stones_left=n).zhash for p in "XO" for n in (1, 2)}
    assert len(phases | {position("O X").zhash}) == 5
    hashes = [game.zhash for seed in range(20) for game in wander(seed, 40, (seed, 0))]
    assert len(set(hashes)) == len(hashes)
    assert all(0 <= value < 2**64 for value in hashes)


def test_the_hash_is_the_same_in_every_process_and_release():
    assert HexGame.from_moves([(0, 0), (-1, 2)]).zhash == 14123235776163608527


def test_the_symmetries_are_twelve_and_keep_the_game():
    *_, game = wander(3, 80)
    images = [game.transformed(k) for k in range(12)]
    assert images[0].moves == game.moves
    assert len({tuple(image.moves) for image in images}) == 12
    for image in images:
        assert (image.winner, len(image.threats(0))) == (game.winner, len(game.threats(0)))
        for pair, image_pair in zip(game.moves, image.moves, strict=True):
            assert distance(pair, game.moves[3]) == distance(image_pair, image.moves[3])


def test_a_symmetry_keeps_the_set_up_and_the_options():
    game = HexGame.from_position({(1, 0): 1}, 0, 1, max_stones=9, radius=6)
    game.place(2, 0)
    assert game.transformed(1).to_dict() == game.to_dict() | {
        "moves": [[0, 2]],
        "setup": {"stones": [[0, 1, 1]], "to_move": 0, "stones_left": 1},
    }


@pytest.mark.parametrize(
    "duplicate",
    [
        HexGame.clone,
        copy.copy,
        copy.deepcopy,
        lambda game: pickle.loads(pickle.dumps(game)),
        lambda game: HexGame.from_dict(json.loads(json.dumps(game.to_dict()))),
    ],
)
def test_a_copy_is_equal_and_independent(duplicate):
    game = HexGame.from_position({(0, 0): 1, (50, 2): 0}, 1, max_stones=30, radius=6)
    game.place(1, 1)
    before, twin = state(game), duplicate(game)
    assert state(twin) == before
    twin.place(2, 2)
    assert state(game) == before


def test_version_1_data_loads():
    data = json.loads((FIXTURES / "game_v1.json").read_text())
    assert HexGame.from_dict(data).to_dict() == data
    assert pickle.loads((FIXTURES / "game_v1.pickle").read_bytes()).to_dict() == data


def test_scores_put_a_win_above_a_block_above_the_rest():
    game = position("X X X X X . O", ". . . . . . .", "X O O O O O .", stones_left=1)
    best = game.scored_moves(3)
    assert {move[:2] for move in best[:2]} == {(5, 0), (-1, 0)} and best[2][:2] == (6, 2)
    assert evaluate_moves(game, 3) == [((q, r), score) for q, r, score in best]


@pytest.mark.parametrize("stones", [1, 2, 5, 40])
@pytest.mark.parametrize("stride", [1, 6])
def test_any_limit_gives_the_best_of_all_candidates(stones, stride):
    game = HexGame.from_moves(long_game(stones, stride))
    candidates, every = game.candidate_moves(), game.scored_moves(10**6)
    assert sorted((q, r) for q, r, _ in every) == candidates
    assert every == sorted(every, key=lambda move: (-move[2], move[:2]))
    for limit in range(len(candidates) + 2):
        assert game.scored_moves(limit) == every[:limit]


def test_pictures_mark_the_latest_turn():
    game = HexGame.from_moves(X_WINS[:5])
    assert scene_of(game).last == [(1, 0), (2, 0)]
    assert "(X X)" in str(game) and game._repr_svg_().startswith("<svg")
    assert repr(game) == "<HexGame: O to place 2, 5 stones>"


@pytest.mark.parametrize(
    ("cell", "error", "message"),
    [
        ((0, 0), IllegalMoveError, r"\(0, 0\).*occupied"),
        ((9, 0), IllegalMoveError, r"\(9, 0\).*out of reach"),
        ((LIMIT + 1, 0), IllegalMoveError, "1,000,000,000"),
        ((2**32, 1), IllegalMoveError, "1,000,000,000"),
        ((0, -(10**5000)), IllegalMoveError, "1,000,000,000"),
        ((np.uint64(2**63), 0), IllegalMoveError, "1,000,000,000"),
        ((1.0, 0), TypeError, "q must be an integer"),
        ((0, "1"), TypeError, "r must be an integer"),
        ((True, 0), TypeError, "q must be an integer"),
        ((None, None), TypeError, "q must be an integer"),
    ],
    ids=range(10),
)
def test_a_bad_move_is_named_and_changes_nothing(cell, error, message):
    game = HexGame.from_moves([(0, 0)])
    before = state(game)
    with pytest.raises(error, match=message):
        game.place(*cell)
    assert state(game) == before


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: HexGame.from_moves([*X_WINS, (0, 1)]), IllegalMoveError, "move 13.*game is over"),
        (lambda: HexGame().undo(), IllegalMoveError, "cannot undo"),
        (lambda: HexGame(radius=4), ValueError, "radius"),
        (lambda: HexGame(max_stones=0), ValueError, "max_stones"),
        (lambda: HexGame(max_stones=10_001), ValueError, "max_stones"),
        (lambda: HexGame(max_stones=2.5), TypeError, "max_stones"),
        (lambda: HexGame.from_moves([(0, 0), (1, 2, 3)]), TypeError, "move 2"),
        (lambda: HexGame.from_moves(7), TypeError, "moves"),
        (lambda: HexGame.from_moves([(0, 0)], radius=10**6).legal_moves(), ValueError, "too many"),
        (lambda: position("X X X X X X"), ValueError, "six"),
        (lambda: position("X", stones_left=3), ValueError, "stones_left"),
        (lambda: HexGame.from_position({(0, 0): 2}, 0), ValueError, "player"),
        (lambda: HexGame.from_position({(2**40, 0): 0}, 0), ValueError, "within"),
        (lambda: HexGame.from_position([(0, 0)], 0), TypeError, "stones"),
        (lambda: HexGame.from_position({(0, 0): 0, (1, 1): 0}, 0, max_stones=1), ValueError, "lim"),
        (lambda: HexGame().threats(2), ValueError, "player"),
        (lambda: HexGame().max_line(2**70, 0), ValueError, "q must"),
        (lambda: HexGame().scored_moves(-1), ValueError, "limit"),
        (lambda: HexGame().transformed(12), ValueError, "k must"),
        (lambda: HexGame.from_moves([(LIMIT, LIMIT)]).transformed(1), ValueError, "too far"),
        (lambda: HexGame.from_dict({}), ValueError, "moves"),
        (lambda: HexGame.from_dict({"moves": [], "version": 3}), ValueError, "version 3"),
        (lambda: HexGame.from_dict({"moves": [], "setup": {"stones": 1}}), ValueError, "to_move"),
        (lambda: find_winning_moves("game"), TypeError, "HexGame"),
    ],
)
def test_a_bad_argument_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
