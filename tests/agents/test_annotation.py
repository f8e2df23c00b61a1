from pathlib import Path

import pytest

from agents.analysis import Analyst, Review, Turn, analyze, annotated
from hexenv import HexGame, Mark, Record, load_games, save_games
from tests.agents.server.studied import MISSED

TWO_THREES = HexGame.from_position({(q, r): 0 for q in range(3) for r in (0, 4)}, to_move=0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def study_of(hexenv):
    def study_of(game, out="study.htttx", status=0):
        save_games("game.jsonl", game)
        assert hexenv(f"analyze game.jsonl --sims 10 --out {out}").status == status
        [study] = load_games(out)
        return study

    return study_of


def test_values_are_for_x_and_a_better_turn_is_a_variation(tmp_path):
    moves = [(0, 0), (1, 0), (5, 0), (0, 1), (0, 2)]
    nothing = {"win_turns": None, "win_line": [], "escape": None}
    turns = [
        Turn(1, 0, 0, moves[:1], 0.1, 0.1, None, None, **nothing),
        Turn(2, 1, 1, moves[1:3], -0.1, -0.456, [(1, 0), (0, 1)], -0.05, **nothing),
        Turn(3, 0, 3, moves[3:], 0.456, 0.5, None, None, **nothing),
    ]
    save_games("study.htttx", annotated(Record(moves), Review(None, 3, turns)))
    assert Path("study.htttx").read_text().splitlines() == [
        "version[2];",
        "1. [1,0] [5,0] {%46}",
        "  (1. [1,0] [0,1] {%5};);",
        "2. [0,1] [0,2] {%50};",
    ]
    with pytest.raises(ValueError, match="another game"):
        annotated(Record(MISSED), Review(None, 3, turns))


def test_a_proven_loss_is_the_opponents_win():
    moves = [(0, 0), (1, 0), (5, 0), (0, 1), (0, 2)]
    turn = Turn(1, 0, 3, moves[3:], -1, -1, None, None, None, [], None, lost_in=4)
    earlier = Turn(0, 1, 0, moves[:3], 1, 1, None, None, None, [], None)
    root = annotated(Record(moves), Review(None, 2, [earlier, turn])).tree()
    assert root.add_line(moves[:3]).win_in == -4


def test_a_missed_win_is_a_variation_up_to_the_six(study_of):
    study = study_of(Record(MISSED, metadata={"playercross": "Ann"}))
    assert (study.moves, study.winner, study.metadata) == (MISSED, 1, {"playercross": "Ann"})
    root = study.tree()
    before = root.add_line(MISSED[:11])
    *_, six = before.variations[1].walk()
    assert (before.win_in, six.game().winner) == (1, 0)
    assert root.add_line(MISSED[:-1]).win_in == -1
    ends = list(root.mainline())[2::2]
    assert all((node.evaluation is None) != (node.win_in is None) for node in ends)


@pytest.mark.parametrize("stones", [1, 2, 11, 12, 21])
def test_a_game_that_is_broken_off_stays_as_it_was(study_of, stones):
    root = Record(MISSED[:stones]).tree()
    end = root.add_line(MISSED[:stones])
    end.marks = [Mark((9, 9))]
    study = study_of(Record.from_tree(root, winner=0))
    assert (study.moves, study.winner) == (MISSED[:stones], 0)
    best = Analyst(sims=10).assess(end.game())
    marks = study.tree().add_line(study.moves).marks
    assert [mark.cell for mark in marks] == [(9, 9), *best.best]
    lines = [node.game().moves for node in study.tree().walk()]
    assert study.moves + best.win.line in lines
    assert study_of(study) == study


def test_clocks_and_variations_are_kept():
    root = Record(MISSED[:5]).tree()
    root.add_line(MISSED[:3]).clock = 7.5
    root.add_line([(0, 0), (7, 0)]).evaluation = 99
    record = Record.from_tree(root)
    root = annotated(record, analyze(record, Analyst(sims=10))).tree()
    assert root.add_line(MISSED[:3]).clock == 7.5
    assert root.add_line([(0, 0), (7, 0)]).evaluation == 99


def test_a_puzzle_gets_its_solution(study_of):
    study = study_of(TWO_THREES, out="solution")
    assert Path("solution").read_text().startswith("version[2]")
    assert study.setup == TWO_THREES.to_dict()["setup"]
    assert (len(study.moves), study.game().winner) == (6, 0)


def test_ctrl_c_saves_the_turns_that_are_done(study_of, monkeypatch):
    assess = Analyst.assess

    def interrupted(self, game):
        if game.total_stones > 5:
            raise KeyboardInterrupt
        return assess(self, game)

    monkeypatch.setattr(Analyst, "assess", interrupted)
    nodes = study_of(Record(MISSED), status=130).tree().mainline()
    assert [n for n, node in enumerate(nodes, 1) if node.evaluation is not None] == [3, 5]


def test_a_bounded_game_needs_json(hexenv, study_of):
    game = Record(MISSED[:3], board_radius=6)
    assert study_of(game, out="study.jsonl").study["notes"]
    done = hexenv("analyze game.jsonl --out study.htttx")
    assert (done.status, done.out) == (1, "") and "save it as JSON Lines" in done.err
