import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from agents.server.app import PRELOADING
from agents.server.limits import Limits
from agents.server.workers import JobError, Thinking, Workers
from hexenv.envs.threads import usable_cores
from tests.agents.server.serving import PATIENCE


@pytest.fixture
def workers():
    with closing(Workers(PATIENCE, PRELOADING)) as workers:
        yield workers


def test_an_error_is_reported_and_the_process_is_kept(workers):
    process = workers.call(os.getpid)
    with pytest.raises(JobError, match="ValueError: invalid literal"):
        workers.call(int, "six")
    assert workers.call(os.getpid) == process != os.getpid()


@pytest.mark.skipif(sys.platform != "linux", reason="asks for Linux's scheduling class")
def test_a_process_gives_way(workers):
    assert workers.call(os.sched_getscheduler, 0) == os.SCHED_BATCH
    assert workers.call(os.nice, 0) == min(os.nice(0) + 5, 19)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a priority for each thread")
def test_jobs_have_idle_priority_only_while_the_event_loop_is_busy(monkeypatch):
    monkeypatch.setattr("agents.server.workers._LOAD_SECONDS", 0.01)

    async def wait_for(policy, work):
        while await thinking.run(os.sched_getscheduler, 0) != policy:
            work()
            await asyncio.sleep(0.002)

    async def quiet_busy_quiet():
        assert await thinking.run(os.sched_getscheduler, 0) == os.SCHED_BATCH
        load = asyncio.create_task(thinking.watch_load())
        async with asyncio.timeout(PATIENCE):
            await wait_for(os.SCHED_IDLE, lambda: sum(range(10**6)))
            await wait_for(os.SCHED_BATCH, lambda: time.sleep(0.02))
        load.cancel()

    with closing(Thinking(Limits(thinkers=1), PRELOADING)) as thinking:
        asyncio.run(quiet_busy_quiet())


def compute_beside(rival):
    """The CPU time that the rival gets, for each second of ours on the same core."""
    rival, start = psutil.Process(rival), time.process_time()
    before = sum(rival.cpu_times()[:2])
    while time.process_time() - start < 0.2:
        pass
    return (sum(rival.cpu_times()[:2]) - before) / (time.process_time() - start)


@pytest.mark.skipif(sys.platform != "linux", reason="pins processes to a core")
def test_a_process_keeps_a_share_of_a_core_that_is_busy(workers):
    """The ratio is 3 whatever else runs. In the idle class it is 340, which breaks time limits."""
    core = {min(os.sched_getaffinity(0))}
    workers.call(os.sched_setaffinity, 0, core)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            os.sched_setaffinity(rival.pid, core)
            assert workers.call(compute_beside, rival.pid) < 10
        finally:
            rival.kill()


def torch_threads():
    import torch

    return torch.get_num_threads()


def test_thinkers_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with closing(Thinking(Limits(thinkers=usable_cores()), PRELOADING)) as thinking:
        assert thinking.workers.call(torch_threads) == 1


def test_a_process_that_dies_is_replaced(workers):
    with pytest.raises(JobError, match="died"):
        workers.call(os._exit, 1)
    assert workers.call(abs, -6) == 6


def test_a_process_that_died_while_idle_costs_no_job(workers):
    process = workers.call(os.getpid)
    (child,) = (each for each in multiprocessing.active_children() if each.pid == process)
    child.kill()
    child.join(PATIENCE)
    assert workers.call(abs, -6) == 6


def test_a_job_that_never_ends_is_stopped():
    with (
        closing(Workers(0.05, PRELOADING)) as workers,
        pytest.raises(JobError, match="still thinking"),
    ):
        workers.call(signal.pause)
