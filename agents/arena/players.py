"""The bots of a match: their names, the files that they stand for, and copies for workers."""

import hashlib
import io
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Self, TypeGuard

import cloudpickle  # type: ignore[import-untyped]

from agents.arena.referee import seeded_globals
from agents.bot import Bot
from agents.checkpoints import Checkpoint, StrPath, load_checkpoint
from agents.loading import CHAMPION, CPU, SB3_SUFFIX, checked_device, path_of
from agents.onnx.model import ONNX_SUFFIX
from hexenv import Policy, checks, imports, make_policy
from hexenv.policies.grammar import Spec, last_part, public_name
from hexenv.policies.protocol import as_policy, close_all, has, name_of
from hexenv.policies.specs import MODEL_POLICY, check_received, names_a_file
from hexenv.records.matches import without_folders

# What a saved spec has in place of an absolute path's folders: the result's own, or none at all.
_HERE, _ELSEWHERE = "{here}/", "{elsewhere}/"


@dataclass(frozen=True)
class Player:
    """A bot as a result knows it.

    Attributes:
        name: What anyone may see. It names no folder.
        spec: Rebuilds it, with a run folder's checkpoint named. None for an object or a function.
        sha256: Of its network, its file of code or its program, if it has one.
    """

    name: str
    spec: str | None
    sha256: str | None = None

    def to_dict(self, folder: Path) -> dict[str, Any]:
        """For a file in `folder`. The spec has no absolute path."""
        spec = self.spec and str(Spec.parse(self.spec).with_paths(lambda to: _way_to(to, folder)))
        return {"name": self.name, "spec": spec, "sha256": self.sha256}

    def repeatable(self, argument: str) -> Self:
        """Itself, if its spec is safe and still the same bot. If not, the user has `argument`."""
        if self.spec is None:
            fault = f"the result has no spec for {self.name}"
        elif _ELSEWHERE in self.spec:
            fault = f"the result does not say which folder holds {self.name}"
        else:
            file = _file_of(self.spec)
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
    """Bots and their policies.

    A bot may be a `Player`, which keeps its name. A run folder stands for its newest checkpoint,
    or for the one that it had among `earlier`. The end of a `with` block closes the policies, and
    the next block has new ones for the specs among those.
    """

    def __init__(self, bots: Sequence[Any], seed: int, earlier: Sequence[Player] = ()) -> None:
        names, specs = names_of(bots), {player.name: player.spec for player in earlier}
        bots = [bot.spec if isinstance(bot, Player) else bot for bot in bots]
        self._bots = [
            _pinned(bot, specs.get(name)) if _is_spec(bot) else bot
            for name, bot in zip(names, bots, strict=True)
        ]
        self._seed, self._is_closed = seed, False
        self.policies = [_policy(bot, seed) for bot in self._bots]
        self.players = [
            Player(name, _spec(bot), _sha256(bot))
            for name, bot in zip(names, self._bots, strict=True)
        ]

    def __enter__(self) -> Self:
        if self._is_closed:
            self.policies = [
                _policy(bot, self._seed) if has(policy, "close") else policy
                for bot, policy in zip(self._bots, self.policies, strict=True)
            ]
            self._is_closed = False
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        close_all(self.policies)

    @property
    def movable(self) -> list[Bot]:
        """The bots with a PyTorch network, whose specs leave it to the match where that runs."""
        pairs = zip(self.players, self.policies, strict=True)
        return [bot for player, bot in pairs if _can_move(bot) and _leaves_device(player.spec)]

    @property
    def names_a_gpu(self) -> bool:
        """Whether a bot has chosen one itself."""
        return any(_can_move(policy) and policy._device != CPU for policy in self.policies)

    def move_to(self, device: str) -> Self:
        """In the process that plays, which is the one that must have the device."""
        for bot in self.movable:
            bot._move_to(checked_device(device))
        return self

    def pickled(self) -> bytes:
        """For a worker, with any code that it could not import. Loading builds the bots anew."""
        buffer = io.BytesIO()
        pickler = _Pickler(buffer)
        try:
            pickler.dump(self)
        except Exception as error:
            raise TypeError(
                f"a bot cannot be copied to a worker process ({error}): "
                "name it by a spec such as file.py:name, or use workers=1"
            ) from error
        finally:
            for module in pickler.sent_whole:
                cloudpickle.unregister_pickle_by_value(module)
        return buffer.getvalue()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens a model's file itself, unless it may not know the network's code."""
        pairs = zip(self._bots, self.policies, strict=True)
        bots = [policy if _names_own_network(bot, policy) else bot for bot, policy in pairs]
        return _copy, (_Imports(), bots, self._seed, self.players)


def names_of(bots: Sequence[Any]) -> list[str]:
    return _numbered_if_alike([bot.name if isinstance(bot, Player) else _name(bot) for bot in bots])


def players_from(saved: Sequence[dict[str, Any]], folder: Path) -> list[Player]:
    """Those of a file in `folder`. In the first files, a name is its whole spec."""
    if not all(isinstance(each["name"], str) for each in saved):
        raise TypeError("each player's name must be text")
    names = _numbered_if_alike([_public(each["name"], each["spec"]) for each in saved])
    specs = [each["spec"] and _located(each["spec"], folder) for each in saved]
    return list(map(Player, names, specs, (each.get("sha256") for each in saved)))


def _located(spec: str, folder: Path) -> str:
    """Part by part, since a folder may need quoting in an engine's command."""
    if _HERE not in spec:
        return spec
    return str(Spec.parse(spec).with_paths(lambda path: path.replace(_HERE, f"{folder}{os.sep}")))


