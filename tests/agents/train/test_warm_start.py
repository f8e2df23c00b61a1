import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from agents import Bot
from agents.checkpoints import checkpoint_path, load_checkpoint
from agents.cli import main
from agents.loading import load_model
from agents.train import OrcaTrainer, ReplayBuffer
from hexenv import HexGame, save_games

OWN_SIZES = {"net_config": None, "hidden": None, "head": None}


def first_buffer(run_dir):
    return ReplayBuffer.load(run_dir / "buffers" / "buffer-0.npz")


def test_a_run_begins_with_the_network_of_a_shipped_model(train, run_dir, recorder):
    train(iterations=1, init_from="champion", **OWN_SIZES)
    first = load_checkpoint(checkpoint_path(run_dir, 0))
    np.testing.assert_equal(first.weights, load_model("champion").weights)
    assert "preset hex-line" in recorder.messages[0]


def test_the_same_command_resumes_and_does_not_start_over(train, tmp_path):
    parent = train(iterations=1, run_dir=tmp_path / "parent").run_dir
    options = {"init_from": parent, "init_games": "heuristic", "init_positions": 50}
    unbroken = train(run_dir=tmp_path / "unbroken", **options)
    train(iterations=1, **options)
    ours, theirs = (load_checkpoint(run.checkpoint) for run in (train(**options), unbroken))
    np.testing.assert_equal(ours.weights, theirs.weights)


def test_files_of_games_fill_the_buffer(run_dir, tmp_path, played_games):
    save_games(tmp_path / "a.jsonl", played_games[:2])
    save_games(tmp_path / "b.txt", played_games[2:3], "htttx")
    files = ["--init-games", str(tmp_path / "a.jsonl"), "--init-games", str(tmp_path / "b.txt")]
    options = [
        "train",
        "--elo-every",
        "0",
        "--config",
        "hex-line",
        "--iterations",
        "1",
        "--games-per-iter",
        "1",
        "--train-steps",
        "1",
    ]
    assert main([*options, *files, "--run-dir", str(run_dir)]) == 0
    assert len(first_buffer(run_dir)) == sum(game.total_stones - 1 for game in played_games[:3])


def test_a_saved_buffer_fills_the_buffer(train, run_dir, tmp_path):
    parent = train(iterations=1, run_dir=tmp_path / "parent")
    train(iterations=1, init_games=parent.run_dir / "buffers" / "buffer-1.npz")
    assert len(first_buffer(run_dir)) == parent.positions


@pytest.mark.parametrize(("spec", "has_policies"), [("orca:sims=8", True), ("heuristic", False)])
def test_a_spec_plays_until_the_buffer_has_enough(train, run_dir, spec, has_policies):
    train(iterations=1, init_games=spec, init_positions=700)
    buffer = first_buffer(run_dir)
    assert 700 <= len(buffer) < 700 + 16 * 40
    assert (max(map(len, buffer.sample(50, seed=0).policies)) > 1) == has_policies


@pytest.mark.parametrize("spec", ["orca:sims=2", "heuristic"])
def test_a_specs_games_are_cut_short_too(train, run_dir, spec):
    train(iterations=1, init_games=spec, init_positions=100, max_stones=160, short_prob=1)
    assert max(map(len, first_buffer(run_dir).sample(200, seed=0).moves)) < 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"init_from": "champion", "net_config": "fast", "hidden": None, "head": None}, "not fast"),
        ({"init_from": "nowhere.safetensors"}, "nowhere.safetensors"),
        ({"init_games": "nowhere.jsonl"}, "nowhere.jsonl is no file of games"),
        ({"init_games": "orca:time=0.1"}, "by sims, not by time"),
        ({"init_games": [3]}, "init_games must be text"),
    ],
)
def test_a_wrong_start_is_refused_before_any_work(tiny, run_dir, options, cause):
    with pytest.raises((OSError, TypeError, ValueError), match=cause):
        OrcaTrainer(**tiny | options)
    assert not run_dir.exists()


def test_a_game_that_cannot_be_trained_on_is_named(tiny, tmp_path, played_games):
    save_games(tmp_path / "games.jsonl", [played_games[0], HexGame.triangle()])
    with pytest.raises(ValueError, match=r"game 2 of .*games\.jsonl: .*set-up"):
        OrcaTrainer(**tiny, init_games=tmp_path / "games.jsonl")


class Eastward(Bot):
    def best_move(self, game):
        q, r = max(game.moves)
        return q + 1, r


def test_a_subclass_of_bot_teaches_its_own_moves(train, run_dir, monkeypatch):
    monkeypatch.setitem(sys.modules, "teachers", SimpleNamespace(Eastward=Eastward))
    train(iterations=1, init_games="teachers:Eastward:sims=2", init_positions=20)
    samples = first_buffer(run_dir).sample(20, seed=0)
    for moves, cells in zip(samples.moves, samples.cells, strict=True):
        assert (cells - max(moves.tolist())).tolist() == [[1, 0]]


def test_a_run_can_start_afresh_from_its_own_weights(train, run_dir):
    before = load_checkpoint(train(iterations=1).checkpoint)
    train(iterations=1, init_from=run_dir, resume=False)
    np.testing.assert_equal(load_checkpoint(checkpoint_path(run_dir, 0)).weights, before.weights)


def test_a_run_resumes_when_what_it_began_with_is_gone(train, tmp_path, recorder):
    parent = train(iterations=1, run_dir=tmp_path / "parent")
    sources = {"init_from": parent.checkpoint, "init_games": parent.run_dir / "games.jsonl"}
    train(iterations=1, **sources)
    for path in sources.values():
        path.unlink()
    assert train(**sources).iterations == 2
    assert "warm start is for a new run" in recorder.messages[-1]


@pytest.mark.parametrize("others", [[], ["no-such-bot"]])
def test_every_player_that_is_made_is_closed(train, tmp_path, others):
    (tmp_path / "bot.py").write_text(
        "from pathlib import Path\n"
        "def note(word):\n"
        "    with Path(__file__).with_suffix('.log').open('a') as log: log.write(word + ' ')\n"
        "class Bot:\n"
        "    def __init__(self): note('made')\n"
        "    def close(self): note('closed')\n"
        "    def best_move(self, game): return game.scored_moves(1)[0][:2]\n"
    )
    with pytest.raises(ValueError, match="no-such-bot") if others else nullcontext():
        train(iterations=1, init_games=[f"{tmp_path}/bot.py:Bot", *others], init_positions=10)
    assert (tmp_path / "bot.log").read_text() == "made closed " * (1 if others else 2)
