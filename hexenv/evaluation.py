"""`evaluate`: a policy's wins, draws and losses in one of the environments."""

import math
import warnings
from contextlib import closing
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from hexenv import checks
from hexenv.checks import quote
from hexenv.engine.view.placement import LARGEST_WIDTH
from hexenv.envs.puzzle_env import HexPuzzleVectorEnv
from hexenv.envs.vector_env import HexVectorEnv
from hexenv.policies import Policy, make_policy, protocol
from hexenv.puzzles import load_puzzles

EPISODES, OPENING_STONES = 400, 5
TEST_SEED = 10**9  # Game i gets `seed + i`, so this is far from the games of a training run.
_Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Evaluation:
    """How the episodes ended. A solved puzzle is a win, and a game that was cut off is a draw.

    Attributes:
        forfeits: The losses that came from a stone outside the env's view.
        repeats: The episodes that were the same as an earlier one, stone for stone.
    """

    wins: int
    draws: int
    losses: int
    forfeits: int = 0
    repeats: int = 0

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
            + (f" ({self.forfeits} outside the view)" if self.forfeits else "")
            + (f"; only {self.episodes - self.repeats} distinct" if self.repeats else "")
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
        options: Those of `gymnasium.make(env_id)`, with two other defaults on the infinite board.
            `opening_stones` is 5, since from the empty board a few games repeat. `window` only
            limits where the policy may play, so it is the policy's own `window`, or the widest.
    """
    seed = checks.integer("seed", seed, 0)
    if episodes is not None:
        episodes = checks.integer("episodes", episodes, 1)
    if "games" in options:
        raise TypeError("evaluate has no games=: their number is episodes=")
    if options.get("opponent", ...) is None:
        raise ValueError("there must be an opponent to be evaluated against")
    spec, player, starts = _spec_of(env_id), make_policy(policy, seed), None
    defaults: dict[str, Any] = {"dtype": "uint8"}
    window = getattr(player, "window", LARGEST_WIDTH)
    if str(spec.vector_entry_point).endswith(HexPuzzleVectorEnv.__name__):
        defaults["window"] = window
        split = options.setdefault("split", "test")
        puzzles = load_puzzles(options.get("turns", 2), split, options.get("file"))
        episodes = checks.integer("episodes", episodes or len(puzzles), 1, len(puzzles))
        starts = {"games": puzzles[:episodes]}
    elif (spec.kwargs | options).get("board_radius") is None:
        defaults |= {"window": window, "opening_stones": OPENING_STONES}
    envs: Any = gymnasium.make_vec(env_id, episodes or EPISODES, **defaults | options)
    with closing(envs):
        envs.reset(seed=seed, options=starts)
        try:
            result = _play(player, envs)
        finally:
            protocol.close_all([player], but=envs._batch.opponents.policies.values())
    if result.forfeits:
        warnings.warn(
            f"{protocol.name_of(player)} lost {result.forfeits} of {result.episodes} episodes by "
            "playing outside the env's view",
            stacklevel=2,
        )
    return result


def _spec_of(env_id: Any) -> EnvSpec:
    if not isinstance(env_id, str):
        raise TypeError(f'env_id must be an id, such as "HexConnect6-v0", not {quote(env_id)}')
    spec = gymnasium.spec(env_id.removeprefix("hexenv:"))
    if not str(spec.vector_entry_point).startswith("hexenv."):
        raise ValueError(f"env_id must be one of hexenv's, not {quote(env_id)}")
    return spec


def _play(policy: Policy, envs: HexVectorEnv) -> Evaluation:
    """Each game's first episode. Games that have ended go on with any legal action."""
    last_rewards, playing = np.zeros(envs.num_envs), np.arange(envs.num_envs)
    forfeits, distinct = 0, set()
    while len(playing):
        chosen = _actions(policy, envs, playing)
        in_view = chosen >= 0
        actions = envs.action_masks().argmax(axis=1)
        actions[playing[in_view]] = chosen[in_view]
        _, rewards, terminated, truncated, _ = envs.step(actions)
        last_rewards[playing] = np.where(in_view, rewards[playing].round(), -1)
        ended = ~in_view | (terminated | truncated)[playing]
        distinct |= {tuple(envs.get_game(index).moves) for index in playing[ended]}
        forfeits += int((~in_view).sum())
        playing = playing[~ended]
    wins, draws, losses = (int((last_rewards == reward).sum()) for reward in (1, 0, -1))
    return Evaluation(wins, draws, losses, forfeits, repeats=envs.num_envs - len(distinct))


def _actions(policy: Policy, envs: HexVectorEnv, playing: np.ndarray) -> np.ndarray:
    """One for each of `playing`; -1 for a cell outside the view."""
    cells = np.zeros((envs.num_envs, 2), np.int64)
    moves = protocol.best_moves(policy, [envs.get_game(index) for index in playing])
    cells[playing] = [checks.cell("a policy's move", move) for move in moves]
    return envs.cells_to_actions(cells)[playing]
