import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from agents import Arena
from agents.checkpoints import load_checkpoint
from agents.train.history import read_history
from hexenv import HexGame
from tests.agents.train.conftest import TINY

SCRIPTS = Path(__file__).parents[2] / "scripts"

# Stands in for SealBot, with its calling convention and its bounded board.
ENGINE = """
class MinimaxBot:
    def __init__(self, seconds):
        pass

    def get_move(self, game):
        assert all(abs(q) < 60 and abs(r) < 60 for q, r in game.board)
        q, r = max(game.board)
        return [(q + 1, r), (q + 1, r + 1)]
"""
RULES = "import enum\nPlayer = enum.Enum('Player', 'A B')\n"


@pytest.fixture
def sealbot(tmp_path, monkeypatch):
    (tmp_path / "best").mkdir()
    (tmp_path / "best" / "minimax_cpp.py").write_text(ENGINE)
    (tmp_path / "game.py").write_text(RULES)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    for name in ("minimax_cpp", "game"):
        sys.modules.pop(name, None)


def bench(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["sealbot.py", *map(str, arguments)])
    runpy.run_path(str(SCRIPTS / "benchmarks/sealbot.py"), run_name="__main__")


def test_the_example_bot_beats_random_and_never_forfeits(capsys):
    runpy.run_path(str(SCRIPTS / "custom_bot.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "Blocker vs Bot(random): won 20, lost 0" in printed
    assert "Blocker vs Bot(heuristic)" in printed
    assert "forfeited" not in printed


def test_the_example_bot_works_as_a_spec():
    spec = f"{SCRIPTS / 'custom_bot.py'}:Blocker:choices=2"
    assert Arena(spec, "random", 2, seed=0).play(verbose=False).wins == [2, 0]


def test_the_benchmark_reports_the_score_and_both_clocks(sealbot, monkeypatch, capsys):
    bench(monkeypatch, sealbot, "--bot", "heuristic", "--games", 2)
    printed = capsys.readouterr().out
    assert "heuristic vs SealBot: won 2, lost 0" in printed
    assert "Milliseconds a turn" in printed
    assert "could not finish them: 0 games" in printed


def test_a_game_too_wide_for_sealbot_is_not_our_win(sealbot, monkeypatch, capsys):
    (sealbot / "runner.py").write_text(
        "from agents import Bot\n"
        "def bot(game):\n"
        "    far = min(game.stones)[0] - 8, 0\n"
        "    return Bot.heuristic(seed=0).best_move(game) if game.current_player else far\n"
    )
    bench(monkeypatch, sealbot, "--bot", f"{sealbot / 'runner.py'}:bot", "--games", 2)
    printed = capsys.readouterr().out
    assert "won 1, lost 0" in printed
    assert "could not finish them: 1 games" in printed
    assert "TooWideError" in printed


def test_a_game_far_from_the_origin_is_shifted_onto_sealbots_board(sealbot):
    bot = runpy.run_path(str(SCRIPTS / "benchmarks/sealbot.py"))["SealBot"](sealbot, 0.05)
    bot.reset()
    assert bot.best_turn(HexGame.from_moves([(500, -300)])) == [(501, -300), (501, -299)]


def test_the_benchmark_names_a_folder_without_an_engine(sealbot, monkeypatch):
    with pytest.raises(SystemExit, match="built best/ engine"):
        bench(monkeypatch, sealbot / "elsewhere")


def test_the_champions_stages_are_each_trained_once(tmp_path, monkeypatch):
    script = runpy.run_path(str(SCRIPTS / "train_champion.py"))["main"].__globals__
    tiny = {key: value for key, value in TINY.items() if key not in ("iterations", "num_workers")}
    stages = [
        ("a", 1, {"checkpoint_every": 2}),
        ("a", 3, {"mcts_sims": 4}),
        ("b", 1, {}),
        ("b", 2, {"mcts_sims": 2, "opponents": ["a:sims=1"]}),
        ("a", 4, {}),
    ]
    script |= {"NETWORK": tiny, "STAGES": [script["Stage"](*stage) for stage in stages]}
    monkeypatch.setattr(sys, "argv", ["train_champion.py", str(tmp_path), "--workers", "1"])
    for _ in range(2):
        script["main"]()
        sims = [[row["sims"] for row in read_history(tmp_path / run)] for run in "ab"]
        assert sims == [[8, 4, 4, 4], [4, 2]]
    assert f"{tmp_path / 'a'}:sims=1" in (tmp_path / "b/config.toml").read_text()
    champion, last = (load_checkpoint(tmp_path / name) for name in ("champion.safetensors", "a"))
    assert champion.metadata == {"description": script["DESCRIPTION"]}
    assert all((champion.weights[name] == last.weights[name]).all() for name in last.weights)


def test_another_checkouts_engine_plays_up_to_the_stone_limit():
    command = [
        sys.executable,
        SCRIPTS / "benchmarks/commit_engine.py",
        SCRIPTS.parent,
        "4",
        "random",
    ]
    lines = (
        "six\nnewgame\nposition radius 8 moves 0 0\ngo\nposition radius 8 moves 0 0 1 0 2 0\ngo\n"
    )
    said = subprocess.run(command, input=lines, text=True, capture_output=True, check=True).stdout
    turns = [line.split()[1:] for line in said.splitlines() if line.startswith("bestmove")]
    assert [len(turn) for turn in turns] == [4, 2]


def test_the_blind_spots_shapes_are_the_eighteen_that_win():
    script = runpy.run_path(str(SCRIPTS / "benchmarks/blind_spots.py"))
    assert len(script["winning_shapes"]()) == 18
