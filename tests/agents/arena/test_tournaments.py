"""Game clocks, gauntlets and opening books."""

import json
from pathlib import Path

import pytest

from agents import Arena, ArenaResult, round_robin
from agents.arena import RoundRobinResult, referee
from hexenv import HexGame, load_games, make_policy
from hexenv.policies import alphabeta
from hexenv.policies.protocol import turn_seconds

VERSION_3 = Path(__file__).with_name("gauntlet_v3.json")
BOTS = ["heuristic", "random", "heuristic:epsilon=0.5"]
BOOK = [
    [[0, 0], [1, 1], [-2, 1], [0, 2], [3, -1], [-1, -1], [2, 1]],
    [[0, 0], [2, -1], [0, 2], [-1, 0], [1, 2], [-2, 2], [3, 0], [0, -2], [1, -3]],
]


def play(*arguments, **options):
    return Arena(*arguments, **{"seed": 0} | options).play(verbose=False)


@pytest.fixture
def now(monkeypatch):
    """The referee's time, which moves only when a bot adds to `now[0]`."""
    now = [0.0]
    monkeypatch.setattr(referee, "_GRACE_SECONDS", 300)
    monkeypatch.setattr(referee, "perf_counter", lambda: now[0])
    return now


class Slow:
    """Takes `seconds` for each turn, and notes the clocks that it is told in its latest game."""

    def __init__(self, now, seconds, seconds_to_read=0):
        self.now, self.seconds, self.seconds_to_read = now, seconds, seconds_to_read

    def reset(self, seed):
        self.told, self.policy = [], make_policy("heuristic", seed)

    def set_clock(self, remaining, increment):
        self.told.append((remaining, increment))
        self.now[0] += self.seconds_to_read

    def best_turn(self, game):
        self.now[0] += self.seconds
        game = game.clone()
        game.place(*(first := self.policy.best_move(game)))
        return [first, self.policy.best_move(game)]


@pytest.mark.parametrize("seconds", [(3, 0), (1, 2)])
def test_a_clock_runs_down_by_each_turn_and_gains_the_increment_after_it(now, seconds):
    slow, quick = Slow(now, *seconds), Slow(now, 0.5)
    result = play(slow, quick, 1, clock=(8, 1))
    assert slow.told == [(8, 1), (6, 1), (4, 1), (2, 1)]
    assert quick.told == [(8, 1), (8.5, 1), (9, 1), (9.5, 1)]
    notes = result.games[0].metadata
    assert (result.forfeits, notes["reason"]) == ([1, 0], "timeout")
    assert notes["detail"] == "took 3 s with 2 s on its clock"
    assert "clock 8+1" in str(result)


def test_each_game_has_a_full_clock_and_none_is_told_that_it_has_run_out(now):
    slow = Slow(now, 2)
    assert play(slow, "heuristic", 2, clock="4").forfeits == [2, 0]
    assert slow.told == [(4, 0), (2, 0)]


def test_a_turn_limit_holds_on_a_clock_too(now):
    result = play(Slow(now, 2), "heuristic", 1, clock=(100, 0), time_limit=1)
    assert result.games[0].metadata["detail"] == "took 2 s of a turn's 1 s"


def test_a_bot_is_told_of_no_clock_where_there_is_none(now):
    play(slow := Slow(now, 2), "heuristic", 1, max_stones=13)
    assert slow.told == []


@pytest.mark.parametrize(
    ("clock", "cause"),
    [
        *((text, 'such as "10+0.1"') for text in ("fast", "2+", "+1", "1+2+3", "40/60", "1:30")),
        ("0+1", "main time must be more than 0"),
        ("-2+1", "main time must be from 0"),
        ("2+-1", "increment must be from 0"),
        ("nan+1", "must be finite"),
    ],
)
def test_a_malformed_clock_is_refused(hexenv, clock, cause):
    done = hexenv(f"arena heuristic random --clock={clock}")
    assert done.status == 1 and cause in done.err


@pytest.mark.parametrize(("main", "increment"), [(2, 0.05), (1, 0), (0.05, 1), (600, 5)])
def test_the_budget_outlasts_the_longest_game(main, increment):
    remaining = main
    for _ in range(250):
        remaining -= turn_seconds(remaining, increment) + 0.0002
        assert remaining > 0
        remaining += increment
    assert turn_seconds(main, increment) > main / 25


