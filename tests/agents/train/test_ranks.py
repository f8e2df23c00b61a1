"""Several processes, over gloo on loopback, as `torchrun` would start them."""

import multiprocessing
import os
import pickle
import runpy
import signal
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest
import torch

from agents.checkpoints import load_checkpoint
from agents.nets import create_network
from agents.train import Observer, OrcaTrainer, ReplayBuffer
from agents.train.learner import Learner
from agents.train.ranks import ALONE, Ranks
from agents.train.state import RankLost

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the ranks are forked")

PATIENCE_SECONDS = 300


@pytest.fixture
def on_ranks(tmp_path_factory):
    """Calls `job(rank)` in each. Gives what it returned or raised, or None if it died."""
    context, processes = multiprocessing.get_context("forkserver"), []
    context.set_forkserver_preload(["agents.train.trainer", "torch._dynamo"])

    def run(job, size=2):
        folder, script = tmp_path_factory.mktemp("ranks"), str(Path(__file__).with_name("rank.py"))
        for rank in range(size):
            names = {"RANK": rank, "SIZE": size, "FOLDER": folder, "JOB": cloudpickle.dumps(job)}
            processes.append(context.Process(target=runpy.run_path, args=(script, names)))
            processes[-1].start()
        for process in processes:
            process.join(PATIENCE_SECONDS)
            assert not process.is_alive()
        files = [folder / f"outcome-{rank}" for rank in range(size)]
        return [pickle.loads(file.read_bytes()) if file.exists() else None for file in files]

    yield run
    for process in processes:
        process.kill()


def assert_close(ours, theirs, tolerance):
    """That bias cancels in `mlp(x) - mlp(0)`, so its gradient is rounding, which Adam scales up."""
    for name in theirs.keys() - {"pattern2.bias"}:
        np.testing.assert_allclose(ours[name], theirs[name], atol=tolerance, err_msg=name)


def test_ranks_end_with_the_weights_of_one_on_the_same_batches(on_ranks, config, played_games):
    buffer = ReplayBuffer()
    buffer.extend(played_games)

    def learn(ranks, **options):
        torch.manual_seed(0)
        net = create_network("hex-line-2", hidden=4)
        learner = Learner(net, config(weight_average=3, **options), ranks)
        for step in range(4):
            positions = buffer.draw(9, step)
            positions.values[:3] = np.nan  # So the ranks have unequal shares of this loss.
            metrics = learner.step(positions, 0.001, step, np.random.default_rng(step))
        return metrics, learner.player.state_dict()

    def job(rank):
        torch.distributed.init_process_group("gloo")  # as a user's program may
        with (ranks := Ranks.from_environment()).joined():
            return learn(ranks, micro_batch_size=4)  # One rank splits its part, and one does not.

    (metrics, first), (_, second) = on_ranks(job)
    expected, alone = learn(ALONE)
    assert metrics == pytest.approx(expected, rel=1e-4)
    assert_close(first, alone, 2e-5)
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_ranks_agree_with_batch_norm_and_with_unused_layers(on_ranks, config, played_games):
    buffer = ReplayBuffer()
    buffer.extend(played_games)

    def job(rank):
        nets = [create_network("fast", filters=4, blocks=1) for _ in range(2)]
        nets[1] = torch.nn.Sequential(nets[1])
        nets[1][0].unused = torch.nn.Linear(1, 1)
        with (ranks := Ranks.from_environment()).joined():
            for net, mixed in zip(nets, (True, False), strict=True):
                learner = Learner(net, config(micro_batch_size=2, mixed_precision=mixed), ranks)
                for step in range(3):
                    learner.step(buffer.draw(5, step), 0.01, step, np.random.default_rng(step))
        return [dict(net.named_parameters()) for net in nets]

    first, second = on_ranks(job)
    assert len(first) == 2
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_a_run_is_the_same_on_two_ranks_and_resumes_on_any_number(on_ranks, tiny, train, tmp_path):
    options = {"soap": False, "init_games": "heuristic", "init_positions": 50, "elo_every": 2}
    options |= {"elo_games": 2, "elo_ladder_games": 0, "elo_baseline_games": 0, "elo_sims": 1}
    alone = train(run_dir=tmp_path / "alone", iterations=3, **options)

    def job(rank):
        games = []
        observer = SimpleNamespace(on_game_complete=games.append)
        return OrcaTrainer(observer=observer, **tiny | options).run(), len(games)

    (first, games), (second, unseen) = on_ranks(job)
    assert (first, games, unseen) == (second, 8, 0)
    assert "elo_blend" in first.metrics[-1]
    resumed = train(iterations=3, **options)
    for name in ("total_positions", "simulations", "buffer_positions", "loss"):
        assert resumed.metrics[-1][name] == pytest.approx(alone.metrics[-1][name], rel=1e-3)
    weights = (load_checkpoint(each.checkpoint).weights for each in (resumed, alone))
    assert_close(*weights, 1e-3)  # One step is 4e-3.


