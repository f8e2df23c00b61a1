import gc
import itertools
import json
import pickle
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import psutil
import pytest

from agents import Arena, ArenaResult
from agents.arena import BrokenBotError, referee
from hexenv import HexGame, make_policy
from hexenv.policies.engines import client, process
from hexenv.policies.engines.errors import EngineMoveError
from hexenv.policies.grammar import Spec, public_name
from hexenv.policies.specs import check_received

SCRIPT = Path(__file__).with_name("scripted.py")
OPENING = [(0, 0), (0, 2), (-2, 1)]
POSITION = "position radius 8 moves 0 0 0 2 -2 1"


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never happened")


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Scripted:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *reaction, options=""):
        command = [sys.executable, "-S", SCRIPT, self.folder, *reaction]
        return f"engine:{options}{shlex.join(map(str, command))}"

    def read(self, name):
        file = self.folder / name
        return file.read_text().splitlines() if file.exists() else []


@pytest.fixture
def engine(tmp_path):
    """Gives specs of the scripted engine. Each test ends with none of its processes left."""
    before = psutil.Process().children()
    (folder := tmp_path / "it's here").mkdir()
    yield (scripted := Scripted(folder))
    wait_until(lambda: all(is_gone(int(pid)) for pid in scripted.read("pids")))
    assert set(psutil.Process().children()) <= set(before)


def play(spec, games=1, **options):
    options = {"seed": 0, "openings": [OPENING], "max_stones": 9} | options
    return Arena(spec, "random", games, **options).play(verbose=False)


def first_stone(spec, game=None, **calls):
    policy = make_policy(spec)
    try:
        for method, arguments in calls.items():
            getattr(policy, method)(*arguments)
        return policy.best_move(game or HexGame.from_moves(OPENING))
    finally:
        policy.close()


def test_a_match_is_one_process_that_is_asked_once_for_each_turn(engine):
    result = play(engine(options="time=0.25, hash=64,"), max_stones=5)
    assert result.games[0].moves == [*OPENING, (1, 0), (2, 0)]
    game = ["newgame", "isready", POSITION, "go movetime 250"]
    assert engine.read("lines") == ["six", "setoption hash 64", *game, *game, "quit"]
    assert len(engine.read("pids")) == 1


@pytest.mark.parametrize(
    ("options", "calls", "line"),
    [
        ("", {}, "go movetime 1000"),
        ("time=none,", {}, "go"),
        ("time=0.0001,", {}, "go movetime 1"),
        ("depth=3,", {}, "go depth 3"),
        ("nodes=500,time=2,", {}, "go movetime 2000 nodes 500"),
        ("depth=3,", {"set_time": [0.5]}, "go movetime 500"),
        ("", {"set_clock": [100.1, 4]}, "go movetime 8000"),
        ("time=2,depth=3,", {"set_clock": [100.1, 4]}, "go depth 3 movetime 2000"),
        ("", {"set_clock": [100.1, 4], "reset": []}, "go movetime 1000"),
    ],
)
def test_the_limits_of_go(engine, options, calls, line):
    assert first_stone(engine(options=options), **calls) == (1, 0)
    assert engine.read("lines")[-2] == line


@pytest.mark.parametrize(
    ("left", "moves", "line"),
    [
        (2, [], "setup x 0 0 o 1 -1 tomove o 2"),
        (1, [], "setup x 0 0 o 1 -1 tomove o 1"),
        (2, [(2, 2)], "setup x 0 0 o 1 -1 tomove o 2 moves 2 2"),
        (1, [(2, 2), (3, 3)], "setup x 0 0 o 1 -1 o 2 2 tomove x 2 moves 3 3"),
    ],
)
def test_a_set_up_is_sent_with_its_radius(engine, left, moves, line):
    game = HexGame.from_position({(0, 0): 0, (1, -1): 1}, 1, left, radius=9)
    for move in moves:
        game.place(*move)
    answer = " ".join(["5 0", "6 0"][: game.stones_left])
    assert first_stone(engine("go", f"say('bestmove {answer}')"), game) == (5, 0)
    assert engine.read("lines")[-3] == f"position radius 9 {line}"


