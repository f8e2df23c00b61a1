"""The examples with other libraries train, in the environment that `make test-slow` builds.

Their envs have `illegal="raise"`, so a policy that ignored the mask would fail them.
"""

import math
import os
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".venv-libraries/bin/python"


def reports(script, arguments, home):
    """The loss and the number of games on each line that the script prints."""
    assert PYTHON.exists(), "run make test-slow"
    done = subprocess.run(
        [PYTHON, ROOT / "scripts" / script, *arguments.split()],
        env=os.environ | {"HOME": str(home)},  # RLlib keeps a folder for each run there.
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    found = re.findall(r"loss (\S+), .*?(\d+) games", done.stdout)
    return [(float(loss), int(games)) for loss, games in found]


@pytest.mark.parametrize(
    ("script", "arguments"),
    [
        ("train_rllib.py", "--iterations 2 --steps 250"),
        ("train_tianshou.py", "--updates 2 --envs 4"),
        ("train_torchrl.py", "--updates 2 --envs 4 --opponent heuristic"),
    ],
)
def test_the_example_trains_on_whole_games(script, arguments, tmp_path):
    losses, games = zip(*reports(script, arguments, tmp_path), strict=True)
    assert len(set(losses)) == 2
    assert all(map(math.isfinite, losses))
    assert all(games)
