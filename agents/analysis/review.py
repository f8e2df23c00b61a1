"""A whole game, turn by turn."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby
from typing import Any, Self, get_args

from agents.analysis import wording
from agents.analysis.analyst import Analyst, Assessment
from agents.analysis.judge import played
from agents.analysis.losing import Loss, find_loss
from agents.analysis.summary import Side, Summary, ending_of
from agents.analysis.turns import Turn, Word, graded, value_for
from hexenv import HexGame
from hexenv.checks import Cell, quote
from hexenv.records import Record
from hexenv.records.matches import given_stones
from hexenv.records.record import start_of
from hexenv.records.site import NAME_KEYS
from hexenv.render import printable


@dataclass
class Review:
    """What `analyze` found.

    Attributes:
        winner: The game's, on the board or off it.
        total_turns: The turns in the game.
        turns: Those that have been analysed, in order.
        losing_turn: Where a position that could be held became lost. It is one of `turns`.
        summary: How the game ended, and how each side played. None until every turn is done.
    """

    winner: int | None
    total_turns: int
    turns: list[Turn] = field(default_factory=list)
    losing_turn: Turn | None = None
    summary: Summary | None = None

    @property
    def missed_wins(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.missed_win]

    def to_dict(self) -> dict[str, Any]:
        """The review as plain data, fit for JSON. Missed wins and the losing turn are numbers."""
        return {
            "winner": self.winner,
            "total_turns": self.total_turns,
            "missed_wins": [turn.number for turn in self.missed_wins],
            "losing_turn": self.losing_turn.number if self.losing_turn else None,
            "summary": asdict(self.summary) if self.summary else None,
            "turns": [turn.to_dict() for turn in self.turns],
        }


@dataclass(frozen=True)
class Progress:
    """A review between two turns. It can be pickled, so each turn may be judged in any process."""

    record: Record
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
        game, cells = self.game, self.turns[self.done]
        later = played(game, cells)
        before, after = self.assessment or analyst.assess(game), analyst.assess(later)
        turn = Turn(
            number=self.done + 1,
            player=game.current_player,
            stone=len(game.moves),
            cells=cells,
            value=before.value,
            value_after=value_for(game.current_player, later, after),
            win_turns=before.win.turns,
            win_line=before.win.line,
            lost_in=before.defences.turns,
            given=len(game.moves) < given_stones(self.record.metadata),
        )
        if not turn.given:
            turn = graded(turn, game, before, after, analyst)
        turn = replace(turn, remark=wording.on_turn(turn))
        return turn, replace(self, game=later, done=turn.number, assessment=after)

    def concluded(self, review: Review, analyst: Analyst) -> Review:
        """`review`, which has every turn, with its losing turn and its summary."""
        turns, winner, losing = list(review.turns), review.winner, None
        loss = (
            Loss() if winner is None else find_loss(start_of(self.record), turns, winner, analyst)
        )
        if loss.turn:
            losing = replace(loss.turn, remark=wording.on_turn(loss.turn, is_losing=True))
            turns[losing.number - 1] = losing
        ending = ending_of(self.record, self.record.game())
        sides = [self._side(player, turns, winner, loss) for player in (0, 1)]
        summary = Summary(ending, loss.is_proven, wording.on_ending(ending, winner), sides)
        return replace(review, turns=turns, losing_turn=losing, summary=summary)

    def _side(self, player: int, turns: list[Turn], winner: int | None, loss: Loss) -> Side:
        own, name = (
            [t for t in turns if t.player == player],
            self.record.metadata.get(NAME_KEYS[player]),
        )
        words = {word: sum(turn.word == word for turn in own) for word in get_args(Word)}
        text = wording.on_side(player, own, winner, loss)
        return Side(None if name is None else printable(str(name)), words, text)


def analyze(game: HexGame | Record, analyst: Analyst | None = None) -> Review:
    """Every turn of a game, as `analyst` sees it. By default that is the shipped agent."""
    if not isinstance(analyst, Analyst | None):
        raise TypeError(f"analyst must be an Analyst, not {quote(analyst)}")
    review, progress = begin_review(game)
    analyst = analyst or Analyst()
    review.turns.extend(progress.remaining(analyst))
    return progress.concluded(review, analyst)


def begin_review(game: HexGame | Record) -> tuple[Review, Progress]:
    """A review with no turns yet, and the means to judge them."""
    if not isinstance(game, HexGame | Record):
        raise TypeError(f"game must be a HexGame or a Record, not {quote(game)}")
    record = replace(game, study=None) if isinstance(game, Record) else Record.from_game(game)
    end = record.game()
    winner = end.winner if record.winner is None else record.winner
    turns = [list(cells) for _, cells in groupby(end.moves, key=end.stones.__getitem__)]
    return Review(winner, len(turns)), Progress(record, start_of(record), turns)
