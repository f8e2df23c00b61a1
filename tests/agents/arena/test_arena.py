import json
import random
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from agents import Arena, ArenaResult, Bot, round_robin
from agents.arena import BrokenBotError, RoundRobinResult, referee
from hexenv import HexGame
from hexenv.records import load_games, save_games

VERSION_1 = Path(__file__).with_name("match_v1.json")


def play(*arguments, **options):
    return Arena(*arguments, **{"seed": 0} | options).play(verbose=False)


def first_cell(game):
    return game.candidate_moves()[0]


def last_cell(game):
    return game.candidate_moves()[-1]


@pytest.fixture
def clock(monkeypatch):
    """The referee's clock, which moves only when a bot adds to `clock[0]`."""
    now = [0.0]
    monkeypatch.setattr(referee, "_GRACE_SECONDS", 300)  # These run on the real clock.
    monkeypatch.setattr(referee, "perf_counter", lambda: now[0])
    return now


def test_the_result_is_in_the_order_given():
    result = play("random", Bot.heuristic(), 10)
    assert (result.wins, result.draws, result.forfeits) == ([0, 10], 0, [0, 0])
    assert (result.win_rate, result.score) == ([0, 1], 0)
    assert result.elo_interval[0] < result.elo < result.elo_interval[1] < 0
    assert result.total_games == result.distinct_games == 10
    assert result.avg_length == np.mean([game.game().total_stones for game in result.games])


def test_each_opening_is_played_from_both_seats():
    games = play("heuristic", "random", 5).games
    assert [game.metadata["playercross"] for game in games[:2]] == ["heuristic", "random"]
    assert [game.winner for game in games] == [0, 1, 0, 1, 0]
    assert games[0].moves[:5] == games[1].moves[:5] != games[2].moves[:5] == games[3].moves[:5]


def test_a_drawn_seed_is_reported_and_repeats_the_match():
    result = play("heuristic", "random", 4, seed=None)
    assert play("heuristic", "random", 4, seed=result.seed).games == result.games
    assert play("heuristic", "random", 4, seed=result.seed + 1).games != result.games


def test_global_generators_are_seeded_for_the_bots_and_restored_for_the_caller():
    def careless(game):
        cells = random.sample(game.candidate_moves(), 3)
        return cells[np.random.randint(3)]

    games = play(careless, "heuristic", 2).games
    random.random(), np.random.random()
    before = random.getstate(), np.random.get_state()[2]
    assert play(careless, "heuristic", 2).games == games
    assert (random.getstate(), np.random.get_state()[2]) == before


def test_reaching_max_stones_is_half_a_point():
    result = play("random", "random", 4, max_stones=9)
    assert (result.draws, result.score, result.avg_length) == (4, 0.5, 9)
    assert result.names == ["random #1", "random #2"]


def test_repeated_games_do_not_narrow_the_interval():
    once, often = (play(first_cell, last_cell, n, openings=[[]], max_stones=9) for n in (2, 40))
    assert often.distinct_games == 2
    assert often.score_interval == pytest.approx(once.score_interval)


def test_repeated_games_do_not_decide_the_sequential_test():
    result = play(lambda game: None, "random", 100, openings=[[]], sprt=(0, 100))
    assert (result.verdict, result.total_games) == (None, 100)


def test_openings_may_come_from_a_file_and_be_set_up(tmp_path):
    save_games(tmp_path / "book.jsonl", [HexGame.triangle(), HexGame.from_moves([(5, 5)])])
    games = play("heuristic", "random", 6, openings=tmp_path / "book.jsonl").games
    assert [game.setup is not None for game in games] == [True, True, False, False, True, True]
    assert games[2].moves[0] == (5, 5)


def moves_itself(game):
    move = first_cell(game)
    game.place(*move)
    return move


class BadReset:
    best_move = staticmethod(first_cell)

    def reset(self, seed):
        raise KeyError(seed)


