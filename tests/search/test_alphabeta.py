import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from hexenv import HexGame, make_policy
from hexenv.search import alphabeta
from tests.rules import LIMIT, Rules, position, wander
from tests.search.test_solver import after, open_positions

QUIET = [(0, 0), (1, 1), (-1, 2), (2, -1), (0, 3)]


@pytest.mark.parametrize(("mover", "value"), [("X", 1.0), ("O", -1.0)])
def test_a_proven_win_is_valued_for_player_0(mover, value):
    rows = ["# # #", ".", ".", ". . . . . . . # # #"]
    game = position(*(row.replace("#", mover) for row in rows), to_move=mover)
    result = game.search(depth=1)
    assert (result["value"], result["best_move"]) == (value, result["pv"][0])
    assert after(game, result["pv"]).winner == game.current_player


def test_threats_that_cannot_be_blocked_are_a_proven_loss():
    assert position("O O O O", ".", ".", ". . . . . . . O O O O").search()["value"] == -1.0


def test_a_loss_among_a_few_tried_turns_is_not_called_proven():
    threes = ["O O O", *["."] * 9]
    assert -1 < position(*threes * 5).search(depth=2)["value"] < -0.9


def test_sees_a_forced_win_coming_and_stops_it():
    game = position("O O O", ".", ".", ". . . . . . . O O O")
    assert not after(game, game.search(depth=2)["pv"][:2]).solve().win


@pytest.mark.parametrize("start", [(0, 0), (LIMIT, -LIMIT)])
def test_the_line_is_legal_and_blocks_and_the_game_is_untouched(start):
    for game in itertools.islice(open_positions(range(9), start=start), 0, None, 2):
        before, rules = game.to_dict(), Rules.of(game)
        result = game.search(depth=3)
        assert game.to_dict() == before and -1 <= result["value"] <= 1
        after(game, result["pv"])
        if rules.smallest_blocks():
            assert not after(game, result["pv"][: rules.left]).threats(1 - rules.mover)


@pytest.mark.parametrize("room", range(1, 9))
def test_keeps_within_the_stone_limit(room):
    game = HexGame.from_moves(QUIET, max_stones=len(QUIET) + room)
    assert 0 < after(game, game.search(depth=6)["pv"]).total_stones - len(QUIET) <= room


def test_is_repeatable_whatever_ran_before_and_on_any_thread():
    game = HexGame.from_moves(QUIET)
    first = game.search(depth=6)
    list(wander(0, 9))[-1].search(depth=4)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(game.search, [6] * 4)) == [first] * 4
    assert first["depth"] == 6 and first["nodes"] > game.search(depth=4)["nodes"]


def test_stops_when_the_clock_says_so(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(alphabeta.time, "perf_counter", lambda: next(ticks))
    result = HexGame.from_moves(QUIET).search(depth=64, time_limit=50)
    assert next(ticks) < 56 and 2 <= result["depth"] < 12 and len(result["pv"]) >= 2


def test_the_empty_board_and_a_finished_game():
    assert HexGame().search()["best_move"] == (0, 0)
    won = after(position("O O O O O", to_move="O"), [(5, 0)]).search()
    assert (won["best_move"], won["value"], won["pv"]) == (None, -1.0, [])


def test_the_policy_beats_the_heuristic_and_follows_its_seed():
    def play(seed):
        bots = [make_policy("alphabeta:depth=4", seed), make_policy("heuristic", 0)]
        game = HexGame(max_stones=200)
        while not game.is_over:
            game.place(*bots[game.current_player].best_move(game))
        return game

    games = [play(seed) for seed in range(6)]
    assert sum(game.winner == 0 for game in games) >= 4
    assert play(0).moves == games[0].moves and len({game.zhash for game in games}) > 1


@pytest.mark.parametrize("option", ["depth=0", "depth=65", "depth=2.5", "time=0", "time=inf"])
def test_a_bad_option_is_named(option):
    with pytest.raises((TypeError, ValueError), match=option.partition("=")[0]):
        make_policy(f"alphabeta:{option}")
