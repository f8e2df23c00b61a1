"""How many threads a process should compute on."""

import os

from hexenv.envs.threads import usable_cores

THREADS_VARIABLE = "OMP_NUM_THREADS"  # PyTorch and NumPy read it when they are imported.


def asked_threads() -> int | None:
    """The number that the user set. OpenMP takes a list, whose first is for the outermost level."""
    asked = os.environ.get(THREADS_VARIABLE, "").partition(",")[0].strip()
    return int(asked) if asked.isdecimal() and int(asked) else None


def threads_for(processes: int) -> int:
    """For each of that many processes: the number that the user set, or else a share of the cores.

    PyTorch's threads spin while they wait for one another. With more of them than cores, a network
    runs many times slower.
    """
    return asked_threads() or max(1, usable_cores() // processes)
