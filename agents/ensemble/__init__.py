"""Several networks as one.

members    what each member makes of a position
latest     a run's newest checkpoints
ensemble   `Ensemble`
player     a search that spends more where the members disagree
"""

from agents.ensemble.ensemble import Ensemble

__all__ = ["Ensemble"]
