"""What the study routes give: positions, verdicts, reviews and puzzles."""

from typing import Self

from pydantic import BaseModel, Field

from agents.analysis import Assessment, Summary, Turn, Verdict, wording
from agents.analysis.judge import Outcome, listed_defences
from agents.server.api.messages import GameRecord
from hexenv.checks import Cell
from hexenv.search.solver import Solution


class ForcedWin(BaseModel):
    win_turns: int | None = Field(description="The turns of a proven win, if one was found.")
    win_line: list[Cell] = Field(description="Both sides' cells in it, ending in the six.")


class Outlook(ForcedWin):
    """A position, for the player to move."""

    value: float = Field(description="From -1 to 1.")
    best: list[Cell] = Field(description="The agent's cells for the rest of the turn.")
    policy: list[tuple[int, int, float]] = Field(description="`[q, r, share of the search]`")
    lost_in: int | None = Field(description="If every turn loses, the turns of the other's win.")
    threatened: bool = Field(description="Whether the opponent would have a forced win if to move.")
    defences: list[list[Cell]] = Field(
        description="The turns that hold against that. A cell by itself holds with any other."
    )
    all_defences: bool = Field(description="False if the budget ran out, so there may be others.")
    text: str = Field(description="What is proven, in words.")

    @classmethod
    def of(cls, player: int, assessment: Assessment) -> Self:
        defences = assessment.defences
        against = {
            "lost_in": defences.turns,
            "threatened": defences.threatened,
            "defences": listed_defences(defences),
            "all_defences": defences.lost or not defences.out_of_budget,
            "text": wording.on_position(player, assessment),
        }
        return cls.model_validate(assessment.to_dict() | against)


class Reply(ForcedWin):
    """The mover's best defence, and the opponent's forced win after it."""

    cells: list[Cell]
    escapes: bool = Field(description="Whether the solver searched to the end and found no win.")


class Ruling(ForcedWin):
    """The verdict on a turn that was tried. The forced win is its player's, after the reply."""

    right: bool
    solved: bool = Field(description="Whether it is right, and leaves nothing more to find.")
    outcome: Outcome
    reply: list[Cell] = Field(description="The opponent's turn, unless the puzzle is solved.")
    refutation: list[Cell] = Field(description="After a wrong turn: `reply`, and on to any six.")
    within: int = Field(description="That no win is left is proven for wins of so many turns.")
    text: str

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        win = verdict.win if verdict.right else Solution()
        return cls(
            right=verdict.right,
            solved=verdict.solved,
            outcome=verdict.outcome,
            reply=verdict.reply,
            refutation=verdict.refutation,
            win_turns=win.turns,
            win_line=win.line,
            within=verdict.within,
            text=wording.on_verdict(verdict),
        )


class ReviewStep(BaseModel):
    """One turn. Only the last step can have the fields after `total_turns`."""

    turn: Turn
    total_turns: int
    losing_turn: int | None = Field(None, description="Its number.")
    revised: Turn | None = Field(None, description="The losing turn, as the whole game shows it.")
    summary: Summary | None = None


class PuzzleLevel(BaseModel):
    turns: int = Field(description="The length of the win, the turn that makes six included.")
    count: int


class Puzzle(BaseModel):
    turns: int
    number: int
    game: GameRecord = Field(description="It ends in the puzzle.")
    player: int = Field(description="Who is to move, and wins.")
    win_line: list[Cell] = Field(description="Both sides' cells in a solution, ending in the six.")
