"""No command replaces its own input or a file of another kind, and `~` expands in every path."""

import os
import signal
from pathlib import Path

import pytest

from agents import Arena, ArenaResult, Bot, Ensemble, Zoo, create_network
from agents.checkpoints import checkpoint_path, list_checkpoints, load_checkpoint, save_checkpoint
from agents.onnx import check_model
from agents.train import OrcaTrainer, ReplayBuffer
from hexenv import Record, load_games, make_policy, save_games
from tests.agents.onnx.graphs import handmade

GAMES = [Record([(0, 0), (1, 0), (2, 0)], winner=1), Record([(0, 0)])]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_games("games.jsonl", GAMES)
    save_checkpoint("best.safetensors", create_network("hex-line", hidden=4, head=4))
    Arena("random", "random", 1, max_stones=7).play(verbose=False).save("m.json")


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("arena best.safetensors random --out best.safetensors", "not a saved match"),
        ("arena random random --out games.jsonl", "not a saved match"),
        ("arena random random --out notes.json", "not a saved match"),
        ("arena random random --openings m.json --out m.json", "own input"),
        ("analyze games.jsonl --game 1 --out link.jsonl", "own input"),
        ("analyze games.jsonl --game 1 --out notes.json", "not a plain file of games"),
        ("convert m.json m.json", "own input"),
        ("convert games.jsonl link.jsonl", "own input"),
        ("convert games.jsonl m.json", "not a plain file of games"),
        ("convert games.jsonl notes.json", "not a plain file of games"),
        ("convert games.jsonl best.safetensors --format jsonl", "not a plain file of games"),
        ("play --opponent random --out m.json", "not a plain file of games"),
        ("play --opponent random --out notes.json", "not a plain file of games"),
        ("play --opponent random --out wrapped.json", "cannot add a game"),
        ("show games.jsonl --out notes.png", "not a picture"),
        ("show games.svg --out games.svg", "own input"),
        ("export hexnet notes.onnx", "not an ONNX file"),
    ],
)
def test_a_file_is_not_destroyed(hexenv, command, cause):
    for name in ("notes.json", "notes.png", "notes.onnx"):
        Path(name).write_text('{"learning rate": 0.1}')
    Path("wrapped.json").write_text('{"title": "mine", "games": [{"moves": [[0, 0]]}]}')
    save_games("games.svg", GAMES, "jsonl")
    Path("link.jsonl").symlink_to("games.jsonl")
    before = files()
    done = hexenv(command, "0 0\n")
    assert (done.status, done.out) == (1, "")
    assert cause in done.err
    assert files() == before


@pytest.mark.parametrize(
    "command",
    [
        "arena random random --games 1 --max-stones 7 --out m.json",
        "convert m.json games.jsonl",
        "show m.json --out board.svg",
        "show m.json --out board.png",
        "show m.json --out board.gif",
    ],
)
def test_a_command_replaces_what_it_wrote_before(hexenv, command):
    assert [hexenv(command).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["all.jsonl", "all.json", "all.htttx"])
def test_play_adds_to_a_collection(hexenv, name):
    save_games(name, GAMES)
    Path(name).write_text("# My games\n" + Path(name).read_text().rstrip())
    for _ in range(2):
        assert hexenv(f"play --opponent random --out {name}", "0 0\n").status == 0
    *earlier, first, second = load_games(name)
    assert earlier == GAMES
    assert len(first.moves) == len(second.moves) == 3
    assert Path(name).read_text().startswith("# My games\n")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_temporary_file(hexenv, monkeypatch, name):
    def signalling(*_):
        yield GAMES[0]
        signal.raise_signal(getattr(signal, name))

    monkeypatch.setattr("agents.cli.files.read_games", signalling)
    before, handler = files(), signal.getsignal(getattr(signal, name))
    assert hexenv("convert games.jsonl out.jsonl").status == 130
    assert (files(), signal.getsignal(getattr(signal, name))) == (before, handler)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The files are in the home folder, and the current one must stay empty."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    yield tmp_path
    assert list(Path().iterdir()) == []


def test_commands_expand_the_home_folder(hexenv, home):
    (home / "run.toml").write_text('run_dir = "~/run"\ninit_games = "~/long.jsonl"\n')
    (home / "model.onnx").write_bytes(handmade())
    for command in (
        "arena ~/best.safetensors:sims=1 random --games 1 --openings ~/games.jsonl --out ~/a.json",
        "convert ~/a.json ~/long.jsonl",
        "show ~/games.jsonl --out ~/board.svg",
        "play --opponent random --out ~/games.jsonl",
        "train --file ~/run.toml --init-from ~/best.safetensors --minutes 0.0001",
        "zoo package ~/run mine --folder ~/zoo",
        "zoo --source ~/zoo",
        "check-model ~/model.onnx",
    ):
        done = hexenv(command, "0 0\n")
        assert done.status == 0, done.err


def test_the_library_expands_the_home_folder(home):
    save_checkpoint(checkpoint_path("~/run", 1), load_checkpoint("~/best.safetensors"))
    assert list_checkpoints("~/run") == [home / "run/checkpoints/checkpoint-1.safetensors"]
    Bot.load("~/run").save("~/copy.safetensors")
    ArenaResult.load("~/m.json").save("~/copy.json")
    ReplayBuffer().save("~/buffer.npz")
    assert len(ReplayBuffer.load("~/buffer.npz")) == 0
    assert len(Ensemble.from_latest(1, "~/run")) == 1
    assert OrcaTrainer(init_from="~/run", run_dir="~/new").config.run_dir == home / "new"
    assert Zoo.package("~/run", "mine", folder="~/zoo").parent == home / "zoo"
    (home / "model.onnx").write_bytes(handmade())
    assert check_model("~/model.onnx")["encoding"] == 1
    assert "mcts" in repr(make_policy("orca:model=~/run"))


def test_a_name_that_only_begins_with_a_tilde_is_a_name(hexenv):
    assert hexenv("convert games.jsonl ~no-such-user.jsonl").status == 0
    assert "~no-such-user.jsonl" in os.listdir()  # noqa: PTH208


@pytest.mark.parametrize("name", ["2026_12_26", "007", "1.50", "1e5", "true"])
def test_a_model_named_like_a_number_is_a_folder(name):
    save_checkpoint(checkpoint_path(name, 1), load_checkpoint("best.safetensors"))
    assert repr(make_policy(f"orca:model={name},sims=1_0")).startswith("Bot(mcts, sims=10, 4,")


def test_a_shipped_models_name_suggests_its_spec():
    with pytest.raises(ValueError, match=r"plays as orca:model=hexnet,sims=8$"):
        make_policy("hexnet:sims=8")
