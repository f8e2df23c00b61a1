import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from hexenv import GameNode, HexGame, IllegalMoveError, Mark, Record, load_games, save_games

MOVES = [(0, 0), (1, 0), (0, 1), (2, 2), (3, 3)]


def moves_of(nodes):
    return [node.move for node in nodes]


def test_a_plain_game_is_one_line():
    record = Record(MOVES, 1, {"name": "a"}, radius=6, max_stones=50)
    root = record.tree()
    assert (root.parent, root.move, root.player) == (None, None, None)
    assert moves_of(root.mainline()) == MOVES
    assert [node.game().moves for node in root.walk()] == [MOVES[:n] for n in range(6)]
    assert Record.from_tree(root, 1, {"name": "a"}) == record


@pytest.mark.parametrize(
    "game", [HexGame(), HexGame.triangle(), HexGame.from_position({(0, 0): 1}, 1, stones_left=1)]
)
def test_each_node_knows_whose_stone_it_is(game):
    end = Record.from_game(game).tree().add_line([(q, 2) for q in range(7)])
    stones, node = end.game().stones, end
    while node.parent:
        assert node.player == stones[node.move]
        node = node.parent
    assert repr(end) == f"<GameNode: move 7, {'XO'[stones[6, 2]]} at (6, 2)>"


def test_a_line_follows_the_moves_that_are_there():
    root = Record(MOVES).tree()
    end = root.add_line([*MOVES[:2], (5, 0), (6, 0)])
    assert root.add_line([*MOVES[:2], np.array([5, 0])]) is end.parent
    assert moves_of(root.walk()) == [None, *MOVES, (5, 0), (6, 0)]
    twin = root.add_variation((0, 0))
    assert root.variations[1:] == [twin]


def test_an_illegal_line_changes_nothing():
    root = Record(MOVES).tree()
    with pytest.raises(IllegalMoveError, match="occupied"):
        root.add_line([(0, 0), (4, 0), (0, 0)])
    with pytest.raises(IllegalMoveError, match="out of reach"):
        root.variations[0].add_variation((9, 0))
    assert Record.from_tree(root) == Record(MOVES)


def test_lines_are_promoted_and_removed(won):
    root = Record(MOVES).tree()
    former = root.add_line(MOVES[:2])
    root.add_line([*won[:5], (-1, -1)])
    end = root.add_line(won)
    end.promote_to_main()
    record = Record.from_tree(end)
    assert (record.moves, record.winner) == (won, 0)
    assert [line["moves"][0] for line in record.study["variations"]] == [[1, 0], [-1, -1]]
    former.remove()
    root.add_line([*won[:5], (-1, -1)]).remove()
    assert Record.from_tree(root) == Record(won, 0)
    for node in (root, former):
        with pytest.raises(ValueError, match="cannot remove"):
            node.remove()


@pytest.mark.parametrize("use", [GameNode.promote_to_main, pickle.dumps])
def test_a_node_of_a_removed_line_is_refused_and_changes_nothing(use):
    root = Record(MOVES).tree()
    end = root.add_line([(0, 0), (3, 0), (4, 0), (5, 0)])
    end.parent.remove()
    with pytest.raises(ValueError, match=r"at \(5, 0\)> has been removed from its tree"):
        use(end)
    assert Record.from_tree(root).moves == MOVES


def test_a_tree_and_its_record_are_independent():
    root = Record(MOVES).tree()
    root.marks.append(Mark((1, 1)))
    record = Record.from_tree(root)
    root.marks.clear()
    record.tree().marks.clear()
    assert record.tree().marks == [((1, 1), "N", None)]


def test_the_longest_game_needs_no_recursion():
    root = Record([(q, 0) for q in range(10_000)]).tree()
    *_, end = root.mainline()
    end.clock = 2.5
    record = Record.from_tree(root)
    assert pickle.loads(pickle.dumps(record)) == record
    new_root, new_end = pickle.loads(pickle.dumps((root, end)))
    assert new_end.clock == 2.5 and list(new_root.walk())[-1] is new_end
    assert Record.from_tree(copy.deepcopy(root)) == record


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("clock", -1, "clock must be from 0"),
        ("clock", float("nan"), "clock must be finite"),
        ("evaluation", 0.35, "evaluation must be an integer"),
        ("win_in", "2", "win_in must be an integer"),
        ("marks", [(1, 0)], "a mark must be Mark"),
        ("marks", [Mark((1, 0), "red")], "one capital letter"),
        ("marks", [Mark((1, 0), label="a>")], "capital letters and digits"),
        ("marks", [Mark((1, 0), None)], "needs a highlight or a label"),
    ],
)
def test_a_bad_note_is_named(name, value, cause):
    node = Record(MOVES).tree().add_line(MOVES)
    setattr(node, name, value)
    with pytest.raises((TypeError, ValueError), match=cause):
        Record.from_tree(node)


def test_the_stored_study_opens_and_is_what_we_write(tmp_path):
    stored = Path(__file__).parent / "files" / "study.jsonl"
    [record] = load_games(stored)
    end = record.tree().add_line([(0, 0), (2, 0), (3, 0), (5, 0)])
    assert (end.clock, end.win_in, end.marks) == (1.5, -3, [Mark((1, 1), None, "A")])
    save_games(tmp_path / "again", record)
    assert (tmp_path / "again").read_text() == stored.read_text()


@pytest.mark.parametrize(
    ("variations", "notes", "cause"),
    [
        ([{"line": 0, "stone": 2, "moves": [[0, 0]]}], [], "in a variation, move 3: cannot place"),
        ([{"line": 1, "stone": 0, "moves": [[4, 0]]}], [], "a variation's line must be from 0"),
        ([{"line": 0, "stone": 5, "moves": [[4, 0]]}], [], "must replace a move"),
        ([{"line": 0, "stone": 2}], [], "a variation's moves must be a list"),
        ([], [{"line": 0, "stone": 6, "clock": 1}], "a note's stone must be from 0 to 5"),
        ([], [{"line": 0, "stone": 1, "parent": 1}], "a note must be one of"),
        ([], [7], "a note must be a mapping"),
    ],
)
def test_a_damaged_study_is_refused(refusal, tmp_path, variations, notes, cause):
    record = Record(MOVES, study={"variations": variations, "notes": notes})
    message = refusal(json.dumps(record.to_dict()))
    assert message.startswith("line 1: ") and cause in message
    with pytest.raises((TypeError, ValueError), match=cause):
        save_games(tmp_path / "games.jsonl", record)


def test_a_study_may_have_floats_and_nulls(load):
    notes = [{"line": 0.0, "stone": 2.0, "clock": None, "evaluation": 3.0, "marks": None}]
    [record] = load({"moves": MOVES, "study": {"variations": [], "notes": notes}})
    assert record.study["notes"] == [{"line": 0, "stone": 2, "evaluation": 3}]


def test_another_programs_study_is_metadata(load):
    [record] = load({"moves": MOVES, "study": {"notes": "mine"}})
    assert record == Record(MOVES, metadata={"study": {"notes": "mine"}})


def test_notes_may_be_numpy_numbers():
    root = Record(MOVES).tree()
    *_, node = root.mainline()
    node.clock, node.evaluation, node.win_in = np.float32(1.5), np.int64(3), np.int8(-2)
    *_, again = Record.from_tree(root).tree().mainline()
    assert (again.clock, again.evaluation, again.win_in) == (1.5, 3, -2)


def test_saving_a_tree_names_the_step_that_is_missing(tmp_path):
    with pytest.raises(TypeError, match=r"Record\.from_tree"):
        save_games(tmp_path / "study.htttx", Record(MOVES).tree())
