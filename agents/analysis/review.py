"""A whole game, turn by turn."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby
from typing import Any, Self

from agents.analysis.analyst import Analyst, Assessment, listed_defences, played
from hexenv import HexGame
from hexenv.checks import Cell, quote
from hexenv.records import Record

CLEAR_GAIN = 0.3  # What another turn must add to the value, to count as better.
HOPELESS, LOST = -0.8, -1.0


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
        better: The agent's turn, if that is clearly better or the turn missed a win.
        better_value: The value after that.
        win_turns: The turns of the player's forced win before the turn, if there was one.
        win_line: Both sides' cells in that win, ending in the six.
        escape: If the turn missed that win, the reply after which no forced win is left.
        lost_in: If every turn was proven to lose, the turns of the opponent's win.
        defences: If the turn allowed a forced win, those that held. A cell by itself held with
            any second stone.
    """

    number: int
    player: int
    stone: int
    cells: list[Cell]
    value: float
    value_after: float
    better: list[Cell] | None
    better_value: float | None
    win_turns: int | None
    win_line: list[Cell]
    escape: list[Cell] | None
    lost_in: int | None = None
    defences: list[list[Cell]] = field(default_factory=list)

    @property
    def missed_win(self) -> bool:
        return self.escape is not None


@dataclass
class Review:
    """What `analyze` found.

    Attributes:
        winner: The game's, on the board or off it.
        total_turns: The turns in the game.
        turns: Those that have been analysed, in order.
    """

    winner: int | None
    total_turns: int
    turns: list[Turn] = field(default_factory=list)

    @property
    def missed_wins(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.missed_win]

    @property
    def losing_turn(self) -> Turn | None:
        """The loser's last turn with a hope, if the game then ended with none."""
        if self.winner is None or not self.turns or len(self.turns) < self.total_turns:
            return None
        last = self.turns[-1]
        if (-last.value_after if last.player == self.winner else last.value_after) > HOPELESS:
            return None
        own = (turn for turn in reversed(self.turns) if turn.player != self.winner)
        return next(filter(_had_hope, own), None)

    def to_dict(self) -> dict[str, Any]:
        """The review as plain data, fit for JSON. Missed wins and the losing turn are numbers."""
        return {
            "winner": self.winner,
            "total_turns": self.total_turns,
            "missed_wins": [turn.number for turn in self.missed_wins],
            "losing_turn": self.losing_turn.number if self.losing_turn else None,
            "turns": [asdict(turn) | {"missed_win": turn.missed_win} for turn in self.turns],
        }


@dataclass(frozen=True)
class Progress:
    """A review between two turns. It can be pickled, so each turn may be judged in any process."""

    game: HexGame
    turns: list[list[Cell]]  # The whole game's.
    done: int = 0
    assessment: Assessment | None = None  # Of `game`, once it is known.

    def remaining(self, analyst: Analyst) -> Iterator[Turn]:
        """Each turn is worked out when it is asked for."""
        progress = self
        for _ in self.turns[self.done :]:
            turn, progress = progress.advance(analyst)
            yield turn

    def advance(self, analyst: Analyst) -> tuple[Turn, Self]:
        """The next turn, and the progress after it."""
        game, cells, number = self.game, self.turns[self.done], self.done + 1
        player, later = game.current_player, played(game, cells)
        before, after = self.assessment or analyst.assess(game), analyst.assess(later)
        value_after = _value_for(player, later, after)
        escape = better = better_value = None
        is_passed_on = later.current_player != player and not later.is_over
        allowed_win = is_passed_on and after.win.win
        if is_passed_on:
            if before.win.win:
                escape = _escape(later, self.turns[number : number + 1], analyst)
            if escape or not before.win.win:
                better, better_value = _better(game, before, cells, value_after, analyst)
        turn = Turn(
            number=number,
            player=player,
            stone=len(game.moves),
            cells=cells,
            value=before.value,
            value_after=value_after,
            better=better,
            better_value=better_value,
            win_turns=before.win.turns,
            win_line=before.win.line,
            escape=escape,
            lost_in=before.defences.turns,
            defences=listed_defences(before.defences) if allowed_win else [],
        )
        return turn, replace(self, game=later, done=number, assessment=after)


def analyze(game: HexGame | Record, analyst: Analyst | None = None) -> Review:
    """Every turn of a game, as `analyst` sees it. By default that is the shipped agent."""
    if not isinstance(analyst, Analyst | None):
        raise TypeError(f"analyst must be an Analyst, not {quote(analyst)}")
    review, progress = begin_review(game)
    review.turns.extend(progress.remaining(analyst or Analyst()))
    return review


def begin_review(game: HexGame | Record) -> tuple[Review, Progress]:
    """A review with no turns yet, and the means to judge them."""
    if not isinstance(game, HexGame | Record):
        raise TypeError(f"game must be a HexGame or a Record, not {quote(game)}")
    position = game.game() if isinstance(game, Record) else game.clone()
    winner = position.winner if game.winner is None else game.winner
    moves = position.moves
    turns = [list(cells) for _, cells in groupby(moves, key=position.stones.__getitem__)]
    for _ in moves:
        position.undo()
    return Review(winner, len(turns)), Progress(position, turns)


def _escape(game: HexGame, replies: list[list[Cell]], analyst: Analyst) -> list[Cell] | None:
    defence = analyst._defend(game, *replies)
    return defence.cells if defence.escapes else None


def _better(
    game: HexGame, before: Assessment, cells: list[Cell], value_after: float, analyst: Analyst
) -> tuple[list[Cell], float] | tuple[None, None]:
    """The agent's turn and its value, if that beats `cells` when both are judged alike."""
    if before.win.win:
        return before.best, before.value
    has_choice = game.total_stones or game.board_radius  # An infinite board's openings are alike.
    if has_choice and set(before.best) != set(cells):
        other = played(game, before.best)
        value = _value_for(game.current_player, other, analyst.assess(other))
        if value - value_after >= CLEAR_GAIN or (value_after == LOST and value > HOPELESS):
            return before.best, value
    return None, None


def _value_for(player: int, game: HexGame, assessment: Assessment) -> float:
    return assessment.value if game.current_player == player else 0.0 - assessment.value


def _had_hope(turn: Turn) -> bool:
    return max(turn.value, turn.value_after) > HOPELESS
