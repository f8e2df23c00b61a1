import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from agents import round_robin

SCRIPT = Path(__file__).parents[2] / "scripts" / "rate_models.py"


@pytest.fixture(scope="module")
def script():
    return SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def test_every_model_gets_the_same_simulations(script):
    assert [script.at_fixed_sims(each) for each in ("champion", "runs/a", "orca:model=b")] == [
        "orca:model=champion,sims=200",
        "runs/a:sims=200",
        "orca:model=b,sims=200",
    ]
    with pytest.raises(ValueError, match="sets time"):
        script.at_fixed_sims("runs/a:time=1")


def test_the_first_bot_is_the_anchor_and_a_sweep_rates_nothing(script):
    lines = script.report(round_robin(["heuristic", "random"], 4, seed=0, verbose=False))
    assert lines[2].startswith("| `heuristic` | 1000 |")
    assert lines[3].startswith("| `random` | rests on sweeps |")


def test_close_matches_link_through_a_rung(script):
    scores = [0.0, 0.3, 0.0, 0.8, 0.0, 0.0]  # 0-1, 0-2, 0-3, 1-2, 1-3, 2-3
    matches = [SimpleNamespace(score=score) for score in scores]
    assert script.linked(SimpleNamespace(names="abcd", matches=matches)) == {0, 1, 2}
