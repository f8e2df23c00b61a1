"""The tables in play: one change at a time for each, on disk before anyone hears of it."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Any
from weakref import WeakValueDictionary

from agents.server.errors import Refusal, logged
from agents.server.limits import Limits
from agents.server.tables.bots import HUMAN, Bots, Opponent
from agents.server.tables.journal import Journal
from agents.server.tables.state import Seat, State
from agents.server.tables.turns import check, play_turn
from agents.server.workers import JobError, Thinking
from hexenv import HexGame
from hexenv.checks import Cell, quote

BOT_PAUSE_SECONDS = 0.4  # Before each turn of a game between bots, so that people can follow it.
RETRY_SECONDS = 5.0  # After a bot has failed to move.
_ID_BYTES = 9

_log = logging.getLogger(__name__)


class Table:
    """A game's latest saved state, and the means to wait for the next."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.changed_at = time.monotonic()
        self.lock = asyncio.Lock()
        self.bot: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()

    def publish(self, state: State) -> None:
        self.state, self.changed_at = state, time.monotonic()
        self.wake()

    def wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()


class Tables:
    """Finds, makes and changes tables, and has their bots move. For the event loop alone."""

    def __init__(self, journal: Journal, bots: Bots, thinking: Thinking, limits: Limits) -> None:
        self._journal, self._bots, self._thinking, self._limits = journal, bots, thinking, limits
        self._in_play: dict[str, Table] = {}  # Any other leaves memory once nothing uses it.
        self._in_memory: WeakValueDictionary[str, Table] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._listeners = 0
        self.is_closing = False

    async def resume(self) -> None:
        """Set thinking the bots whose turn it was when the server stopped."""
        for game_id in await self._journal.waiting_for_bots():
            try:
                self._attend(await self.find(game_id))
            except Refusal as refusal:
                _log.error("%s", refusal.detail)

    @contextmanager
    def listener(self) -> Iterator[None]:
        """Counts a request that waits for changes."""
        if self._listeners >= self._limits.listeners:
            detail = f"the server has its limit of {self._limits.listeners:,} listeners"
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, detail)
        self._listeners += 1
        try:
            yield
        finally:
            self._listeners -= 1

    async def wait(self, table: Table) -> None:
        """Until the table changes, or for a while."""
        if not self.is_closing:
            await table.wait(self._limits.wait_seconds)

    def dismiss_listeners(self) -> None:
        """End every wait, so that the server can stop."""
        self.is_closing = True
        for table in list(self._in_memory.values()):
            table.wake()

    async def close(self) -> None:
        self.dismiss_listeners()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def find(self, game_id: str) -> Table:
        if table := self._in_memory.get(game_id):
            return table
        state = await self._journal.load(game_id)
        if state is None:
            raise Refusal(HTTPStatus.NOT_FOUND, f"there is no game {quote(game_id)}")
        return self._in_memory.setdefault(game_id, Table(state))

    async def create(self, names: Sequence[str], moves: Sequence[Cell]) -> State:
        game = self._game_after(moves)
        seats = tuple([await self._seat(name) for name in names])
        table = Table(State(secrets.token_hex(_ID_BYTES), seats, game, len(moves), version=0))
        self._check_room(table.state)
        self._in_play[table.state.id] = self._in_memory[table.state.id] = table
        try:
            return await self.change(table, replace)
        except Refusal:
            self._in_play.pop(table.state.id, None)
            raise

    async def change(self, table: Table, rule: Callable[[State], State]) -> State:
        """Apply `rule` to the table's latest state. It is seen through even if the caller goes."""
        return await asyncio.shield(self._spawn(self._change(table, rule)))

    async def _change(self, table: Table, rule: Callable[[State], State]) -> State:
        async with table.lock:
            state = rule(table.state)
            if state is not table.state:
                state = replace(state, version=state.version + 1)
                await self._journal.save(state)
                table.publish(state)
                self._attend(table)
            return state

    def _attend(self, table: Table) -> None:
        state = table.state
        if state.ending:
            self._in_play.pop(state.id, None)
        else:
            self._in_play[state.id] = table
        if state.bot_to_move and table.bot is None and not self.is_closing:
            table.bot = self._spawn(self._play_bots(table))

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _game_after(self, moves: Sequence[Cell]) -> HexGame:
        try:
            game = HexGame.from_moves(moves, max_stones=self._limits.stones)
        except ValueError as error:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
        if game.is_over:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "the game is over after these moves")
        return game

    async def _seat(self, name: str) -> Seat:
        if name == HUMAN:
            return Seat()
        opponent = self._bots.find(name)
        if opponent.kind == "model":
            await self._check_loads(opponent)
        return Seat(opponent.label, opponent.name)

    async def _check_loads(self, opponent: Opponent) -> None:
        try:
            await self._thinking.run(check, opponent.make)
        except JobError as error:
            detail = logged(f"{opponent.name} cannot be loaded", error)
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, detail) from None

    def _check_room(self, new: State) -> None:
        limits, idle_since = self._limits, time.monotonic() - self._limits.idle_seconds
        self._in_play = {
            game_id: table
            for game_id, table in self._in_play.items()
            if table.changed_at > idle_since
        }
        if len(self._in_play) >= limits.tables:
            detail = f"the server has its limit of {limits.tables:,} tables in play"
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, detail)
        between_bots = (table.state.is_between_bots for table in self._in_play.values())
        if new.is_between_bots and sum(between_bots) >= limits.bot_tables:
            detail = f"the server has its limit of {limits.bot_tables} games between bots"
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, detail)

    async def _play_bots(self, table: Table) -> None:
        try:
            while name := table.state.bot_to_move:
                if table.state.is_between_bots:
                    await asyncio.sleep(BOT_PAUSE_SECONDS)
                try:
                    await self._play_turn(table, name)
                except Exception as error:
                    await self._report(table, name, error)
                    await table.wait(RETRY_SECONDS)
        finally:
            table.bot = None

    async def _play_turn(self, table: Table, name: str) -> None:
        game, make = table.state.game, self._bots.find(name).make
        cells = await self._thinking.run_in_turn(play_turn, make, game)

        def place(state: State) -> State:
            is_stale = state.game is not game or state.ending  # by a take-back or a resignation
            return state if is_stale else state.placed(game.current_player, *cells)

        await self.change(table, place)

    async def _report(self, table: Table, name: str, error: Exception) -> None:
        def noted(state: State) -> State:
            if state.bot_to_move != name or state.error:
                return state
            return replace(state, error=logged(f"{name} cannot move, and will try again", error))

        with suppress(Refusal):
            await self.change(table, noted)
