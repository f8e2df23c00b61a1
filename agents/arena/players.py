"""The bots of a match: what they are called, and how each process gets its own copy."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from agents.arena import bot_files
from agents.arena.seeding import seeded_globals
from agents.bot import Bot
from hexenv import Policy, imports, make_policy
from hexenv.policies.grammar import public_name
from hexenv.policies.protocol import as_policy, name_of
from hexenv.policies.specs import check_received
from hexenv.records.matches import without_folders


@dataclass(frozen=True)
class Player:
    """A bot as a result knows it.

    Attributes:
        name: What anyone may see. It names no folder.
        spec: Rebuilds it, with a run folder's checkpoint named. None for an object or a function.
        sha256: Of its network or its file of code, if it has one.
    """

    name: str
    spec: str | None
    sha256: str | None = None

    def to_dict(self, folder: Path) -> dict[str, Any]:
        """For a file in `folder`."""
        spec = self.spec and bot_files.portable(self.spec, folder)
        return {"name": self.name, "spec": spec, "sha256": self.sha256}

    def repeatable(self, argument: str) -> Self:
        """Itself, if its spec is safe and still the same bot. If not, the user has `argument`."""
        if self.spec is None:
            fault = f"the result has no spec for {self.name}"
        elif bot_files.ELSEWHERE in self.spec:
            fault = f"the result does not say which folder holds {self.name}"
        else:
            file = bot_files.file_of(self.spec)
            if file is None or file.exists():
                check_received(self.spec, "the result")
            if file and file.is_dir():
                fault = f"the result does not say which checkpoint of {file} played"
            elif file and not file.exists():
                fault = f"{self.name} played as {file}, which is gone"
            elif self.sha256 and self.sha256 != _sha256(self.spec):
                fault = f"{self.name} has changed since the match"
            else:
                return self
        raise ValueError(f"{fault}: pass that bot as {argument}")


class Lineup:
    """Bots and their policies. A pickled copy builds its policies anew, from the same files.

    A bot may be a `Player`, which keeps its name. A run folder stands for its newest checkpoint,
    or for the one that it had among `earlier`.
    """

    def __init__(self, bots: Sequence[Any], seed: int, earlier: Sequence[Player] = ()) -> None:
        names, specs = names_of(bots), {player.name: player.spec for player in earlier}
        bots = [bot.spec if isinstance(bot, Player) else bot for bot in bots]
        self._bots = [
            bot_files.pinned(bot, specs.get(name)) if _is_spec(bot) else bot
            for name, bot in zip(names, bots, strict=True)
        ]
        self._seed = seed
        self.policies = [_policy(bot, seed) for bot in self._bots]
        self.players = [
            Player(name, _spec(bot), _sha256(bot))
            for name, bot in zip(names, self._bots, strict=True)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy, (_Imports(), self._bots, self._seed, self.players)


class _Imports:
    """Unpickling this repeats the command's `--import`s."""

    def __reduce__(self) -> tuple[Any, ...]:
        return imports.bring_in, tuple(imports.requested())


def names_of(bots: Sequence[Any]) -> list[str]:
    return _numbered_if_alike([bot.name if isinstance(bot, Player) else _name(bot) for bot in bots])


def players_from(saved: Sequence[dict[str, Any]], folder: Path) -> list[Player]:
    """Those of a file in `folder`. In the first files, a name is its whole spec."""
    if not all(isinstance(each["name"], str) for each in saved):
        raise TypeError("each player's name must be text")
    names = _numbered_if_alike([_public(each["name"], each["spec"]) for each in saved])
    specs = [each["spec"] and bot_files.located(each["spec"], folder) for each in saved]
    return list(map(Player, names, specs, (each.get("sha256") for each in saved)))


def _name(bot: Any) -> str:
    return public_name(bot) if _is_spec(bot) else without_folders(name_of(bot))


def _public(name: str, spec: str | None) -> str:
    if spec is None:
        return without_folders(name)
    return public_name(spec) + name.removeprefix(spec) if name.startswith(spec) else name


def _numbered_if_alike(names: list[str]) -> list[str]:
    uses = Counter(names)
    return [f"{name} #{n}" if uses[name] > 1 else name for n, name in enumerate(names, 1)]


def _copy(_: None, bots: list[Any], seed: int, players: list[Player]) -> Lineup:
    lineup = Lineup(bots, seed)
    for here, there in zip(lineup.players, players, strict=True):
        if here.sha256 != there.sha256:
            raise ValueError(f"its copy of {there.name} is not the one that the match began with")
    lineup.players = players
    return lineup


def _is_spec(bot: Any) -> bool:
    return isinstance(bot, str | os.PathLike)


def _policy(bot: Any, seed: int) -> Policy:
    if not _is_spec(bot):
        return as_policy(bot)
    with seeded_globals(seed):
        return make_policy(bot, seed)


def _spec(bot: Any) -> str | None:
    if type(bot) is Bot:
        return bot._spec
    return os.fspath(bot) if _is_spec(bot) else None


def _sha256(bot: Any) -> str | None:
    if _is_spec(bot):
        return bot_files.sha256_of(bot)
    return bot._sha256 if isinstance(bot, Bot) else None
