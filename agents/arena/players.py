"""The bots of a match: what they are called, which files they are, and each process's own copy."""

import hashlib
import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from agents.arena.seeding import seeded_globals
from agents.bot import Bot
from agents.checkpoints import load_checkpoint
from agents.loading import SB3_SUFFIX
from agents.onnx.model import ONNX_SUFFIX
from agents.shipped import CHAMPION, path_of
from hexenv import Policy, checks, imports, make_policy
from hexenv.policies.grammar import Spec, last_part, public_name
from hexenv.policies.protocol import as_policy, name_of
from hexenv.policies.specs import MODEL_POLICY, check_received, names_a_file

# What a saved spec has in place of an absolute path's folders: the result's own, or none at all.
_HERE, _ELSEWHERE = "{here}/", "{elsewhere}/"
_FOLDERS = re.compile(r"""[^\s'"=(]*[/\\](?:[^'"]*[/\\])?""")  # In any text.


@dataclass(frozen=True)
class Player:
    """A bot as a result knows it.

    Attributes:
        name: What anyone may see. It names no folder.
        spec: Rebuilds it, with a run folder's checkpoint named. None for an object or a function.
        sha256: Of the network or the file of code that the spec stood for, if it has one.
    """

    name: str
    spec: str | None
    sha256: str | None = None

    def to_dict(self, folder: Path) -> dict[str, Any]:
        """For a file in `folder`."""
        spec = self.spec and str(Spec.parse(self.spec).with_paths(lambda p: _portable(p, folder)))
        return {"name": self.name, "spec": spec, "sha256": self.sha256}

    def repeatable(self, argument: str) -> Self:
        """Itself, if its spec is safe and still the same bot. If not, the user has `argument`."""
        if self.spec is None:
            fault = f"the result has no spec for {self.name}"
        elif _ELSEWHERE in self.spec:
            fault = f"the result does not say which folder holds {self.name}"
        else:
            check_received(self.spec, "the result")
            file = _file_of(Spec.parse(self.spec))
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
        self._bots = [_pinned(bot, specs.get(name)) for name, bot in zip(names, bots, strict=True)]
        self._seed = seed
        self.policies = [_policy(bot, seed) for bot in self._bots]
        self.players = [
            Player(name, _spec(bot), _sha256(bot) if _is_spec(bot) else None)
            for name, bot in zip(names, self._bots, strict=True)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy, (_Imports(), self._bots, self._seed, self.players)


class _Imports:
    """Unpickling this repeats the command's `--import`s."""

    def __reduce__(self) -> tuple[Any, ...]:
        return imports.request, tuple(imports.requested())


def names_of(bots: Sequence[Any]) -> list[str]:
    return _numbered_if_alike([bot.name if isinstance(bot, Player) else _name(bot) for bot in bots])


def players_from(saved: Sequence[dict[str, Any]], folder: Path) -> list[Player]:
    """Those of a file in `folder`. In the first files, a name is its whole spec."""
    names = _numbered_if_alike([_public(each["name"], each["spec"]) for each in saved])
    specs = [each["spec"] and each["spec"].replace(_HERE, f"{folder}{os.sep}") for each in saved]
    return list(map(Player, names, specs, (each.get("sha256") for each in saved)))


def _name(bot: Any) -> str:
    return public_name(bot) if _is_spec(bot) else _FOLDERS.sub("", name_of(bot))


def _public(name: str, spec: str | None) -> str:
    if spec is None:
        return _FOLDERS.sub("", name)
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


def _pinned(bot: Any, earlier: str | None) -> Any:
    """`bot`, with a checkpoint in place of a run folder, which may gain others meanwhile."""
    if not _is_spec(bot) or not ((run := _file_of(spec := Spec.parse(bot))) and run.is_dir()):
        return bot
    checkpoint = load_checkpoint(run).path
    assert checkpoint is not None
    if earlier and (played := _file_of(Spec.parse(earlier))) and played.suffix == checkpoint.suffix:
        checkpoint = checkpoint.with_name(played.name)
    if "model" in spec.options:
        return str(replace(spec, options=spec.options | {"model": os.fspath(checkpoint)}))
    return str(replace(spec, source=os.fspath(checkpoint)))


def _file_of(spec: Spec) -> Path | None:
    """The model, the run folder or the imported code that `spec` stands for."""
    if spec.source == MODEL_POLICY:
        model = spec.options.get("model", "none")
        return CHAMPION if model.lower() == "none" else path_of(model)
    if code := spec.code:
        place = code[0]
        file = place if place.endswith(".py") else getattr(sys.modules.get(place), "__file__", None)
        return checks.path("a spec", file) if file and place != "__main__" else None
    return checks.path("a spec", spec.source) if names_a_file(spec) else None


def _sha256(bot: str | os.PathLike[str]) -> str | None:
    spec = Spec.parse(bot)
    if (file := _file_of(spec)) is None or not file.is_file():
        return None
    if spec.code or file.suffix.lower() in (ONNX_SUFFIX, SB3_SUFFIX):
        return hashlib.sha256(file.read_bytes()).hexdigest()
    return load_checkpoint(file)._sha256


def _portable(path: str, folder: Path) -> str:
    """A way from `folder` to an absolute path, unless it would show the machine's layout."""
    if not os.path.isabs(path):  # noqa: PTH117
        return path
    file = Path(path).parent.resolve() / Path(path).name
    shared = next((each for each in (folder, *folder.parents) if file.is_relative_to(each)), None)
    if shared is None or shared in Path.home().resolve().parents:
        return _ELSEWHERE + last_part(path)
    return _HERE + Path(os.path.relpath(file, folder)).as_posix()
