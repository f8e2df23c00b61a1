import json
import os
import signal
import subprocess
import sys
import threading
from textwrap import dedent

import pytest

from agents import Arena, ArenaResult, round_robin
from agents.arena import BrokenBotError, WorkerError
from agents.cluster import cores
from hexenv import make_policy

PATIENCE = 300  # Seconds. Only a hang reaches it.


def test_results_do_not_depend_on_workers():
    class Local:
        def best_turn(self, game):
            print("chatter")
            return game.candidate_moves()[: game.stones_left]

    def faulty(game):
        return 1 / 0 if game.current_player else game.candidate_moves()[0]

    bots = ["heuristic:epsilon=0.3", make_policy("random"), Local(), faulty]
    alone, spread = (round_robin(bots, 4, seed=3, workers=n, verbose=False) for n in (1, 2))
    assert [match.games for match in spread.matches] == [match.games for match in alone.matches]
    assert spread.ratings == alone.ratings


def test_a_broken_bots_traceback_comes_from_its_worker():
    with pytest.raises(BrokenBotError, match="first 4 games") as caught:
        Arena("random", lambda game: 1 / 0, workers=2).play(verbose=False)
    assert caught.value.__notes__[0].endswith("ZeroDivisionError: division by zero")


def test_an_early_stop_does_not_depend_on_workers():
    alone, spread = (
        Arena("heuristic", "random", 100, seed=0, workers=n, sprt=(0, 100)).play(verbose=False)
        for n in (1, 2)
    )
    assert spread.verdict == "high"
    assert spread.games == alone.games


@pytest.mark.parametrize(("asked", "threads"), [("", "2"), ("7", "7")])
def test_workers_share_the_cores_unless_told_otherwise(tmp_path, monkeypatch, asked, threads):
    def bot(game):
        (tmp_path / "threads").write_text(os.environ["OMP_NUM_THREADS"])
        return game.candidate_moves()[0]

    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setattr(cores, "usable_cores", lambda: 5)
    Arena(bot, "heuristic", 1, seed=0, workers=2).play(verbose=False)
    assert (tmp_path / "threads").read_text() == threads


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        dedent("""
        from agents import Arena

        class Mine:
            def best_move(self, game):
                return game.candidate_moves()[0]

        print("started")
        result = Arena(Mine(), "heuristic", 2, seed=0, workers=2).play(verbose=False)
        print(result.total_games, result.forfeits)
        """)
    )
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.stdout, done.stderr) == ("started\n2 [0, 0]\n", "")


@pytest.mark.parametrize("spec", ["own_bot:bot", "own_bot.py:bot"])
def test_workers_import_a_bot_that_a_spec_names_as_code(tmp_path, monkeypatch, spec):
    (tmp_path / "own_bot.py").write_text(
        dedent("""
        import numpy as np
        from agents import Bot

        bot = Bot(lambda views: (np.zeros((len(views), 361)), np.zeros(len(views))), sims=2)
        """)
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    result = Arena(spec, "random", 2, seed=0, max_stones=9, workers=2).play(verbose=False)
    assert (result.total_games, result.forfeits) == (2, [0, 0])


def test_a_bot_file_that_starts_workers_does_not_multiply(tmp_path):
    (tmp_path / "bot.py").write_text(
        dedent("""
        from agents import Arena

        def bot(game):
            return game.candidate_moves()[0]

        Arena(f"{__file__}:bot", "random", 1, workers=2, openings=[[]]).play(verbose=False)
        """)
    )
    with pytest.raises(WorkerError, match="__main__"):
        make_policy(f"{tmp_path / 'bot.py'}:bot")


def test_a_bot_that_cannot_be_copied_is_refused():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="workers=1"):
        Arena(lambda game: lock, "random", 2, workers=2).play(verbose=False)


def test_a_dead_worker_is_reported_with_the_games_so_far():
    def crashes_far_out(game):
        if game.moves[0] == (50, 50):
            os._exit(7)
        return game.candidate_moves()[0]

    openings = [[(0, 0)], [(1, 1)], [(50, 50)]]
    with pytest.raises(WorkerError, match=r"died in game 5 \(exit code 7\)") as caught:
        Arena(crashes_far_out, "heuristic", 5, workers=2, openings=openings).play(verbose=False)
    assert caught.value.result.interrupted
    assert caught.value.result.total_games >= 3


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_the_command_in_mid_turn_and_saves_the_games(tmp_path, workers):
    (tmp_path / "book.txt").write_text('{"moves": [[0, 0]]}\n' * 2 + '{"moves": [[50, 50]]}\n')
    (tmp_path / "sleepy.py").write_text(
        dedent("""
        import os, time

        def bot(game):
            if game.moves[0] == (50, 50):
                os.write(2, f"asleep {os.getpid()}\\n".encode())
                time.sleep(3600)
            return game.candidate_moves()[0]
        """)
    )
    arguments = f"sleepy:bot heuristic --openings book.txt --workers {workers} --out o.json --json"
    with subprocess.Popen(
        [sys.executable, "-m", "agents", "arena", *arguments.split()],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        sleeper = next(int(line.split()[1]) for line in process.stderr if "asleep" in line)
        process.send_signal(signal.SIGINT)
        printed, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert ArenaResult.load(tmp_path / "o.json").total_games == json.loads(printed)["total_games"]
    assert json.loads(printed)["total_games"] >= 3
    with pytest.raises(ProcessLookupError):
        os.kill(sleeper, 0)


def test_workers_end_with_a_parent_that_is_killed_in_mid_turn(tmp_path):
    (tmp_path / "sleepy.py").write_text(
        f"import time\ndef bot(game):\n    print('asleep')\n    time.sleep({2 * PATIENCE})\n"
    )
    arguments = "-m agents arena sleepy.py:bot random --games 2 --workers 2"
    with subprocess.Popen(
        [sys.executable, *arguments.split()], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        assert any("asleep" in line for line in process.stderr)
        process.kill()
        process.communicate(timeout=PATIENCE)  # The pipe is open for as long as a worker lives.
