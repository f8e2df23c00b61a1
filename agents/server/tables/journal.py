"""Every table's latest state, in SQLite. docs/server.md describes the format."""

import asyncio
import json
import logging
import sqlite3
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from agents.server.errors import Refusal
from agents.server.tables.clock import Clock
from agents.server.tables.state import Seat, State
from hexenv import HexGame

FILE_NAME = "games.sqlite3"

# The first makes schema version 1 of an empty file, and each later one the next version.
_MIGRATIONS = [
    """
    CREATE TABLE games (
        id TEXT PRIMARY KEY,
        version INTEGER NOT NULL,
        seats TEXT NOT NULL,
        game TEXT NOT NULL,
        start INTEGER NOT NULL,
        resigned INTEGER,
        bot_to_move TEXT,
        updated TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    """,
    """
    ALTER TABLE games ADD COLUMN called TEXT;
    ALTER TABLE games ADD COLUMN clock TEXT;
    ALTER TABLE games ADD COLUMN offer INTEGER;
    ALTER TABLE games ADD COLUMN rematch TEXT;
    """,
]
SCHEMA_VERSION = len(_MIGRATIONS)

_PLAIN = ("id", "version", "start", "resigned", "called", "offer", "rematch")  # As in a State.
_COLUMNS = ("seats", "game", "clock", "updated", *_PLAIN)
_LOAD = f"SELECT {', '.join(_COLUMNS)} FROM games WHERE id = ?"
_SAVE = f"REPLACE INTO games ({', '.join(_COLUMNS)}, bot_to_move) VALUES ({'?, ' * len(_COLUMNS)}?)"

_Row = tuple[Any, ...]
_log = logging.getLogger(__name__)


class Journal:
    """One thread does all the work. Saves that arrive during a commit share the next one."""

    def __init__(self, folder: Path) -> None:
        self._database = _open(folder / FILE_NAME)
        self._thread = ThreadPoolExecutor(1, "hexenv-journal")
        self._unsaved: SimpleQueue[tuple[_Row, Future[None]]] = SimpleQueue()

    async def save(self, state: State) -> None:
        """Return once `state` is on disk."""
        saved: Future[None] = Future()
        saved.set_running_or_notify_cancel()
        self._unsaved.put((_encode(state), saved))
        self._thread.submit(self._commit)
        await _result(saved)

    async def load(self, game_id: str) -> State | None:
        rows = await self._ask(_LOAD, game_id)
        return _decode(game_id, rows[0]) if rows else None

    async def waiting_for_bots(self) -> list[str]:
        rows = await self._ask("SELECT id FROM games WHERE bot_to_move IS NOT NULL")
        return [game_id for (game_id,) in rows]

    def close(self) -> None:
        self._thread.shutdown()
        self._database.close()

    async def _ask(self, query: str, *values: str) -> list[_Row]:
        rows = self._thread.submit(lambda: self._database.execute(query, values).fetchall())
        return await _result(rows)

    def _commit(self) -> None:
        batch = [self._unsaved.get() for _ in range(self._unsaved.qsize())]
        if not batch:
            return
        try:
            with self._database:
                self._database.executemany(_SAVE, [row for row, _ in batch])
        except Exception as error:
            for _, saved in batch:
                saved.set_exception(error)
        else:
            for _, saved in batch:
                saved.set_result(None)


async def _result(future: Future[Any]) -> Any:
    try:
        return await asyncio.wrap_future(future)
    except sqlite3.Error as error:
        _log.error("The journal failed: %s", error)
        detail = f"the journal failed, and nothing has changed: {error}"
        raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, detail) from None


def _open(path: Path) -> sqlite3.Connection:
    try:
        database = sqlite3.connect(path, check_same_thread=False)
        try:
            _prepare(database)
        except BaseException:
            database.close()
            raise
    except (sqlite3.Error, ValueError) as error:
        raise ValueError(f"cannot open the journal {path}: {error}") from None
    return database


def _prepare(database: sqlite3.Connection) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise ValueError(f"it has schema version {version}: upgrade hexenv to read it")
    if version == 0 and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise ValueError("it is another program's database")
    if steps := "".join(_MIGRATIONS[version:]):
        database.executescript(f"BEGIN; {steps} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")  # A commit outlives a power cut too,
    database.execute("PRAGMA fullfsync = ON")  # which on macOS takes this as well.


def _encode(state: State) -> _Row:
    seats, game = _json([vars(seat) for seat in state.seats]), _json(state.game.to_dict())
    clock = state.clock and _json(_stored_clock(state.clock))
    updated = f"{state.updated:%Y-%m-%d %H:%M:%S}"
    plain = (getattr(state, column) for column in _PLAIN)
    return seats, game, clock, updated, *plain, state.bot_to_move


def _stored_clock(clock: Clock) -> dict[str, Any]:
    charged = vars(clock.running_for(clock.running))
    return {key: value for key, value in charged.items() if key != "since"}


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _decode(game_id: str, row: _Row) -> State:
    """A clock that was running goes on from its last save: the time between is nobody's."""
    seats, game, clock, updated, *plain = row
    try:
        return State(
            seats=tuple(Seat(**seat) for seat in json.loads(seats)),
            game=HexGame.from_dict(json.loads(game)),
            clock=clock and Clock(**json.loads(clock)),
            updated=datetime.fromisoformat(updated).replace(tzinfo=UTC),
            **dict(zip(_PLAIN, plain, strict=True)),
        )
    except (TypeError, ValueError) as error:
        detail = f"the journal's entry for game {game_id} is damaged: {error}"
        raise Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, detail) from None
