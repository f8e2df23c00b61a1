"""Several networks as one.

members    where they come from
ensemble   `Ensemble`
player     a search that spends more where the members disagree
"""

from agents.ensemble.ensemble import Ensemble

__all__ = ["Ensemble"]
