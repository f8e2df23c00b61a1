"""One turn of a game: what it missed or allowed, what was better, and its word."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from agents.analysis.analyst import Analyst, Assessment
from agents.analysis.judge import Goal, listed_defences, played
from hexenv import HexGame
from hexenv.checks import Cell

# What the agent's turn may add to the value of a best one, and must add to a mistake or a blunder.
SLIGHT_GAIN, CLEAR_GAIN, LARGE_GAIN = 0.03, 0.3, 0.6
HOPELESS, LOST = -0.8, -1.0

Word = Literal["best", "good", "mistake", "blunder", "missed win"]


@dataclass(frozen=True)
class Turn:
    """One turn of a game. Values are for its player, from -1 to 1.

    Attributes:
        number: From 1.
        player: 0 or 1.
        stone: The moves before it.
        cells: What was played.
        value: Before the turn.
        value_after: After it.
        better: A turn that is clearly better, or that keeps the win or the defence that it missed.
        better_value: The value after that.
        win_turns: The turns of the player's forced win before the turn, if there was one.
        win_line: Both sides' cells in that win, ending in the six.
        escape: If the turn missed that win, the reply after which no forced win is left.
        lost_in: If every turn was proven to lose, the turns of the opponent's win.
        defences: If the turn allowed a forced win, those that held. A cell by itself held with
            any second stone.
        refutation: If it did, both sides' cells in that win. Empty if that begins with quiet play.
        word: How good it was. None for a turn that was given.
        given: Whether it is part of an opening that the players did not choose.
        puzzle: The goal with which it can be tried again, if the judge settles the turn and its
            solution.
        remark: What there is to say of it, in sentences.
    """

    number: int
    player: int
    stone: int
    cells: list[Cell]
    value: float
    value_after: float
    better: list[Cell] | None = None
    better_value: float | None = None
    win_turns: int | None = None
    win_line: list[Cell] = field(default_factory=list)
    escape: list[Cell] | None = None
    lost_in: int | None = None
    defences: list[list[Cell]] = field(default_factory=list)
    refutation: list[Cell] = field(default_factory=list)
    word: Word | None = None
    given: bool = False
    puzzle: Goal | None = None
    remark: str = ""

    @property
    def missed_win(self) -> bool:
        return self.escape is not None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"missed_win": self.missed_win}


def graded(
    turn: Turn, game: HexGame, before: Assessment, after: Assessment, analyst: Analyst
) -> Turn:
    """`turn`, played in `game`, with its word and the grounds for it."""
    later = played(game, turn.cells)
    if later.winner is not None or not (game.total_stones or game.board_radius):
        return replace(turn, word="best")  # An infinite board's openings are alike.
    if later.is_over or later.current_player == turn.player:  # It was broken off.
        return replace(turn, word="good")
    if before.win.turns:
        if after.defences.turns:
            return replace(turn, word="best" if after.defences.turns < before.win.turns else "good")
        return _with_a_win(turn, game, before, analyst)
    if turn.lost_in:
        if after.win.turns == 1 < turn.lost_in:
            return replace(turn, word="mistake", refutation=after.win.line)
        return replace(turn, word="best" if (after.win.turns or 0) >= turn.lost_in else "good")
    if after.win.win and (defences := listed_defences(before.defences)):
        turn = with_better(turn, game, before.best, analyst)
        puzzle: Goal | None = "hold" if holds(game, before.best, analyst) else None
        line = after.win.line
        return replace(turn, word="blunder", defences=defences, refutation=line, puzzle=puzzle)
    return _by_value(turn, game, before.best, analyst)


def with_better(turn: Turn, game: HexGame, better: list[Cell], analyst: Analyst) -> Turn:
    later = played(game, better)
    value = value_for(turn.player, later, analyst.assess(later))
    return replace(turn, better=better, better_value=value)


def holds(game: HexGame, cells: list[Cell], analyst: Analyst) -> bool:
    """Whether the judge settles that `cells` leave the opponent no forced win."""
    verdict = analyst.judge(game, cells, "hold")
    return verdict.right and verdict.is_settled


def value_for(player: int, game: HexGame, assessment: Assessment) -> float:
    return assessment.value if game.current_player == player else 0.0 - assessment.value


def _with_a_win(turn: Turn, game: HexGame, before: Assessment, analyst: Analyst) -> Turn:
    verdict = analyst.judge(game, turn.cells, "win")
    if verdict.right or not verdict.is_settled:
        return replace(turn, word="good")
    return replace(
        turn,
        word="missed win",
        better=before.best,
        better_value=before.value,
        escape=verdict.reply,
        refutation=verdict.win.line,
        puzzle="win" if analyst._judge.accepts(game, before.win) else None,
    )


def _by_value(turn: Turn, game: HexGame, best: list[Cell], analyst: Analyst) -> Turn:
    """Where nothing is proven, the agent's turn and the one played are valued by one search."""
    if set(best) == set(turn.cells):
        return replace(turn, word="best")
    improved = with_better(turn, game, best, analyst)
    value = improved.better_value or 0.0
    gain = value - turn.value_after
    if gain >= CLEAR_GAIN or (turn.value_after == LOST and value > HOPELESS):
        return replace(improved, word="blunder" if gain >= LARGE_GAIN else "mistake")
    return replace(turn, word="best" if gain <= SLIGHT_GAIN else "good")
