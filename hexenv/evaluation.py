"""`evaluate`: a policy's wins, draws and losses in one of the environments."""

import math
import warnings
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import gymnasium
import numpy as np

from hexenv import checks
from hexenv.checks import quote
from hexenv.envs.puzzle_env import HexPuzzleVectorEnv
from hexenv.envs.vector_env import HexVectorEnv
from hexenv.policies import Policy, make_policy, protocol
from hexenv.puzzles import load_puzzles

EPISODES = 400
TEST_SEED = 10**9  # Game i gets `seed + i`, so this is far from the games of a training run.
_Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Evaluation:
    """How the episodes ended. A solved puzzle is a win, and a game that was cut off is a draw."""

    wins: int
    draws: int
    losses: int

    @property
    def episodes(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def win_rate(self) -> float:
        return self.wins / self.episodes

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of the win rate, which stays sound near 0 and 1."""
        centre, total = self.wins + _Z_95**2 / 2, self.episodes + _Z_95**2
        spread = _Z_95 * math.sqrt(self.wins * (1 - self.win_rate) + _Z_95**2 / 4)
        return max(centre - spread, 0) / total, min((centre + spread) / total, 1.0)

    def __str__(self) -> str:
        low, high = self.interval
        return (
            f"won {self.win_rate:.1%} of {self.episodes} games "
            f"(95% interval {low:.1%} to {high:.1%}), drew {self.draws}, lost {self.losses}"
        )


def evaluate(
    policy: Any,
    env_id: str = "HexConnect6-v0",
    episodes: int | None = None,
    seed: int = TEST_SEED,
    **options: Any,
) -> Evaluation:
    """Play `policy` as the learner, for one whole episode in each game of a vector env.

    Args:
        policy: A spec or a policy. A network goes inside an `ObservationPolicy`.
        env_id: Any of hexenv's ids. Puzzles come from the test split, unless `split` says
            otherwise, and each is played once, in order.
        episodes: By default 400, or all the puzzles.
        seed: Of the games and the policy. The same seed gives every policy the same starts.
        options: Those of `gymnasium.make(env_id)`. A stone outside the env's view loses, with
            a warning, so a policy that sees another view needs its `window` here.
    """
    seed = checks.integer("seed", seed, 0)
    if episodes is not None:
        episodes = checks.integer("episodes", episodes, 1)
    if options.get("opponent", ...) is None:
        raise ValueError("there must be an opponent to be evaluated against")
    entry_point = str(gymnasium.spec(env_id.removeprefix("hexenv:")).vector_entry_point)
    if not entry_point.startswith("hexenv."):
        raise ValueError(f"env_id must be one of hexenv's, not {quote(env_id)}")
    player, starts = make_policy(policy, seed), None
    if entry_point.endswith(HexPuzzleVectorEnv.__name__):
        options.setdefault("split", "test")
        puzzles = load_puzzles(options.get("turns", 2), options["split"], options.get("file"))
        episodes = checks.integer("episodes", episodes or len(puzzles), 1, len(puzzles))
        starts = {"games": puzzles[:episodes]}
    envs: Any = gymnasium.make_vec(env_id, episodes or EPISODES, **{"dtype": "uint8"} | options)
    try:
        envs.reset(seed=seed, options=starts)
        rewards = _last_rewards(player, envs)
    finally:
        envs.close()
    return Evaluation(*(int((rewards.round() == reward).sum()) for reward in (1, 0, -1)))


def _last_rewards(policy: Policy, envs: HexVectorEnv) -> np.ndarray:
    """That of each game's first episode. Games that have ended go on with any legal action."""
    last_rewards, playing, forfeits = np.zeros(envs.num_envs), np.arange(envs.num_envs), 0
    while len(playing):
        chosen = _actions(policy, envs, playing)
        in_view = chosen >= 0
        actions = envs.action_masks().argmax(axis=1)
        actions[playing[in_view]] = chosen[in_view]
        _, rewards, terminated, truncated, _ = envs.step(actions)
        last_rewards[playing] = np.where(in_view, rewards[playing], -1)
        playing = playing[in_view & ~(terminated | truncated)[playing]]
        forfeits += int((~in_view).sum())
    if forfeits:
        warnings.warn(
            f"{protocol.name_of(policy)} lost {forfeits} of {envs.num_envs} episodes by playing "
            "outside the env's view: pass the policy's own window, or a wider one",
            stacklevel=3,
        )
    return last_rewards


def _actions(policy: Policy, envs: HexVectorEnv, playing: np.ndarray) -> np.ndarray:
    """One for each of `playing`; -1 for a cell outside the view."""
    cells = np.zeros((envs.num_envs, 2), np.int64)
    moves = protocol.best_moves(policy, [envs.get_game(index) for index in playing])
    cells[playing] = [checks.cell("a policy's move", move) for move in moves]
    return envs.cells_to_actions(cells)[playing]
