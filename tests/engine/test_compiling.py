"""The compile cache, and the engine with every index checked. Each test runs new processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import hexenv

ROOT = Path(__file__).parents[2]
PLACE = """
import sys, hexenv
from hexenv.engine.calls import try_place
game = hexenv.HexGame.from_moves([(0, 0), (1, 0)])
print(game.current_player, sum(try_place.stats.cache_hits.values()), "torch" in sys.modules)
"""


def run(*arguments, cwd, **variables):
    inherited = {key: value for key, value in os.environ.items() if "NUMBA" not in key}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=inherited | variables, capture_output=True
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode().split()


def copy_of_package(folder):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(hexenv.__file__).parent, folder / "hexenv", ignore=ignore)


def test_the_cache_is_used_until_any_engine_source_changes(tmp_path):
    package = copy_of_package(tmp_path)
    assert run("-c", PLACE, cwd=tmp_path) == ["1", "0", "False"]
    assert run("-c", PLACE, cwd=tmp_path) == ["1", "1", "False"]
    with (package / "engine/patterns.py").open("a") as source:
        source.write("# changed\n")
    assert run("-c", PLACE, cwd=tmp_path) == ["1", "0", "False"]


def test_works_where_no_cache_can_be_written(tmp_path):
    # A file in place of each folder stops root too, whom permissions would not.
    for module in copy_of_package(tmp_path).rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    nowhere = {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    for _ in range(2):
        assert run("-c", PLACE, cwd=tmp_path, **nowhere) == ["1", "0", "False"]


def test_no_index_is_out_of_bounds():
    tests = ["tests/test_game.py", "tests/test_view.py", "tests/policies", "tests/envs"]
    tests += ["tests/search", "tests/agents/mcts/test_search.py"]
    output = run("-m", "pytest", "-q", "-x", *tests, cwd=ROOT, NUMBA_BOUNDSCHECK="1")
    assert "passed" in " ".join(output[-8:])
