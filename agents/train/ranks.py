"""`Ranks`: the processes that `torchrun` starts for one run, and what they tell each other.

Each holds the whole run: its state, its weights and its replay buffer. They share out the games
and the positions of each step, so a run is the same with any number of them, and any can save it.
All ranks must call the methods that talk to the others in the same order.

They talk over gloo, even between GPUs. With NCCL, the survivors of a rank that dies wait inside
the device until they are killed, and could not read their weights to save them.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import count
from typing import Any, Self, TypeVar

import torch
from torch import distributed

from agents.nets.devices import resolve_device
from agents.train.config import TrainConfig
from agents.train.state import RankLost

T = TypeVar("T")

FIRST = 0
_PATIENCE = timedelta(days=1)  # The others wait while the first makes a warm start, or rates.

_runs = count()  # of this process


@dataclass
class Ranks:
    """By default, a process that is alone. The `local` ones are those of this machine."""

    rank: int = FIRST
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    _group: Any = None

    @classmethod
    def from_environment(cls) -> Self:
        """By the variables that `torchrun` sets."""
        if (size := _variable("WORLD_SIZE", 1)) == 1:
            return cls()
        rank = _variable("RANK", FIRST)
        return cls(rank, size, _variable("LOCAL_RANK", rank), _variable("LOCAL_WORLD_SIZE", size))

    @property
    def is_first(self) -> bool:
        """That rank keeps the run's folder, rates, and reports."""
        return self.rank == FIRST

    def check(self, config: TrainConfig) -> None:
        """Refuse options that several ranks cannot follow."""
        if self.size == 1:
            return
        if config.ray:
            raise ValueError("under torchrun each rank plays its own games, so leave out ray")
        if config.batch_size < self.size:
            raise ValueError(f"batch_size must be at least the number of ranks, {self.size}")
        if torch.device(config.device).type == "mps":
            raise ValueError("PyTorch cannot train on mps with several ranks: use one process")
        resolve_device(self.device(config.device))

    def device(self, name: str) -> str:
        """`cuda` stands for a GPU for each rank."""
        return f"cuda:{self.local_rank}" if name == "cuda" and self.size > 1 else name

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Wait for all ranks. A process group that the program has made is used, and left open."""
        with ExitStack() as stack, self.watching():
            if self.size > 1:
                self._join()
                stack.callback(self._leave)
            yield

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Turn gloo's errors, which have no class of their own, into `RankLost`."""
        try:
            yield
        except RuntimeError as error:
            if self.size == 1 or "gloo" not in str(error).lower():
                raise
            raise RankLost(
                f"rank {self.rank} has lost another rank, so the run stops: "
                "the same command resumes it, with any number of ranks"
            ) from error

    def gather(self, value: T) -> list[T]:
        """Each rank's value, in their order."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value, self._group)
        return values

    def from_first(self, value: T) -> T:
        """The first rank's value."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values, FIRST, self._group)
        return values[0]

    def _join(self) -> None:
        try:
            if distributed.is_initialized():
                self._group = distributed.new_group(backend="gloo", timeout=_PATIENCE)
            else:
                # The store outlives a run. The next would read the old addresses, and hang.
                store = distributed.PrefixStore(f"hexenv/{next(_runs)}", _shared_store())
                distributed.init_process_group(
                    "gloo", timeout=_PATIENCE, world_size=self.size, rank=self.rank, store=store
                )
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise ConnectionError(
                f"rank {self.rank} cannot join the other ranks: {cause}"
            ) from error

    def _leave(self) -> None:
        group, self._group = self._group, None
        distributed.destroy_process_group(group)


ALONE = Ranks()


@cache
def _shared_store() -> "distributed.Store":
    """Where the ranks leave their addresses: `torchrun`'s, or else one that the first rank runs."""
    store, _, _ = next(distributed.rendezvous("env://", timeout=_PATIENCE))
    return store


def _variable(name: str, default: int) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isdecimal():
        raise ValueError(f"the environment variable {name} must be a whole number, not {text!r}")
    return int(text)
