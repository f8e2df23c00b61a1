"""Bots and an environment that release 1 pickled, with what each played next in that release."""

import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from hexenv import HexGame

ARCHIVE = zipfile.Path(Path(__file__).with_name("pickles.zip"))
EXPECTED = json.loads((ARCHIVE / "expected.json").read_text())
# The others run in PyTorch, whose rounding depends on the processor.
EXACT = ["no_network", "line", "line_ensemble", "alphabeta"]


@pytest.fixture(autouse=True)
def main_imports_torch(monkeypatch):
    """As release 1 needed: pickle stores `torch.channels_last` as a name in `__main__`."""
    monkeypatch.setattr(sys.modules["__main__"], "torch", torch, raising=False)


def stored(name):
    return pickle.loads((ARCHIVE / f"{name}.pickle").read_bytes())


def next_moves(bot):
    game = HexGame.from_moves([(0, 0), (3, 0), (0, 2)])
    for _ in range(6):
        game.place(*bot.best_move(game))
    return [list(cell) for cell in game.moves[3:]]


@pytest.mark.parametrize("name", EXACT)
def test_a_bot_goes_on_with_its_settings_and_its_random_state(name):
    assert next_moves(stored(name)) == EXPECTED["moves"][name]


@pytest.mark.parametrize("name", EXPECTED["reprs"])
def test_every_kind_of_bot_plays_and_can_be_pickled_again(name):
    bot = stored(name)
    again = pickle.loads(pickle.dumps(bot))
    assert repr(bot) == repr(again) == EXPECTED["reprs"][name]
    assert next_moves(bot) == next_moves(again) or name == "timed"


def test_an_environment_goes_on_against_its_level():
    env = stored("env_level_2")
    for _ in range(4):
        legal = np.flatnonzero(env.unwrapped.action_masks())
        env.step(int(legal[len(legal) // 2]))
    assert [list(cell) for cell in env.unwrapped.game.moves] == EXPECTED["moves"]["env_level_2"]
