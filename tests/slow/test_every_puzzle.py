import pytest

from hexenv import load_puzzles

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize("turns", range(2, 7))
def test_each_is_proven_and_has_no_shorter_forcing_win(turns, split):
    solutions = [game.solve(turns) for game in load_puzzles(turns, split)]
    assert {(solution.turns, solution.out_of_budget) for solution in solutions} == {(turns, False)}
