"""A match's file: written game by game, resumed, repeated, and fit to share."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from agents import Arena, ArenaResult, Bot, create_network, round_robin
from agents.arena import BrokenBotError, RoundRobinResult
from agents.checkpoints import checkpoint_path, load_checkpoint, save_checkpoint
from hexenv import load_games

PATIENCE = 300  # Seconds. Only a hang reaches it.
BOTS = """
import os, time

def plain(game):
    return min(game.candidate_moves())

def touchy(game):
    if game.current_player:
        open(__file__ + ".password")
    return plain(game)

def broken(game):
    return {}["key"]

class Impatient:
    games = -1

    def reset(self, seed):
        self.games += 1

    def best_move(self, game):
        if self.games > int(os.environ.get("GAMES", 999)):
            raise KeyboardInterrupt
        return plain(game)

# With STALL it hangs in its fifth game, so that no signal comes too late.
class Stalling(Impatient):
    def best_move(self, game):
        if "STALL" in os.environ:
            time.sleep(0.002 if self.games <= 4 else 3600)
        return plain(game)
"""
# Runs each line as a command in a fork, which has nothing left to import or load.
LAUNCHER = """
import os, sys
from agents.cli import main

sys.stdout, answers = sys.stderr, sys.stdout
main("arena heuristic random --games 1".split())
for line in sys.stdin:
    if not (child := os.fork()):
        os._exit(main(line.split()))
    print(child, file=answers, flush=True)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
    print("ended", file=answers, flush=True)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="sends a signal")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bots.py").write_text(BOTS)


def add_checkpoint(run, number):
    net = create_network("hex-line", hidden=4, head=4)
    save_checkpoint(checkpoint_path(run, number), net)


def play(*bots, **options):
    return Arena(*bots, **{"num_games": 2, "max_stones": 15} | options).play(verbose=False)


def untimed(result):
    """All that a result says, but for the clocks."""
    data = result.to_dict()
    for match in data.get("matches", [data]):
        del match["turn_times"], match["turn_seconds"]
    return data


@contextmanager
def python(*arguments, **streams):
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | streams
    environment = os.environ | {"STALL": "1"}
    with subprocess.Popen([sys.executable, *arguments], env=environment, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def stalling_match(**streams):
    arguments = "-m agents arena bots.py:Stalling random --games 6 --out m.json"
    return python(*arguments.split(), **streams)


@contextmanager
def killed_at_the_end(launcher, command):
    print(command, file=launcher.stdin, flush=True)
    child = int(launcher.stdout.readline())
    try:
        yield
    finally:
        os.kill(child, signal.SIGKILL)
    assert launcher.stdout.readline() == "ended\n"


def wait_for_games(process, path, count):
    deadline = time.monotonic() + PATIENCE
    while not path.exists() or path.read_text().count('"reason"') < count:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)


@posix
def test_a_tournament_killed_ten_times_ends_as_an_unbroken_one(hexenv):
    arguments = "bots.py:Stalling heuristic:epsilon=0.3 random --games 30 --out table.json --resume"
    moments, path, saved = random.Random(0), Path("table.json"), 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with python("-c", LAUNCHER, text=True, **pipes) as launcher:
        for kill in range(10):
            command = f"arena {arguments} --workers {2 if kill == 5 else 1}"
            with killed_at_the_end(launcher, command):
                wait_for_games(launcher, path, saved + 2)
                time.sleep(moments.uniform(0, 0.03))  # Only varies the moment. Any will do.
            table = RoundRobinResult.load(path)
            assert table.interrupted
            saved, before = sum(match.total_games for match in table.matches), saved
            assert saved > before
    assert hexenv(f"arena {arguments}").status == 0
    unbroken = round_robin(arguments.split()[:3], 30, seed=table.seed, verbose=False)
    assert untimed(RoundRobinResult.load(path)) == untimed(unbroken)
    assert len(path.read_text().splitlines()) == 1


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_acts_as_ctrl_c_does(name):
    with stalling_match(stdout=subprocess.PIPE) as process:
        wait_for_games(process, Path("m.json"), 2)
        process.send_signal(getattr(signal, name))
        assert b"Interrupted after" in process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 130
    assert json.loads(Path("m.json").read_text())["total_games"] >= 2
    assert set(os.listdir()) - {"__pycache__"} == {"bots.py", "m.json"}  # noqa: PTH208


