"""A review as a study: its values and better lines, on the game's tree."""

from agents.analysis.analyst import Assessment
from agents.analysis.review import Review
from agents.analysis.turns import Turn
from hexenv import GameNode, Mark, Record

_FULL_ADVANTAGE = 100  # The evaluation of a value of 1.


def annotated(record: Record, review: Review, last_position: Assessment | None = None) -> Record:
    """`record` as a study, with what `review` found. Its clocks, marks and variations are kept.

    Args:
        record: The game that was reviewed.
        review: It may have been broken off.
        last_position: The assessment of the position at which the game stops, if it is still open.
    """
    played = [cell for turn in review.turns for cell in turn.cells]
    if played != record.moves[: len(played)]:
        raise ValueError("the review is of another game than the record")
    root = record.tree()
    nodes = [root, *root.mainline()]
    for turn in review.turns:
        _add_turn(turn, nodes[turn.stone], nodes[turn.stone + len(turn.cells)])
    if last_position is not None:
        _add_outlook(nodes[-1], last_position)
    # A puzzle's solution becomes its main line, and the six in that names the winner.
    is_solved = not record.moves and root.variations
    return Record.from_tree(root, None if is_solved else record.winner, record.metadata)


def _add_turn(turn: Turn, before: GameNode, after: GameNode) -> None:
    if turn.win_turns:
        _set_win(before, turn.player, turn.win_turns)
    if turn.lost_in:
        _set_win(before, 1 - turn.player, turn.lost_in)
    _set_value(after, turn.player, turn.value_after)
    if turn.better is None or turn.better_value is None:
        return
    better = before.add_line(turn.better)
    _set_value(better, turn.player, turn.better_value)
    if turn.win_turns:
        before.add_line(turn.win_line)
        _set_win(better, turn.player, turn.win_turns - 1)


def _add_outlook(end: GameNode, outlook: Assessment) -> None:
    """Marks the best turn, and adds any forced win."""
    mover = end.game().current_player
    marks = [Mark(cell, "XO"[mover]) for cell in outlook.best]
    end.marks += [mark for mark in marks if mark not in end.marks]
    if outlook.defences.turns:
        _set_win(end, 1 - mover, outlook.defences.turns)
    if outlook.win.turns:
        _set_win(end, mover, outlook.win.turns)
        _beside_the_game(end).add_line(outlook.win.line)


def _beside_the_game(end: GameNode) -> GameNode:
    """The same position in a variation, so that moves from it do not become the game's."""
    if end.parent is None or end.move is None:
        return end
    twins = (node for node in end.parent.variations[1:] if node.move == end.move)
    return next(twins, None) or end.parent.add_variation(end.move)


def _set_value(node: GameNode, player: int, value: float) -> None:
    if _takes_evaluation(node):
        node.evaluation, node.win_in = round(_FULL_ADVANTAGE * (-value if player else value)), None


def _set_win(node: GameNode, player: int, turns: int) -> None:
    if turns and _takes_evaluation(node):
        node.evaluation, node.win_in = None, -turns if player else turns


def _takes_evaluation(node: GameNode) -> bool:
    """HTTTX has no place for one on a set-up, or on the opening stone."""
    return node.parent is not None and node.parent.game().stones_per_turn > 1