@pytest.mark.parametrize(
    ("bot", "reason", "detail"),
    [
        (lambda game: (0, 0), "illegal-move", "occupied"),
        (lambda game: (99, 99), "illegal-move", "out of reach"),
        (lambda game: None, "illegal-move", "pair of integers"),
        (moves_itself, "changed-game", "as it was"),
    ],
)
def test_a_faulty_bot_forfeits_and_the_result_says_why(bot, reason, detail):
    result = play("random", bot, 2)
    assert (result.wins, result.forfeits) == ([2, 0], [0, 2])
    assert [game.metadata["reason"] for game in result.games] == [reason, reason]
    assert detail in str(result)
    assert result.games[0].game().total_stones == 5


RAISING = [
    (lambda game: 1 / 0, "ZeroDivisionError in <lambda>, line"),
    (lambda game: exit(3), "SystemExit"),
    (BadReset(), "KeyError"),
]


@pytest.mark.parametrize("games", [1, 2, 100])
@pytest.mark.parametrize(("bot", "cause"), RAISING)
def test_a_bot_that_raises_in_each_of_its_first_games_is_broken(bot, cause, games):
    with pytest.raises(BrokenBotError, match=cause) as caught:
        play("random", bot, games)
    assert "test_arena.py" in caught.value.__notes__[0]


def test_one_broken_bot_does_not_hide_another():
    with pytest.raises(BrokenBotError):
        play(RAISING[0][0], RAISING[1][0], 20)


@pytest.mark.parametrize(("bot", "cause"), RAISING[:2])
def test_a_bot_that_raises_now_and_then_forfeits_those_games(bot, cause):
    def moody(game):
        return first_cell(game) if game.moves[0] == (9, 9) else bot(game)

    result = play("random", moody, 3, openings=[[(0, 0)], [(9, 9)]], max_stones=9)
    assert (result.wins, result.forfeits) == ([2, 0], [0, 2])
    assert [game.metadata["reason"] for game in result.games] == ["error", "error", "stone-limit"]
    assert cause in str(result)


def test_a_bot_may_try_moves_if_it_takes_them_back():
    def ponders(game):
        move = moves_itself(game)
        game.undo()
        return move

    assert play(ponders, "heuristic", 2).forfeits == [0, 0]


def test_time_is_counted_by_whole_turns_and_without_the_warm_up(clock):
    def compiles_at_first(game):
        clock[0] += 0.25 if clock[0] else 64
        return first_cell(game)

    result = play("random", compiles_at_first, 2, max_stones=9, time_limit=0.5)
    assert result.forfeits == [0, 0]
    assert result.turn_times == [(0, 0, 0), (0.5, 0.5, 0.5)]


def test_two_stones_together_may_overrun_the_time_limit(clock):
    def slow(game):
        clock[0] += 0.3
        return first_cell(game)

    result = play(slow, "random", 2, time_limit=0.5)
    assert result.forfeits == [2, 0]
    assert result.games[0].metadata["reason"] == "timeout"


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs the system's timer")
def test_a_bot_that_hangs_forfeits_on_time(clock, monkeypatch):
    monkeypatch.setattr(referee, "_SETUP_SECONDS", 0)
    monkeypatch.setattr(referee, "_GRACE_SECONDS", 0)
    sleeper, never_asked = (lambda game: time.sleep(3600)), (lambda game: None)
    result = play(sleeper, never_asked, 1, time_limit=0.5, openings=[[]])
    assert result.forfeits == [1, 0]
    assert result.games[0].metadata["reason"] == "timeout"


class Impatient:
    """Presses Ctrl-C in its fourth game. The warm-up has a reset too."""

    resets = 0

    def reset(self, seed):
        self.resets += 1

    def best_move(self, game):
        if self.resets == 5:
            raise KeyboardInterrupt
        return first_cell(game)


def test_ctrl_c_keeps_the_finished_games():
    result = play(Impatient(), "heuristic", 10)
    assert (result.interrupted, result.total_games, result.forfeits) == (True, 3, [0, 0])
    assert "Interrupted after 3 of 10 games" in str(result)


