"""Why a game was won or lost: values, better turns, forced wins and missed ones.

analyst      one position: its value, its best turn, a forced win, and the defence to one
annotation   a review as a study, with values and better lines
blocks       the turns that stop every threat
review       a whole game, turn by turn
"""

from agents.analysis.analyst import Analyst, Assessment, Defence
from agents.analysis.annotation import annotated
from agents.analysis.review import Review, Turn, analyze

__all__ = ["Analyst", "Assessment", "Defence", "Review", "Turn", "analyze", "annotated"]
