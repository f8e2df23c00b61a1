"""`--ray local`, from the command line."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.slow

PATIENCE_SECONDS = 120
ENDLESS = "--config hex-line --hidden 4 --head 4 --mcts-sims 8 --games-per-iter 4 --train-steps 1"


@contextmanager
def command(arguments, folder):
    with subprocess.Popen(
        [sys.executable, "-m", "agents", *arguments.split(), "--ray", "local", "--json"],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, text):
    lines = []
    for line in process.stderr:
        lines.append(line)
        if text in line:
            return
    pytest.fail("".join(lines))


def family_of(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def hosts_of(family):
    """The addresses at both ends of every socket."""
    hosts = set()
    for member in family:
        with suppress(psutil.NoSuchProcess):
            ends = [end for each in member.net_connections() for end in (each.laddr, each.raddr)]
            hosts |= {ip_address(end.ip.removeprefix("::ffff:")) for end in ends if end}
    return hosts


def survivors(family):
    _, alive = psutil.wait_procs(family, PATIENCE_SECONDS / 10)
    return [member for member in alive if member.status() != psutil.STATUS_ZOMBIE]


def test_training_keeps_to_loopback_and_saves_on_sigterm(tmp_path):
    with command(f"train {ENDLESS} --elo-every 0 --workers 1", tmp_path) as process:
        read_until(process, "iteration 1")
        family = family_of(process)
        hosts, commands = hosts_of(family), [" ".join(each.cmdline()[:3]) for each in family]
        process.send_signal(signal.SIGTERM)
        printed, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert hosts
    assert all(host.is_loopback for host in hosts)
    assert any("raylet" in each for each in commands)
    assert not any("dashboard.py" in each for each in commands)
    result = json.loads(printed)
    assert (process.returncode, result["interrupted"]) == (130, True)
    assert (tmp_path / result["checkpoint"]).exists()
    assert survivors(family) == []


def test_ctrl_c_ends_a_match_and_keeps_its_games(tmp_path):
    (tmp_path / "chatty.py").write_text(
        "def bot(game):\n    print('thinking')\n    return game.scored_moves(1)[0][:2]\n"
    )
    with command("arena chatty.py:bot heuristic --games 2000 --workers 1", tmp_path) as process:
        read_until(process, "/2000 games")
        family = family_of(process)
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate(timeout=PATIENCE_SECONDS)
    result = json.loads(printed)
    assert (process.returncode, result["interrupted"]) == (130, True)
    assert result["total_games"] > 0
    assert survivors(family) == []


def test_a_match_plays_under_uv_run_in_a_subfolder(tmp_path):
    """Ray knows uv by an ancestor's command line, so a shell of that name stands in for it."""
    (tmp_path / "pyproject.toml").touch()
    (folder := tmp_path / "experiments").mkdir()
    (folder / "run").write_text('"$@"\nexit $?\n')
    arguments = "-m agents arena heuristic random --games 2 --workers 1 --ray local --json"
    printed = subprocess.check_output(
        ["uv", "run", sys.executable, *arguments.split()],
        executable="/bin/sh",
        cwd=folder,
        timeout=PATIENCE_SECONDS,
    )
    assert json.loads(printed)["total_games"] == 2


def test_the_benchmark_reports_each_figure():
    script = Path(__file__).parents[2] / "scripts/benchmarks/ray_selfplay.py"
    arguments = ["--workers", "1", "--games", "2", "--iterations", "1", "--rounds", "1"]
    printed = subprocess.check_output([sys.executable, script, *arguments], text=True)
    for figure in ("% of threads", "a game:", "weights:", "learner:", "workers for one learner"):
        assert figure in printed
