"""The one-file PPO example."""

import runpy
import sys
from pathlib import Path

import pytest
import torch

SCRIPT = str(Path(__file__).parents[2] / "scripts/selfplay_ppo.py")


@pytest.fixture(scope="module")
def ppo():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield runpy.run_path(SCRIPT)
    torch.set_num_threads(threads)


def advantages(ppo, last_value=0.0, **columns):
    """Of one game's steps, for a network that values them all at 0 unless told."""
    count = len(columns["same_mover"])
    numbers = {"values": [0.0] * count, "rewards": [0.0] * count}
    flags = {"terminated": [False] * count, "was_over": [False] * count}
    fields = {
        name: torch.tensor(rows)[:, None] for name, rows in (numbers | flags | columns).items()
    }
    steps = ppo["Steps"](None, None, None, None, **fields)
    return ppo["advantages_of"](steps, torch.tensor([last_value])).flatten()


def test_a_win_counts_for_both_of_the_winners_stones_and_against_the_losers(ppo):
    found = advantages(
        ppo,
        last_value=-1.0,
        same_mover=[True, False, True, False],
        rewards=[0.0, 0.0, 0.0, 1.0],
        terminated=[False, False, False, True],
    )
    assert found.sign().tolist() == [-1, -1, 1, 1]
    assert found[-1] == 1


def test_a_game_that_is_cut_off_bootstraps_and_takes_nothing_from_the_next(ppo):
    found = advantages(
        ppo,
        same_mover=[False, True, True],
        values=[0.0, 0.5, 0.0],
        was_over=[False, True, False],
        rewards=[0.0, 0.0, 1.0],
    )
    assert found.tolist() == pytest.approx([-0.5 * ppo["GAMMA"], 0, 1])


def test_it_trains_and_then_plays_by_the_rules(ppo, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [SCRIPT, "--updates", "2", "--envs", "4", "--games", "2"])
    ppo["main"]()
    printed = capsys.readouterr().out
    assert "update 2: loss" in printed
    assert "vs random: won" in printed
    assert "nan" not in printed
    assert "forfeited" not in printed
