"""The one match runner: schedules the games, collects them, and knows when to stop."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from agents.arena.players import Player
from agents.arena.referee import ERROR, GameTask, PlayedGame
from agents.arena.result import ArenaResult, group_of, name_seats
from agents.arena.settings import GAMES_PER_PAIR, Pairing, Settings, pairings_of, seat_of
from agents.arena.statistics import SequentialTest
from agents.arena.workers import Runner
from hexenv.policies.engines.errors import IN_PLAY
from hexenv.records.matches import note_opening

FIRST_GAMES = 4  # A bot that raises in each of so many is broken.


class BrokenBotError(RuntimeError):
    """A bot raised in each of its first games. The error's note is the bot's traceback."""


class Matches:
    """A match between every two players, or in a `gauntlet` between the first and each other.

    They advance together, an opening at a time.
    `earlier` has the games that are already played, in the order of `pairings`.
    """

    def __init__(
        self,
        players: Sequence[Player],
        settings: Settings,
        earlier: Sequence[ArenaResult] = (),
        gauntlet: bool = False,
    ) -> None:
        self.pairings = pairings_of(len(players), gauntlet)
        self._players, self._settings = players, settings.with_openings()
        self._matches = {
            (first, second): _Match((players[first], players[second]), self._settings)
            for first, second in self.pairings
        }
        for match, result in zip(self._matches.values(), earlier, strict=False):
            for game in result._played:
                match.add(game)
        # The bots that have yet to get through a game, and the games in which each raised.
        self._errors: dict[int, list[PlayedGame]] = {bot: [] for bot in range(len(players))}
        self._unreviewed = self._order()
        self._next = next(self._unreviewed, None)
        self._review()

    def play(
        self, runner: Runner, on_game: Callable[[Pairing, PlayedGame], None] | None = None
    ) -> None:
        """Play what is missing. After an exception, `results` has the finished games."""
        for game in runner(self._schedule()):
            pairing = min(game.bots), max(game.bots)
            self._matches[pairing].add(game)
            self._review()
            self._refuse_broken_bots(FIRST_GAMES)
            if on_game:
                on_game(pairing, game)
            if self._matches[pairing].verdict:
                break
        self._refuse_broken_bots(1)

    def results(self) -> list[ArenaResult]:
        """Without the games that are in doubt, which a resumed match plays again."""
        return [
            match.result(partial(self.is_in_doubt, pairing))
            for pairing, match in self._matches.items()
        ]

    def is_in_doubt(self, pairing: Pairing, game: PlayedGame) -> bool:
        """Whether the game was forfeited by a bot that may yet prove to be broken."""
        seated = enumerate(_seated(pairing, game.index))
        return any(bot in self._errors and has_raised(game, seat) for seat, bot in seated)

    def _order(self) -> Iterator[tuple[Pairing, int]]:
        games = self._settings.num_games
        for start in range(0, games, GAMES_PER_PAIR):
            yield from product(self.pairings, range(start, min(start + GAMES_PER_PAIR, games)))

    def _schedule(self) -> Iterator[GameTask]:
        for pairing, index in self._order():
            if not self._matches[pairing].verdict and index not in self._matches[pairing].games:
                yield task_for(pairing, index, self._settings)

    def _review(self) -> None:
        """Look at the games in the schedule's order: from workers, failed ones arrive first."""
        while self._errors and self._next and max(map(len, self._errors.values())) < FIRST_GAMES:
            pairing, index = self._next
            if (game := self._matches[pairing].games.get(index)) is None:
                return
            for seat, bot in enumerate(_seated(pairing, index)):
                if bot in self._errors and has_raised(game, seat):
                    self._errors[bot].append(game)
                elif game.seconds[seat]:
                    self._errors.pop(bot, None)
            self._next = next(self._unreviewed, None)

    def _refuse_broken_bots(self, enough: int) -> None:
        for bot, games in self._errors.items():
            if len(games) >= enough:
                raise broken(self._players[bot], games)


def task_for(pairing: Pairing, index: int, settings: Settings) -> GameTask:
    seeds = np.random.SeedSequence(settings.seed, spawn_key=[index])
    global_seed, seed_0, seed_1 = seeds.generate_state(3).tolist()
    opening = settings.openings[index // GAMES_PER_PAIR % len(settings.openings)]
    seated, limit, clock = _seated(pairing, index), settings.time_limit, settings.clock
    return GameTask(index, seated, (seed_0, seed_1), global_seed, opening, limit, clock=clock)


def broken(player: Player, games: Sequence[PlayedGame]) -> BrokenBotError:
    """The error for a bot that raised in all these games."""
    which = f"each of its first {len(games)} games" if games[1:] else "its only game"
    error = BrokenBotError(f"{player.name} raised an error in {which}: {games[-1].cause}")
    error.add_note(games[-1].traceback)
    return error


def _seated(pairing: Pairing, index: int) -> tuple[int, int]:
    return pairing[seat_of(0, index)], pairing[seat_of(1, index)]


def has_raised(game: PlayedGame, seat: int) -> bool:
    """An engine that failed to start has. One that fails in play only forfeits."""
    notes = game.record.metadata
    is_error = notes["reason"] == ERROR and not notes["detail"].startswith(IN_PLAY)
    return is_error and game.record.winner != seat


class _Match:
    """A match's finished games. The sequential test sees them in order, however they arrive."""

    def __init__(self, players: tuple[Player, Player], settings: Settings) -> None:
        self.verdict: str | None = None
        self.games: dict[int, PlayedGame] = {}
        self._players, self._settings = players, settings
        self._test = SequentialTest(*settings.sprt) if settings.sprt else None
        self._tested = 0
        self._seen: set[Hashable] = set()

    def add(self, game: PlayedGame) -> None:
        game.record.metadata["game"] = game.index + 1
        name_seats(game, self._players)
        note_opening(game.record, self._settings.openings)
        self.games[game.index] = game
        while self._test and not self.verdict and (pair := self._next_pair()):
            self._tested += GAMES_PER_PAIR
            key = tuple(game.identity for game in pair)
            if key not in self._seen:
                self._seen.add(key)
                self.verdict = self._test.add(group_of(pair))

    def result(self, is_left_out: Callable[[PlayedGame], bool]) -> ArenaResult:
        indices = range(self._tested) if self.verdict else sorted(self.games)
        games = [self.games[index] for index in indices if not is_left_out(self.games[index])]
        interrupted = not self.verdict and len(games) < self._settings.num_games
        return ArenaResult(self._players, self._settings, games, self.verdict, interrupted)

    def _next_pair(self) -> list[PlayedGame]:
        indices = range(self._tested, self._tested + GAMES_PER_PAIR)
        is_complete = all(index in self.games for index in indices)
        return [self.games[index] for index in indices] if is_complete else []
