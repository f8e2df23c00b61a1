"""The study routes as a coach: verdicts, losing turns, words, summaries and the puzzle trainer.

The positions come from the project's own bots. Only proofs are pinned, and no value of the agent.
"""

import json
from pathlib import Path

import pytest

from agents.server.limits import Limits
from hexenv import HexGame, Record
from tests.agents.server.serving import connect, serving
from tests.agents.server.studied import MISSED, TWO_THREES


def cells(text):
    return [[int(number) for number in cell.split(",")] for cell in text.split()]


# The last turn but one misses a win, and few replies show it. The last is one of them.
NARROW_ESCAPE = cells(
    "0,0 1,0 -3,0 2,1 3,-1 1,-1 1,1 1,-3 1,3 0,3 0,1 -1,2 -4,1 0,2 0,4 0,6 -3,5 2,-1 3,-2 4,-3 "
    "-1,7 1,5 3,-3 -1,6 -2,7 -1,5 0,5 -3,7 -3,6 2,5 3,5"
)
# The last turn is a quiet one, and the natural reply leaves a position that is hard to solve.
HARD_TO_TELL = cells(
    "0,0 0,-2 2,-3 0,2 2,-1 0,-1 1,-2 3,-4 -1,-2 -1,0 -3,2 -2,1 1,-3 3,-2 2,-2 4,-2 6,-4 3,-1 "
    "4,-4 0,4 -2,4 0,5 3,-3 -3,1 -4,4"
)
# O stands badly from turn 8 on, but has defences until turn 10.
LATE_LOSS = cells(
    "0,0 1,2 -2,1 1,-2 -1,2 -1,1 0,1 -5,1 1,1 1,0 0,2 -6,1 -7,1 -8,1 0,3 -6,2 -6,0 -6,-1 -7,0 "
    "-7,3 -4,0 -9,5 -3,-1 -9,3 -8,2 -11,5 -5,-1 -6,3 -8,3 -10,3 -6,5 -5,3 -4,3"
)
# O leaves X's triangle alone on turn 4, and resigns.
IGNORED_TRIANGLE = cells("0,0 -6,0 0,-6 1,0 0,1 6,0 -6,6")
FOUR_FOR_O = TWO_THREES | {"stones": TWO_THREES["stones"] + [[q, -4, 1] for q in range(4)]}
THREES_FOR_BOTH = TWO_THREES | {
    "stones": TWO_THREES["stones"] + [[q, r, 1] for q in range(3) for r in (-4, -8)]
}
FAR = cells("-7,3 9,2")
WORDS = ["best", "good", "mistake", "blunder", "missed win"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    limits = Limits(thinkers=2)
    with serving(tmp_path_factory.mktemp("data"), limits=limits) as url, connect(url) as client:
        yield client


def ask(client, route, **game):
    return client.post(f"/api/study/{route}", json=game).raise_for_status().json()


def review(client, **game):
    """The turns as the page ends up with them, and the last step."""
    answer = client.post("/api/study/review", json=game).raise_for_status()
    steps = list(map(json.loads, answer.text.splitlines()))
    turns, last = [step["turn"] for step in steps], steps[-1]
    if last.get("revised"):
        turns[last["losing_turn"] - 1] = last["revised"]
    return turns, last


def from_the_position(moves, stone):
    """The same game with its first moves as a set-up, which is quicker to review."""
    game = HexGame.from_moves(moves[:stone])
    stones = [[q, r, player] for (q, r), player in game.stones.items()]
    return {"moves": moves[stone:], "setup": {"stones": stones, "to_move": game.current_player}}


def solve(client, game, line):
    """Follow `line`, and then the judge's hints, to the last verdict."""
    verdict = {"right": True, "solved": False, "win_line": line}
    while verdict["right"] and not verdict["solved"]:
        game = game | {"moves": game["moves"] + verdict["win_line"][:2]}
        verdict = ask(client, "try", **game)
        game["moves"] += verdict["reply"]
    return verdict


def test_a_puzzle_refuses_the_turn_that_it_calls_missed_and_takes_its_solution(client):
    game = from_the_position(NARROW_ESCAPE, -4)
    (missed, _), _ = review(client, **game)
    tried = game | {"moves": missed["cells"]}
    assert missed["escape"] and ask(client, "defence", **tried)["escapes"]
    verdict = ask(client, "try", **tried)
    assert (missed["word"], missed["puzzle"]) == ("missed win", "win")
    assert (verdict["right"], verdict["reply"]) == (False, missed["escape"])
    assert solve(client, game | {"moves": []}, missed["win_line"])["outcome"] == "six"


def test_a_try_that_is_hard_to_tell_is_settled(client):
    defence = ask(client, "defence", moves=HARD_TO_TELL)
    assert defence["escapes"] or defence["win_turns"]
    verdict = ask(client, "try", moves=HARD_TO_TELL)
    assert (verdict["outcome"], verdict["within"]) == ("escaped", 20)
    left = HexGame.from_moves(HARD_TO_TELL + verdict["refutation"]).solve(shortest=False)
    assert not left.win and not left.out_of_budget


@pytest.mark.parametrize(
    ("setup", "outcome", "words"),
    [(FOUR_FOR_O, "opponent-six", "O makes six with"), (THREES_FOR_BOTH, "loses", "O wins in 2")],
)
@pytest.mark.parametrize("goal", ["win", "hold"])
def test_a_try_that_loses_is_refuted_up_to_the_six(client, setup, outcome, words, goal):
    verdict = ask(client, f"try?goal={goal}", moves=FAR, setup=setup)
    assert (verdict["right"], verdict["outcome"], verdict["win_line"]) == (False, outcome, [])
    assert words in verdict["text"] and verdict["refutation"][:2] == verdict["reply"]
    assert Record(FAR + verdict["refutation"], setup=setup).game().winner == 1


def test_a_winning_try_meets_the_longest_defence(client):
    setup = TWO_THREES | {"stones": TWO_THREES["stones"] + [[q, 8, 0] for q in range(3)]}
    verdict = ask(client, "try", moves=FAR, setup=setup)  # It is quiet, and still wins.
    lost_in = Record(FAR, setup=setup).game().defences().turns
    assert (verdict["outcome"], verdict["solved"]) == ("wins", False)
    assert verdict["win_turns"] == lost_in and verdict["refutation"] == []


def test_the_stone_limit_holds_and_does_not_win(client):
    game = {"moves": FAR, "setup": TWO_THREES, "max_stones": 8}
    verdicts = [ask(client, f"try?goal={goal}", **game) for goal in ("win", "hold")]
    assert [(each["outcome"], each["right"]) for each in verdicts] == [
        ("drawn", False),
        ("drawn", True),
    ]


@pytest.mark.parametrize(
    ("route", "game", "cause"),
    [
        ("try", {"moves": []}, "whole turn"),
        ("try", {"moves": [], "setup": TWO_THREES}, "whole turn"),
        ("try", {"moves": MISSED[:4]}, "whole turn"),
        ("try?goal=draw", {"moves": MISSED[:3]}, "goal"),
    ],
)
def test_a_try_needs_a_whole_turn_and_a_known_goal(client, route, game, cause):
    answer = client.post(f"/api/study/{route}", json=game)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


def test_the_losing_turn_is_the_last_with_a_defence(client):
    turns, last = review(client, moves=LATE_LOSS)
    assert last["losing_turn"] == 10
    losing, summary = turns[9], last["summary"]
    assert losing["word"] == "blunder" and summary["loss_is_proven"]
    assert all(turn["lost_in"] for turn in turns[11::2])
    before = LATE_LOSS[: losing["stone"]]
    assert HexGame.from_moves(before + losing["cells"] + losing["refutation"]).winner == 0
    for defence in [losing["better"], *(cells for cells in losing["defences"] if cells[1:])][:4]:
        assert ask(client, "try?goal=hold", moves=before + defence)["solved"]
    assert not ask(client, "try?goal=hold", moves=before + losing["cells"])["right"]
    assert "The losing turn was 10, the last with a defence." in summary["sides"][1]["text"]
    for player, side in enumerate(summary["sides"]):
        words = [turn["word"] for turn in turns[player::2]]
        assert side["words"] == {word: words.count(word) for word in WORDS}
        assert sum(side["words"].values()) == len(words)


def test_a_summary_has_the_names_and_the_ending(client):
    metadata = {"playercircle": "Zoë\x1b", "reason": "surrender"}
    turns, last = review(client, moves=IGNORED_TRIANGLE, winner=0, metadata=metadata)
    summary = last["summary"]
    assert (summary["ending"], summary["text"]) == ("resignation", "X won: O resigned.")
    assert [side["name"] for side in summary["sides"]] == [None, "Zoë"]
    assert (last["losing_turn"], turns[3]["puzzle"]) == (4, "hold")
    assert turns[3]["remark"].startswith("The losing turn. It allowed X a forced win")


def test_a_matchs_given_stones_are_not_blamed(client):
    match = json.loads((Path(__file__).parents[1] / "arena/match_v1.json").read_text())
    match["openings"][0]["moves"] = IGNORED_TRIANGLE
    win = HexGame.from_moves(IGNORED_TRIANGLE).solve().line
    match["games"][0]["moves"] = IGNORED_TRIANGLE + win
    game, _ = client.post("/api/study/import", json=match).json()
    turns, last = review(client, **game)
    assert last["losing_turn"] is None
    assert [turn["given"] for turn in turns[:5]] == [True] * 4 + [False]
    assert {(turn["word"], turn["better"], turn["puzzle"]) for turn in turns[:4]} == {(None,) * 3}
    assert "lost from the start" in last["summary"]["sides"][1]["text"]


def test_a_position_has_its_defences_or_is_lost(client):
    triangle = IGNORED_TRIANGLE[:5]
    outlook = ask(client, "position", moves=triangle)
    assert outlook["threatened"] and outlook["all_defences"] and outlook["lost_in"] is None
    assert sorted(outlook["best"]) in map(sorted, outlook["defences"])
    assert (
        outlook["text"] == f"X threatens a forced win. O has {len(outlook['defences'])} defences."
    )
    outlook = ask(client, "position", moves=cells("3,0 3,4"), setup=TWO_THREES)
    assert (outlook["lost_in"], outlook["defences"], outlook["text"]) == (1, [], "O is lost in 1.")


def test_the_trainers_puzzles_are_solved_by_the_same_judge(client):
    levels = client.get("/api/study/puzzles").json()
    assert [level["turns"] for level in levels] == [2, 3, 4, 5, 6]
    for level in levels:
        puzzle = client.get("/api/study/puzzles/{turns}/{count}".format(**level)).json()
        start = HexGame.from_moves(puzzle["game"]["moves"])
        end = HexGame.from_moves(start.moves + puzzle["win_line"])
        assert end.winner == puzzle["player"] == start.current_player
        assert start.solve().turns == puzzle["turns"] == level["turns"]
        assert solve(client, puzzle["game"], puzzle["win_line"])["outcome"] == "six"


@pytest.mark.parametrize("path", ["1/1", "7/1", "2/0", "2/-1", "2/2001"])
def test_there_is_no_such_puzzle(client, path):
    answer = client.get(f"/api/study/puzzles/{path}")
    assert answer.status_code == 404 and "no puzzle" in answer.json()["detail"]


@pytest.mark.parametrize("stones", [4, 5])
def test_a_whole_study_comes_back_from_htttx_2(client, stones):
    """One variation has another inside it, and one goes on from where the game was resigned."""
    moves = [list(cell) for cell in MISSED[:stones]]
    variations = [
        {"line": 0, "stone": 1, "moves": cells("1,1 2,2 3,3")},
        {"line": 0, "stone": stones - 1, "moves": [moves[-1], *cells("5,0 6,0")]},
        {"line": 1, "stone": 1, "moves": cells("-1,-1")},
    ]
    notes = [{"line": 1, "stone": 2, "marks": [[[4, 4], "X", "A"], [[5, 5], "N", None]]}]
    metadata = {"playercross": "Ann / B.", "playercircle": "Zoë", "openingstones": "3"}
    study = {"variations": variations, "notes": notes}
    game = {"moves": moves, "winner": 1, "metadata": metadata, "study": study}
    answer = client.post("/api/study/export?format=htttx2", json=game)
    (again,) = client.post("/api/study/import", content=answer.content).json()
    assert {key: again[key] for key in game} == game
    assert answer.headers["Content-Disposition"].endswith("''Ann-B-vs-Zo%C3%AB.htttx")


def test_a_six_that_is_let_through_is_no_good_turn_even_when_lost(client):
    stones = [[q, r, 0] for q, r in cells("0,0 1,0 2,0 3,0 0,8 1,8 2,8 0,-8 1,-8 2,-8")]
    setup = {"stones": stones, "to_move": 1, "stones_left": 2}
    (turn,), _ = review(client, moves=cells("0,4 4,4"), setup=setup)
    assert turn["lost_in"] > 1 and turn["word"] == "mistake"
    assert "allowed X to make six" in turn["remark"]
