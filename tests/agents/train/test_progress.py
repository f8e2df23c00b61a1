"""What a run says of its end, its time and its compute."""

import itertools

import pytest

from agents.train import ProgressObserver, observers
from agents.train.observers import rating_text
from agents.train.selfplay import workers


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"iterations": 1}, "It ends at iteration 1, or at Ctrl-C"),
        ({"minutes": 1}, "It ends at iteration 2 or after 1 minute, or at Ctrl-C"),
        ({"iterations": None}, "With no --minutes or --iterations, it ends only at Ctrl-C"),
    ],
)
def test_a_run_says_how_it_ends_and_how_it_resumes(train, recorder, tmp_path, limits, words):
    recorder.should_stop = lambda: True
    train(run_dir=tmp_path / "my run", **limits)
    command = f"hexenv train --run-dir '{tmp_path / 'my run'}'"
    assert recorder.messages[1] == f"{words}, and saves first. To resume: {command}"


@pytest.mark.parametrize(
    ("limits", "outlook"),
    [
        ({"iterations": 20}, "about 0:01:10 left"),
        ({"minutes": 5}, "about 0:03:00 left"),
        ({"minutes": 2.5, "iterations": 20}, "about 0:00:30 left"),
        ({"elo_every": 15}, "next rating in about 0:00:20"),
    ],
)
def test_the_time_left_goes_by_the_pace_after_the_first_iteration(
    config, monkeypatch, capsys, limits, outlook
):
    observer = ProgressObserver()
    monkeypatch.setattr(observers, "monotonic", lambda: 0)
    observer.on_training_start(config(**limits), iterations_done=10)
    for iteration, now in {11: 100, 12: 110, 13: 120}.items():
        monkeypatch.setattr(observers, "monotonic", lambda now=now: now)
        observer.on_iteration_complete({"iteration": iteration, "total_seconds": now})
    assert capsys.readouterr().err.endswith(f"; {outlook}\n")


def test_the_blend_is_never_shown_as_elo():
    rated = {"elo": 1200.2, "elo_low": 1100, "elo_high": 1300, "elo_blend": 900}
    assert rating_text(rated) == "Elo 1200 (1100 to 1300)"
    assert rating_text({"elo_blend": 900}) == "blend 900"


def test_compute_adds_up_over_the_warm_start_the_workers_and_a_resume(train, monkeypatch):
    """Each task reports 10 seconds from afar, and this process's clock gains 1 at each look."""
    made, play_task = [], workers.play_task

    def play_remotely(*arguments):
        played = play_task(*arguments)
        made.append(played.simulations)
        return played._replace(remote_seconds=10)

    monkeypatch.setattr(workers, "play_task", play_remotely)
    monkeypatch.setattr(workers, "process_time", itertools.count().__next__)
    train(iterations=1, init_games="orca:sims=2", init_positions=1, max_stones=20)
    first, last = train(iterations=2, num_workers=2).metrics
    assert (first["simulations"], last["simulations"]) == (sum(made[:6]), sum(made))
    assert (first["cpu_seconds"], last["cpu_seconds"]) == (62, 103)
    assert 0 < last["simulations"] - first["simulations"] <= last["sims"] * last["positions"]
