"""Whole folders and results that release 1 wrote. Each format's own tests have a file of theirs."""

import json
import shutil
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agents import Arena, Bot, Ensemble, Zoo
from agents.arena import RoundRobinResult
from agents.checkpoints import load_checkpoint
from agents.train import Observer, OrcaTrainer, ReplayBuffer
from hexenv import HexGame, load_games

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.unpack_archive(HERE / "folders.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEXENV_ZOO_CACHE", "zoo_cache")


def test_a_run_resumes_with_its_options_and_its_buffer(monkeypatch):
    monkeypatch.setattr("agents.train.resolve.usable_cores", lambda: 1)
    held = len(ReplayBuffer.load("run/buffers/buffer-3.npz"))
    trainer = OrcaTrainer(run_dir="run", iterations=4, elo_ladder_games=2, observer=Observer())
    config = trainer.config
    assert (config.lr, config.buffer_size, config.hidden, config.num_workers) == (1e-4, 10**6, 4, 1)
    *earlier, last = trainer.run().metrics
    assert [row["iteration"] for row in earlier] == [1, 2, 3]
    assert last["buffer_positions"] == held + last["positions"]


def test_the_elo_of_a_run_is_read_as_the_blend_and_its_compute_is_unknown():
    blend, options = pytest.approx(999.996), {"elo_ladder_games": 2, "observer": Observer()}
    _, old, _, new = OrcaTrainer(run_dir="run", iterations=4, **options).run().metrics
    assert (old["elo_blend"], "elo" in old, new["ladder"]) == (blend, False, 1)
    metadata = load_checkpoint("run/checkpoints/checkpoint-2.safetensors").metadata
    assert (metadata["elo"], metadata["elo_blend"]) == (None, blend)
    assert not {"cpu_seconds", "simulations"} & new.keys()
    events = EventAccumulator("run/tensorboard").Reload()
    steps = [[each.step for each in events.Scalars(tag)] for tag in ("elo", "elo_blend", "loss")]
    assert steps == [[4], [2, 4], [1, 2, 3, 4]]


def test_a_finished_run_does_not_report_an_earlier_rating():
    result = OrcaTrainer(run_dir="run", observer=Observer()).run()
    assert (result.iterations, result.elo) == (3, None)


def test_an_edit_to_its_config_takes_effect():
    text = Path("run/config.toml").read_text().replace("c_puct = 1.0", "c_puct = 2.5")
    Path("copy.toml").write_text(text + "minutes = 3\n")
    config = OrcaTrainer(file="copy.toml", run_dir="new").config
    assert (config.c_puct, config.minutes, config.lr) == (2.5, 3, 1e-4)
    assert "train_steps" in config.chosen and "value_lambda" not in config.chosen


def test_its_checkpoints_play_and_its_games_load():
    game = HexGame.from_moves([(0, 0)])
    assert Bot.load("run", sims=2).best_move(game) in game.legal_moves()
    assert len(Ensemble.from_latest(2, "run")) == 2
    assert len(list(load_games("run/games.jsonl"))) == 2


def test_a_cached_model_keeps_its_name():
    Zoo.package("champion", "mine", folder="theirs")
    with pytest.warns(UserWarning, match="your own model"):
        Zoo.download("mine", "theirs")
    assert Zoo.list()[-1]["description"] == "Packaged by release 1."
    assert Zoo.load("mine").architecture["sizes"] == {"hidden": 4, "head": 4}


def test_an_interrupted_round_robin_has_its_figures_and_shares_no_folder():
    stored = json.loads((HERE / "round_robin.json").read_text())
    result = RoundRobinResult.load(HERE / "round_robin.json")
    assert result.names == ["bot.py:bot #1", "bot.py:bot #2", "run:sims=2", "random"]
    assert result.interrupted
    assert [row.elo for row in result.ratings] == pytest.approx(
        [row["elo"] for row in stored["ratings"]]
    )
    games = [game for match in result.matches for game in match.games]
    assert [list(map(list, game.moves)) for game in games] == [g["moves"] for g in stored["games"]]
    assert "/srv" not in json.dumps([game.to_dict() for game in games])
    assert "/srv" not in json.dumps(
        [game.metadata for game in load_games(HERE / "round_robin.json")]
    )
    assert "book.txt" in str(result)  # The user who opens it still sees the exception's message.


def test_a_match_with_a_run_folder_says_why_it_cannot_be_repeated():
    stored = (HERE / "round_robin.json").read_text().replace("/srv/lab/run", "run")
    Path("table.json").write_text(stored)
    with pytest.raises(ValueError, match="which checkpoint of run played: pass that bot as bot2"):
        Arena.from_result(RoundRobinResult.load("table.json").matches[1], bot1="random")
