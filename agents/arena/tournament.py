"""Matches and round robins from start to end: their options, their file and their progress."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from agents.arena.match import Matches
from agents.arena.players import Lineup, names_of
from agents.arena.progress import progress
from agents.arena.referee import PlayedGame
from agents.arena.result import ArenaResult, append_game
from agents.arena.settings import DEFAULT_GAMES, DEFAULT_MAX_STONES, Pairing, Settings
from agents.arena.standings import Result, RoundRobinResult, load_result, matches_in
from agents.arena.workers import MOST_WORKERS, WorkerError, runner_for
from agents.checkpoints import StrPath
from agents.cluster.address import checked_address
from agents.loading import AUTO, CPU, checked_device
from hexenv import checks
from hexenv.atomic import check_writable, has_content, is_stream
from hexenv.checks import quote

_ON_RAY = (AUTO, CPU, "cuda")
_NOTHING_TO_MOVE = "device has no effect, as no spec leaves a PyTorch network's device open"
_CALLER = 3  # the stack level of whoever made the `Arena`


class Arena:
    """A match in which each opening is played from both seats.

    Args:
        bot1: A spec, a policy, or a function of the game.
        bot2: The same.
        num_games: An odd number leaves the last opening with one game.
        seed: Fixes the openings and the bots' choices. By default it is drawn, and reported.
        workers: How many processes play, each with its own copy of the bots. By default this one
            alone, or with `ray`, one for each CPU.
        ray: Play on Ray: `"local"`, `"auto"`, or the `"HOST:PORT"` of a cluster's head.
        device: Where the PyTorch networks run, of the specs that do not say. By default on the
            CPU, or with `ray`, on the cluster's GPUs if it has any.
        openings: Games, records or move lists, or a file of games, used in turn. By default,
            fair ones of five stones.
        max_stones: A game that reaches this many stones is a draw.
        board_radius: Play on a bounded board, which the openings must fit. A full one is a draw.
        time_limit: A bot that takes more seconds than this for a turn forfeits the game.
        clock: Each side's seconds for a game, and those that it gains after each turn, as
            `(10, 0.1)` or `"10+0.1"`. A bot whose time runs out forfeits the game.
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
        device: str | None = None,
        openings: Any = None,
        max_stones: int | None = DEFAULT_MAX_STONES,
        board_radius: int | None = None,
        time_limit: float | None = None,
        clock: tuple[float, float] | str | None = None,
        sprt: tuple[float, float] | None = None,
        out: StrPath | None = None,
        resume: bool = False,
    ) -> None:
        optional = {"seed": seed, "openings": openings, "board_radius": board_radius}
        options = _options(num_games, max_stones, time_limit, clock=clock, **optional)
        options["sprt"] = sprt
        self._tournament = Tournament(
            [bot1, bot2], options, workers=workers, ray=ray, device=device, out=out, resume=resume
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
        device: str | None = None,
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
            device=device,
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
        return _played(self._tournament, verbose)


def round_robin(
    bots: Sequence[Any],
    num_games: int = DEFAULT_GAMES,
    *,
    seed: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    device: str | None = None,
    openings: Any = None,
    max_stones: int | None = DEFAULT_MAX_STONES,
    board_radius: int | None = None,
    time_limit: float | None = None,
    clock: tuple[float, float] | str | None = None,
    gauntlet: bool = False,
    out: StrPath | None = None,
    resume: bool = False,
    verbose: bool = True,
) -> RoundRobinResult:
    """Play `num_games` between every two of `bots`, always on the same openings.

    With `gauntlet`, only the first plays each of the others. The other options, Ctrl-C and the
    errors are as for `Arena`.
    """
    if isinstance(bots, str) or not isinstance(bots, Sequence):
        raise TypeError(f"bots must be a list, not {quote(bots)}")
    if len(bots) < 2:
        raise ValueError(f"a round robin needs at least two bots, not {len(bots)}")
    optional = {"seed": seed, "openings": openings, "board_radius": board_radius}
    tournament = Tournament(
        bots,
        _options(num_games, max_stones, time_limit, clock=clock, **optional),
        is_round_robin=True,
        gauntlet=gauntlet,
        workers=workers,
        ray=ray,
        device=device,
        out=out,
        resume=resume,
    )
    return _played(tournament, verbose)


def _options(num_games: int, max_stones: Any, time_limit: Any, **optional: Any) -> dict[str, Any]:
    """What was not given is left out where it can be, so that a resumed match has its own."""
    given = {name: value for name, value in optional.items() if value is not None}
    return {"num_games": num_games, "max_stones": max_stones, "time_limit": time_limit, **given}


def _checked_device(device: str | None, ray: str | None) -> str | None:
    """Ray gives each worker its GPU, and this machine need not have one."""
    if device is None:
        return None
    return checks.one_of("with ray, device", device, _ON_RAY) if ray else checked_device(device)


class Tournament:
    """Matches between bots, which is what `Arena`, `round_robin` and the command play.

    Whatever would keep it from being played or saved is refused here, before any game.

    Args:
        options: For `Settings.checked`. Those that are absent come from a resumed file.
        is_round_robin: Whether the result is a table. Otherwise there must be two bots.
        gauntlet: Whether only the first bot's pairings are played. A resumed gauntlet stays one.
    """

    def __init__(
        self,
        bots: Sequence[Any],
        options: Mapping[str, Any],
        *,
        is_round_robin: bool = False,
        gauntlet: bool = False,
        workers: int | None = None,
        ray: str | None = None,
        device: str | None = None,
        out: StrPath | None = None,
        resume: bool = False,
    ) -> None:
        if workers is not None:
            workers = checks.integer("workers", workers, 1, MOST_WORKERS)
        self._workers, self._ray = workers, checked_address(ray)
        self._device = _checked_device(device, ray)
        self._is_round_robin, self._resume = is_round_robin, checks.flag("resume", resume)
        self._gauntlet = checks.flag("gauntlet", gauntlet)
        self._out = None if out is None else checks.path("out", out)
        if resume and out is None:
            raise ValueError("there is nothing to resume without the match's file: give --out")
        if self._out and isinstance(book := options.get("openings"), str | os.PathLike):
            check_writable(self._out, checks.path("openings", book))
        self._names = names_of(bots)
        earlier = self._earlier()
        self._settings = earlier[0]._settings if earlier else Settings.checked(**options)
        players = [player for match in earlier for player in match._players]
        self._lineup = Lineup(bots, self._settings.seed, players)
        if self._device not in (None, CPU, AUTO) and not self._lineup.movable:
            warnings.warn(_NOTHING_TO_MOVE, stacklevel=_CALLER)
        if earlier:
            self._check_same(earlier, options)
        self._matches = Matches(self._lineup.players, self._settings, earlier, self._gauntlet)
        self._is_begun = self._is_used = False

    @property
    def result(self) -> Result:
        """As far as `play` has come."""
        matches = self._matches.results()
        if not self._is_round_robin:
            return matches[0]
        return RoundRobinResult(self._names, matches, self._settings.seed, self._gauntlet)

    def play(self, show_progress: bool) -> Any:
        """Play and save, and give the `Result`. Ctrl-C ends it with the games that it has."""
        if self._is_used:  # A second call starts from the file as the first left it, or afresh.
            earlier = self._earlier()
            self._matches = Matches(self._lineup.players, self._settings, earlier, self._gauntlet)
        self._is_begun, self._is_used = False, True
        try:
            with suppress(KeyboardInterrupt):
                self._play(show_progress)
        except WorkerError as error:
            error.result = self._save()
            raise
        return self._save()

    def _play(self, show_progress: bool) -> None:
        with (
            runner_for(self._lineup, self._workers, self._ray, self._device) as runner,
            _progress(self._title, self._matches.results(), show_progress) as show,
        ):

            def on_game(pairing: Pairing, game: PlayedGame) -> None:
                self._save_game(pairing, game)
                show(game)

            self._matches.play(runner, on_game)

    @property
    def _title(self) -> str:
        if len(self._names) == 2:
            return " vs ".join(self._names)
        return "Gauntlet" if self._gauntlet else "Round robin"

    def _save(self) -> Result:
        result = self.result
        if self._out and any(match.total_games for match in matches_in(result)):
            result.save(self._out)
        return result

    def _save_game(self, pairing: Pairing, game: PlayedGame) -> None:
        if self._out is None or is_stream(self._out) or self._matches.is_in_doubt(pairing, game):
            return
        if self._is_begun:
            append_game(self._out, game, self._matches.pairings.index(pairing))
        else:
            self._save()
            self._is_begun = True

    def _earlier(self) -> list[ArenaResult]:
        """The matches to go on with. A file that holds other work is never replaced."""
        if self._out is None:
            return []
        check_writable(self._out)
        if not has_content(self._out):
            return []
        if (saved := load_result(self._out)) is None:
            raise ValueError(f"{self._out} is not a saved match, so it stays: choose another name")
        if not self._resume:
            if saved.interrupted:
                raise ValueError(
                    f"{self._out} holds an unfinished match: go on with --resume, or delete it"
                )
            return []
        if saved.names != self._names:
            raise self._refusal(f"its bots are {', '.join(saved.names)}")
        was_gauntlet = isinstance(saved, RoundRobinResult) and saved.gauntlet
        if self._gauntlet and not was_gauntlet:
            raise self._refusal("it is not a gauntlet. Leave that option out, or use a new file")
        self._gauntlet = was_gauntlet
        return matches_in(saved)

    def _check_same(self, earlier: list[ArenaResult], options: Mapping[str, Any]) -> None:
        played = [player for match in earlier if match.total_games for player in match._players]
        hashes = {player.name: player.sha256 for player in played}
        for player in self._lineup.players:
            if hashes.get(player.name) not in (None, player.sha256):
                raise self._refusal(f"{player.name} has changed since it began. Use a new file")
        had = vars(self._settings)
        for name, value in vars(Settings.checked(**had | dict(options))).items():
            if value != had[name]:
                held = "other openings" if name == "openings" else f"{name} {had[name]}"
                raise self._refusal(f"it has {held}. Leave that option out, or use a new file")

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(f"cannot resume {self._out}: {cause}")


def _played(tournament: Tournament, verbose: bool) -> Any:
    result = tournament.play(verbose)
    if verbose:
        print(result)
    return result


@contextmanager
def _progress(
    title: str, matches: Sequence[ArenaResult], shown: bool
) -> Iterator[Callable[[PlayedGame], None]]:
    """Gives the function to call with each further game."""
    total = sum(match._settings.num_games for match in matches)
    tally = Counter(game.winning_side for match in matches for game in match._played)

    def count(game: PlayedGame) -> None:
        tally[game.winning_side] += 1
        decided = f"won {tally[0]}, lost {tally[1]}, " if len(matches) == 1 else ""
        show(tally.total(), f"{decided}drawn {tally[None]}")

    with progress(title, total, shown) as show:
        yield count
