"""Programs that follow release 1's manual keep working."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from agents import create_network
from agents.checkpoints import checkpoint_path, save_checkpoint
from agents.cli import _app
from tests import test_docs

HERE = Path(__file__).parent
_, *PARTS = re.split(r"^## (.*)$", (HERE / "examples.md").read_text("utf-8"), flags=re.MULTILINE)
PAGES = dict(zip(PARTS[::2], PARTS[1::2], strict=True))
ENDLESS = ("serve", "join")


def programs(page):
    return re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    return re.findall(r"^hexenv (.*)", PAGES[page], re.MULTILINE)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEXENV_ZOO_CACHE", str(tmp_path / "cache"))


def has_changed(page):
    """The tests of today's manual run the programs of any other page."""
    return programs(page) not in ([], *map(test_docs.examples, test_docs.PAGES))


@pytest.mark.parametrize("page", list(filter(has_changed, PAGES)))
def test_programs_run(page):
    names = {}
    for program in programs(page):
        exec(program, names)


@pytest.mark.parametrize("line", [line for page in PAGES for line in commands(page)])
def test_commands_keep_their_flags(line):
    command, words = typer.main.get_command(_app), shlex.split(line, comments=True)
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    known = {flag for each in command.params for flag in each.opts + each.secondary_opts}
    assert {word for word in words if word.startswith("--")} <= known


def test_the_command_line_page_runs_from_top_to_bottom(hexenv):
    """With fewer games, and small networks for its runs."""
    shutil.copytree(HERE.parents[1] / "scripts", "scripts")
    save_checkpoint(checkpoint_path("runs/hex-line", 1), create_network("hex-line", hidden=4))
    save_checkpoint(checkpoint_path("runs/fast", 1), create_network("fast", filters=4, blocks=1))
    for line in commands("cli.md"):
        if not line.startswith(ENDLESS):
            done = hexenv(f"{line} --games 4" if line.startswith("arena") else line)
            assert done.status == 0, (line, done.err)
    assert {"game.gif", "game.jsonl", "games.htttx", "fast.onnx"} <= {*map(str, Path().iterdir())}