@pytest.mark.parametrize(
    ("bots", "verdict"), [(("heuristic", "random"), "high"), (("random", "heuristic"), "low")]
)
def test_the_sequential_test_stops_a_clear_match(bots, verdict):
    result = play(*bots, 200, sprt=(0, 100))
    assert result.verdict == verdict
    assert result.total_games < 40
    assert not result.interrupted


def test_only_a_verbose_match_prints(capsys):
    play("heuristic", "random", 2)
    assert capsys.readouterr() == ("", "")
    result = Arena("heuristic", "random", 2).play()
    printed = capsys.readouterr()
    assert printed.out == f"{result}\n"
    assert "2/2 games" in printed.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_games": 0}, "num_games"),
        ({"workers": 0}, "workers"),
        ({"seed": -1}, "seed"),
        ({"max_stones": 5}, "max_stones"),
        ({"time_limit": 0}, "time_limit"),
        ({"sprt": (50, 0)}, "lower Elo first"),
        ({"sprt": True}, "two Elo differences"),
        ({"openings": []}, "no openings"),
        ({"openings": 4}, "openings must be"),
        ({"openings": [[], [(0, 0), (0, 0)]]}, "opening 2: .*occupied"),
        ({"openings": [[(0, 0)]], "max_stones": 1}, "no room"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Arena("random", "random", **options)


def test_a_saved_result_loads_whole_and_repeats(tmp_path):
    result = play("heuristic:epsilon=0.3", Bot.random(), 5, seed=None, max_stones=30, sprt=(0, 9))
    result.save(tmp_path / "match.json")
    loaded = ArenaResult.load(tmp_path / "match.json")
    assert loaded.to_dict() == result.to_dict()
    assert list(load_games(tmp_path / "match.json")) == result.games
    again = Arena.from_result(loaded).play(verbose=False)
    assert [game.moves for game in again.games] == [game.moves for game in result.games]


def test_repeating_needs_any_bot_that_has_no_spec():
    result = play("heuristic", first_cell, 2)
    with pytest.raises(ValueError, match="first_cell: pass that bot as bot2"):
        Arena.from_result(result)
    assert Arena.from_result(result, bot2=first_cell).play(verbose=False).games == result.games


def test_a_version_1_file_loads_and_repeats():
    result = ArenaResult.load(VERSION_1)
    assert (result.wins, result.seed, result.elo_interval[1]) == ([2, 0], 1, np.inf)
    again = Arena.from_result(result).play(verbose=False)
    assert [game.moves[:5] for game in again.games] == [game.moves[:5] for game in result.games]
    assert (again.names, again.wins, again.seed) == (result.names, result.wins, result.seed)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "upgrade hexenv"),
        ({"format": "other"}, "format"),
        ({"games": [{}, {}]}, "lacks 'moves'"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, change, message):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(ValueError, match=f"bad.json.*{message}"):
        ArenaResult.load(tmp_path / "bad.json")


def test_a_round_robin_rates_its_bots_and_can_be_saved(tmp_path):
    bots = ["random", "heuristic", "heuristic:epsilon=0.3"]
    result = round_robin(bots, 6, seed=0, verbose=False)
    assert [row.name for row in result.ratings] == [bots[1], bots[2], bots[0]]
    assert [row.games for row in result.ratings] == [12, 12, 12]
    assert result.matches[1].games == play(bots[0], bots[2], 6).games
    result.save(tmp_path / "table.json")
    assert RoundRobinResult.load(tmp_path / "table.json").to_dict() == result.to_dict()
    assert len(list(load_games(tmp_path / "table.json"))) == 18


def test_ctrl_c_leaves_a_round_robin_with_games_of_every_pairing():
    result = round_robin([Impatient(), "heuristic", "heuristic"], 100, seed=0, verbose=False)
    assert result.interrupted
    assert [match.total_games for match in result.matches] == [2, 1, 0]
    assert len(result.ratings) == 3


def test_a_bot_that_never_played_is_not_rated():
    bots = [Impatient(), "heuristic", "heuristic:epsilon=0.5", "random"]
    result = round_robin(bots, 100, seed=0, verbose=False)
    assert {row.name for row in result.ratings} == set(result.names[:3])
    assert "random has not played" in str(result)
