import csv
import re
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hexenv import HexGame, make_policy
from hexenv.sb3 import make_vec_env
from hexenv.sb3.vec_env import HexVecEnv
from scripts import train_ppo

SCRIPT = Path(train_ppo.__file__)
TINY = ["--n-envs=2", "--n-steps=4", "--batch-size=8", "--window=7", "--eval-games=4"]


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a script in `tmp_path`, by a clock that gains a minute each time it is read."""
    monkeypatch.chdir(tmp_path)
    threads = torch.get_num_threads()

    def run(*flags, script=train_ppo):
        clock = SimpleNamespace(
            monotonic=count(step=60).__next__, strftime=lambda _: "runs/now", process_time=lambda: 0
        )
        monkeypatch.setattr(sys.modules[script.train.__module__], "time", clock)
        monkeypatch.setattr(sys, "argv", ["script", *TINY, *flags])
        with script.plain_errors():
            script.main()

    yield run
    torch.set_num_threads(threads)


def test_it_trains_saves_and_scores(run, capsys):
    run("--minutes=5")
    lines = capsys.readouterr().out.splitlines()
    assert lines[-5].startswith("Training 100%")
    assert lines[-4].startswith(f"Saved {Path('runs/now/model.zip')}")
    assert [line.split(":")[0] for line in lines[-3:]] == [
        "Against random",
        "Against heuristic",
        "Against heuristic, from the empty board",
    ]
    assert make_policy("runs/now/model.zip").window == 7


def test_the_learning_rate_falls_with_the_time_left(run):
    run("--minutes=10", "--learning-rate=0.01")
    with Path("runs/now/progress.csv").open() as log:
        rates = [float(row["train/learning_rate"]) for row in list(csv.DictReader(log))[1:]]
    assert rates[0] == 0.01
    assert all(later < rates[0] for later in rates[1:]) and len(rates) > 1


@pytest.mark.parametrize("fixed", [[], ["random"]])
def test_the_pool_holds_the_latest_versions(fixed, run, monkeypatch):
    pools, set_opponent = [], HexVecEnv.set_opponent

    def spy(env, opponents):
        pools.append(opponents)
        set_opponent(env, opponents)

    monkeypatch.setattr(HexVecEnv, "set_opponent", spy)
    run("--minutes=10", "--pool=2", "--pool-every=1", "--opponents", *fixed)
    first, second, third = (pool[-1] for pool in pools[:3])
    assert pools[:3] == [[*fixed, first], [*fixed, first, second], [*fixed, second, third]]
    assert first._archive != second._archive


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_an_interruption_saves_the_model(stop, tmp_path):
    command = [sys.executable, SCRIPT, *TINY, "--threads=1", f"--run-dir={tmp_path}"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.Signals[stop])
        _, errors = process.communicate()
    assert (process.returncode, errors) == (130, "")
    assert make_policy(tmp_path / "model.zip").best_move(HexGame()) == (0, 0)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--minutes=-1", "minutes must be at least 0"),
        ("--gamma=nan", "gamma must be from 0 to 1"),
        ("--batch-size=7", "batch_size must divide"),
        ("--device=abacus", "device must be one of"),
        ("--narrow=0.9", "must add up to less than 1"),
        ("--window=8", "window must be odd"),
        ("--opponents", "nobody to play"),
        ("--opponents=nobody", "unknown policy 'nobody'"),
        ("--opponents=heuristic:epsilon=lots", "epsilon must be a number"),
        ("--opponents=missing.zip", "no policy file at missing.zip"),
    ],
)
def test_bad_input_ends_in_one_line_and_leaves_nothing(flag, message, run, tmp_path):
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        run(flag)
    assert not any(tmp_path.iterdir())


def test_the_run_folder_may_start_with_a_tilde(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run("--minutes=0", "--run-dir=~/run")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert (tmp_path / "home/run/model.zip").exists()


def test_an_earlier_model_is_not_overwritten(run):
    Path("model.zip").write_text("precious")
    with pytest.raises(SystemExit, match="already exists"):
        run("--run-dir=.")
    assert Path("model.zip").read_text() == "precious"


def test_the_stages_follow_one_another_and_keep_the_weights(run, monkeypatch):
    stages, begin = [], train_ppo.Run.begin

    def spy(self, stage):
        before = self.model.policy.state_dict()
        begin(self, stage)
        torch.testing.assert_close(self.model.policy.state_dict(), before)
        stages.append((self.model.num_timesteps, stage.window, stage.opening_stones))

    monkeypatch.setattr(train_ppo.Run, "begin", spy)
    run("--steps=32", "--window=11", "--narrow=0.25", "--crowded=0.5")
    assert stages == [(0, 9, 5), (8, 11, 15), (24, 11, 5)]


def test_a_run_too_short_for_its_stages_saves_a_model_of_the_right_window(run):
    run("--steps=1", "--window=11")
    assert make_policy("runs/now/model.zip").window == 11


def test_a_seed_fixes_a_run_of_so_many_steps_with_or_without_a_curve(run, capsys):
    run("--steps=32", "--run-dir=plain")
    run("--steps=32", "--run-dir=curve", "--curve=2")
    points = re.findall(r"(\d+) steps, \d+ CPU s: won", capsys.readouterr().out)
    assert points == ["0", "16", "32"]
    plain, curve = (make_policy(f"{name}/model.zip")._network for name in ("plain", "curve"))
    assert plain.network.logit.weight.any()
    torch.testing.assert_close(plain.state_dict(), curve.state_dict(), rtol=0, atol=0)


def test_a_game_that_is_cut_off_ends_with_the_reward_of_a_draw():
    env = train_ppo.Draws(make_vec_env(2, seed=0, max_stones=2, seat=0), -0.25)
    env.reset()
    _, rewards, dones, infos = env.step(np.array([180, 180]))
    assert rewards.tolist() == [-0.25] * 2 and dones.all()
    assert not any(info.get("TimeLimit.truncated") for info in infos)
