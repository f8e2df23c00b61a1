"""Policies: whatever chooses stones. Users reach them through `hexenv.make_policy`."""

from hexenv.policies.protocol import Policy
from hexenv.policies.specs import make_policy

__all__ = ["Policy", "make_policy"]