@pytest.mark.parametrize(
    ("spec", "on_clock"),
    [
        ("alphabeta", (64, 0.5)),
        ("alphabeta:depth=4", (4, 0.5)),
        ("alphabeta:time=0.25", (64, 0.25)),
    ],
)
def test_alpha_beta_follows_its_clock_and_a_given_time(monkeypatch, spec, on_clock):
    monkeypatch.setattr(alphabeta, "search", lambda _, depth, seconds, *__, **___: (depth, seconds))
    policy, game = make_policy(spec), HexGame()
    own = policy.search(game)
    policy.set_clock(10.1, 0)
    assert policy.search(game) == on_clock
    policy.reset()
    assert policy.search(game) == own
    policy.set_time(3)
    policy.reset()
    assert policy.search(game) == (64, 3)
    policy.set_time(None)
    assert policy.search(game) == own
    with pytest.raises(ValueError, match="the clock has run out"):
        policy.set_clock(0, 1)


def test_a_clock_is_saved_resumed_and_repeated(hexenv, tmp_path):
    out = tmp_path / "match.json"
    command = f"arena heuristic random --games 2 --json --out {out} --resume"
    for options in ("--clock 900+0.5", "", "--clock 900.0+.5"):
        data = json.loads(hexenv(f"{command} {options}").out)
        assert (data["version"], data["settings"]["clock"]) == (3, [900, 0.5])
    assert "it has clock 900+0.5" in hexenv(f"{command} --clock 60").err
    again = Arena.from_result(ArenaResult.load(out)).play(verbose=False)
    assert again.to_dict()["settings"] == data["settings"]


def test_a_gauntlet_is_the_first_bots_part_of_a_round_robin():
    whole = round_robin(BOTS, 2, seed=0, verbose=False)
    part = round_robin(BOTS, 2, seed=0, gauntlet=True, verbose=False)
    assert [match.games for match in part.matches] == [match.games for match in whole.matches[:2]]
    assert {row.name: row.games for row in part.ratings} == dict(zip(BOTS, [4, 2, 2], strict=True))
    assert part.gauntlet and not part.interrupted and not whole.gauntlet
    assert "gauntlet" not in whole.to_dict()


def test_a_gauntlet_resumes_as_one(hexenv, tmp_path, monkeypatch):
    out, play_game = tmp_path / "table.json", referee.play_game
    command = f"arena {' '.join(BOTS)} --games 4 --seed 0 --out {out} --resume"

    def interrupted(task, policies):
        if task.index == 3:
            raise KeyboardInterrupt
        return play_game(task, policies)

    with monkeypatch.context() as patch:
        patch.setattr(referee, "play_game", interrupted)
        assert hexenv(f"{command} --gauntlet").status == 130
    assert [match.total_games for match in RoundRobinResult.load(out).matches] == [3, 2]
    assert hexenv(command).status == 0
    unbroken = round_robin(BOTS, 4, seed=0, gauntlet=True, verbose=False)
    assert RoundRobinResult.load(out).ratings == unbroken.ratings


def test_a_round_robin_is_not_resumed_as_a_gauntlet(hexenv, tmp_path):
    command = f"arena {' '.join(BOTS)} --games 1 --out {tmp_path / 'table.json'} --resume"
    hexenv(command)
    assert "it is not a gauntlet" in hexenv(f"{command} --gauntlet").err


def test_a_version_3_file_loads_whole():
    result, stored = RoundRobinResult.load(VERSION_3), json.loads(VERSION_3.read_text())
    assert result.gauntlet and not result.interrupted and "clock 900+0.5" in str(result)
    assert [match["settings"] for match in result.to_dict()["matches"]] == [
        match["settings"] for match in stored["matches"]
    ]
    games = list(load_games(VERSION_3))
    assert {game.metadata.pop("openingstones") for game in games} == {5}
    assert [game.to_dict() for game in games] == stored["games"]


def test_a_book_in_sixs_form_is_played_in_turn_under_its_radius(hexenv, tmp_path):
    book, out = tmp_path / "balanced.json", tmp_path / "match.json"
    heading = {"format": "six-book-1", "generated": "2026-01-01T00:00:00+00:00", "method": "ours"}
    openings = [{"moves": moves, "score": -4.5} for moves in BOOK]
    book.write_text(json.dumps(heading | {"radius": 9, "openings": openings}, indent=1))
    assert hexenv(f"arena heuristic random --games 6 --openings {book} --out {out}").status == 0
    for game, moves in zip(load_games(out), [BOOK[n] for n in (0, 0, 1, 1, 0, 0)], strict=True):
        assert (game.moves[: len(moves)], game.radius) == (list(map(tuple, moves)), 9)