@posix
def test_a_closed_terminal_saves_the_match():
    window, terminal = os.openpty()
    with stalling_match(stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        wait_for_games(process, Path("m.json"), 2)
        process.send_signal(signal.SIGSTOP)
        os.close(window)
        for number in (signal.SIGHUP, signal.SIGCONT, signal.SIGHUP):  # The system's, the shell's.
            process.send_signal(number)
        process.wait(PATIENCE)
    assert json.loads(Path("m.json").read_text())["total_games"] >= 2


def test_a_file_that_is_being_written_has_its_games_and_may_end_in_mid_line():
    seen = []

    def watcher(game):
        if Path("m.json").exists():
            seen.append(Path("m.json").read_text())
        return min(game.candidate_moves())

    result = play(watcher, "random", num_games=4, out="m.json")
    Path("early.json").write_text(seen[-1])
    assert [game.moves for game in load_games("early.json")] == [g.moves for g in result.games[:3]]
    Path("early.json").write_text(seen[-1][:-20])
    assert ArenaResult.load("early.json").games == result.games[:2]
    assert play(watcher, "random", num_games=4, out="early.json", resume=True).games == result.games


def test_a_sequential_test_resumes_to_the_same_verdict(monkeypatch):
    match = {"num_games": 200, "sprt": (0, 100), "max_stones": 500}
    monkeypatch.setenv("GAMES", "3")
    begun = play("heuristic", "bots.py:Impatient", out="m.json", **match)
    monkeypatch.delenv("GAMES")
    resumed = play("heuristic", "bots.py:Impatient", out="m.json", resume=True, **match)
    assert (begun.interrupted, resumed.verdict) == (True, "high")
    assert untimed(resumed) == untimed(play(*begun.names, seed=begun.seed, **match))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("bots.py:Impatient random", "unfinished match: go on with --resume"),
        ("bots.py:Impatient heuristic --resume", "its bots are bots.py:Impatient, random"),
        ("bots.py:Impatient random --resume --games 100", "it has num_games 6"),
        ("bots.py:Impatient random --resume --seed 1", "it has seed 0"),
        ("bots.py:Impatient random --resume --openings book.txt", "it has other openings"),
        ("other/bots.py:Impatient random --resume", "bots.py:Impatient has changed"),
    ],
)
def test_an_unfinished_match_is_not_replaced_or_mixed(hexenv, monkeypatch, arguments, cause):
    Path("book.txt").write_text("0,0\n")
    Path("other").mkdir()
    Path("other/bots.py").write_text(BOTS + "# improved\n")
    monkeypatch.setenv("GAMES", "2")
    assert hexenv("arena bots.py:Impatient random --games 6 --seed 0 --out m.json").status == 130
    before = Path("m.json").read_bytes()
    assert cause in hexenv(f"arena {arguments} --out m.json").err
    assert Path("m.json").read_bytes() == before
    monkeypatch.delenv("GAMES")
    assert "6 games" in hexenv("arena bots.py:Impatient random --out m.json --resume").out


def test_a_resumed_match_keeps_the_checkpoint_that_it_began_with(monkeypatch):
    add_checkpoint("run", 1)
    bots, options = ("run:sims=2", "bots.py:Impatient"), {"num_games": 4, "seed": 0}
    unbroken = play(*bots, **options)
    monkeypatch.setenv("GAMES", "2")
    assert play(*bots, out="m.json", **options).total_games == 1
    monkeypatch.delenv("GAMES")
    add_checkpoint("run", 2)
    assert play(*bots, out="m.json", resume=True, **options).games == unbroken.games


@pytest.mark.parametrize("spec", ["{}:sims=2", "orca:model={},sims=2"])
def test_a_run_folder_is_one_checkpoint_for_the_workers_and_the_repeat(tmp_path, spec):
    add_checkpoint("run", 1)
    spec = spec.format(tmp_path / "run")
    alone, arena = (
        play(spec, "random", seed=0),
        Arena(spec, "random", 2, seed=0, max_stones=15, workers=2),
    )
    add_checkpoint("run", 2)
    arena.play(verbose=False).save("m.json")
    result, first = ArenaResult.load("m.json"), checkpoint_path("run", 1)
    assert result.games == alone.games
    save_checkpoint(first, load_checkpoint(first), {"rewritten": "as a run does"})
    assert Arena.from_result(result).play(verbose=False).games == alone.games
    add_checkpoint("run", 1)
    with pytest.raises(ValueError, match="has changed since the match: pass that bot as bot1"):
        Arena.from_result(result)
    first.unlink()
    with pytest.raises(ValueError, match=r"checkpoint-1\.safetensors, which is gone"):
        Arena.from_result(result)


def test_a_result_moves_with_the_folder_of_its_models(tmp_path):
    add_checkpoint("here/run", 1)
    result = play(f"{tmp_path}/here/run:sims=2", "random", out="here/m.json")
    Path("here").rename("there")
    assert Arena.from_result(ArenaResult.load("there/m.json")).play(False).games == result.games


