"""`Arena`: a match between two bots."""

from contextlib import closing
from typing import Any, Self

from agents.arena.match import run_match
from agents.arena.players import Lineup, Player
from agents.arena.progress import progress
from agents.arena.result import ArenaResult
from agents.arena.settings import DEFAULT_GAMES, DEFAULT_MAX_STONES, Settings
from agents.arena.venue import checked_workers, runner_for
from agents.cluster.address import checked_address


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
    ) -> None:
        self._settings = Settings.checked(num_games, seed, max_stones, time_limit, sprt, openings)
        self._workers, self._ray = checked_workers(workers), checked_address(ray)
        self._lineup = Lineup([bot1, bot2], self._settings.seed)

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

        A spec can import code: give both bots if the result comes from someone you do not trust.
        """
        first, second = result._players
        return cls(
            _spec_of(first, "bot1") if bot1 is None else bot1,
            _spec_of(second, "bot2") if bot2 is None else bot2,
            workers=workers,
            ray=ray,
            **vars(result._settings),
        )

    def play(self, verbose: bool = True) -> ArenaResult:
        """Play the match. Ctrl-C ends it early, and the result is then marked `interrupted`.

        Args:
            verbose: Whether to show progress, and print the result.

        Raises:
            WorkerError: A worker process died. The error's `result` has the finished games.
        """
        result = play_match(self._lineup, self._settings, self._workers, verbose, self._ray)
        if verbose:
            print(result)
        return result


def play_match(
    lineup: Lineup,
    settings: Settings,
    workers: int | None,
    show_progress: bool,
    ray: str | None = None,
) -> ArenaResult:
    first, second = lineup.players
    with (
        closing(runner_for(lineup, workers, ray)) as runner,
        progress(first, second, settings.num_games, show_progress) as on_game,
    ):
        return run_match(runner, settings, on_game=on_game)


def _spec_of(player: Player, argument: str) -> str:
    if player.spec is None:
        raise ValueError(f"the result has no spec for {player.name}: pass that bot as {argument}")
    return player.spec
