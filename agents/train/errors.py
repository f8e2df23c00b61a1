"""What can end a run."""


class Stopped(Exception):
    """Unwinds a search or a match once the run is told to stop. Users never see it."""


class TrainingError(RuntimeError):
    """The run cannot go on. Its checkpoints are intact, and the message says why."""


class WorkerFailure(TrainingError):
    """Self-play failed. The learner is unharmed, so its work can still be saved."""