def _name(bot: Any) -> str:
    return public_name(bot) if _is_spec(bot) else without_folders(name_of(bot))


def _public(name: str, spec: str | None) -> str:
    if spec is None:
        return without_folders(name)
    return public_name(spec) + name.removeprefix(spec) if name.startswith(spec) else name


def _numbered_if_alike(names: list[str]) -> list[str]:
    uses = Counter(names)
    return [f"{name} #{n}" if uses[name] > 1 else name for n, name in enumerate(names, 1)]


def _is_spec(bot: Any) -> bool:
    return isinstance(bot, str | os.PathLike)


def _leaves_device(text: str | None) -> bool:
    """Code makes its bot as it wants it."""
    spec = Spec.parse(text) if text else None
    return spec is not None and not spec.code and "device" not in spec.options


def _can_move(policy: Any) -> TypeGuard[Bot]:
    return isinstance(policy, Bot) and policy._can_use_gpu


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
    if not _is_spec(bot):
        return bot._sha256 if isinstance(bot, Bot) else None
    if (file := _file_of(bot)) is None or not file.is_file():
        return None
    spec = Spec.parse(bot)
    if spec.code or spec.command or file.suffix.lower() in (ONNX_SUFFIX, SB3_SUFFIX):
        return hashlib.sha256(file.read_bytes()).hexdigest()
    return load_checkpoint(file)._sha256


def _file_of(text: StrPath) -> Path | None:
    """The model, the run folder the imported code, or a program that is named by its path."""
    spec = Spec.parse(text)
    if spec.command and last_part(program := spec.command[0]) != program:
        return checks.path("a spec", program)
    if spec.source == MODEL_POLICY:
        model = spec.options.get("model", "none")
        return CHAMPION if model.lower() == "none" else path_of(model)
    if code := spec.code:
        place = code[0]
        file = place if place.endswith(".py") else getattr(sys.modules.get(place), "__file__", None)
        return checks.path("a spec", file) if file and place != "__main__" else None
    return checks.path("a spec", spec.source) if names_a_file(spec) else None


def _pinned(text: StrPath, earlier: str | None) -> StrPath:
    """The spec, with a checkpoint in place of a run folder, which may gain others meanwhile.

    That is its newest, or else the one in the `earlier` spec of a match that resumes.
    """
    if Spec.parse(text).command or (run := _file_of(text)) is None or not run.is_dir():
        return text
    spec, checkpoint = Spec.parse(text), load_checkpoint(run).path
    assert checkpoint is not None
    if earlier and (played := _file_of(earlier)) and played.suffix == checkpoint.suffix:
        checkpoint = checkpoint.with_name(played.name)
    if "model" in spec.options:
        return str(replace(spec, options=spec.options | {"model": os.fspath(checkpoint)}))
    return str(replace(spec, source=os.fspath(checkpoint)))


def _way_to(path: str, folder: Path) -> str:
    """None is given that would show the machine's layout, or the user's name."""
    if not Path(path).is_absolute():
        return path
    file = Path(path).parent.resolve() / Path(path).name
    shared = next((each for each in (folder, *folder.parents) if file.is_relative_to(each)), None)
    if shared is None or shared in Path.home().resolve().parents:
        return _ELSEWHERE + last_part(path)
    return _HERE + Path(os.path.relpath(file, folder)).as_posix()


def _names_own_network(bot: Any, policy: Any) -> bool:
    is_own = isinstance(policy, Bot) and not isinstance(policy._source, Checkpoint | None)
    return is_own and _is_spec(bot) and not Spec.parse(bot).code and _file_of(bot) is not None


def _copy(_: None, bots: list[Any], seed: int, players: list[Player]) -> Lineup:
    lineup = Lineup(bots, seed)
    for here, there in zip(lineup.players, players, strict=True):
        if here.sha256 != there.sha256:
            raise ValueError(f"its copy of {there.name} is not the one that the match began with")
    lineup.players = players  # A bot that came as an object has its spec only there.
    return lineup


class _Imports:
    """Unpickling this repeats the command's `--import`s."""

    def __reduce__(self) -> tuple[Any, ...]:
        return imports.bring_in, tuple(imports.requested())


class _Pickler(cloudpickle.Pickler):
    """Treats modules that were loaded straight from a file as cloudpickle treats `__main__`."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sent_whole: list[ModuleType] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and _needs_sending(value.__module__):
            self.sent_whole.append(sys.modules[value.__module__])
            cloudpickle.register_pickle_by_value(self.sent_whole[-1])
        return super().reducer_override(value)


def _needs_sending(module: str) -> bool:
    return (
        hasattr(sys.modules.get(module), "__file__")
        and module not in cloudpickle.list_registry_pickle_by_value()
        and not any(finder.find_spec(module.partition(".")[0], None) for finder in sys.meta_path)
    )
