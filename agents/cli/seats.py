"""What `play` and `join` share: a local bot in one of two seats."""

from enum import StrEnum
from typing import Annotated

from agents.cli.terminal import MARKS, describe, whole_number
from hexenv import HexGame, Policy, checks, make_policy
from hexenv.checks import Cell
from hexenv.policies.protocol import reset

BotSeed = Annotated[int | None, whole_number("Fixes the bot's choices.", least=0)]


class Seat(StrEnum):
    X = "x"
    O = "o"  # noqa: E741

    @property
    def number(self) -> int:
        return MARKS.index(self.name)


def new_bot(spec: str, seed: int | None) -> Policy:
    bot = make_policy(spec, seed)
    reset(bot, seed)
    return bot


def legal_choice(bot: Policy, name: str, game: HexGame) -> Cell:
    """The bot's next cell. It only ever holds a copy of the game."""
    try:
        cell = checks.cell("a move", bot.best_move(game.clone()))
        game.clone().place(*cell)
    except (Exception, SystemExit) as error:
        raise RuntimeError(f"{name} failed to move: {describe(error)}") from error
    return cell
