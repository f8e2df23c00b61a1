import multiprocessing
import os
import signal
import sys
from contextlib import closing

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
def test_a_process_gives_way_but_does_not_starve_on_a_busy_machine(workers):
    assert workers.call(os.sched_getscheduler, 0) == os.SCHED_BATCH
    assert workers.call(os.nice, 0) == min(os.nice(0) + 5, 19)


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
