"""Stable-Baselines3 support: a fast `VecEnv`, a feature extractor and two policies."""

from hexenv import checks

with checks.extra("sb3", "hexenv.sb3"):
    import sb3_contrib  # noqa: F401  # It imports Stable-Baselines3 and PyTorch.

from hexenv.sb3.features import HexFeatures
from hexenv.sb3.pattern_policy import PatternPolicy
from hexenv.sb3.policy import HexPolicy
from hexenv.sb3.vec_env import make_vec_env

__all__ = ["HexFeatures", "HexPolicy", "PatternPolicy", "make_vec_env"]
