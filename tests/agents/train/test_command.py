import json
import signal
import subprocess
import sys

import pytest

from agents.checkpoints import load_checkpoint
from agents.cli import main
from agents.train import OrcaTrainer
from agents.train.config import OPTIONS
from agents.train.config.options import Range, Sizes, Texts
from agents.train.selfplay import workers


def flags(options):
    return [word for name, value in options.items() for word in flag(OPTIONS[name], value)]


def flag(option, value):
    if isinstance(value, bool):
        return [f"--{'' if value else 'no-'}{option.flag}"]
    if option.kind == Sizes:
        return [f"--{option.flag}={name}={size}" for name, size in value.items()]
    return [f"--{option.flag}", *map(str, value if option.kind in (Range, Texts) else [value])]


def other_value(option):
    if option.choices:
        return option.choices[-1]
    by_kind = {bool: not option.default, int: int(option.low) + 3, float: 0.125, Range: (3, 4)}
    by_kind |= {Texts: ["text"], Sizes: {"a": 1, "b": 0.5, "c": True, "d": "relu", "e": [2, 3]}}
    return by_kind.get(option.kind) if option.kind in by_kind else option.kind("text")


def test_every_option_has_a_flag_and_help(monkeypatch, capsys):
    received, values = {}, {name: other_value(option) for name, option in OPTIONS.items()}
    monkeypatch.setattr(OrcaTrainer, "__init__", lambda _, **options: received.update(options))
    monkeypatch.setattr(OrcaTrainer, "run", lambda _: sys.exit())
    main(["train", *flags(values)])
    assert received == values | {"file": None}
    assert main(["train", "--help"]) == 0
    text = "".join(capsys.readouterr().out.split())
    assert all("".join(option.help.split()) in text for option in OPTIONS.values())


def test_flags_win_over_the_file_and_the_result_is_json(tiny, tmp_path, capsys):
    (tmp_path / "run.toml").write_text("iterations = 50\nlr = 0.0123\n")
    assert main(["train", *flags(tiny), "--file", str(tmp_path / "run.toml"), "--json"]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert result["iterations"] == load_checkpoint(result["checkpoint"]).metadata["iteration"] == 2
    assert result["metrics"][-1]["lr"] == pytest.approx(0.0123, rel=0.01)
    assert "iteration 1: 4 games, policy" in err


def test_a_terminal_gets_a_bar(tiny, monkeypatch, capsys):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "TTY_INTERACTIVE": "1"}.items():
        monkeypatch.setenv(name, value)
    assert main(["train", *flags(tiny)]) == 0
    assert "iteration 2/2" in capsys.readouterr().err


def test_a_wrong_value_is_one_line(capsys):
    assert main(["train", "--batch-size", "0"]) == 1
    assert capsys.readouterr().err == "hexenv: error: batch_size must be at least 1, not 0\n"


def test_a_run_whose_workers_all_fail_does_not_exit_0(tiny, monkeypatch, capsys):
    monkeypatch.setattr(workers, "play_task", lambda *arguments: 1 / 0)
    assert main(["train", *flags(tiny)]) == 1
    assert "worker failed with ZeroDivisionError" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_the_same_command_resumes_after_a_kill_and_ctrl_c_saves(tiny, run_dir):
    options = tiny | {"iterations": 10**6}
    command = [sys.executable, "-m", "agents.train", *flags(options)]

    def run_until_an_iteration_ends(then):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            lines = []
            for line in process.stderr:
                lines.append(line)
                if "games, policy" in line:
                    process.send_signal(then)
                    break
            return "".join(lines) + process.communicate()[1], process.returncode

    assert run_until_an_iteration_ends(signal.SIGKILL)[1] == -signal.SIGKILL
    saved = load_checkpoint(run_dir)
    text, status = run_until_an_iteration_ends(signal.SIGINT)
    assert f"Resuming from {saved.path}" in text and "Traceback" not in text
    assert status == 130
    last = load_checkpoint(run_dir).metadata["iteration"]
    lines = (run_dir / "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["iteration"] for line in lines] == list(range(1, last + 1))
    assert last > saved.metadata["iteration"] > 0
