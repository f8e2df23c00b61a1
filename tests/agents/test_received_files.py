"""A file may name only what is built in, or what the user has brought in."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from agents import Arena, ArenaResult, create_network
from agents.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from agents.nets import registry
from agents.train import OrcaTrainer
from hexenv import bring_in

MODULE = """
from pathlib import Path
from shutil import copyfile
import subprocess

from agents import create_network

Path("imported").touch()

def net(filters=4):
    return create_network("fast", filters=filters, blocks=1)

def bot(game):
    return min(game.candidate_moves())
"""
MATCH = json.loads((Path(__file__).parent / "arena/match_v1.json").read_text())
TINY = "--iterations 1 --games-per-iter 1 --max-stones 20 --train-steps 1 --mcts-sims 1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "_factories", dict(registry._factories))
    Path("theirs.py").write_text(MODULE)
    weights = Checkpoint.from_network(create_network("fast", filters=4, blocks=1)).weights
    architecture = {"name": "theirs:net", "sizes": {"filters": 4}}
    save_checkpoint("theirs.safetensors", Checkpoint(architecture, weights))
    yield
    sys.modules.pop("theirs", None)


def match_with(spec):
    players = [{"name": "them", "spec": spec}, MATCH["players"][1]]
    Path("match.json").write_text(json.dumps(MATCH | {"players": players}))
    return ArenaResult.load("match.json")


@pytest.mark.parametrize(
    ("command", "toml"),
    [
        ("train --init-from theirs.safetensors", ""),
        ("train --file run.toml", 'net_config = "theirs:net"'),
        ("train --file run.toml", '[derived]\nnet_config = "theirs:net"'),
        ("train --file run.toml", 'init_from = "theirs.safetensors"'),
        ("train --file run.toml", 'init_games = "theirs:bot"'),
        ("train --file run.toml", 'init_games = "theirs.py:bot"'),
        ("train --init-games theirs.safetensors", ""),
        ("arena theirs.safetensors random", ""),
        ("play --opponent theirs.safetensors", ""),
        ("export theirs.safetensors out.onnx", ""),
    ],
)
def test_a_command_refuses_code_that_a_file_names(hexenv, command, toml):
    Path("run.toml").write_text(toml)
    done = hexenv(command + f" {TINY}" * command.startswith("train"))
    assert done.status == 1
    assert "add --import theirs" in done.err
    assert not Path("imported").exists()


def test_a_received_run_folder_is_a_file_too(hexenv):
    assert hexenv(f"train --init-from theirs.safetensors --import theirs {TINY}").status == 0
    assert load_checkpoint("runs/theirs-net").architecture["name"] == "theirs:net"
    Path("imported").unlink()
    command = [sys.executable, "-m", "agents", "train", "--run-dir", "runs/theirs-net"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert "config.toml names the code 'theirs:net'" in refused.stderr
    assert not Path("imported").exists()


@pytest.mark.parametrize("module", ["theirs", "theirs.py"])
def test_import_reaches_the_workers(hexenv, module):
    arena = "arena theirs.safetensors:sims=1 random --games 1 --max-stones 7 --workers 2 --json"
    assert json.loads(hexenv(f"{arena} --import {module}").out)["forfeits"] == [0, 0]


@pytest.mark.parametrize("spec", ["theirs:bot", "theirs.py:bot"])
def test_a_saved_match_is_repeated_once_the_program_has_imported_its_bot(spec):
    with pytest.raises(ValueError, match=f"--import {spec.partition(':')[0]}"):
        Arena.from_result(match_with(spec))
    assert not Path("imported").exists()
    importlib.import_module("theirs")
    assert Arena.from_result(match_with(spec)).play(verbose=False).total_games == 2


@pytest.mark.parametrize(
    "name", ["subprocess:Popen", "shutil:copyfile", "numpy:save", "agents:OrcaTrainer"]
)
def test_a_library_is_not_the_users_just_because_it_is_imported(name):
    importlib.import_module(name.partition(":")[0])
    with pytest.raises(ValueError, match="have not brought in"):
        Arena.from_result(match_with(name))
    save_checkpoint("library.safetensors", Checkpoint({"name": name, "sizes": {}}, {}))
    with pytest.raises(ValueError, match="have not brought in"):
        OrcaTrainer(init_from="library.safetensors")


@pytest.mark.parametrize("name", ["copyfile", "subprocess.Popen", "Path", "bot.__class__"])
def test_nor_is_what_the_users_module_has_imported(name):
    importlib.import_module("theirs")
    with pytest.raises(ValueError, match="theirs does not define"):
        Arena.from_result(match_with(f"theirs:{name}"))


def test_an_installed_package_is_brought_in_by_name(tmp_path, monkeypatch):
    Path("site-packages").mkdir()
    Path("theirs.py").rename("site-packages/theirs.py")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    importlib.import_module("theirs")
    with pytest.raises(ValueError, match=r"call hexenv\.bring_in\('theirs'\)"):
        load_checkpoint("theirs.safetensors").network()
    bring_in("theirs")
    assert load_checkpoint("theirs.safetensors").network().architecture["name"] == "theirs:net"


def test_a_file_sends_nobody_to_a_host():
    with pytest.raises(ValueError, match="names the server"):
        Arena.from_result(match_with("http://127.0.0.1:9"))
    Path("run.toml").write_text('ray = "127.0.0.1:9"')
    with pytest.raises(ValueError, match=r"add --ray 127\.0\.0\.1:9"):
        OrcaTrainer(file="run.toml")


def test_the_current_folder_is_searched_only_once_the_user_names_code(hexenv):
    sys.path[:] = [each for each in sys.path if each not in ("", str(Path.cwd()))]
    hexenv("arena random random --games 1 --max-stones 7")
    assert importlib.util.find_spec("theirs") is None
    assert hexenv("arena theirs:bot random --games 1 --max-stones 7").status == 0
