"""Self-play and matches on a cluster of one or two nodes."""

import os
import signal
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import ray

from agents import Arena, round_robin
from agents.arena import WorkerError
from agents.checkpoints import load_checkpoint
from agents.cluster.connection import connected
from agents.cluster.pool import ATTEMPTS, Pool
from agents.cluster.ray_internals import privately
from agents.train import OrcaTrainer, TrainConfig
from agents.train.selfplay import workers
from agents.train.selfplay.games import Task
from tests.agents.train.conftest import TINY, Recorder

pytestmark = pytest.mark.slow


PATIENCE_SECONDS = 120


@pytest.fixture(scope="module")
def address(cluster):
    """The tests share one connection, so that they also share warm workers."""
    with connected(cluster.address):
        yield cluster.address


def train(folder, **options):
    observer = Recorder()
    return OrcaTrainer(**TINY | options, run_dir=folder, observer=observer).run(), observer


def moves(records):
    return [tuple(map(tuple, record.moves)) for record in records]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def killer_of(node, folder):
    """A function for tasks to call. On `node` it kills that node. Elsewhere it waits for that."""
    doomed, raylet, mark = node.node_id, raylet_of(node).pid, folder / "killed"

    def kill_or_wait():
        if ray.get_runtime_context().get_node_id() == doomed:
            mark.touch()
            for process in (raylet, os.getpid()):
                os.kill(process, signal.SIGKILL)
        while not mark.exists():  # So that the head cannot play every game by itself.
            time.sleep(0.01)

    return kill_or_wait


def raylet_of(node):
    return node.all_processes["raylet"][0].process


def test_a_killed_node_changes_nothing_in_a_run(address, second_node, tmp_path, monkeypatch):
    options = {"iterations": 3, "games_per_iter": 60, "mcts_sims": 32}
    alone, expected = train(tmp_path / "alone", **options)
    kill_or_wait = killer_of(second_node, tmp_path)

    def play(evaluator, task):
        kill_or_wait()
        return workers._play(evaluator, task)  # A worker has its own, unpatched module.

    monkeypatch.setattr(workers, "_play", play)
    spread, told = train(tmp_path / "spread", ray=address, **options)
    assert "workers 2 on Ray" in told.messages[0]
    assert raylet_of(second_node).poll() == -signal.SIGKILL
    assert spread.games == len(set(moves(told.games))) == len(told.games) == 180
    assert spread.metrics[-1]["simulations"] == alone.metrics[-1]["simulations"]
    assert sorted(moves(told.games)) == sorted(moves(expected.games))
    ours, theirs = (load_checkpoint(result.checkpoint).weights for result in (spread, alone))
    np.testing.assert_equal(ours, theirs)


def test_a_killed_node_changes_nothing_in_a_match(address, second_node, tmp_path):
    kill_or_wait = killer_of(second_node, tmp_path)

    def bot(game):
        kill_or_wait()
        return game.scored_moves(1)[0][:2]

    spread = Arena(bot, "heuristic", 10, seed=0, ray=address).play(verbose=False)
    alone = Arena(bot, "heuristic", 10, seed=0).play(verbose=False)
    assert raylet_of(second_node).poll() == -signal.SIGKILL
    assert [game.metadata["game"] for game in spread.games] == list(range(1, 11))
    assert moves(spread.games) == moves(alone.games)


def test_a_round_robin_and_an_early_stop_are_the_same_on_ray(address):
    bots = ["random", "heuristic", lambda game: game.scored_moves(2)[-1][:2]]
    alone, spread = (
        round_robin(bots, 4, seed=3, ray=ray, verbose=False) for ray in (None, address)
    )
    assert spread.ratings == alone.ratings
    alone, spread = (
        Arena("heuristic", "random", 100, seed=0, ray=ray, sprt=(0, 100)).play(verbose=False)
        for ray in (None, address)
    )
    assert spread.verdict == "high"
    assert moves(spread.games) == moves(alone.games)


def test_a_bot_that_a_node_cannot_build_is_named(address, tmp_path):
    file = tmp_path / "bot.py"
    file.write_text("def bot(game):\n    return game.candidate_moves()[0]\n")
    arena = Arena(f"{file}:bot", "random", 2, ray=address)
    file.unlink()
    with pytest.raises(
        WorkerError, match=r"^a worker could not play game \d: .*bot\.py.*\Z"
    ) as caught:
        arena.play(verbose=False)
    assert caught.value.result.interrupted