@pytest.mark.parametrize("doomed", [0, 1])
def test_when_a_rank_is_killed_the_other_saves_and_exits(on_ranks, tiny, train, run_dir, doomed):
    train(iterations=1)

    def job(rank):
        add_gradient, calls = Learner._add_gradient, iter(range(3))

        def add_or_die(*arguments):
            if rank == doomed and next(calls, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)
            return add_gradient(*arguments)

        Learner._add_gradient = add_or_die
        OrcaTrainer(observer=Observer(), **tiny | {"iterations": 9, "checkpoint_every": 9}).run()

    outcomes = on_ranks(job)
    assert outcomes[doomed] is None
    assert isinstance(outcomes[1 - doomed], RankLost)
    state = load_checkpoint(run_dir).metadata["run"]
    assert (state["iteration"], state["steps"]) == (2, 5)
    assert state["games"] >= 8
    resumed = train(iterations=3)
    assert [row["total_steps"] for row in resumed.metrics] == [2, 4, 7]


def test_a_signal_to_one_rank_stops_both_cleanly(on_ranks, tiny, run_dir):
    def job(rank):
        calls = iter(range(5))

        def should_stop():
            if rank == 1 and next(calls, None) == 4:
                signal.raise_signal(signal.SIGTERM)

        options = tiny | {"iterations": None, "games_per_iter": 1_000}
        return OrcaTrainer(observer=SimpleNamespace(should_stop=should_stop), **options).run()

    first, second = on_ranks(job)
    assert first == second and first.interrupted
    assert load_checkpoint(run_dir).metadata["run"]["games"] == first.games < 1_000


def test_a_program_trains_one_run_after_another(on_ranks):
    def job(rank):
        answers = []
        for run in range(8):
            with (ranks := Ranks.from_environment()).joined():
                answers += ranks.gather((run, rank))
        return answers

    assert on_ranks(job) == [[(run, rank) for run in range(8) for rank in range(2)]] * 2


def test_ranks_that_cannot_meet_say_why(on_ranks):
    def job(rank):
        os.environ["GLOO_SOCKET_IFNAME"] = "absent0"
        with Ranks.from_environment().joined():
            pass

    for error in on_ranks(job):
        assert isinstance(error, ConnectionError)
        assert "cannot join the other ranks" in str(error) and "absent0" in str(error)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="fewer than two CUDA devices")
def test_each_rank_takes_a_gpu(on_ranks, tiny):
    def job(rank):
        network = {"net_config": "fast", "hidden": None, "head": None, "device": "cuda"}
        games = OrcaTrainer(observer=Observer(), **tiny | network).run().games
        return games, [torch.cuda.max_memory_allocated(index) > 0 for index in range(2)]

    assert on_ranks(job) == [(8, [True, False]), (8, [False, True])]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"ray": "local"}, "leave out ray"), ({"batch_size": 2}, "at least the number of ranks, 3")],
)
def test_what_ranks_cannot_do_is_refused_before_they_meet(tiny, monkeypatch, options, cause):
    monkeypatch.setenv("WORLD_SIZE", "3")
    with pytest.raises(ValueError, match=cause):
        OrcaTrainer(**tiny | options)


def test_ranks_share_the_machines_gpus_and_cores(tiny, monkeypatch):
    for name, value in {"WORLD_SIZE": 4, "RANK": 3, "LOCAL_RANK": 1, "LOCAL_WORLD_SIZE": 2}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr("agents.train.resolve.usable_cores", lambda: 6)
    assert OrcaTrainer(**tiny | {"num_workers": None}).config.num_workers == 3
    ranks = Ranks.from_environment()
    assert (ranks.device("cuda"), ranks.device("cuda:0")) == ("cuda:1", "cuda:0")
