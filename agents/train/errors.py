"""What can end a run."""

import errno

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


class Stopped(Exception):
    """Unwinds a search or a match once the run is told to stop. Users never see it."""


class TrainingError(RuntimeError):
    """The run cannot go on. Its checkpoints are intact, and the message says why."""


class WorkerFailure(TrainingError):
    """Self-play failed."""


class Diverged(TrainingError):
    """The learner's numbers are no longer finite, so they must not be saved."""


def is_disk_error(error: Exception) -> bool:
    """Whether a file could not be used, as opposed to a socket or a pipe."""
    return isinstance(error, OSError) and (error.errno in _DISK_FAULTS or bool(error.filename))
