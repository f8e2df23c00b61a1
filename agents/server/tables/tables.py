"""The tables in play: one change at a time for each, on disk before anyone hears of it."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus
from typing import Any
from weakref import WeakValueDictionary

from agents.server.errors import Refusal, logged
from agents.server.limits import Limits
from agents.server.tables.bot_play import RETRY_SECONDS, BotPlay
from agents.server.tables.bots import HUMAN, Bots, Opponent
from agents.server.tables.clock import Clock
from agents.server.tables.journal import Journal
from agents.server.tables.state import Seat, State, new_id, now
from agents.server.tables.table import Rule, Table
from agents.server.tables.turns import check
from agents.server.workers import JobError, Thinking
from hexenv import HexGame
from hexenv.checks import Cell, quote

_log = logging.getLogger(__name__)


class Tables:
    """Finds, makes and changes tables, and runs their bots and clocks. For the event loop alone."""

    def __init__(self, journal: Journal, bots: Bots, thinking: Thinking, limits: Limits) -> None:
        self._journal, self._bots, self._thinking, self._limits = journal, bots, thinking, limits
        self._bot_play = BotPlay(bots, thinking, self.change, limits.bot_tables)
        self._in_play: dict[str, Table] = {}  # Any other leaves memory once nothing uses it.
        self._in_memory: WeakValueDictionary[str, Table] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._listeners = 0
        self.is_closing = False

    async def resume(self) -> None:
        """Set thinking the bots that were to answer a person, unless that starts a clock."""
        for game_id in await self._journal.waiting_for_bots():
            try:
                state = await self.read(game_id)
                if not (state.is_between_bots or state.clock):
                    await self.find(game_id)
            except Refusal as refusal:
                _log.error("%s", refusal.detail)

    @contextmanager
    def listener(self, table: Table) -> Iterator[None]:
        """Counts a request that waits for changes."""
        if self._listeners >= self._limits.listeners:
            detail = f"the server has its limit of {self._limits.listeners:,} listeners"
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, detail)
        self._listeners += 1
        table.listeners += 1
        try:
            yield
        finally:
            self._listeners -= 1
            table.listeners -= 1

    async def wait(self, table: Table, seconds: float = math.inf) -> None:
        """Until the table changes, or for a while."""
        if not self.is_closing:
            await table.wait(min(seconds, self._limits.wait_seconds))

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

    async def read(self, game_id: str) -> State:
        """Unlike `find`, this sets neither bots nor a clock going."""
        table = self._in_memory.get(game_id)
        state = table.state if table else await self._journal.load(game_id)
        if state is None:
            raise Refusal(HTTPStatus.NOT_FOUND, f"there is no game {quote(game_id)}")
        return state

    async def find(self, game_id: str) -> Table:
        table = self._in_memory.get(game_id)
        table = table or self._in_memory.setdefault(game_id, Table(await self.read(game_id)))
        table.note_request()
        self._attend(table)
        return table

    async def create(
        self, names: Sequence[str], moves: Sequence[Cell], start: int, clock: Clock | None
    ) -> State:
        game = self._game_after(moves)
        seats = tuple([await self._seat(name) for name in names])
        return await self._open(State(new_id(), seats, game, start, clock=clock))

    async def change(self, table: Table, rule: Rule) -> State:
        """Apply `rule` to the table's latest state. It is seen through even if the caller goes."""
        return await asyncio.shield(self._spawn(self._change(table, rule)))

    async def _open(self, state: State) -> State:
        self._check_room(state)
        table = self._in_play[state.id] = self._in_memory[state.id] = Table(state)
        table.note_request()
        try:
            return await self.change(table, replace)
        except Refusal:
            self._in_play.pop(state.id, None)
            raise

    async def _change(self, table: Table, rule: Rule) -> State:
        async with table.lock:
            state = rule(table.state.timed())
            if state is table.state:
                return state
            if state.rematch != table.state.rematch:
                await self._open(state.next_game())
            state = replace(state, version=state.version + 1, updated=now())
            await self._journal.save(state)
            table.publish(state)
            if state.ending:
                self._in_play.pop(state.id, None)
            else:
                self._in_play[state.id] = table
            self._attend(table)
            return state

    def _attend(self, table: Table) -> None:
        state, bots = table.state, self._bot_play
        if state.bot_to_move:
            self._start(
                bots.play_each_other if state.is_between_bots else bots.answer_person, table
            )
        if state.seconds_left is not None:
            self._start(self._watch_clock, table)

    def _start(self, duty: Callable[[Table], Coroutine[Any, Any, None]], table: Table) -> None:
        """Unless it is under way."""
        task = table.duties.get(duty.__name__)
        if (task is None or task.done()) and not self.is_closing:
            table.duties[duty.__name__] = self._spawn(duty(table))

    async def _watch_clock(self, table: Table) -> None:
        while (seconds := table.state.seconds_left) is not None:
            try:
                await (table.wait(seconds) if seconds else self.change(table, State.timed))
            except Refusal:  # The journal has failed, and has logged why.
                await table.wait(RETRY_SECONDS)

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
        if new.is_between_bots:
            self._bot_play.check_room()
