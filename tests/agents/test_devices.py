"""All that is done for a GPU, on a stand-in; and on CUDA and MPS where they exist."""

import os
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from agents import Arena, Bot, Ensemble, Orca, create_network
from agents.checkpoints import load_checkpoint, save_checkpoint
from agents.cluster import cores
from agents.loading import make_evaluator
from agents.mcts.evaluators import answer_of
from agents.mcts.player import uniform
from agents.nets import devices, gathering, inference
from agents.nets.family import ViewFamily
from agents.nets.gathering import FULL_BATCH, Gatherer
from agents.train import Observer, OrcaTrainer, TrainingError
from agents.train.resolve import resolve
from agents.train.selfplay.workers import ThreadedSelfPlay, tasks_for
from agents.train.state import RunState
from hexenv import GameBatch, HexGame, make_policy
from hexenv.envs.threads import usable_cores

STAND_IN = "cpu:0"
PATIENCE_SECONDS = 120
GPUS = [
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.mps.is_available(), reason="no MPS")),
]
RUN = {"preset": "gpu", "filters": 4, "blocks": 1, "seed": 0, "num_workers": 2, "iterations": 2}
RUN |= {"games_per_iter": 8, "games_per_task": 2, "max_stones": 20, "mcts_sims": 4}
RUN |= {"train_steps": 2, "batch_size": 8, "micro_batch_size": 4, "checkpoint_every": 1}
RUN |= {"elo_every": 2, "elo_sims": 1, "elo_ladder_games": 0, "elo_baseline_games": 0}
RUN |= {"elo_games": 2, "elo_max_opponents": 1}


@pytest.fixture
def stand_in(monkeypatch):
    """Makes a device of `cpu:0`. What lies on it fails in any thread but the first that used it.

    That is any weight that is moved there, and any tensor that is computed from one.
    """
    device, seen = torch.device(STAND_IN), SimpleNamespace(threads=set(), batches=[])

    class Resident(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, arguments=(), keywords=None):
            seen.threads.add(threading.current_thread())
            assert len(seen.threads) == 1, f"a second thread entered the device: {seen.threads}"
            with torch._C.DisableTorchFunctionSubclass():
                result = function(*arguments, **keywords or {})
            if type(result) is torch.Tensor:
                result.__class__ = cls
            return result

        def __deepcopy__(self, memo):
            return with_class(
                torch.nn.Parameter(torch.from_numpy(self.detach().numpy().copy())), True
            )

    def with_class(weight, is_resident):
        weight.__class__ = Resident if is_resident else torch.nn.Parameter
        weight._is_param = True
        return weight

    def moving(method, is_resident):
        def move(net, *arguments, **keywords):
            for weight in method(net, *arguments, **keywords).parameters():
                if not is_resident or device in arguments:
                    with_class(weight, is_resident)
            return net

        return move

    def evaluate(frozen, *inputs, evaluate=inference._Frozen._evaluate):
        seen.batches += [inputs[0]] * (frozen._device == device)
        return evaluate(frozen, *inputs)

    monkeypatch.setattr(torch.nn.Module, "to", moving(torch.nn.Module.to, True))
    monkeypatch.setattr(torch.nn.Module, "cpu", moving(torch.nn.Module.cpu, False))
    monkeypatch.setattr(inference._Frozen, "_evaluate", evaluate)
    for module in ("agents.nets.devices", "agents.train.learner"):
        monkeypatch.setattr(f"{module}.has_own_thread", lambda each: each == device)
    return seen


@pytest.fixture(scope="module")
def net():
    torch.manual_seed(0)
    return create_network("fast", filters=4, blocks=1).eval()


@pytest.fixture
def model(net, tmp_path):
    save_checkpoint(tmp_path / "net.safetensors", net)
    return tmp_path / "net.safetensors"


@pytest.fixture(scope="module")
def positions():
    game, policy, games = HexGame(), make_policy("heuristic", 0), []
    while not game.is_over and len(games) < 40:
        games.append(game.clone())
        game.place(*policy.best_move(game))
    return GameBatch(games)


def train(tmp_path, **options):
    return OrcaTrainer(run_dir=tmp_path / "run", observer=Observer(), **RUN | options).run()


def out_of_memory():
    raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB.\nSee the docs")


# One thread for the device


