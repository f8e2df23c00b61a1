"""The bots of a match: what they are called, and how each process gets its own copy."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agents.arena.seeding import seeded_globals
from agents.bot import Bot
from hexenv import Policy, make_policy
from hexenv.policies.protocol import as_policy, name_of


@dataclass(frozen=True)
class Player:
    """A bot as a result knows it. `spec` rebuilds it, and is None for an object or a function."""

    name: str
    spec: str | None


class Lineup:
    """Bots and their policies. A pickled copy builds its policies anew from the bots."""

    def __init__(self, bots: Sequence[Any], seed: int) -> None:
        self._bots, self._seed = list(bots), seed
        self.policies = [_policy(bot, seed) for bot in bots]
        names = _numbered_if_alike([_name(bot) for bot in bots])
        self.players = [Player(name, _spec(bot)) for name, bot in zip(names, bots, strict=True)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Lineup, (self._bots, self._seed)


def _is_spec(bot: Any) -> bool:
    return isinstance(bot, str | os.PathLike)


def _policy(bot: Any, seed: int) -> Policy:
    if not _is_spec(bot):
        return as_policy(bot)
    with seeded_globals(seed):
        return make_policy(bot, seed)


def _name(bot: Any) -> str:
    return os.fspath(bot) if _is_spec(bot) else name_of(bot)


def _spec(bot: Any) -> str | None:
    if type(bot) is Bot:
        return bot._spec
    return os.fspath(bot) if _is_spec(bot) else None


def _numbered_if_alike(names: list[str]) -> list[str]:
    uses = Counter(names)
    return [f"{name} #{n}" if uses[name] > 1 else name for n, name in enumerate(names, 1)]
