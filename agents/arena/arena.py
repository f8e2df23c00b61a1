"""`Arena`, a match between two bots, and `round_robin` among more."""

from collections.abc import Sequence
from typing import Any, Self

from agents.arena.contest import Contest
from agents.arena.result import ArenaResult
from agents.arena.settings import DEFAULT_GAMES, DEFAULT_MAX_STONES
from agents.arena.tournament import RoundRobinResult
from agents.checkpoints import StrPath
from hexenv.checks import quote


class Arena:
    """A match in which each opening is played from both seats.

    Args:
        bot1, bot2: Specs, policies, or functions of the game.
        num_games: An odd number leaves the last opening with one game.
        seed: Fixes the openings and the bots' choices. By default it is drawn, and reported.
        workers: How many processes play, each with its own copy of the bots. By default this one
            alone, or with `ray`, one for each CPU.
        ray: Play on Ray: `"local"`, `"auto"`, or the `"HOST:PORT"` of a cluster's head.
        openings: Games, records or move lists, or a file of games, used in turn. By default,
            fair ones of five stones.
        max_stones: A game that reaches this many stones is a draw.
        time_limit: A bot that takes more seconds than this for a turn forfeits the game.
        sprt: Two Elo differences, such as `(0, 50)`. The match stops as soon as a sequential
            test can choose between them.
        out: The file to which each game is saved as it ends.
        resume: Go on with the match in `out`, if there is one.
    """

    def __init__(
        self,
        bot1: Any,
        bot2: Any,
        num_games: int = DEFAULT_GAMES,
        *,
        seed: int | None = None,
        workers: int | None = None,
        ray: str | None = None,
        openings: Any = None,
        max_stones: int | None = DEFAULT_MAX_STONES,
        time_limit: float | None = None,
        sprt: tuple[float, float] | None = None,
        out: StrPath | None = None,
        resume: bool = False,
    ) -> None:
        options = _options(num_games, seed, max_stones, time_limit, openings) | {"sprt": sprt}
        self._contest = Contest(
            [bot1, bot2], options, workers=workers, ray=ray, out=out, resume=resume
        )

    @classmethod
    def from_result(
        cls,
        result: ArenaResult,
        bot1: Any = None,
        bot2: Any = None,
        *,
        workers: int | None = None,
        ray: str | None = None,
    ) -> Self:
        """The arena that repeats `result`, with its own bots unless others are given.

        Raises:
            ValueError: A bot's file is gone or has changed, or the result names code that the
                program has not imported.
        """
        first, second = result._players
        return cls(
            first.repeatable("bot1") if bot1 is None else bot1,
            second.repeatable("bot2") if bot2 is None else bot2,
            workers=workers,
            ray=ray,
            **vars(result._settings),
        )

    def play(self, verbose: bool = True) -> ArenaResult:
        """Play the match. Ctrl-C ends it early, and the result is then marked `interrupted`.

        Args:
            verbose: Whether to show progress, and print the result.

        Raises:
            BrokenBotError: A bot raised an exception in each of its first games.
            WorkerError: A worker process died. The error's `result` has the finished games.
        """
        return _played(self._contest, verbose)


def round_robin(
    bots: Sequence[Any],
    num_games: int = DEFAULT_GAMES,
    *,
    seed: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    openings: Any = None,
    max_stones: int | None = DEFAULT_MAX_STONES,
    time_limit: float | None = None,
    out: StrPath | None = None,
    resume: bool = False,
    verbose: bool = True,
) -> RoundRobinResult:
    """Play `num_games` between every two of `bots`, always on the same openings.

    The options, Ctrl-C and the errors are as for `Arena`.
    """
    if isinstance(bots, str) or not isinstance(bots, Sequence):
        raise TypeError(f"bots must be a list, not {quote(bots)}")
    if len(bots) < 2:
        raise ValueError(f"a round robin needs at least two bots, not {len(bots)}")
    options = _options(num_games, seed, max_stones, time_limit, openings)
    contest = Contest(
        bots, options, is_round_robin=True, workers=workers, ray=ray, out=out, resume=resume
    )
    return _played(contest, verbose)


def _options(
    num_games: int, seed: Any, max_stones: Any, time_limit: Any, openings: Any
) -> dict[str, Any]:
    """A seed and openings that would be drawn are left out, so that a resumed match has its own."""
    drawn = {"seed": seed, "openings": openings}
    given = {name: value for name, value in drawn.items() if value is not None}
    return {"num_games": num_games, "max_stones": max_stones, "time_limit": time_limit, **given}


def _played(contest: Contest, verbose: bool) -> Any:
    result = contest.play(verbose)
    if verbose:
        print(result)
    return result