def test_the_stand_in_fails_when_a_second_thread_enters(stand_in):
    layer = torch.nn.Linear(1, 1).to(torch.device(STAND_IN))
    output = layer(torch.ones(1))
    with ThreadPoolExecutor() as other, pytest.raises(AssertionError, match="a second thread"):
        other.submit(output.item).result()


@pytest.mark.parametrize(
    "network", [{}, {"net_config": "hex-line", "filters": None, "blocks": None}]
)
def test_one_thread_plays_learns_rates_saves_and_resumes(stand_in, tmp_path, network):
    train(tmp_path, device=STAND_IN, iterations=1, **network)
    result = train(tmp_path, device=STAND_IN, **network)
    assert (result.games, result.metrics[-1]["total_steps"]) == (16, 4)
    assert "elo_generations" in result.metrics[-1]
    assert [thread.name for thread in stand_in.threads] == [f"{STAND_IN}_0"]


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("mixed_precision", [False, True])
def test_a_gpu_does_the_same(tmp_path, device, mixed_precision):
    train(tmp_path, device=device, iterations=1, mixed_precision=mixed_precision)
    result = train(tmp_path, device=device, mixed_precision=mixed_precision)
    assert result.games == 16 and "elo_generations" in result.metrics[-1]
    assert load_checkpoint(result.checkpoint).extra


# Gathering


def test_observations_cross_as_bytes_and_become_the_same_floats(stand_in, net, positions):
    ours, usual = (answer_of(make_evaluator(net, each), positions) for each in (STAND_IN, "cpu"))
    assert {batch.dtype for batch in stand_in.batches} == {np.dtype(np.uint8)}
    np.testing.assert_equal(ours, usual)
    floats = inference._from_bytes(torch.from_numpy(positions.observe("uint8")[0]))
    np.testing.assert_array_equal(floats, positions.observe()[0])


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_gives_the_answers_of_the_cpu(net, positions, device):
    ours, usual = (answer_of(make_evaluator(net, each), positions) for each in (device, "cpu"))
    for part, expected in zip(ours, usual, strict=True):
        np.testing.assert_allclose(part, expected, atol=0.05)


def test_planes_of_a_familys_own_stay_floats(stand_in, positions):
    class Extra(ViewFamily):
        def extra_planes(self, games):
            return np.full((len(games), 1, 19, 19), 0.123)

    class Own(torch.nn.Module):
        family = Extra()

        def forward(self, planes):
            return planes[:, 0].flatten(1), planes[:, -1, 0, 0]

    _, _, values = answer_of(make_evaluator(Own(), STAND_IN), positions)
    np.testing.assert_array_equal(values, np.float32(0.123))


def call_from_members(function, sizes):
    """Each of as many threads joins, sends so many rows with its number, and gets a future."""
    gatherer, meeting = Gatherer(function, torch.device(STAND_IN)), threading.Barrier(len(sizes))

    def call(number):
        with gatherer.joined():
            meeting.wait(PATIENCE_SECONDS)
            return gatherer(np.full(sizes[number], number)) if sizes[number] else None

    with ThreadPoolExecutor(len(sizes)) as threads:
        return [threads.submit(call, number) for number in range(len(sizes))]


def test_a_batch_waits_for_all_members_that_stay_and_each_gets_its_rows():
    batches = []
    answers = call_from_members(
        lambda rows: batches.append(len(rows)) or (rows, -rows), [1, 0, 3, 2]
    )
    assert batches == [6]
    np.testing.assert_equal(answers[2].result(), ([2] * 3, [-2] * 3))


def test_a_failure_reaches_every_thread_in_the_batch():
    answers = call_from_members(lambda rows: 1 / 0, [1, 2])
    assert [type(each.exception()) for each in answers] == [ZeroDivisionError] * 2


def test_a_full_batch_is_evaluated_while_another_thread_searches():
    gatherer = Gatherer(lambda rows: (rows, rows), torch.device(STAND_IN))

    def call():
        with gatherer.joined():
            return gatherer(np.zeros(FULL_BATCH))

    with ThreadPoolExecutor() as other, gatherer.joined():
        assert len(other.submit(call).result(PATIENCE_SECONDS)[0]) == FULL_BATCH


@pytest.mark.slow
def test_the_gpu_presets_batches_are_large():
    sizes, device = [], torch.device(STAND_IN)
    gatherer = Gatherer(lambda planes: sizes.append(len(planes)) or uniform(planes), device)
    config = resolve({"preset": "gpu", "max_stones": 20, "resume": False})
    with closing(ThreadedSelfPlay(2, "cpu")) as workers:
        evaluator = gathering.GatheringEvaluator(gatherer, ViewFamily())
        wait(workers.submit(evaluator, tasks_for(config, RunState(0))[:4]))
    assert np.mean(sizes) >= 512


