"""Making a dataset from start to end: its options, its journal, its progress and its file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from agents.arena.players import Lineup, Player
from agents.arena.progress import progress
from agents.arena.workers import Runner, runner_for
from agents.dataset import games, npz
from agents.dataset.journal import Journal
from agents.dataset.rows import Layout, Rows, Source, Tally, rows_of
from hexenv import Record, checks, save_games
from hexenv.atomic import check_writable, has_content, is_stream
from hexenv.records.saving import writer_for
from hexenv.view import checked_dtype, window_for

_OPTIONS = ("window", "dtype", *(field.name for field in fields(games.Settings)))
_MINARI_ID = re.compile(r"[-\w][-\w/]*-v\d+")


class Target(Protocol):
    """Where a dataset goes. With `has_random`, it has rows for the random stones too."""

    path: Path
    has_random: bool

    def write(self, source: Source, layout: Layout, about: dict[str, Any]) -> None: ...


def target_named(out: str) -> Target:
    if out.lower().endswith(npz.SUFFIX):
        return npz.NpzFile(checks.path("out", out))
    if not _MINARI_ID.fullmatch(out):
        raise ValueError(
            f"cannot tell what to write from the name {out!r}: "
            "give a file such as games.npz, or a Minari id such as hexenv/champion-v0"
        )
    from agents.dataset.minari import MinariFolder

    return MinariFolder(out)


class Job:
    """A dataset to make. Whatever would keep it from being written is refused here.

    Args:
        options: `window`, `dtype`, and those of `games.Settings.checked`. Those that are absent
            come from a resumed journal. The first two do not decide the games, so they may change.
        games_file: Where to save the games as records.
    """

    def __init__(
        self,
        spec: str,
        positions: int,
        target: Target,
        options: Mapping[str, Any],
        games_file: Path | None = None,
        resume: bool = False,
    ) -> None:
        self.target, self.journal, self.tally = target, Journal(target.path), Tally()
        self._positions, self._games_file = positions, games_file
        _check_new(target.path)
        earlier = self._earlier(resume)
        chosen = {name: earlier[name] for name in _OPTIONS if name in earlier} | dict(options)
        window, dtype = chosen.pop("window", None), checked_dtype(chosen.pop("dtype", "float32"))
        self.settings = games.Settings.checked(**chosen)
        window = window_for(window, self.settings.board_radius)
        if games_file:
            _check_games_file(games_file, self.settings.board_radius)
        played = [Player(earlier["bot"], earlier["spec"])] if earlier else []
        self._lineup = Lineup([spec], self.settings.seed, played)
        [player], [bot] = self._lineup.players, self._lineup.policies
        self._layout = Layout(window, dtype, games.has_search(bot), target.has_random)
        self._origin = {"bot": player.name, "sha256": player.sha256} | asdict(self.settings)
        if earlier:
            self._check_same(earlier)
        self._origin |= {"window": window, "dtype": dtype}

    @property
    def size(self) -> int:
        """The bytes of all arrays, once they are loaded."""
        first_stone = Record([(0, 0)], metadata={"random": [], "policy": [[]]})
        arrays = rows_of(first_stone, 0, self._layout, 1).arrays
        return self._positions * sum(array.nbytes for array in arrays.values())

    @property
    def about(self) -> dict[str, Any]:
        """How the dataset was made, and what it holds."""
        return self._origin | self.tally.to_dict()

    def play(self, workers: int) -> None:
        """Fill the journal with enough games. After an exception, `tally` has those that it has."""
        with (
            runner_for(self._lineup, workers, None) as runner,
            progress(self._lineup.players[0].name, self._positions, True, "positions") as show,
        ):
            for rows in self._rows(self._games(runner), replace(self._layout, dtype="uint8")):
                self.tally.add(rows)
                show(self.tally.positions, f"won {self.tally.won} of {self.tally.games} games")

    def write(self) -> None:
        """Write the dataset. The journal goes, unless it has games that were not needed."""
        _check_new(self.target.path)
        self.target.write(lambda layout: self._rows(self.journal, layout), self._layout, self.about)
        if self._games_file:
            used = islice(self.journal, self.tally.games)
            save_games(self._games_file, map(_without_policy, used))
        if next(islice(self.journal, self.tally.games, None), None) is None:
            self.journal.path.unlink()

    def _games(self, runner: Runner) -> Iterator[Record]:
        """The journal's, and then new ones, which are added to it."""
        yield from self.journal
        origin = self._origin | {"spec": self._lineup.players[0].spec}  # It names the checkpoint.
        for record in games.play(runner, self.settings, self.tally.games):
            self.journal.add(self.tally.games, record, origin)
            yield record

    def _rows(self, records: Iterable[Record], layout: Layout) -> Iterator[Rows]:
        """Of as many games as it takes. The last may give only its first rows."""
        missing = self._positions
        for index, record in enumerate(records):
            rows = rows_of(record, index, layout, missing)
            yield rows
            if not (missing := missing - len(rows)):
                return
        raise RuntimeError(f"{self.journal.path} was changed or deleted meanwhile")

    def _earlier(self, resume: bool) -> dict[str, Any]:
        """The bot and the settings to go on with."""
        path = self.journal.path
        check_writable(path)
        if not has_content(path):
            return {}
        origin = self.journal.origin()
        if not resume:
            raise ValueError(f"{path} holds unfinished work: go on with --resume, or delete it")
        return origin

    def _check_same(self, earlier: dict[str, Any]) -> None:
        for name, value in self._origin.items():
            if (had := earlier.get(name)) != value:
                held = "another version of the bot" if name == "sha256" else f"{name} {had}"
                raise ValueError(f"cannot resume {self.journal.path}: it was begun with {held}")


def _check_new(path: Path) -> None:
    """A dataset may have taken hours, so none is replaced. A Minari dataset is a folder."""
    if has_content(path) or is_stream(path):
        raise ValueError(f"{path} exists: choose another name, or delete it")
    check_writable(path)


def _check_games_file(path: Path, board_radius: int | None) -> None:
    """It must be new too, and of a format that can hold the board."""
    _check_new(path)
    writer_for(path, None).encode(Record([(0, 0)], board_radius=board_radius))


def _without_policy(record: Record) -> Record:
    del record.metadata["policy"]
    return record
