import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from agents import rate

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


def test_it_prints_the_rating_on_the_ladder(script, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["rate_models.py", "champion", "--games", "2"])
    script.main()
    assert str(rate("orca:model=champion,sims=200", 2)) in capsys.readouterr().out
