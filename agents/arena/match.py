"""The one match runner: schedules the games, collects them, and knows when to stop."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import closing

from agents.arena.pairing import group_of, identity, seat_of
from agents.arena.players import Player
from agents.arena.referee import GameTask, PlayedGame
from agents.arena.result import ArenaResult
from agents.arena.runners import Runner, WorkerError
from agents.arena.seeding import derived_seeds
from agents.arena.sequential import SequentialTest
from agents.arena.settings import GAMES_PER_PAIR, Settings
from hexenv.records.site import NAME_KEYS


def run_match(
    runner: Runner,
    settings: Settings,
    bots: tuple[int, int] = (0, 1),
    on_game: Callable[[PlayedGame], None] | None = None,
) -> ArenaResult:
    """Play a match between two of the runner's bots. Ctrl-C ends it with the games it has."""
    settings = settings.with_openings()
    ledger = _Ledger((runner.players[bots[0]], runner.players[bots[1]]), settings)
    try:
        with closing(runner.play(_schedule(settings, bots))) as games:
            for game in games:
                ledger.add(game)
                if on_game:
                    on_game(game)
                if ledger.verdict:
                    break
    except KeyboardInterrupt:
        return ledger.result(interrupted=True)
    except WorkerError as error:
        error.result = ledger.result(interrupted=True)
        raise
    return ledger.result(interrupted=False)


def _schedule(settings: Settings, bots: tuple[int, int]) -> Iterator[GameTask]:
    for index in range(settings.num_games):
        global_seed, seed_0, seed_1 = derived_seeds(settings.seed, index, 3)
        yield GameTask(
            index,
            (bots[seat_of(0, index)], bots[seat_of(1, index)]),
            (seed_0, seed_1),
            global_seed,
            settings.openings[index // GAMES_PER_PAIR % len(settings.openings)],
            settings.time_limit,
        )


class _Ledger:
    """The finished games. The sequential test sees them in order, however they arrive."""

    def __init__(self, players: tuple[Player, Player], settings: Settings) -> None:
        self.verdict: str | None = None
        self._players, self._settings = players, settings
        self._games: dict[int, PlayedGame] = {}
        self._test = SequentialTest(*settings.sprt) if settings.sprt else None
        self._tested = 0
        self._seen: set[Hashable] = set()

    def add(self, game: PlayedGame) -> None:
        game.record.metadata["game"] = game.index + 1
        for side, player in enumerate(self._players):
            game.record.metadata[NAME_KEYS[seat_of(side, game.index)]] = player.name
        self._games[game.index] = game
        while self._test and not self.verdict and (pair := self._next_pair()):
            self._tested += GAMES_PER_PAIR
            key = tuple(identity(game.record) for game in pair)
            if key not in self._seen:
                self._seen.add(key)
                self.verdict = self._test.add(group_of(pair))

    def result(self, interrupted: bool) -> ArenaResult:
        indices = range(self._tested) if self.verdict else sorted(self._games)
        games = [self._games[index] for index in indices]
        return ArenaResult(self._players, self._settings, games, self.verdict, interrupted)

    def _next_pair(self) -> list[PlayedGame]:
        indices = range(self._tested, self._tested + GAMES_PER_PAIR)
        is_complete = all(index in self._games for index in indices)
        return [self._games[index] for index in indices] if is_complete else []
