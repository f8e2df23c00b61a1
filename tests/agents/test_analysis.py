import json
from pathlib import Path

import pytest

from agents.analysis import Analyst, analyze
from agents.analysis.judge import played
from agents.cli import main
from hexenv import HexGame, Record, save_games
from tests.agents.server.studied import MISSED
from tests.rules import position

TWO_THREES = {(q, r): 0 for q in range(3) for r in (0, 4)}


@pytest.fixture(scope="module")
def analyst():
    return Analyst(sims=30, max_nodes=20_000)


@pytest.fixture(scope="module")
def review(analyst):
    return analyze(HexGame.from_moves(MISSED), analyst)


def test_a_review_has_every_turn_in_order(review):
    assert [cell for turn in review.turns for cell in turn.cells] == MISSED
    assert [turn.player for turn in review.turns] == [0, 1] * 6
    assert [turn.stone for turn in review.turns[:4]] == [0, 1, 3, 5]
    assert (review.winner, review.turns[-1].value_after) == (1, 1.0)


def test_a_missed_win_comes_with_its_line_and_the_escape(review):
    turn = review.turns[6]
    start = HexGame.from_moves(MISSED[: turn.stone])
    assert turn in review.missed_wins and turn.win_turns == 1
    assert played(start, turn.win_line).winner == 0
    assert turn.better == turn.win_line
    escaped = played(start, turn.cells + turn.escape).solve()
    assert not escaped.win and not escaped.out_of_budget


def test_a_slower_win_is_not_a_missed_one(analyst):
    game = HexGame.from_position(TWO_THREES | {(3, 0): 0}, to_move=0)
    (turn,) = analyze(played(game, [(3, 4), (0, -4)]), analyst).turns
    assert turn.win_turns == 1 and not turn.missed_win and turn.better is None


def test_no_win_is_called_missed_when_the_solver_gives_up():
    game = HexGame.from_position(TWO_THREES | {(q, 8): 0 for q in range(4)}, to_move=0)
    (turn,) = analyze(played(game, [(-6, 2), (8, -3)]), Analyst(sims=4, max_nodes=1)).turns
    assert turn.win_turns == 1 and not turn.missed_win


def test_half_a_turn_is_not_judged(analyst):
    game = played(HexGame.from_position(TWO_THREES, to_move=0), [(-6, 2)])
    (turn,) = analyze(game, analyst).turns
    assert (turn.win_turns, turn.missed_win, turn.better) == (2, False, None)


def test_a_threat_left_open_gets_a_better_turn_that_blocks_it(analyst):
    game = position("X O O O O . .", "X X . . . . .", to_move="X")
    (turn,) = analyze(played(game, [(0, -4), (-4, 5)]), analyst).turns
    assert turn.value_after == -1
    assert not played(game, turn.better).threats(1)


def test_a_turn_that_allows_a_forced_win_gets_the_defences(analyst):
    triangle = HexGame.triangle()
    (turn,) = analyze(played(triangle, [(6, 0), (-5, 0)]), analyst).turns
    assert len(turn.defences) == 48 and turn.lost_in is None
    (held,) = analyze(played(triangle, turn.defences[0]), analyst).turns
    assert held.defences == []


def test_a_lost_position_is_lost_in_so_many_turns(analyst):
    game = HexGame.from_position(TWO_THREES | {(q, 8): 0 for q in range(3)}, to_move=1)
    (turn,) = analyze(played(game, [(3, 0), (3, 4)]), analyst).turns
    assert (turn.value, turn.defences) == (-1, []) and turn.lost_in == game.defences().turns > 1


def test_a_defence_is_found_that_the_agent_does_not_see(monkeypatch):
    monkeypatch.setattr(Analyst, "_advise", lambda self, game: [(6, 0), (-5, 0)])
    analyst = Analyst(sims=2)
    assert analyst.defend(HexGame.triangle()).escapes


def test_analysis_repeats_and_leaves_the_game_alone(analyst):
    game = HexGame.from_moves(MISSED[:5])
    first = analyst.assess(game)
    analyst.assess(played(game, first.best))
    assert analyst.assess(game) == first and game.moves == MISSED[:5]
    assert sum(first.policy.values()) == pytest.approx(1) and len(first.best) == 2


def test_the_defence_to_a_winning_turn_still_loses(analyst):
    game = HexGame.from_position(TWO_THREES, to_move=0)
    attack = played(game, analyst.assess(game).best)
    defence = analyst.defend(attack)
    assert not defence.escapes
    assert played(attack, defence.cells + defence.win.line).winner == 0


def test_the_best_defence_is_a_six(analyst):
    game = position("X X X X . .", ". . . . . .", "O O O O O .", to_move="O")
    defence = analyst.defend(game)
    assert defence.escapes and played(game, defence.cells).winner == 1


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="sims must be from 1"):
        Analyst(sims=0)
    with pytest.raises(TypeError, match="a HexGame or a Record"):
        analyze(MISSED)
    with pytest.raises(TypeError, match="must be an Analyst"):
        analyze(HexGame(), "hexnet")
    with pytest.raises(TypeError, match="a name or a path"):
        Analyst(print)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_games("games.jsonl", [Record(MISSED), HexGame.from_position(TWO_THREES, to_move=0)])

    def run(options):
        status = main(["analyze", "games.jsonl", "--sims", "10", *options.split()])
        return status, *capsys.readouterr()

    return run


def test_the_command_tells_the_story_of_a_game(command):
    status, out, err = command("")
    assert status == 0 and "several games" in err
    assert "Turn 7: X missed a win in 1:" in out and "O won with six in a row." in out


def test_the_command_solves_a_set_up(command):
    assert "In the last position, X wins in 2 turns:" in command("--game 2")[1]
    result = json.loads(command("--game 2 --json")[1])
    assert result["turns"] == [] and result["last_position"]["win_turns"] == 2


def test_the_command_shows_defences_and_losses(command):
    lost = HexGame.from_position(TWO_THREES | {(q, 8): 0 for q in range(3)}, to_move=1)
    ignored = played(HexGame.triangle(), [(6, 0), (-5, 0)])
    save_games("games.jsonl", [ignored, HexGame.triangle(), lost, played(lost, [(3, 0), (3, 4)])])
    assert "Turn 1: O would have held with these, and maybe others:" in command("--game 1")[1]
    assert "X threatens a forced win. These turns hold:" in command("--game 2")[1]
    assert "O is lost in " in command("--game 3")[1]
    assert "was lost in " in command("--game 4")[1]


def test_ctrl_c_keeps_the_turns_that_are_done(command, monkeypatch):
    assess = Analyst.assess

    def interrupted(self, game):
        if game.total_stones > 5:
            raise KeyboardInterrupt
        return assess(self, game)

    monkeypatch.setattr(Analyst, "assess", interrupted)
    status, out, _ = command("--json")
    result = json.loads(out)
    assert (status, result["interrupted"], len(result["turns"])) == (130, True, 3)
    assert result["losing_turn"] is None


def test_a_bad_model_is_one_line(command):
    Path("model.safetensors").write_text("no")
    status, out, err = command("--game 1 --model model.safetensors")
    assert (status, out, err.count("\n")) == (1, "", 1) and "model.safetensors" in err
