"""Has the bots at the tables move. Two bots play each other only while someone watches."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus

from agents.server.errors import Refusal, logged
from agents.server.tables.bots import Bots
from agents.server.tables.state import State
from agents.server.tables.table import Rule, Table
from agents.server.tables.turns import play_turn
from agents.server.workers import Thinking

BOT_PAUSE_SECONDS = 0.4  # Before each turn of a game between bots, so that people can follow it.
RETRY_SECONDS = 5.0  # After a bot has failed to move.


class BotPlay:
    """`change` is `Tables.change`, and `bot_tables` the most games between bots at once."""

    def __init__(
        self,
        bots: Bots,
        thinking: Thinking,
        change: Callable[[Table, Rule], Awaitable[State]],
        bot_tables: int,
    ) -> None:
        self._bots, self._thinking, self._change, self._limit = bots, thinking, change, bot_tables
        self._between_bots: list[Table] = []  # In the order in which they began or went on.
        self._full = f"the server has its limit of {bot_tables} games between bots"

    def check_room(self) -> None:
        """For another game between bots."""
        if len(self._watched()) >= self._limit:
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, self._full)

    async def answer_person(self, table: Table) -> None:
        while table.state.bot_to_move:
            await self._try_turn(table)

    async def play_each_other(self, table: Table) -> None:
        self._between_bots.append(table)
        try:
            await asyncio.sleep(BOT_PAUSE_SECONDS)
            while table in (watched := self._watched()):
                if watched.index(table) < self._limit:
                    await self._try_turn(table)
                else:
                    await self._report(table, lambda: f"{self._full}, so this one waits")
                await asyncio.sleep(BOT_PAUSE_SECONDS)
        finally:
            self._between_bots.remove(table)

    def _watched(self) -> list[Table]:
        return [each for each in self._between_bots if each.is_watched and not each.state.ending]

    async def _try_turn(self, table: Table) -> None:
        name = table.state.bot_to_move
        try:
            await self._play_turn(table, str(name))
        except Exception as error:
            failure = error
            await self._report(
                table, lambda: logged(f"{name} cannot move, and will try again", failure)
            )
            await table.wait(RETRY_SECONDS)

    async def _play_turn(self, table: Table, name: str) -> None:
        game, clock = table.state.game, table.state.clock
        seat, opponent = game.current_player, self._bots.find(name)
        make = opponent.within(clock.share(seat)) if clock else opponent.make
        cells = await self._thinking.run_in_turn(play_turn, make, game)

        def place(state: State) -> State:
            is_stale = state.game is not game or state.ending  # by a take-back or an ending
            return state if is_stale else state.placed(seat, *cells)

        await self._change(table, place)

    async def _report(self, table: Table, cause: Callable[[], str]) -> None:
        """Say why the bot on turn stands still, unless that has been said."""

        def noted(state: State) -> State:
            return replace(state, error=cause()) if state.bot_to_move and not state.error else state

        with suppress(Refusal):
            await self._change(table, noted)
