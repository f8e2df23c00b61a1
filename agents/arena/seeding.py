"""Where a match's randomness comes from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def derived_seeds(seed: int, stream: int, count: int) -> list[int]:
    """`count` independent 32-bit seeds that depend on `seed` and `stream` alone."""
    return np.random.SeedSequence(seed, spawn_key=[stream]).generate_state(count).tolist()


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random`, which simple bots draw from, and restore them after."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
