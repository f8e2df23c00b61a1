"""Every kernel, with every index checked. That is a setting of a whole process."""

from tests.engine.test_compiling import ROOT, run

UNCOMPILED = """
import sys, numba
from agents.cli import main
from hexenv import HexGame
from hexenv.search import evaluation
assert main(["compile"]) == 0
evaluation.window_counts_of(HexGame.triangle()._board)  # It is only for tuning.
for module in [each for name, each in sys.modules.items() if name.startswith(("hexenv", "agents"))]:
    for name, value in vars(module).items():
        if isinstance(value, numba.core.dispatcher.Dispatcher) and not value.signatures:
            print(name)
"""
TESTS = """
    test_game.py test_bounded.py test_view.py test_batch.py test_compiled.py test_datasets.py
    policies/test_baselines.py policies/test_specs.py envs search agents/mcts
    agents/test_ensemble.py agents/nets/test_hex_line.py agents/nets/test_inference.py
"""


def test_the_compile_command_runs_every_kernel_and_no_index_is_out_of_bounds():
    output = run("-c", UNCOMPILED, cwd=ROOT, NUMBA_BOUNDSCHECK="1")
    assert [word for word in output if word.isidentifier()] == []
    paths = [f"tests/{path}" for path in TESTS.split()]
    output = run("-m", "pytest", "-q", "-x", *paths, cwd=ROOT, NUMBA_BOUNDSCHECK="1")
    assert "passed" in " ".join(output[-8:])