# Memory


def test_a_batch_of_leaves_that_does_not_fit_is_halved(stand_in, positions):
    class Limited(torch.nn.Module):
        def __init__(self, most):
            super().__init__()
            self.most = most

        def forward(self, planes):
            if len(planes) > self.most:
                out_of_memory()
            return planes[:, 0].flatten(1), planes[:, 4, 0, 0]

    ours, usual = (make_evaluator(Limited(most), STAND_IN) for most in (3, 100))
    np.testing.assert_equal(answer_of(ours, positions), answer_of(usual, positions))
    with pytest.raises(MemoryError, match="is out of memory: use a smaller network"):
        answer_of(make_evaluator(Limited(0), STAND_IN), positions)


def test_a_step_that_does_not_fit_says_what_to_lower_and_keeps_the_games(
    tmp_path, monkeypatch, hexenv
):
    train(tmp_path, device="cpu", iterations=1)
    monkeypatch.setattr(torch.Tensor, "backward", lambda _: out_of_memory())
    done = hexenv(f"train --run-dir {tmp_path / 'run'} --iterations 2")
    assert done.status == 1
    assert done.err.splitlines()[-1] == (
        "hexenv: error: cpu is out of memory, with 4 at once of a step's positions: "
        "lower micro_batch_size, as by --micro-batch-size 2"
    )
    assert load_checkpoint(tmp_path / "run").metadata["run"]["games"] >= 8


@pytest.mark.parametrize("device", GPUS[:1])
@pytest.mark.parametrize(("micro_batch_size", "fits"), [(None, True), (1024, False)])
def test_the_gpu_preset_runs_in_6_gib(tmp_path, device, micro_batch_size, fits):
    whole = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(5.5 * 2**30 / whole, 1.0))  # and its context
    options = {"filters": None, "blocks": None, "batch_size": None, "games_per_iter": 256}
    options |= {"games_per_task": None, "mcts_sims": 64, "micro_batch_size": micro_batch_size}
    try:
        if fits:
            assert train(tmp_path, device=device, **options).iterations == 2
        else:
            with pytest.raises(TrainingError, match="--micro-batch-size 512"):
                train(tmp_path, device=device, **options)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_the_cpus_own_allocator_is_understood():
    with pytest.raises(MemoryError, match="cpu is out of memory"):
        devices.run_on(torch.device("cpu"), torch.empty, 2**58)
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        devices.run_on(torch.device("cpu"), torch.mm, torch.ones(1, 2), torch.ones(1, 2))


@pytest.mark.parametrize(
    "words",
    [
        "MPS backend out of memory (MPS allocated: 9.00 GB)",
        "Invalid buffer size: 11.28 GB",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
    ],
)
def test_so_are_those_of_gpus_and_the_error_keeps_no_tensor(stand_in, words):
    alive = weakref.WeakSet()

    def fail():
        alive.add(activations := torch.ones(1))
        raise RuntimeError(f"{words}\n{activations}")

    with pytest.raises(MemoryError) as caught:
        devices.run_on(torch.device(STAND_IN), fail)
    assert not alive and "\n" not in str(caught.value)


def test_weights_that_do_not_fit_are_refused_in_one_line(stand_in, net, monkeypatch):
    monkeypatch.setattr(torch.nn.Module, "to", lambda *_: out_of_memory())
    with pytest.raises(MemoryError, match="cpu:0 is out of memory: use a smaller network"):
        make_evaluator(net, STAND_IN)


def test_a_gpu_that_was_full_at_first_works_once_it_has_room(monkeypatch):
    device, chosen = torch.device("cuda:99"), []
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: out_of_memory())
    with pytest.raises(MemoryError, match="cuda:99 is out of memory"):
        devices.run_on(device, list)
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    assert devices.run_on(device, chosen.copy) == [99]


# device=


