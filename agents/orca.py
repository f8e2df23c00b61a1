"""`Orca`: the AlphaZero agent by its name, and the `orca` spec."""

from typing import Any

from agents.bot import SIMS_UNSET, Bot, Default, StrPath
from agents.loading import CPU, SHIPPED
from agents.mcts.player import DEFAULT_SOLVER_NODES

_SOLVER_NODES_UNSET = Default(DEFAULT_SOLVER_NODES)


class Orca:
    """Loads and trains the AlphaZero agent."""

    @staticmethod
    def load(
        path: StrPath | None = None, sims: int = SIMS_UNSET, search: str = "mcts", **options: Any
    ) -> Bot:
        """The shipped champion; or the bot of a shipped name, or of a path that `Bot.load` takes.

        `options` are those of `Bot`, or else a `level` from 1 to 5, or an `elo` on the ladder.
        """
        return Bot.orca(path, sims, search=search, **options)

    @staticmethod
    def train(**options: Any) -> Any:
        """Train by self-play, as `OrcaTrainer(**options).run()` does."""
        from agents.train import OrcaTrainer

        return OrcaTrainer(**options).run()


def orca_policy(
    model: StrPath | None = None,
    sims: int = SIMS_UNSET,
    time: float | None = None,
    temperature: float | None = None,
    solver_nodes: int = _SOLVER_NODES_UNSET,
    level: int | None = None,
    seed: int | None = None,
    threads: int = 1,
    elo: float | None = None,
    device: str = CPU,
) -> Bot:
    """The `orca` spec."""
    given = {"time": time, "temperature": temperature, "solver_nodes": solver_nodes}
    options: dict[str, Any] = {"threads": threads, "device": device} | {
        name: value for name, value in given.items() if not isinstance(value, Default | None)
    }
    return Bot.orca(model, sims, level=level, elo=elo, seed=seed, **options)


vars(orca_policy)["model_names"] = tuple(SHIPPED)  # For the advice on a spec such as `hexnet`.