def test_a_task_that_always_kills_its_worker_is_given_up(address, tmp_path):
    def crash(log, _):
        with log.open("a") as file:
            file.write("x")
        os._exit(1)

    with closing(Pool(address, None)) as pool:
        future = pool.submit(crash, pool.share(tmp_path / "log", lambda log: log), None)
        assert str(future.exception()) == f"its process died in each of {ATTEMPTS} attempts"
    # An attempt can go to a worker that an earlier test has just had killed.
    assert 1 < len((tmp_path / "log").read_text()) <= ATTEMPTS


@pytest.mark.parametrize(
    "stop", [Pool.drop, lambda pool: pool.interrupt(0)], ids=["drop", "sigint"]
)
def test_tasks_can_be_cancelled_just_as_they_finish(address, stop, monkeypatch):
    """Ray seldom loses this race, so the thread that rules it out is checked too."""
    threads, cancel = set(), ray.cancel

    def watched_cancel(reference, force):
        threads.add(Path("/proc/thread-self/comm").read_text().strip())
        cancel(reference, force=force)

    monkeypatch.setattr(ray, "cancel", watched_cancel)
    for _ in range(5):
        with closing(Pool(address, None)) as pool:
            shared = pool.share(0, abs)
            futures = [pool.submit(max, shared, task) for task in range(50)]
            assert futures[1].result(PATIENCE_SECONDS) == 1
            stop(pool)
        assert all(future.done() for future in futures)
    assert threads == {"worker.io"}


def test_closing_keeps_the_finished_games_of_a_running_task(address, tmp_path):
    games, mark, sizes = 16, tmp_path / "some are over", []

    def network(observations):
        """Each game sends one leaf at a time, so batches shrink as games end."""
        sizes.append(len(observations))
        if len(sizes) > 8 and max(sizes[-8:]) < games // 2:
            mark.touch()
        if mark.exists():
            time.sleep(0.1)
        return observations[:, 5].reshape(-1, 361) * 20, np.zeros(len(observations))

    config = replace(TrainConfig(), mcts_sims=1, max_stones=1000, solver_nodes=0)
    with closing(workers.RaySelfPlay(address, 1)) as self_play:
        running, *queued = self_play.submit(network, [Task(config, games, 0)] * 4)
        wait_until(mark.exists)
    assert 0 < len(running.result(0).episodes) < games
    assert all(future.cancelled() or not future.result(0).episodes for future in queued)


def test_the_workers_cpu_time_counts(address, tmp_path, monkeypatch):
    monkeypatch.setattr("agents.train.selfplay.workers.process_time", lambda: 0.0)  # Only here.
    first, last = train(tmp_path, ray=address)[0].metrics
    assert 0 < first["cpu_seconds"] < last["cpu_seconds"]


def test_a_window_network_trains_from_a_teachers_games(address, tmp_path):
    window = {"net_config": "fast", "hidden": None, "head": None, "filters": 4, "blocks": 1}
    options = {"init_games": "orca:sims=4", "init_positions": 20, "games_per_iter": 2}
    result, recorder = train(tmp_path, ray=address, iterations=1, **window, **options)
    assert result.games == 2
    assert result.metrics[0]["buffer_positions"] > result.positions
    # A node that an earlier test killed may still be counted, and earn a warning of its own.
    assert any("num_workers has no effect on a Ray cluster" in each for each in recorder.warnings)
    assert address not in (tmp_path / "config.toml").read_text()


def test_networks_play_beside_a_gpu_if_the_cluster_has_one(cluster, address, tmp_path):
    """Ray takes a node's word for its GPUs, and PyTorch then finds none there."""
    with privately():
        node = cluster.add_node(num_gpus=1)
    try:
        with closing(Pool(address, None, prefers_gpus=True)) as pool:
            shared = pool.share(None, bool)
            places = [
                pool.submit(lambda *_: (os.getpid(), ray.get_gpu_ids()), shared, task).result()
                for task in range(2)
            ]
            assert (pool.device, pool.cpus()) == ("auto", 1)
        assert places[0] == places[1] and len(places[0][1]) == 1
        view = {"net_config": "fast", "filters": 4, "blocks": 1, "hidden": None, "head": None}
        for name, options, count in [
            ("view", view | {"device": None}, 1),
            ("kept-off", view, 2),
            ("lines", {"device": None}, 2),
        ]:
            result, told = train(tmp_path / name, ray=address, iterations=1, **options)
            assert result.games == 4 and f"workers {count} on Ray" in told.messages[0]

        def gpus(game):
            (tmp_path / f"gpus-{len(ray.get_gpu_ids())}").touch()
            return game.candidate_moves()[0]

        Arena(f"{tmp_path / 'view'}:sims=2", gpus, 2, ray=address, max_stones=12).play(False)
        assert [path.name for path in tmp_path.glob("gpus-*")] == ["gpus-1"]
    finally:
        cluster.remove_node(node, allow_graceful=False)
