"""The policy protocol, and adapters that give other shapes of bot a `best_move`.

A subclass inherits its base's fast path, such as `best_moves`, and a wrapper's `__getattr__`
forwards it. Taking it would skip whatever they override, so `shortcut` decides.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from hexenv import checks, tensors
from hexenv.checks import Cell, quote
from hexenv.game import HexGame, IllegalMoveError, checked_game

_MOST_PLANS = 100_000  # more than any batch of games that waits for its second stones
_OPTIONAL_METHODS = ("set_time", "set_clock", "stop", "close")

_RESERVE_SECONDS = 0.1  # of a clock, for pauses that are not the search's doing
_TURNS_TO_GO = 20
_INCREMENT_SHARE = 0.75  # The rest keeps five increments on the clock, however long the game is.
_SHORTEST_TURN = 1e-4

_GRACE_SECONDS = 5.0  # Past its time, before a bot in another process counts as hung.
_UNTIMED_PATIENCE = 60.0

FORWARDED = math.inf


class Policy(Protocol):
    """Chooses one stone at a time, and leaves the game as it was.

    It may also have:

    - `best_moves(games)`, for a batch.
    - `reset(seed)`, for a new game.
    - `set_clock(remaining, increment)`, which tells it its seconds before each turn on a clock.
    - `set_time(seconds)`, the limit for each turn from then on. `None` restores its own setting.
    - `stop()`, which another thread calls to have the turn under way answered at once.
    - `close()`, for when the arena or an environment is done with it.
    """

    def best_move(self, game: HexGame) -> Cell: ...


def as_policy(bot: Any) -> Policy:
    """`bot` itself if it plays by `best_move`; else an adapter for `best_turn` or a function."""
    if isinstance(bot, type):
        raise TypeError(f"{bot.__name__} is a class: pass an instance of it as the policy")
    match _playing_method(bot):
        case "best_move":
            return bot
        case "best_turn":
            return _ByTurn(bot)
        case "__call__":
            return _ByFunction(bot)
    if hasattr(bot, "predict") and hasattr(bot, "save"):
        raise TypeError(
            f"{type(bot).__name__} seems to be a Stable-Baselines3 model: save it, "
            "and pass the path of its .zip"
        )
    raise TypeError(
        "a policy is a spec, a function of the game, or an object with best_move or best_turn, "
        f"not {quote(bot)}"
    )


def _playing_method(bot: Any) -> str | None:
    """The one that `bot` defines most nearly: a subclass's or a wrapper's own goes first."""
    names = [name for name in ("best_move", "best_turn") if callable(getattr(bot, name, None))]
    if not names:
        return "__call__" if callable(bot) else None
    nearest = min(names, key=lambda name: depth_of(bot, name))
    if callable(bot) and depth_of(bot, nearest) == FORWARDED:
        # A wrapper around a network is callable only because the network is.
        wrapped = getattr(getattr(bot, nearest), "__self__", bot)
        return nearest if callable(wrapped) else "__call__"
    return nearest


def name_of(bot: Any) -> str:
    """What to call `bot` in a message."""
    if hasattr(bot, "__name__"):
        return bot.__name__
    return type(bot).__name__ if type(bot).__repr__ is object.__repr__ else repr(bot)


def reset(policy: Any, seed: int | None) -> None:
    """Tell `policy` that a new game begins, if it wants to know."""
    tell(policy, "reset", seed)


def tell(policy: Any, method: str, *arguments: Any) -> None:
    """Call one of the optional methods, if `policy` has it."""
    if has(policy, method):
        getattr(policy, method)(*arguments)


def has(policy: Any, method: str) -> bool:
    return callable(getattr(policy, method, None))


def close_all(policies: Iterable[Any], but: Iterable[Any] = ()) -> None:
    """Close each bot once, unless it is among `but`. An error only warns, to lose no result."""
    seen = {id(_unadapted(policy)) for policy in but}
    for bot in map(_unadapted, policies):
        if id(bot) not in seen:
            seen.add(id(bot))
            try:
                tell(bot, "close")
            except Exception as error:
                warnings.warn(f"{name_of(bot)} failed to close: {error!r}", stacklevel=2)


def _unadapted(policy: Any) -> Any:
    return policy._bot if isinstance(policy, _Adapter) else policy


def turn_seconds(remaining: float, increment: float) -> float:
    """What to spend on a turn, with `remaining` on a clock that gains `increment` after it."""
    if checks.number("remaining", remaining) <= 0:
        raise ValueError(f"the clock has run out: {quote(remaining)} s remain")
    spare, increment = (
        max(remaining - _RESERVE_SECONDS, 0),
        checks.number("increment", increment, 0),
    )
    share = spare / _TURNS_TO_GO + _INCREMENT_SHARE * increment
    return min(max(share, _SHORTEST_TURN), remaining / 2)


class Timed:
    """`set_time` and `set_clock` for a policy. Its `reset` calls `_forget_clock`."""

    _time: float | None  # its own setting
    _given_time: float | None = None
    _clock_share: float | None = None
    _remaining: float | None = None

    def set_time(self, seconds: float | None) -> None:
        """Take `seconds` for each turn from now on. `None` restores the policy's own setting."""
        self._given_time = None if seconds is None else checks.positive("seconds", seconds)

    def set_clock(self, remaining: float, increment: float) -> None:
        """Take a share of this clock for a turn, or the policy's `time` if that is less."""
        self._clock_share, self._remaining = turn_seconds(remaining, increment), remaining

    def _forget_clock(self) -> None:
        self._clock_share = self._remaining = None

    @property
    def _seconds(self) -> float | None:
        """For the next turn."""
        return min(filter(None, (self._given_time or self._time, self._clock_share)), default=None)

    def _patience(self, seconds: float | None) -> float:
        """How long to wait for a bot in another process that was given `seconds`."""
        allowed = self._remaining or seconds
        return allowed + _GRACE_SECONDS if allowed else _UNTIMED_PATIENCE


