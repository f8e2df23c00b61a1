"""The judge, the losing turn and the summary, where no route is needed to show them."""

from pathlib import Path

import pytest

from agents import Arena
from agents.analysis import Analyst, Turn, analyze, wording
from agents.analysis.judge import played
from agents.analysis.losing import find_loss
from agents.arena.standings import load_result
from hexenv import HexGame, IllegalMoveError, Record, load_games
from hexenv.records.matches import given_stones
from tests.agents.server.test_coaching import HARD_TO_TELL, IGNORED_TRIANGLE

TWO_PAIRS = HexGame.from_position({(q, r): 0 for q in range(2) for r in (0, 8)}, to_move=1)
TWO_THREES = HexGame.from_position({(q, r): 0 for q in range(3) for r in (0, 4)}, to_move=0)
LEVEL = [(0, 0), (1, 0), (0, 1)]
TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def analyst():
    return Analyst(sims=10, max_nodes=20_000)


def test_a_turn_that_is_not_settled_is_not_missed_but_gets_a_narrower_verdict():
    start, cells = HexGame.from_moves(HARD_TO_TELL[:-2]), HARD_TO_TELL[-2:]
    start = HexGame.from_position(start.stones, start.current_player)
    win, analyst = start.solve(), Analyst(sims=2, max_nodes=1)
    analyst._judge.win = lambda game: win if game.moves == [] else game.solve(max_turns=1)
    verdict = analyst.judge(start, cells)
    assert not verdict.is_settled and f"within {verdict.within} turn" in wording.on_verdict(verdict)
    assert not played(start, cells + verdict.reply).solve(max_turns=verdict.within).win
    (turn,) = analyze(played(start, cells), analyst).turns
    assert turn.win_turns and (turn.missed_win, turn.puzzle, turn.word) == (False, None, "good")


def test_only_the_quickest_win_is_best(analyst):
    game = HexGame.from_position(TWO_THREES.stones | {(3, 0): 0}, to_move=0)
    turns = [(4, 0), (5, 0)], [(3, 4), (0, -4)]
    words = [analyze(played(game, cells), analyst).turns[0].word for cells in turns]
    assert words == ["best", "good"]


@pytest.mark.parametrize(
    ("cells", "goal", "error", "cause"),
    [
        ([(3, 0)], "win", ValueError, "needs 2 stones, and has 1"),
        ([(3, 0), (3, 4), (4, 4)], "win", ValueError, "needs 2 stones, and has 3"),
        ([(0, 0), (3, 4)], "win", IllegalMoveError, "occupied"),
        ([(3, 0), (3, 4)], "draw", ValueError, "goal"),
    ],
)
def test_a_bad_try_is_named(analyst, cells, goal, error, cause):
    with pytest.raises(error, match=cause):
        analyst.judge(TWO_THREES, cells, goal)


def test_a_loss_to_a_quiet_turn_is_blamed_on_the_turn_before_it(analyst):
    two_triangles = [(0, 1), (0, 9)]
    game = played(TWO_PAIRS, [(-6, 4), (8, 3), *two_triangles, (1, 1), (1, 9)])
    review = analyze(Record.from_game(game, winner=0), analyst)
    losing = review.losing_turn
    assert review.turns[2].lost_in and review.summary.loss_is_proven
    assert losing is review.turns[0] and losing.word in ("mistake", "blunder")
    assert losing.puzzle is None  # It left no forced win, so a puzzle would accept it.


def test_half_a_turn_can_lose(analyst):
    review = analyze(Record(IGNORED_TRIANGLE[:-1], winner=0), analyst)
    losing = review.losing_turn
    assert (losing.number, losing.word, losing.puzzle) == (4, "blunder", None)
    assert losing.defences and review.summary.loss_is_proven


@pytest.mark.parametrize(
    ("for_x", "number"),
    [((0, 0, 0.9, 0.5, 0.9, 0.9, 0.9), 4), ((0, 0, 0, 0.1, 0.9, 0.9, 0.2), None)],
)
def test_without_a_proof_the_losing_turn_is_the_last_with_a_hope(analyst, for_x, number):
    moves, turns = [(3 * n, 0) for n in range(11)], []
    for index in range(6):
        before, after = (value * (-1) ** index for value in for_x[index : index + 2])
        cells = moves[max(2 * index - 1, 0) : 2 * index + 1]
        turns.append(Turn(index + 1, index % 2, 0, cells, before, after, word="good"))
    loss = find_loss(HexGame(), turns, 0, analyst)
    assert (loss.turn and loss.turn.number, loss.is_proven) == (number, False)
    assert loss.turn is None or loss.turn.word == "mistake"


@pytest.mark.parametrize(
    ("record", "ending", "text"),
    [
        (Record(LEVEL, 1, {"endreason": " Time "}), "timeout", "O won: X ran out of time."),
        (Record(LEVEL, 0, {"reason": "disconnect"}), "disconnection", "O was disconnected."),
        (Record(LEVEL, 0, {"reason": "illegal-move"}), "forfeit", "X won: O forfeited."),
        (Record(LEVEL, 0, {"reason": "proof"}), "proof", "stopped at a proven win."),
        (Record(LEVEL, 0, {"reason": "six-in-a-row"}), "unknown", "does not say why."),
        (Record(LEVEL, None, {"endreason": "draw"}), "agreement", "Drawn by agreement."),
        (Record(LEVEL, None, {"endreason": "draw"}, max_stones=3), "stone-limit", "stone limit."),
        (Record(LEVEL, None, {"reason": "aborted"}), "aborted", "with no result."),
        (Record([], None, {"reason": ["timeout"]}), "unfinished", "is unfinished."),
    ],
)
def test_a_summary_says_how_the_game_ended(analyst, record, ending, text):
    summary = analyze(record, analyst).summary
    assert summary.ending == ending and summary.text.endswith(text)


def test_a_matchs_games_count_their_given_stones():
    openings = [LEVEL, [], LEVEL[:1]]
    result = Arena("heuristic", "random", 6, seed=0, openings=openings).play(verbose=False)
    assert [given_stones(game.metadata) for game in result.games] == [3, 3, 0, 0, 1, 1]


def test_those_of_older_files_do_too():
    match = TESTS / "agents/arena/match_v1.json"
    games = [*load_games(match), *load_result(match).games]
    games += load_games(TESTS / "release_1/round_robin.json")
    assert {given_stones(game.metadata) for game in games} == {5}


@pytest.mark.parametrize(
    ("written", "count"), [(" 5 ", 5), (5.0, 5), ("five", 0), (-5, 0), (True, 0), ("9" * 5000, 0)]
)
def test_the_count_may_be_text(written, count):
    assert given_stones({"openingstones": written}) == count
