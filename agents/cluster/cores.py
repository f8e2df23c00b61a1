"""How many threads a process should compute on."""

import os

from hexenv.envs.threads import usable_cores

THREADS_VARIABLE = "OMP_NUM_THREADS"  # PyTorch and NumPy read it when they are imported.


def share_of_cores(sharers: int) -> int:
    return max(1, usable_cores() // sharers)


def threads_for(processes: int) -> int:
    """For each of that many processes: the number that the user set, or else a share of the cores.

    PyTorch's threads spin while they wait for one another. With more of them than cores, a network
    runs many times slower.
    """
    asked = os.environ.get(THREADS_VARIABLE, "")
    return int(asked) if asked.isdecimal() and int(asked) else share_of_cores(processes)