def test_an_engine_that_skips_the_set_up_is_found_out(engine):
    game = HexGame.from_position({(1, 1): 0}, 1)
    with pytest.raises(EngineMoveError, match=r"length 1, not 2.*set-up, which older engines skip"):
        first_stone(engine("go", "say('bestmove 0 0')"), game)


@pytest.mark.parametrize("answer", ["5 0", "5 0 0 0"])
def test_a_winning_stone_ends_the_turn(engine, answer):
    game = HexGame.from_position({(q, 0): 0 for q in range(5)}, 0)
    assert first_stone(engine("go", f"say('bestmove {answer}')"), game) == (5, 0)


def test_other_output_is_passed_over(engine):
    chatter = rb"\xff\xfe\n\ninfo string no error\nbestmoves\n" + b"x" * 50
    answer = r"\r\n\xef\xbb\xbf bestmove\t1 0  2 0\r\n"
    reaction = f"os.write(2, b'log' * 99999); os.write(1, b'{chatter.decode() * 99}{answer}')"
    assert first_stone(engine("go", reaction)) == (1, 0)


FAULTS = [
    (
        "sys.exit('out of memory')",
        "error",
        "exited with code 1 before its bestmove",
        "out of memory",
    ),
    ("os.kill(os.getpid(), 9)", "error", "died of signal 9", ""),
    ("os._exit(3)", "error", "exited with code 3", ""),
    ("say('error no GPU')", "error", "reported an error", "error no GPU"),
    ("while True: say('info string ' * 999)", "error", "flooded its output", ""),
    ("while True: os.write(1, b'x' * 9999)", "error", "flooded its output", ""),
    ("while True: os.write(2, b'x' * 9999)", "error", "flooded its output", ""),
    ("say('bestmove e2 e4')", "illegal-move", "a bestmove that is not cells", "e2 e4"),
    ("say('bestmove 1 0 2')", "illegal-move", "a bestmove that is not cells", ""),
    ("say('bestmove none')", "illegal-move", "a turn of length 0, not 2", "bestmove none"),
    ("say('bestmove 1 0')", "illegal-move", "a turn of length 1, not 2", ""),
    ("say('bestmove 1 0 2 0 3 0')", "illegal-move", "a turn of length 3, not 2", ""),
    ("say('bestmove 1 0 1 0')", "illegal-move", "(1, 0): the cell is occupied", ""),
    (f"say('bestmove 1 0 {10**30} 0')", "illegal-move", "coordinates must lie within", ""),
]


@pytest.mark.parametrize(("reaction", "reason", "cause", "said"), FAULTS)
def test_a_fault_forfeits_with_its_cause(engine, monkeypatch, reaction, reason, cause, said):
    monkeypatch.setattr(process, "MOST_OUTPUT", 200_000)
    monkeypatch.setattr(process, "_POLL_SECONDS", 0.02)
    result = play(engine("go", f"leave_a_child()\n{reaction}"))
    notes = result.games[0].metadata
    assert (result.forfeits, notes["reason"]) == ([1, 0], reason)
    assert cause in notes["detail"] and notes["detail"].startswith("the engine ")
    assert said in str(result).partition("first in")[2]
    assert not said or said not in notes["detail"]


@pytest.mark.parametrize(
    ("reaction", "ending"), [("hang()", ""), ("say('banana')", ", only other output")]
)
def test_an_engine_that_gives_no_move_forfeits_on_time(engine, reaction, ending):
    result = play(engine("go", reaction, options="timeout=0.3,"))
    notes = result.games[0].metadata
    assert (result.forfeits, notes["reason"]) == ([1, 0], "timeout")
    assert notes["detail"] in {f"the engine gave no bestmove in 0.3 s{end}" for end in ("", ending)}


