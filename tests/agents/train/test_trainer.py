import errno
import itertools
import json
import math
import os
import signal
import sys
import threading
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agents.checkpoints import checkpoint_path, list_checkpoints, load_checkpoint, save_checkpoint
from agents.train import (
    Observer,
    OrcaTrainer,
    ReplayBuffer,
    TrainingError,
    loop,
)
from agents.train.selfplay import workers
from agents.train.state import RunState
from hexenv import load_games

FILES = Path(__file__).parent / "files"
WINDOW_NETWORK = {"net_config": "fast", "filters": 4, "blocks": 1, "hidden": None, "head": None}
DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.mps.is_available()


def numbers(run_dir):
    return [int(path.stem.split("-")[1]) for path in list_checkpoints(run_dir)]


def contents(run_dir):
    return {path.name: path.read_bytes() for path in list_checkpoints(run_dir)}


def untimed(result):
    return [{k: v for k, v in row.items() if "second" not in k} for row in result.metrics]


def logged(run_dir):
    return [json.loads(line) for line in (run_dir / "metrics.jsonl").read_text().splitlines()]


@pytest.mark.plots
def test_the_folder_explains_the_run(train, run_dir, recorder):
    result = train(elo_every=2, elo_games=2, elo_baseline_games=2, elo_ladder_games=4)
    assert (result.iterations, result.games, result.interrupted) == (2, 8, False)
    assert logged(run_dir) == result.metrics == recorder.metrics
    assert result.checkpoint == list_checkpoints(run_dir)[-1]
    assert len(list(load_games(run_dir / "games.jsonl"))) == 4
    assert tomllib.loads((run_dir / "config.toml").read_text())["derived"]["grad_clip"] == 1.0
    with Image.open(run_dir / "progress.png") as plot:
        assert len(plot.getcolors(2**24)) > 10
    losses = EventAccumulator(str(run_dir / "tensorboard")).Reload().Scalars("loss")
    assert [each.value for each in losses] == pytest.approx([row["loss"] for row in result.metrics])
    assert "preset hex-line, device cpu" in recorder.messages[0]
    manual = (Path(__file__).parents[3] / "docs" / "training.md").read_text(encoding="utf-8")
    assert [name for name in result.metrics[-1] if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("device", DEVICES)
def test_a_window_network_trains_and_resumes(train, run_dir, device):
    train(iterations=1, device=device, **WINDOW_NETWORK)
    train(iterations=2, device=device, **WINDOW_NETWORK)
    first, _, last = (load_checkpoint(path).weights for path in list_checkpoints(run_dir))
    assert not any(np.array_equal(first[name], last[name]) for name in first)


def test_the_amounts_of_work_are_the_options(train):
    options = {"games_per_iter": 5, "train_steps": 3, "batch_size": 6, "lr": 0.02}
    first, last = train(buffer_size=50, **options).metrics
    assert (first["games"], first["steps"], first["sims"], first["lr"]) == (5, 3, 8, 0.02)
    assert first["reuse"] == 18 / first["positions"]
    assert last["lr"] < 0.02
    assert last["buffer_positions"] <= 50 < last["total_positions"]


@pytest.mark.parametrize("boost", ["blocking_priority_boost", "survival_priority_boost"])
def test_a_boost_changes_what_is_drawn(train, tmp_path, boost):
    plain, boosted = (
        train(iterations=1, run_dir=tmp_path / str(factor), **{boost: factor}) for factor in (1, 50)
    )
    assert boosted.metrics[0]["threat_loss"] > plain.metrics[0]["threat_loss"]


def test_length_priority_changes_what_is_drawn(train, tmp_path):
    flat, by_length = (
        train(iterations=1, run_dir=tmp_path / str(on), use_length_priority=on)
        for on in (False, True)
    )
    assert flat.metrics[0]["loss"] != by_length.metrics[0]["loss"]


def test_the_curriculum_and_the_tuner_steer_the_run(train, recorder):
    options = {"use_curriculum": True, "use_auto_tuner": True, "games_per_iter": 1}
    result = train(iterations=6, mcts_sims=None, train_steps=None, batch_size=40, **options)
    assert result.metrics[0]["sims"] == 50
    assert result.metrics[5]["steps"] < result.metrics[4]["steps"]
    assert result.metrics[4]["changes"][0] in recorder.messages


def test_the_seed_decides_the_run_and_the_workers_do_not(train, tmp_path):
    one, two = (train(run_dir=tmp_path / str(n), num_workers=n) for n in (1, 2))
    assert untimed(one) == untimed(two) != untimed(train(seed=2))


def test_workers_play_at_the_same_time(train, monkeypatch):
    meeting, play_task = threading.Barrier(2, timeout=60), workers.play_task

    def play_together(*arguments):
        meeting.wait()
        return play_task(*arguments)

    monkeypatch.setattr(workers, "play_task", play_together)
    assert train(iterations=1, num_workers=2, games_per_task=2).games == 4


def test_a_resumed_run_is_exactly_the_unbroken_one(train, tmp_path, recorder):
    options = {"elo_every": 2, "elo_games": 2, "elo_baseline_games": 0, "scheduler_T0": 3}
    options |= {"elo_ladder_games": 2, "elo_sims": 2}
    unbroken = train(iterations=4, run_dir=tmp_path / "unbroken", **options)
    train(iterations=2, **options)
    resumed = train(iterations=4, seed=None, **options)
    assert "checkpoint-2.safetensors: iteration 2, 8 games" in recorder.messages[-1]
    assert untimed(resumed) == untimed(unbroken)
    ours, theirs = load_checkpoint(resumed.checkpoint), load_checkpoint(unbroken.checkpoint)
    np.testing.assert_equal((ours.weights, ours.extra), (theirs.weights, theirs.extra))


def test_checkpoint_10_is_newer_than_9(train, run_dir, recorder):
    train(iterations=10, checkpoint_every=9, games_per_iter=1)
    assert train(iterations=10).iterations == 10
    assert numbers(run_dir) == [0, 9, 10]
    assert "checkpoint-10" in recorder.messages[-1]


def test_only_the_newest_two_resume_points_keep_buffer_and_optimiser(train, run_dir, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_PER_RESUME_POINT", 0)
    train(iterations=5, checkpoint_every=2)
    assert numbers(run_dir) == [0, 2, 4, 5]
    extras = [bool(load_checkpoint(path).extra) for path in list_checkpoints(run_dir)]
    assert extras == [False, False, True, True]
    assert {path.name for path in run_dir.glob("buffers/*")} == {"buffer-4.npz", "buffer-5.npz"}


def test_a_damaged_checkpoint_falls_back_to_the_one_before(train, run_dir, recorder):
    unbroken = train()
    unbroken.checkpoint.write_bytes(unbroken.checkpoint.read_bytes()[:-9])
    with (run_dir / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 3, "lo')
    assert untimed(train()) == untimed(unbroken)
    assert "checkpoint-2.safetensors" in recorder.warnings[0]
    assert "checkpoint-1.safetensors" in recorder.messages[-1]
    assert [row["iteration"] for row in logged(run_dir)] == [1, 2]


def test_a_run_with_no_sound_checkpoint_is_not_overwritten(train, run_dir):
    train(iterations=1)
    for path in list_checkpoints(run_dir):
        path.write_bytes(b"broken")
    with pytest.raises(TrainingError, match="no checkpoint is left"):
        train()
    assert set(contents(run_dir).values()) == {b"broken"}


def test_a_damaged_buffer_falls_back_to_the_one_before(train, run_dir, recorder):
    first, _ = train().metrics
    (run_dir / "buffers" / "buffer-2.npz").write_bytes(b"broken")
    train()
    assert "buffer-2.npz is damaged" in recorder.warnings[0]
    assert f"{first['buffer_positions']} positions in the buffer" in recorder.messages[-1]


def test_another_architecture_is_refused_before_any_work(train, run_dir):
    train(iterations=1)
    before = contents(run_dir), (run_dir / "config.toml").read_text()
    with pytest.raises(ValueError, match=r"holds the network hex-line .*, not fast"):
        train(**WINDOW_NETWORK)
    assert (contents(run_dir), (run_dir / "config.toml").read_text()) == before


def test_without_resume_the_earlier_run_is_moved_aside(train, run_dir):
    train()
    before = contents(run_dir)
    assert train(iterations=1, resume=False, seed=5).games == 4
    assert contents(run_dir / "earlier-1") == before
    assert numbers(run_dir) == [0, 1]


def test_reads_the_run_state_of_version_1():
    data = json.loads((FILES / "state_v1.json").read_text())
    state = RunState.from_dict(data, FILES)
    assert (state.iteration, state.vault, state.tuned) == (6, {0: 1000, 5: 1100}, {"lr": 0.0005})
    assert (state.rating, state.best_blend, state.latest_elo) == ({"elo_blend": 1050}, 1050, None)


def test_reads_the_run_state_of_version_2():
    data = json.loads((FILES / "state_v2.json").read_text())
    state = RunState.from_dict(data, FILES)
    assert (state.rating["elo"], state.cpu_seconds, state.simulations) == (1400, 24.5, 22_000)
    with pytest.raises(ValueError, match="version 3: upgrade"):
        RunState.from_dict(data | {"version": 3}, FILES)


def test_a_checkpoint_from_elsewhere_is_refused(train, run_dir):
    checkpoint = load_checkpoint(train(iterations=1).checkpoint)
    save_checkpoint(checkpoint_path(run_dir, 7), checkpoint, metadata={})
    with pytest.raises(ValueError, match="the trainer did not write it"):
        train()


def test_two_trainers_cannot_share_a_folder(train):
    def intrude(metrics):
        with pytest.raises(TrainingError, match="another trainer is running"):
            train(resume=False)

    assert train(observer=SimpleNamespace(on_iteration_complete=intrude)).iterations == 2


@pytest.mark.parametrize("writes_left", range(4))
def test_a_full_disk_is_reported_and_spoils_nothing(train, run_dir, monkeypatch, writes_left):
    train(iterations=1)
    sync, room = os.fsync, iter(range(writes_left))

    def sync_or_fail(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(TrainingError, match="No space left"):
        patch.setattr(os, "fsync", sync_or_fail)
        train()
    assert [load_checkpoint(path).metadata["iteration"] for path in list_checkpoints(run_dir)] == [
        0,
        1,
    ]
    assert not list(run_dir.rglob("*.tmp"))
    assert [row["iteration"] for row in train().metrics] == [1, 2]


def test_a_dead_worker_is_reported_and_the_work_until_then_is_saved(train, run_dir, monkeypatch):
    def die(*arguments):
        raise MemoryError("no room for the tree")

    def break_workers(metrics):
        monkeypatch.setattr(workers, "play_task", die)

    with pytest.raises(TrainingError, match="worker failed with MemoryError: no room"):
        train(checkpoint_every=9, observer=SimpleNamespace(on_iteration_complete=break_workers))
    assert load_checkpoint(run_dir).metadata["iteration"] == 1


def test_a_failing_observer_keeps_its_error_and_the_games_so_far(train, run_dir, recorder):
    def hang_up(record):
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")

    with pytest.raises(BrokenPipeError):
        train(games_per_task=4, observer=SimpleNamespace(on_game_complete=hang_up))
    assert train(iterations=1).games == 8
    assert "iteration 0, 4 games" in recorder.messages[-1]


@pytest.mark.parametrize("weight_average", [0, 10])
def test_a_long_iteration_saves_its_steps_and_leaves_the_model(
    train, run_dir, monkeypatch, weight_average
):
    before = load_checkpoint(train(iterations=1, weight_average=weight_average).checkpoint)
    monkeypatch.setattr(loop, "SECONDS_PER_AMENDMENT", 0)
    monkeypatch.setattr(loop.Loop, "_conclude", lambda *_: sys.exit("as if killed"))
    with pytest.raises(SystemExit):
        train(weight_average=weight_average)
    after = load_checkpoint(run_dir)
    np.testing.assert_equal(after.weights, before.weights)
    assert (after.metadata["run"]["iteration"], after.metadata["run"]["steps"]) == (1, 4)
    assert not np.array_equal(after.extra["trained/value.bias"], before.extra["trained/value.bias"])


def test_an_option_left_without_effect_is_warned_of(train, recorder):
    train(iterations=1, gumbel=True, dirichlet_alpha=0.1, varied_prob=0, varied_stones=20)
    assert recorder.warnings == [
        "dirichlet_alpha has no effect with gumbel",
        "varied_stones has no effect while varied_prob is 0",
    ]


def test_a_nan_loss_is_reported_and_spoils_no_checkpoint(train, run_dir, monkeypatch):
    train(iterations=1)
    before = contents(run_dir)
    monkeypatch.setattr("agents.train.losses._threat_loss", lambda *_: torch.tensor(math.nan))
    with pytest.raises(TrainingError, match="the threat loss became nan"):
        train()
    assert contents(run_dir) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_iteration_so_far(train, run_dir, number):
    handler, sent = signal.getsignal(number), []

    def interrupt(record):
        if not sent:
            sent.append(signal.raise_signal(number))

    observer = SimpleNamespace(on_game_complete=interrupt)
    result = train(iterations=None, games_per_iter=10_000, checkpoint_every=9, observer=observer)
    assert result.interrupted and 0 < result.games < 10_000
    assert numbers(run_dir) == [0, 1]
    assert len(ReplayBuffer.load(run_dir / "buffers" / "buffer-1.npz")) > 0
    assert signal.getsignal(number) is handler


def test_minutes_end_the_run_cleanly(train, run_dir, recorder, monkeypatch):
    ticks = itertools.count(step=1e-6)
    monkeypatch.setattr(loop, "monotonic", lambda: 50.0 * len(recorder.metrics) + next(ticks))
    result = train(iterations=None, minutes=2, checkpoint_every=9)
    assert (result.iterations, result.interrupted, numbers(run_dir)) == (3, False, [0, 3])


def test_an_observer_hears_of_each_stage_and_can_stop_the_run(train):
    events = []
    observer = SimpleNamespace(
        on_iteration_start=lambda iteration, total: events.append((iteration, total)),
        on_game_complete=lambda record: events.append("game"),
        on_iteration_complete=lambda metrics: events.append(metrics["iteration"]),
        on_training_complete=lambda: events.append("end"),
        should_stop=lambda: 2 in events,
    )
    train(iterations=9, games_per_iter=2, observer=observer)
    assert events == [(1, 9), "game", "game", 1, (2, 9), "game", "game", 2, "end"]


def test_files_that_are_not_a_runs_are_moved_aside_and_not_overwritten(tmp_path):
    for name in ("config.toml", "games.jsonl", ".notes.tmp"):
        (tmp_path / name).write_text("mine")
    OrcaTrainer(net_config="hex-line", run_dir=tmp_path, minutes=1e-4, observer=Observer()).run()
    kept = [*(tmp_path / "earlier-1").iterdir(), tmp_path / ".notes.tmp"]
    assert [path.read_text() for path in kept] == ["mine"] * 3


def test_an_option_that_the_search_refuses_is_refused_before_any_work(tmp_path):
    with pytest.raises(ValueError, match="c_puct"):
        OrcaTrainer(net_config="hex-line", run_dir=tmp_path / "run", c_puct=2000)
    assert not (tmp_path / "run").exists()
