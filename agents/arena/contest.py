"""`Contest`: a match or a round robin from start to end, with its file and its progress."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from agents.arena import storage
from agents.arena.match import Matches, Pairing
from agents.arena.players import Lineup, names_of
from agents.arena.progress import progress
from agents.arena.referee import PlayedGame
from agents.arena.result import ArenaResult, game_line
from agents.arena.runners import WorkerError
from agents.arena.settings import Settings
from agents.arena.tournament import RoundRobinResult
from agents.arena.venue import checked_workers, runner_for
from agents.cluster.address import checked_address
from hexenv import checks
from hexenv.atomic import check_writable, has_content, is_stream

Result = ArenaResult | RoundRobinResult


def load_result(path: Path) -> Result | None:
    """The match or round robin in the file, or None if it holds neither."""
    if (kind := storage.kind_of(path)) is None:
        return None
    return (ArenaResult if kind == storage.MATCH else RoundRobinResult).load(path)


def matches_in(result: Result) -> list[ArenaResult]:
    return result.matches if isinstance(result, RoundRobinResult) else [result]


class Contest:
    """Whatever would keep it from being played or saved is refused here, before any game.

    Args:
        options: For `Settings.checked`. Those that are absent come from a resumed file.
        is_round_robin: Whether the result is a table. Otherwise there must be two bots.
    """

    def __init__(
        self,
        bots: Sequence[Any],
        options: Mapping[str, Any],
        *,
        is_round_robin: bool = False,
        workers: int | None = None,
        ray: str | None = None,
        out: storage.StrPath | None = None,
        resume: bool = False,
    ) -> None:
        self._workers, self._ray = checked_workers(workers), checked_address(ray)
        self._is_round_robin, self._resume = is_round_robin, checks.flag("resume", resume)
        self._out = None if out is None else checks.path("out", out)
        if resume and out is None:
            raise ValueError("there is nothing to resume without the match's file: give --out")
        if self._out and isinstance(book := options.get("openings"), str | os.PathLike):
            check_writable(self._out, checks.path("openings", book))
        earlier = self._earlier(names_of(bots))
        self._settings = earlier[0]._settings if earlier else Settings.checked(**options)
        players = [player for match in earlier for player in match._players]
        self._lineup = Lineup(bots, self._settings.seed, players)
        if earlier:
            self._check_same(earlier, options)
        self._matches = Matches(self._lineup.players, self._settings, earlier)
        self._is_begun = self._is_used = False

    @property
    def result(self) -> Result:
        """As far as `play` has come."""
        matches = self._matches.results()
        if not self._is_round_robin:
            return matches[0]
        return RoundRobinResult(self._names, matches, self._settings.seed)

    def play(self, show_progress: bool) -> Any:
        """Play and save, and give the `Result`. Ctrl-C ends it with the games that it has."""
        if self._is_used:  # A second call starts from the file as the first left it, or afresh.
            earlier = self._earlier(self._names)
            self._matches = Matches(self._lineup.players, self._settings, earlier)
        self._is_begun, self._is_used = False, True
        try:
            with suppress(KeyboardInterrupt):
                self._play(show_progress)
        except WorkerError as error:
            error.result = self._save()
            raise
        return self._save()

    @property
    def _names(self) -> list[str]:
        return [player.name for player in self._lineup.players]

    def _play(self, show_progress: bool) -> None:
        with (
            closing(runner_for(self._lineup, self._workers, self._ray)) as runner,
            progress(self._matches.results(), show_progress) as show,
        ):

            def on_game(pairing: Pairing, game: PlayedGame) -> None:
                self._save_game(pairing, game)
                show(game)

            self._matches.play(runner, on_game)

    def _save(self) -> Result:
        result = self.result
        if self._out and any(match.total_games for match in matches_in(result)):
            result.save(self._out)
        return result

    def _save_game(self, pairing: Pairing, game: PlayedGame) -> None:
        if self._out is None or is_stream(self._out) or self._matches.is_in_doubt(pairing, game):
            return
        if self._is_begun:
            storage.append(self._out, game_line(game, self._matches.pairings.index(pairing)))
        else:
            self._save()
            self._is_begun = True

    def _earlier(self, names: list[str]) -> list[ArenaResult]:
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
        if saved.names != names:
            raise self._refusal(f"its bots are {', '.join(saved.names)}")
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