def test_a_path_through_the_home_folders_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "account"))
    add_checkpoint("account/run", 1)
    play(f"{tmp_path}/account/run:sims=2", "random", out="m.json")
    assert "account" not in Path("m.json").read_text()
    with pytest.raises(ValueError, match="does not say which folder holds run:sims=2"):
        Arena.from_result(ArenaResult.load("m.json"))


def test_what_is_saved_or_exported_has_no_folder_and_no_exceptions_text(hexenv, tmp_path):
    private = tmp_path / "private lr=1"
    private.mkdir()
    shutil.copy("bots.py", private)
    assert (
        ".password" in hexenv(f"arena '{private}/bots.py:touchy' random --games 2 --out m.json").out
    )
    hexenv("convert m.json games.htttx")
    hexenv("show m.json --out game.svg")
    hexenv(f"play --opponent '{private}/bots.py:plain' --out mine.jsonl", "0 0\n")
    assert str(tmp_path) not in Path("m.json").read_text()
    assert "password" not in Path("m.json").read_text()
    for name in ("games.htttx", "game.svg", "mine.jsonl"):
        assert "bots.py:" in Path(name).read_text()
        assert "private" not in Path(name).read_text()


@pytest.mark.parametrize(
    ("own", "public"),
    [
        ("Loaded('/data/my models/best.pt', sims=3)", "Loaded('best.pt', sims=3)"),
        ("Loaded(C:\\Models\\best.pt)", "Loaded(best.pt)"),
        ("Loaded(runs/first/best.pt)", "Loaded(best.pt)"),
        ("PPO w/ mask, lr=1/100", "PPO w/ mask, lr=1/100"),
        ("http://127.0.0.1:8770/bots/a.json", "http://127.0.0.1:8770/bots/a.json"),
    ],
)
def test_an_objects_name_loses_its_folders_and_nothing_else(own, public):
    def bot(game):
        return min(game.candidate_moves())

    bot.__name__ = own
    assert play(bot, "random").names[0] == public


def test_what_a_bot_gives_in_place_of_a_cell_is_not_saved():
    result = play(lambda game: "no /data/weights.pt", "random", out="m.json")
    assert "weights.pt" in str(result) and "weights.pt" not in Path("m.json").read_text()


def test_a_resumed_match_refuses_an_object_with_other_weights(monkeypatch):
    first, second = (Bot(create_network("hex-line", hidden=4), sims=1) for _ in range(2))
    monkeypatch.setenv("GAMES", "2")
    assert play(first, "bots.py:Impatient", out="m.json").interrupted
    with pytest.raises(ValueError, match="has changed since it began"):
        play(second, "bots.py:Impatient", out="m.json", resume=True)


def test_a_broken_bots_forfeits_are_played_again_once_it_works():
    def needy(game):
        Path("weights.txt").read_text()
        return min(game.candidate_moves())

    bots, options = ["random", needy, "heuristic"], {"seed": 1, "verbose": False}
    with pytest.raises(BrokenBotError):
        round_robin(bots, 4, out="table.json", **options)
    assert "needy" not in {row.name for row in RoundRobinResult.load("table.json").ratings}
    Path("weights.txt").touch()
    resumed = round_robin(bots, 4, out="table.json", resume=True, **options)
    assert untimed(resumed) == untimed(round_robin(bots, 4, **options))


def test_a_broken_bot_gets_its_traceback_and_no_result(hexenv):
    done = hexenv("arena random bots.py:broken --out m.json")
    assert (done.status, done.out) == (1, "")
    assert 'return {}["key"]' in done.err
    assert "raised an error in each of its first 4 games: KeyError" in done.err.splitlines()[-1]
    assert not Path("m.json").exists()


def test_a_bot_that_has_played_no_game_may_be_mended_before_the_resume(hexenv):
    command = "arena random heuristic mine.py:bot --games 4 --out table.json --resume"
    Path("mine.py").write_text("def bot(game):\n    raise KeyError\n")
    assert "KeyError" in hexenv(command).err
    Path("mine.py").write_text("def bot(game):\n    return min(game.candidate_moves())\n")
    assert hexenv(command).status == 0
    assert [match.total_games for match in RoundRobinResult.load("table.json").matches] == [4] * 3


def test_from_another_folder_a_bots_file_is_said_to_be_missing(monkeypatch):
    result = play("bots.py:Impatient", "random")
    Path("other").mkdir()
    monkeypatch.chdir("other")
    with pytest.raises(ValueError, match=r"bots\.py, which is gone"):
        Arena.from_result(result)
