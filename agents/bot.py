"""`Bot`, which plays by a search or as a baseline."""

import hashlib
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from agents.checkpoints import Checkpoint, StrPath, save_checkpoint
from agents.ensemble import Ensemble
from agents.ensemble.player import EnsemblePlayer
from agents.levels import Strength, level_of, strength_at
from agents.loading import (
    AUTO,
    CHAMPION,
    CPU,
    can_use_gpu,
    checked_device,
    load_model,
    load_net,
    make_evaluator,
    portable,
)
from agents.mcts import Analysis
from agents.mcts.player import DEFAULT_SOLVER_NODES, TreePlayer
from agents.nets.registry import is_torch_module
from agents.onnx.model import OnnxModel
from hexenv import GameBatch, HexGame, IllegalMoveError, Policy, checks
from hexenv.checks import Cell
from hexenv.game import checked_game
from hexenv.policies import protocol
from hexenv.policies.alphabeta import DEFAULT_DEPTH, AlphaBeta
from hexenv.policies.baselines import Heuristic, Random
from hexenv.search.alphabeta import MOST_DEPTH

DEFAULT_SIMS = 200
STATE_VERSION = 2  # of a pickle
_TRUE_OF_LEVELS = [("search", "mcts"), ("threads", 1), ("device", CPU)]


class Default(int):
    """An argument's default, which a level can tell from the same number when it is given."""


SIMS_UNSET = Default(DEFAULT_SIMS)


