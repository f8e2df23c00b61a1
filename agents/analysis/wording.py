"""The sentences of a review and of a puzzle. The page and `hexenv analyze` both show these."""

from collections.abc import Iterable, Iterator

from agents.analysis.analyst import Assessment
from agents.analysis.judge import Verdict, listed_defences
from agents.analysis.losing import Loss
from agents.analysis.summary import Ending
from agents.analysis.turns import Turn
from hexenv.checks import Cell
from hexenv.engine.state import STONES_PER_TURN

_MARKS = "XO"
_ENDINGS: dict[Ending, str] = {
    "six-in-a-row": "{winner} won with six in a row.",
    "resignation": "{winner} won: {loser} resigned.",
    "timeout": "{winner} won: {loser} ran out of time.",
    "disconnection": "{winner} won: {loser} was disconnected.",
    "forfeit": "{winner} won: {loser} forfeited.",
    "proof": "{winner} won: play stopped at a proven win.",
    "unknown": "{winner} won without a six. The record does not say why.",
    "agreement": "Drawn by agreement.",
    "stone-limit": "Drawn at the stone limit.",
    "full-board": "Drawn on a full board.",
    "aborted": "The game was stopped, with no result.",
    "unfinished": "The game is unfinished.",
}


def on_position(player: int, assessment: Assessment) -> str:
    """What is proven of a position in which `player` is to move."""
    mover, other, defences = _MARKS[player], _MARKS[1 - player], assessment.defences
    if assessment.win.turns:
        return f"{mover} wins in {assessment.win.turns}."
    if defences.turns:
        return f"{mover} is lost in {defences.turns}."
    if not defences.threatened:
        return ""
    threat, count = f"{other} threatens a forced win", len(listed_defences(defences))
    if not count:
        return f"{threat}, and no defence was found."
    doubt = "at least " if defences.out_of_budget else ""
    return f"{threat}. {mover} has {doubt}{_counted(count, 'defence')}."


def on_verdict(verdict: Verdict) -> str:
    other, reply, turns = _MARKS[1 - verdict.player], _written(verdict.reply), verdict.win.turns
    no_win = "no forced win" + ("" if verdict.is_settled else f" within {_turns(verdict.within)}")
    return {
        "six": "Solved: six in a row.",
        "wins": f"Right. After {reply}, you win in {_turns(turns or 0)}.",
        "holds": f"Solved: {other} has {no_win}.",
        "escaped": f"Not that: after {reply}, you have {no_win}.",
        "loses": f"Not that: {other} wins in {_turns(turns or 0)}, starting with {reply}.",
        "opponent-six": f"Not that: {other} makes six with {reply}.",
        "drawn": f"{'Solved' if verdict.right else 'Not that'}: no stone is left, so it is a draw.",
    }[verdict.outcome]


def on_turn(turn: Turn, is_losing: bool = False) -> str:
    return " ".join(_remarks(turn, is_losing))


def on_ending(ending: Ending, winner: int | None) -> str:
    marks = {} if winner is None else {"winner": _MARKS[winner], "loser": _MARKS[1 - winner]}
    return _ENDINGS[ending].format(**marks)


def on_side(player: int, turns: list[Turn], winner: int | None, loss: Loss) -> str:
    """`turns` are the player's own."""
    mark, sentences = _MARKS[player], []
    if winner == player:
        sentences.append(f"{mark} won.")
    elif winner is not None:
        sentences += [f"{mark} lost.", _cause(loss)]
    faults = [
        f"{_counted(len(numbers), word)} (turn{'s' * (len(numbers) > 1)} {', '.join(numbers)})"
        for word in ("missed win", "blunder", "mistake")
        if (numbers := [str(turn.number) for turn in turns if turn.word == word])
    ]
    return " ".join([*sentences, f"{mark} had {', '.join(faults) or 'no mistake'}."])


def _cause(loss: Loss) -> str:
    if loss.turn is None:
        return "It was lost from the start." if loss.is_proven else "No turn is to blame for it."
    if not loss.is_proven:
        return f"The losing turn was {loss.turn.number}, by the agent's judgement."
    last = ", the last with a defence" if loss.turn.defences else ""
    return f"The losing turn was {loss.turn.number}{last}."


def _remarks(turn: Turn, is_losing: bool) -> Iterator[str]:
    mover, other = _MARKS[turn.player], _MARKS[1 - turn.player]
    if turn.given:
        yield "Part of the given opening."
        return
    if is_losing:
        yield "The losing turn."
    if turn.win_turns:
        yield f"{mover} {'missed' if turn.missed_win else 'had'} a win in {turn.win_turns}."
    if turn.lost_in:
        yield f"{mover} was lost in {turn.lost_in}."
    if len(turn.refutation) > STONES_PER_TURN:
        start = _written(turn.refutation[:STONES_PER_TURN])
        yield f"It allowed {other} a forced win, starting with {start}."
    elif turn.refutation:
        yield f"It allowed {other} to make six with {_written(turn.refutation)}."
    elif turn.escape:
        yield f"After {_written(turn.escape)}, no forced win is left."
    elif turn.defences:
        yield f"It left {other} a win by quiet play, as in the game."
    if turn.better:
        yield f"Better was {_written(turn.better)}."


def _written(cells: Iterable[Cell]) -> str:
    return " ".join(map(str, cells))


def _turns(count: int) -> str:
    return _counted(count, "turn")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
