from dataclasses import replace

import pytest
import torch

from agents.train import Observer, OrcaTrainer, TrainConfig, rating
from hexenv import HexGame, make_policy

TINY = {
    "net_config": "hex-line",
    "hidden": 4,
    "head": 4,
    "device": "cpu",
    "seed": 1,
    "num_workers": 1,
    "iterations": 2,
    "games_per_iter": 4,
    "max_stones": 40,
    "mcts_sims": 8,
    "play_out_prob": 1.0,
    "train_steps": 2,
    "batch_size": 8,
    "checkpoint_every": 1,
    "elo_every": 0,
}


class Recorder(Observer):
    def __init__(self):
        self.messages, self.warnings, self.games, self.metrics = [], [], [], []

    def on_message(self, text):
        self.messages.append(text)

    def on_warning(self, text):
        self.warnings.append(text)

    def on_game_complete(self, record):
        self.games.append(record)

    def on_iteration_complete(self, metrics):
        self.metrics.append(metrics)


@pytest.fixture(autouse=True)
def one_thread():
    """More threads only slow these tiny networks down, and badly so on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def recorder():
    return Recorder()


@pytest.fixture
def run_dir(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def tiny(run_dir):
    return TINY | {"run_dir": run_dir}


@pytest.fixture
def train(tiny, recorder):
    """Runs a tiny training, in the same folder each time unless given another."""
    return lambda **options: OrcaTrainer(**tiny | {"observer": recorder} | options).run()


@pytest.fixture
def config():
    return lambda **options: replace(TrainConfig(device="cpu"), **options)


@pytest.fixture
def matches(monkeypatch):
    """Each match of the blend that is played, as the bot and the result."""
    played, match = [], rating._match

    def recording(bot, *arguments):
        played.append((bot._bot, match(bot, *arguments)))
        return played[-1][1]

    monkeypatch.setattr(rating, "_match", recording)
    return played


@pytest.fixture(scope="session")
def played_games():
    """Whole games of the heuristic against itself."""
    games = [HexGame(max_stones=80) for _ in range(12)]
    for seed, game in enumerate(games):
        policy = make_policy("heuristic:epsilon=0.2", seed)
        while not game.is_over:
            game.place(*policy.best_move(game))
    return games
