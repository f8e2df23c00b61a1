"""Bots and an environment that release 1 pickled, with what each played next in that release.

The tree search has changed since, so its bots are judged by what they hold.
"""

import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from agents import Bot
from hexenv import HexGame

ARCHIVE = zipfile.Path(Path(__file__).with_name("pickles.zip"))
EXPECTED = json.loads((ARCHIVE / "expected.json").read_text())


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


@pytest.fixture
def restored(monkeypatch):
    """Each bot that is unpickled, with its player as release 1 stored it."""

    def noting(bot, state):
        pairs.append((bot, state["_policy"]))
        restore(bot, state)

    pairs, restore = [], Bot.__setstate__
    monkeypatch.setattr(Bot, "__setstate__", noting)
    return pairs


def assert_is_whole(bot, old):
    new = bot._policy
    for name in ("sims", "time", "solver_nodes", "_temperature", "_oversight"):
        assert getattr(new, name) == vars(old)[name]
    assert np.array_equal(new.evaluator.model, old.evaluator.model)
    for now, then in ((new, old), (new._searcher, old._searcher)):
        assert now._random.bit_generator.state == then._random.bit_generator.state


@pytest.mark.parametrize("name", ["no_network", "line", "line_ensemble"])
def test_a_bot_keeps_its_weights_its_settings_and_its_random_state(name, restored):
    stored(name)
    assert_is_whole(*restored[0])


def test_alpha_beta_goes_on_as_it_did():
    assert next_moves(stored("alphabeta")) == EXPECTED["moves"]["alphabeta"]


@pytest.mark.parametrize("name", EXPECTED["reprs"])
def test_every_kind_of_bot_plays_and_can_be_pickled_again(name):
    bot = stored(name)
    again = pickle.loads(pickle.dumps(bot))
    assert repr(bot) == repr(again) == EXPECTED["reprs"][name]
    assert next_moves(bot) == next_moves(again) or name == "timed"


def test_an_environment_goes_on_against_its_level(restored):
    env = stored("env_level_2")
    assert_is_whole(*restored[0])
    before = [list(cell) for cell in env.unwrapped.game.moves]
    assert before == EXPECTED["moves"]["env_level_2"][: len(before)]
    env.step(int(np.flatnonzero(env.unwrapped.action_masks())[0]))
    assert env.unwrapped.game.total_stones > len(before) > 1