def best_moves(policy: Policy, games: Sequence[HexGame]) -> list[Any]:
    """The policy's unchecked answer for each game, as one batch if it can take one."""
    batch = shortcut(policy, "best_moves", "best_move")
    if batch is None:
        return [policy.best_move(game) for game in games]
    answer = batch(games)
    if not hasattr(answer, "__len__") or len(answer) != len(games):
        raise ValueError(f"best_moves must give {len(games)} moves, and gave {quote(answer)}")
    return list(answer)


def in_play(game: Any) -> HexGame:
    """`game`, if a policy can move in it."""
    if checked_game(game).is_over:
        raise IllegalMoveError("there is no move to choose: the game is over")
    return game


class _Adapter:
    _method: str  # what the bot plays by

    def __init__(self, bot: Any) -> None:
        self._bot = bot
        self.best_moves = shortcut(bot, "best_moves", self._method)

    def reset(self, seed: int | None = None) -> None:
        reset(self._bot, seed)

    def __getattr__(self, name: str) -> Any:
        if name not in _OPTIONAL_METHODS:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self._bot, name)

    def __repr__(self) -> str:
        return name_of(self._bot)


class _ByFunction(_Adapter):
    _bot: Callable[[HexGame], Cell]
    _method = "__call__"

    def best_move(self, game: HexGame) -> Cell:
        try:
            return self._bot(game)
        except (TypeError, AttributeError) as error:
            if not tensors.is_module(self._bot):
                raise
            advice = "to play a network of observations, use hexenv.ObservationPolicy(net)"
            raise TypeError(f"{type(self._bot).__name__} failed on a HexGame: {advice}") from error


class _ByTurn(_Adapter):
    _method = "best_turn"

    def __init__(self, bot: Any) -> None:
        super().__init__(bot)
        self._turns = TurnKeeper()

    def reset(self, seed: int | None = None) -> None:
        self._turns = TurnKeeper()
        super().reset(seed)

    def best_move(self, game: HexGame) -> Cell:
        return self._turns.next_stone(game, self._bot.best_turn)


class TurnKeeper:
    """Asks for a whole turn once, and keeps its second stone for the position after the first."""

    def __init__(self) -> None:
        self._plans: dict[int, list[Any]] = {}  # Several games of a batch may share a position.

    def next_stone(self, game: HexGame, best_turn: Callable[[HexGame], Any]) -> Cell:
        planned = self._plans.get(game.zhash)
        if planned is not None:
            if len(planned) == 1:
                del self._plans[game.zhash]
            return planned.pop(0)
        turn = best_turn(game)
        if not hasattr(turn, "__len__") or not 1 <= len(turn) <= game.stones_left:
            raise ValueError(f"best_turn must give {game.stones_left} cells, not {quote(turn)}")
        first = checks.cell("a cell of best_turn", turn[0])
        if len(turn) > 1:
            self._plan(game.clone(), first, turn[1])
        return first

    def _plan(self, game: HexGame, first: Cell, second: Any) -> None:
        try:
            game.place(*first)
        except IllegalMoveError:
            return  # Whoever places the stone reports it.
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        if not game.is_over:
            self._plans.setdefault(game.zhash, []).append(second)


def shortcut(owner: Any, name: str, *methods: str) -> Any:
    """The attribute `name` of `owner`, if it may be used in place of `methods`; else `None`.

    It may unless it is forwarded, or one of the methods is defined nearer to `owner` than it is.
    """
    found = getattr(owner, name, None)
    if found is None or (depth := depth_of(owner, name)) == FORWARDED:
        return None
    return None if any(depth_of(owner, method) < depth for method in methods) else found


def depth_of(owner: Any, name: str) -> float:
    """0 for an attribute of `owner` itself, 1 for one of its class, and more for each base.

    `FORWARDED` for one that it lacks, or that belongs to something it wraps.
    """
    own = getattr(owner, "__dict__", {})
    if name in own:
        copied = getattr(own.get("__wrapped__"), "__dict__", {})  # by `functools.wraps`
        return FORWARDED if name in copied and copied[name] is own[name] else 0
    classes = enumerate(type(owner).__mro__, 1)
    return next((depth for depth, kind in classes if name in vars(kind)), FORWARDED)