@pytest.mark.parametrize(
    "make",
    [
        lambda model, **options: Bot.load(model, 8, **options),
        lambda model, **options: Orca.load(model, 8, **options),
        lambda model, device: make_policy(f"{model}:sims=8,device={device}"),
        lambda model, device: make_policy(f"orca:model={model},sims=8,device={device}"),
        lambda model, **options: Bot(Ensemble.from_checkpoints([model] * 2), sims=8, **options),
        lambda model, **options: pickle.loads(pickle.dumps(Bot.load(model, 8, **options))),
    ],
)
def test_a_bot_plays_on_its_device_as_on_the_cpu(stand_in, model, make):
    game = HexGame.from_moves([(0, 0), (1, 2), (3, 0)])
    usual = make(model, device="cpu").policy(game)
    assert stand_in.batches == []
    assert make(model, device=STAND_IN).policy(game) == usual
    assert stand_in.batches


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_plays_a_match_in_workers(model, device):
    arena = Arena(f"{model}:sims=8,threads=2", "random", 2, device=device, workers=2, max_stones=20)
    assert arena.play(verbose=False).forfeits == [0, 0]


@pytest.mark.parametrize(("spec", "is_moved"), [("sims=2", True), ("sims=2,device=cpu", False)])
def test_the_arena_moves_the_bots_that_name_no_device(stand_in, model, hexenv, spec, is_moved):
    done = hexenv(f"arena {model}:{spec} random --games 1 --max-stones 8 --device {STAND_IN}")
    assert done.status == 0
    assert bool(stand_in.batches) == is_moved != ("device has no effect" in done.err)


@pytest.mark.parametrize("device", ["cuda:99", "tpu", 3, None])
def test_a_device_that_is_not_there_is_refused_whatever_the_network(model, device):
    for make in (Bot.orca, lambda **options: Bot.load(model, **options)):
        with pytest.raises(ValueError, match=r"not available|device must be"):
            make(device=device)


def test_the_arena_refuses_a_device_before_any_game():
    with pytest.raises(ValueError, match="cuda:99 is not available"):
        Arena("random", "random", device="cuda:99")
    with pytest.raises(ValueError, match="with ray, device must be one of"):
        Arena("random", "random", device="cuda:1", ray="local")


@pytest.mark.filterwarnings("error")
def test_a_bot_that_has_no_use_for_a_device_says_so_unless_it_was_left_open():
    Bot.orca(device="auto")
    with pytest.warns(UserWarning, match="runs on the CPU, so device has no effect"):
        Bot.orca(device=STAND_IN)


def test_a_bot_from_a_machine_with_a_gpu_opens_on_one_without(model):
    bot = Bot.load(model, 2)
    bot._device = "cuda:99"
    with pytest.warns(UserWarning, match="cuda:99 is not available.*plays on the CPU"):
        copy = pickle.loads(pickle.dumps(bot))
    assert copy.policy(HexGame.triangle()) == bot.policy(HexGame.triangle())


# Threads


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="cgroups are Linux's")
@pytest.mark.parametrize(("quota", "usable"), [("200000", 2), ("50000", 1), ("max", 64)])
def test_cores_follow_a_containers_quota(monkeypatch, tmp_path, quota, usable):
    usable_cores()
    (tmp_path / "cpu.max").write_text(f"{quota} 100000\n")

    def in_pod(function):
        def call(path, *arguments, **keywords):
            is_quota = path == "/sys/fs/cgroup/cpu.max"
            return function(tmp_path / "cpu.max" if is_quota else path, *arguments, **keywords)

        return call

    monkeypatch.setattr("builtins.open", in_pod(open))
    monkeypatch.setattr(os.path, "exists", in_pod(os.path.exists))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.delenv(cores.THREADS_VARIABLE)
    assert usable_cores() == cores.threads_for(1) == usable
    assert OrcaTrainer(run_dir=tmp_path / "run", device="cpu").config.num_workers == min(usable, 8)


@pytest.mark.parametrize(("asked", "threads"), [("", 2), ("0", 2), ("3", 64), ("3,1", 64)])
def test_a_network_keeps_torch_to_the_quota_unless_told(monkeypatch, net, asked, threads):
    counts = [64]
    monkeypatch.setenv(cores.THREADS_VARIABLE, asked)
    monkeypatch.setattr(devices, "usable_cores", lambda: 2)
    monkeypatch.setattr(torch, "get_num_threads", lambda: counts[-1])
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    Bot(net)
    assert counts[-1] == threads


def test_the_trainer_takes_the_threads_that_it_is_told(monkeypatch, tmp_path):
    counts = []
    monkeypatch.setenv(cores.THREADS_VARIABLE, "5")
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    train(tmp_path, device="cpu", minutes=1e-6)
    assert counts == [5, torch.get_num_threads()]