def test_a_host_that_was_suspended_does_not_blame_the_engine(engine, monkeypatch):
    monkeypatch.setattr(process, "monotonic", itertools.count(step=3_600).__next__)
    assert first_stone(engine(options="timeout=60,")) == (1, 0)


def test_an_engine_that_reads_nothing_does_not_block_a_long_position(engine):
    game = HexGame.from_position({(7 * n, 99_999): n % 2 for n in range(9_000)}, 0)
    with pytest.raises(RuntimeError, match="gave no bestmove"):
        first_stone(engine("isready", "say('readyok'); hang()", options="timeout=0.1,"), game)


def test_the_arenas_clock_breaks_off_an_engine_and_the_next_game_has_a_new_one(engine, monkeypatch):
    monkeypatch.setattr(referee, "_GRACE_SECONDS", 0)
    once = "hang() if open(folder + '/lines').read().count('go') == 2 else move()"
    result = play(engine("go", once), 2, clock=(0.5, 500), max_stones=5)
    assert result.games[0].metadata["reason"] == "timeout"
    assert (result.forfeits, len(engine.read("pids"))) == ([1, 0], 2)


@pytest.mark.parametrize(("timing", "searches"), [({"clock": 600}, 2), ({}, 1)])
def test_an_engine_that_starts_anew_is_warmed_up_for_a_timed_game(engine, timing, searches):
    once = "sys.exit() if open(folder + '/lines').read().count('go') == 2 else move()"
    result = play(engine("go", once), 2, max_stones=7, **timing)
    second_process = "\n".join(engine.read("lines")).rpartition("six")[2]
    assert (result.forfeits, second_process.count("go")) == ([1, 0], searches)


@pytest.mark.parametrize(
    ("reaction", "cause"),
    [
        (("six", "sys.exit('no weights')"), "exited with code 1 before its sixok: no weights"),
        (("setoption", "say('error bad option')"), "reported an error: error bad option"),
    ],
)
def test_an_engine_that_never_starts_stops_the_match(engine, reaction, cause):
    with pytest.raises(BrokenBotError, match=f"at its start, the engine {cause}"):
        play(engine(*reaction, options="hash=1,"))


def test_a_program_that_is_no_engine_is_given_up(engine, monkeypatch):
    monkeypatch.setattr(client, "START_SECONDS", 0.1)
    with pytest.raises(
        RuntimeError, match=r"at its start, the engine gave no sixok in 0\.1 s: .*flush"
    ):
        first_stone(engine("six", "hang()"))


def test_one_that_ignores_quit_is_killed(engine, monkeypatch):
    monkeypatch.setattr(process, "_EXIT_SECONDS", 0.1)
    assert first_stone(engine("quit", "os.setsid(); leave_a_child(); hang()")) == (1, 0)


def test_a_hung_engine_ends_with_a_host_that_is_killed(engine):
    code = "import hexenv, sys; hexenv.make_policy(sys.argv[1]).reset()"
    spec = engine("isready", "leave_a_child(); hang()")
    with subprocess.Popen([sys.executable, "-c", code, spec], cwd=SCRIPT.parents[3]) as host:
        wait_until(lambda: len(engine.read("pids")) == 2)
        host.kill()
    wait_until(lambda: all(is_gone(int(pid)) for pid in engine.read("pids")))


def test_stop_reaches_the_engine(engine):
    policy = make_policy(engine("go", "assert input() == 'stop'; move()", options="time=99,"))
    policy.stop()
    with ThreadPoolExecutor() as threads:
        answer = threads.submit(policy.best_move, HexGame.from_moves(OPENING))
        wait_until(lambda: policy.stop() or answer.done())
    assert answer.result() == (1, 0)
    policy.close()


