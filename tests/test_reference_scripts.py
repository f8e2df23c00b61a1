import sys
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from PIL import Image

import hexenv
from scripts.reference import bc, curves, dqn, ppo


@pytest.fixture
def run(monkeypatch, capsys):
    threads = torch.get_num_threads()

    def run(script, *flags):
        monkeypatch.setattr(sys, "argv", ["script", *map(str, flags)])
        script.main()
        return capsys.readouterr().out

    yield run
    torch.set_num_threads(threads)


@pytest.mark.parametrize(("script", "steps"), [(ppo, 6_144), (dqn, 4_480)])
def test_it_learns_not_to_lose_on_the_small_board(script, steps, run, tmp_path):
    log = tmp_path / "log"
    log.write_text(run(script, f"--steps={steps}", "--curve=1", "--eval-games=30"))
    first, last = curves.curve_in(log)
    assert (first.steps, last.steps, last.result.episodes) == (0, steps, 30)
    assert first.result.losses > 27 and last.result.losses < 18


def test_advantages_stop_at_the_end_of_a_game():
    values, rewards = torch.tensor([[0.5], [0.25], [0.1]]), torch.tensor([[0.0], [1], [0]])
    steps = ppo.Steps(*[None] * 4, values, rewards, ended=rewards == 1)
    first = ppo.GAMMA * (0.25 + ppo.LAMBDA * 0.75) - 0.5
    found = ppo.advantages_of(steps, last_values=torch.tensor([1.0]))
    assert found.flatten().tolist() == pytest.approx([first, 0.75, ppo.GAMMA - 0.1])


def test_returns_stop_at_the_end_of_a_game_and_of_the_ring(monkeypatch):
    monkeypatch.setattr(dqn, "MEMORY", 6)
    torch.manual_seed(0)
    replay = dqn.Replay()
    for step in range(10):
        number = torch.full((dqn.GAMES,), step)
        replay.add(number, number, number, (number == 7).float(), number == 7)
    _, steps, returns, discounts, (later, _) = replay.sample()
    assert set(steps.tolist()) == {4, 5, 6}
    assert torch.equal(later, steps + 3)
    torch.testing.assert_close(returns, torch.where(steps == 4, 0, dqn.GAMMA ** (7 - steps)))
    torch.testing.assert_close(discounts, (steps == 4) * dqn.GAMMA**3)


def test_cloning_comes_to_agree_with_the_teacher(run, tmp_path):
    teacher = hexenv.make_policy("heuristic:epsilon=0.1", 0)
    games = [hexenv.HexGame(board_radius=5) for _ in range(40)]
    for game in games:
        while not game.is_over and len(game.moves) < 30:
            game.place(*teacher.best_move(game))
    np.savez(tmp_path / "data.npz", **hexenv.to_arrays(games, dtype="uint8"))
    lines = run(bc, tmp_path / "data.npz", "--eval-games=2").splitlines()
    first, *_, last = (float(line.split("agrees on ")[1].split("%")[0]) for line in lines)
    assert first < 10 < 30 < last


@pytest.mark.parametrize("content", [b"", b"text", b"PK\x03\x04 cut short"])
def test_cloning_names_a_file_that_is_no_dataset(content, run, tmp_path, capsys):
    (tmp_path / "bad.npz").write_bytes(content)
    with pytest.raises(SystemExit):
        run(bc, tmp_path / "bad.npz")
    assert "error: cannot learn from" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("report", "env", "message"),
    [
        (b"", "HexConnect6-Small-v0", "its view is 19 wide"),
        (b'{"board_radius": null}', "HexConnect6-Bounded-v0", "its board_radius is None"),
    ],
)
def test_cloning_refuses_the_games_of_another_board(report, env, message, run, tmp_path, capsys):
    np.savez(tmp_path / "data.npz", **hexenv.to_arrays([hexenv.HexGame.from_moves([(0, 0)])] * 2))
    with ZipFile(tmp_path / "data.npz", "a") as file:
        file.comment = report
    with pytest.raises(SystemExit):
        run(bc, tmp_path / "data.npz", "--env", env)
    assert message in capsys.readouterr().err


def test_the_curves_train_only_what_has_no_log(run, tmp_path, monkeypatch):
    line = "1,024 steps, 3 CPU s: won 50.0% of 4 games (95% interval 1% to 99%), drew {}, lost {}"
    (tmp_path / "fake.py").write_text(f"print({line.format(1, 1)!r})")
    experiment = curves.Experiment("Task", "PPO", "fake.py")
    monkeypatch.setattr(curves, "SCRIPTS", tmp_path)
    monkeypatch.setattr(curves, "EXPERIMENTS", [experiment])
    experiment.log(tmp_path, 1).write_text(line.format(2, 0))
    lines = run(curves, "--logs", tmp_path, "--out", tmp_path / "curves.png").splitlines()
    assert lines[0] == "Training 2 of 3 runs"
    draws = [each.split("drew ")[1][0] for each in lines if each.startswith("  seed")]
    assert draws == ["1", "2", "1"]
    with Image.open(tmp_path / "curves.png") as picture:
        assert picture.size == (360, 320)