class Bot:
    """A policy that searches.

    Args:
        net: A network, a checkpoint, an `Ensemble`, an `Evaluator`, or a NumPy function from
            observations `(B, 7, 19, 19)` to `(logits, value)`. A network's weights are copied.
            With `None`, the heuristic's scores guide the search.
        search: `"mcts"`, or `"alphabeta"`, which uses no network.
        sims: Simulations for each stone.
        depth: Stones that alpha-beta looks ahead.
        time: Seconds for a whole turn, in place of `sims` or `depth`.
        temperature: 0 plays the best move. More draws it by visits to the power 1 / temperature.
        solver_nodes: The solver's budget at each leaf. 0 turns every use of the solver off.
        seed: Fixes all choices of a bot that has one thread and is not timed.
        threads: How many share each tree search.
        device: Where a PyTorch network runs: `"cpu"`, `"cuda"`, `"cuda:N"`, `"mps"`, or `"auto"`
            for the best that the machine has. Line networks and ONNX models run on the CPU.
    """

    _policy: Policy
    _net: Any = None  # what `save` writes and the repr describes
    _source: Any = None  # what a pickle makes the search from
    _device = CPU

    def __init__(
        self,
        net: Any = None,
        search: str = "mcts",
        sims: int = DEFAULT_SIMS,
        depth: int = DEFAULT_DEPTH,
        time: float | None = None,
        temperature: float = 0.0,
        solver_nodes: int = DEFAULT_SOLVER_NODES,
        seed: int | None = None,
        threads: int = 1,
        device: str = CPU,
    ) -> None:
        checks.integer("depth", depth, 1, MOST_DEPTH)
        self._device = checked_device(device)
        if checks.one_of("search", search, ("mcts", "alphabeta")) == "mcts":
            manner = {"temperature": temperature, "solver_nodes": solver_nodes, "threads": threads}
            self._search_with(self._take(net), seed, sims=sims, time=time, **manner)
        elif temperature or solver_nodes != DEFAULT_SOLVER_NODES or threads != 1:
            raise ValueError("temperature, solver_nodes and threads are options of search='mcts'")
        else:
            self._net, self._policy = _snapshot(net), AlphaBeta(None if time else depth, time, seed)
        if self._device != CPU and not self._can_use_gpu:
            if self._device != AUTO:
                warnings.warn(f"{self!r} runs on the CPU, so device has no effect", stacklevel=2)
            self._device = CPU

    @classmethod
    def random(cls, *, seed: int | None = None) -> Self:
        """Draws evenly from the game's `candidate_moves()`."""
        return cls._playing(Random(seed))

    @classmethod
    def heuristic(cls, epsilon: float = 0.0, *, seed: int | None = None) -> Self:
        """Wins, blocks or takes the best-scored cell; with chance `epsilon`, a random one."""
        return cls._playing(Heuristic(epsilon, seed))

    @classmethod
    def alphabeta(
        cls, depth: int | None = None, time: float | None = None, *, seed: int | None = None
    ) -> Self:
        """Searches `depth` stones ahead, or for `time` seconds a turn."""
        return cls._playing(AlphaBeta(depth, time, seed))

    @classmethod
    def load(cls, path: StrPath, sims: int = DEFAULT_SIMS, **options: Any) -> Self:
        """The bot of a shipped name, a checkpoint, a run folder's newest, or an `.onnx` file.

        `options` are those of `Bot`.
        """
        return cls(load_net(path), sims=sims, **options)

    @classmethod
    def orca(
        cls,
        path: StrPath | None = None,
        sims: int = SIMS_UNSET,
        *,
        level: int | None = None,
        elo: float | None = None,
        **options: Any,
    ) -> Self:
        """The same as `Orca.load`."""
        if level is not None:
            kind, strength, options = "a level", level_of(level).strength, options | {"elo": elo}
        elif elo is not None:
            kind, strength = "an elo", strength_at(elo)
        else:
            return cls.load(CHAMPION if path is None else path, sims, **options)
        seed, fixed = options.pop("seed", None), {"model": path, "sims": sims, **options}
        for name, value in fixed.items():
            if not (isinstance(value, Default | None) or (name, value) in _TRUE_OF_LEVELS):
                raise ValueError(f"{kind} sets everything but the seed, so it takes no {name}")
        return cls._weakened(load_model(CHAMPION), strength, seed)

    def best_move(self, game: HexGame) -> Cell:
        """The cell for the next stone. The game is left as it was."""
        return self._policy.best_move(game)

    def policy(self, game: HexGame) -> dict[Cell, float]:
        """The probability that the search gives each cell. Other bots give all to their move."""
        if not isinstance(self._policy, TreePlayer):
            return {self.best_move(game): 1.0}
        return self._policy.search(game).shares()

    def move_and_policy(self, game: HexGame) -> tuple[Cell, dict[Cell, float] | None]:
        """`best_move` and `policy` from one search. Without a tree search, the policy is `None`."""
        if not isinstance(self._policy, TreePlayer):
            return self.best_move(game), None
        return self._policy.move_and_policy(game)

    def analyze(self, game: HexGame) -> Analysis:
        """The search that the bot would make for the next stone. It leaves the bot as it was."""
        if not isinstance(self._policy, TreePlayer):
            hint = "use a bot with search='mcts', or game.search() for alpha-beta's line"
            raise TypeError(f"{self!r} has no tree search to analyze with: {hint}")
        if checked_game(game).is_over:
            raise IllegalMoveError("there is nothing to analyze: the game is over")
        return self._policy.analyze(game)

    def evaluate(self, game: HexGame) -> float:
        """The search's value of the game for the player to move, from -1 to 1."""
        if not isinstance(self._policy, TreePlayer | AlphaBeta):
            raise TypeError(f"{self!r} does not search, so it has no value to give")
        if checked_game(game).is_over:
            return {None: 0.0, game.current_player: 1.0}.get(game.winner, -1.0)
        return self._policy.search(game).value

    def save(self, path: StrPath) -> None:
        """Write the bot's network as a checkpoint."""
        if not isinstance(self._net, Checkpoint):
            hint = "one of your own needs a name: make it with create_network"
            raise TypeError(f"{self!r} has no network that a checkpoint can hold ({hint})")
        save_checkpoint(path, self._net)

    def reset(self, seed: int | None = None) -> None:
        """Begin a new game. The same seed gives the same choices, unless the bot is timed."""
        protocol.reset(self._policy, seed)

    def set_time(self, seconds: float | None) -> None:
        """Take `seconds` for each turn from now on. `None` restores the bot's own setting."""
        protocol.tell(self._policy, "set_time", seconds)

    def set_clock(self, remaining: float, increment: float) -> None:
        """Play on a game clock until `reset`: `remaining` seconds, and `increment` more a turn."""
        protocol.turn_seconds(remaining, increment)
        protocol.tell(self._policy, "set_clock", remaining, increment)

    def stop(self) -> None:
        """From another thread: end the search under way, which then gives its best move so far."""
        protocol.tell(self._policy, "stop")

    @property
    def board_radius(self) -> int | None:
        """That of the board which its network was trained on, if it is bounded. It plays on any."""
        return getattr(self._net or self._source, "board_radius", None)

    @property
    def best_moves_in_batch(self) -> Callable[[GameBatch, Any], np.ndarray] | None:
        """The batched search that environments call, if this bot has one."""
        return self._policy.batched if isinstance(self._policy, TreePlayer) else None

    def __getstate__(self) -> dict[str, Any]:
        """A search is pickled as plain data, so that its inside is free to change."""
        if not isinstance(player := vars(self).get("_policy"), TreePlayer):
            return vars(self)
        return vars(self) | {"_policy": {"version": STATE_VERSION, **player.to_plain()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        search = state.get("_policy")
        if isinstance(search, TreePlayer):  # Release 1 pickled all of it.
            self._source = self._net if isinstance(self._net, Ensemble) else search.evaluator
            search = search.to_plain()
        if isinstance(search, dict):
            if search.get("version", 1) > STATE_VERSION:
                raise ValueError("this bot was pickled by a newer hexenv: upgrade to load it")
            try:
                checked_device(self._device)
            except ValueError as error:
                warnings.warn(f"{error}, so this bot plays on the CPU", stacklevel=2)
                self._device = CPU
            self._search_with(self._source, None, **search["settings"]).load_plain(search)

    def __repr__(self) -> str:
        if self._net is not None and isinstance(self._policy, TreePlayer):
            return f"Bot({self._policy!r}, {_described(self._net)})"
        return f"Bot({self._policy!r})"

    @classmethod
    def _playing(cls, policy: Policy) -> Self:
        bot = object.__new__(cls)
        bot._policy = policy
        return bot

    @classmethod
    def _weakened(cls, net: Any, strength: Strength, seed: int | None = None) -> Self:
        bot = object.__new__(cls)
        settings = {name: value for name, value in strength._asdict().items() if name != "elo"}
        bot._search_with(bot._take(net), seed, time=None, is_level=True, **settings)
        return bot

    def _take(self, net: Any) -> Any:
        """Set `_net`, and give the search's source. As checkpoints, they share their weights."""
        source = portable(net)
        self._net = _snapshot(source if isinstance(source, Checkpoint) else net)
        return source

    def _search_with(self, source: Any, seed: int | None, **settings: Any) -> TreePlayer:
        if isinstance(source, Ensemble):
            members = source if self._device == CPU else source._on(self._device)
            player: TreePlayer = EnsemblePlayer(members, seed, **settings)
        else:
            player = TreePlayer(make_evaluator(source, self._device), seed=seed, **settings)
        self._source, self._policy = source, player
        return player

    def _move_to(self, device: str) -> None:
        if device != self._device:
            self.__setstate__(self.__getstate__() | {"_device": device})

    @property
    def _can_use_gpu(self) -> bool:
        nets = self._source._nets if isinstance(self._source, Ensemble) else [self._source]
        return any(map(can_use_gpu, nets))

    @property
    def _sha256(self) -> str | None:
        """Of its network, if a file could hold that."""
        if isinstance(self._net, OnnxModel):
            return hashlib.sha256(self._net.data).hexdigest()
        return self._net._sha256 if isinstance(self._net, Checkpoint) else None

    @property
    def _spec(self) -> str | None:
        """A spec that makes the same bot, if there is one."""
        return None if isinstance(self._policy, TreePlayer) else repr(self._policy)


def _snapshot(net: Any) -> Checkpoint | OnnxModel | Ensemble | None:
    """What the bot's repr describes, and what `save` writes if it is a checkpoint."""
    if isinstance(net, OnnxModel | Ensemble):
        return net
    if isinstance(net, Checkpoint):
        return replace(net, extra={}, path=None)
    is_named = is_torch_module(net) and hasattr(net, "architecture")
    return Checkpoint.from_network(net) if is_named else None


def _described(net: Checkpoint | OnnxModel | Ensemble) -> str:
    if isinstance(net, Ensemble):
        return repr(net)
    return f"{net._parameters if isinstance(net, Checkpoint) else net.params:,} params"
