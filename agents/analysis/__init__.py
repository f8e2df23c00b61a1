"""Why a game was won or lost: values, better turns, forced wins and missed ones.

judge        what the solver proves of a turn, for reviews and puzzles alike
analyst      one position: its value, its best turn, a forced win, and the defences to one
turns        one turn of a game, and its word
losing       the turn that lost the game
summary      how it ended, and how each side played
wording      all of that in sentences
review       a whole game, turn by turn
annotation   a review as a study, with values and better lines
"""

from agents.analysis.analyst import Analyst, Assessment
from agents.analysis.annotation import annotated
from agents.analysis.judge import Defence, Verdict
from agents.analysis.review import Review, analyze
from agents.analysis.summary import Side, Summary
from agents.analysis.turns import Turn

__all__ = [
    "Analyst",
    "Assessment",
    "Defence",
    "Review",
    "Side",
    "Summary",
    "Turn",
    "Verdict",
    "analyze",
    "annotated",
]