def test_a_copy_has_its_own_process_and_a_forgotten_one_ends(engine):
    env = gym.make("HexConnect6-v0", opponent=engine(), seat=0)
    _, info = env.reset(seed=0)
    copy = pickle.loads(pickle.dumps(env))
    for each in (env, copy):
        each.step(info["action_mask"].argmax())
        assert each.unwrapped.game.moves == [(0, 0), (1, 0), (2, 0)]
    env.close()
    assert [is_gone(int(pid)) for pid in engine.read("pids")] == [True, False]
    del copy, each
    gc.collect()
    assert engine.read("lines").count("quit") == 2


def test_a_bounded_board_is_refused(engine):
    with pytest.raises(ValueError, match="no way to say that the board is bounded"):
        first_stone(engine(), HexGame(board_radius=5))


@pytest.mark.parametrize(
    ("spec", "options", "command"),
    [
        ("engine:./six --cpu", {}, ("./six", "--cpu")),
        ("engine:time=0.1,depth=2, six", {"time": "0.1", "depth": "2"}, ("six",)),
        ("engine:hexenv engine orca:sims=9,seed=1", {}, ("hexenv", "engine", "orca:sims=9,seed=1")),
        ("engine:'my six' a\\ b #1 $HOME; *", {}, ("my six", "a b", "#1", "$HOME;", "*")),
    ],
)
def test_the_spec_is_options_and_then_a_command(spec, options, command):
    assert Spec.parse(spec) == Spec.parse(str(Spec.parse(spec))) == Spec("engine", options, command)


def test_a_name_has_no_folders():
    spec = "engine:time=1,/home/me/six --net=/home/me/a.onnx orca:model=runs/b,sims=9"
    assert public_name(spec) == "engine:time=1,six --net=a.onnx orca:model=b,sims=9"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("engine:", "name the engine's command"),
        ("engine:'six", "No closing quotation"),
        ("engine:./no-such-engine", "there is no program './no-such-engine'"),
        ("engine:time=0.1 six", "options go in front, each with a comma"),
        ("engine:bot.py", "the file is not executable"),
        ("engine:MyBot", "write engine.py:MyBot"),
        ("engine:depth=-1,six", "depth must be from 1"),
        ("engine:time=0,six", "time must be more than 0"),
        ("engine:time=soon,six", "time must be a number"),
        ("engine:tmie=0.1,six", "has no option 'tmie'"),
        ("engine:time=1,time=2,six", "time is given twice"),
    ],
)
def test_a_bad_spec_is_refused(tmp_path, monkeypatch, spec, cause):
    monkeypatch.chdir(tmp_path)
    for name in ("bot.py", "engine.py"):
        Path(name).touch()
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=cause):
        make_policy(spec)


def test_a_file_never_names_a_program(engine, tmp_path):
    play(engine(), out=(out := tmp_path / "match.json"))
    assert str(tmp_path) not in out.read_text()
    result = ArenaResult.load(out)
    assert str(engine.folder) in Spec.parse(result._players[0].spec).command
    for spec in ("engine:python -V", f"engine:{{here}}/{out.name}"):
        data = result.to_dict()
        data["players"][0]["spec"] = spec
        out.write_text(json.dumps(data))
        with pytest.raises(ValueError, match="the result names a program to run"):
            Arena.from_result(ArenaResult.load(out))
    with pytest.raises(ValueError, match=r"run\.toml names a program to run"):
        check_received(f" {engine()}", "run.toml")
    assert Arena.from_result(result, engine()).play(verbose=False).games == result.games


def test_a_match_is_not_resumed_with_a_rebuilt_program(engine, tmp_path):
    (program := tmp_path / "six").write_text(f"#!/bin/sh\n{engine().removeprefix('engine:')}\n")
    program.chmod(0o755)
    options = {"out": tmp_path / "match.json", "resume": True}
    for _ in range(2):
        assert play(f"engine:{program}", **options).forfeits == [0, 0]
    program.write_text(program.read_text() + "\n")
    with pytest.raises(ValueError, match="engine:six has changed since it began"):
        play(f"engine:{program}", **options)
