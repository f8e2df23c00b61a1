import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from agents import Bot
from agents.cli import main
from agents.onnx import check_model
from agents.server.tables.bots import Bots
from agents.server.tables.turns import play_turn
from hexenv import HexGame, make_policy
from tests.agents.onnx.graphs import handmade

VERSION_1 = Path(__file__).with_name("encoding_v1.onnx")
QUIET = [(0, 0), (1, 1), (-1, 2)]


def line_plane(observations):
    logits = observations[:, 5].reshape(len(observations), -1)
    return logits, np.tanh(2 * logits.mean(axis=1))


def test_a_model_from_elsewhere_searches_as_the_same_function_does():
    game = HexGame.from_moves(QUIET)
    expected = Bot(line_plane, sims=24, seed=0).evaluate(game)
    bots = [Bot.load(VERSION_1, 24, seed=0), make_policy(f"{VERSION_1}:sims=24", 0)]
    bots += [make_policy(f"orca:model={VERSION_1},sims=24", 0), pickle.loads(pickle.dumps(bots[0]))]
    assert [bot.evaluate(game) for bot in bots] == pytest.approx([expected] * 4, abs=1e-4)
    assert expected != 0


def test_it_plays_without_torch_and_with_no_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = (
        "import os, sys, hexenv; sys.modules['torch'] = None; game = hexenv.HexGame.triangle();"
        "game.place(*hexenv.make_policy(sys.argv[1]).best_move(game));"
        "print(game.total_stones, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code, VERSION_1], text=True) == "4 1\n"


def test_the_server_offers_it(tmp_path):
    (tmp_path / "mine.ONNX").write_bytes(handmade())
    opponent = Bots(tmp_path, 0.01).find("model:mine.ONNX")
    assert len(set(play_turn(opponent.make, HexGame.from_moves(QUIET)))) == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (handmade(shape=("B", 5, 19, 19), planes=(0,)), r"'board' has shape \(B, 5, 19, 19\)"),
        (handmade(shape=("B", 19, 19, 7)), r"must have \(B, 7, 19, 19\)"),
        (handmade(shape=(1, 7, 19, 19)), "batch size is fixed at 1"),
        (handmade(planes=(5, 6)), r"'logits' has shape \(.*, 722\)"),
        (handmade(shape=None, planes=(5, 6)), r"batch of 1, its output 'logits' has shape"),
        (handmade(names=("policy", "value")), "no output named 'logits'"),
        (handmade(kind=onnx.TensorProto.DOUBLE, squash="Neg"), "must be float32"),
        (handmade(encoding="2"), "encoding version '2'"),
        (handmade(encoding=None), "lacks the encoding version"),
        (handmade(squash="Mystery"), "onnxruntime refuses it.*Mystery"),
        (handmade()[:200], "cut short"),
        (b"", "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not an ONNX file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_breaks_the_contract_is_refused_by_name(tmp_path, data, cause):
    (tmp_path / "bad.onnx").write_bytes(data)
    with pytest.raises(ValueError, match=rf"bad\.onnx: .*{cause}"):
        Bot.load(tmp_path / "bad.onnx")


def test_no_part_of_a_file_passes_for_the_whole(tmp_path):
    data, path = handmade(), tmp_path / "cut.onnx"
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=r"cut short|lacks the encoding"):
            check_model(path)


@pytest.mark.parametrize("in_nodes", [False, True])
def test_weights_count_wherever_they_are_and_must_be_in_the_file(tmp_path, monkeypatch, in_nodes):
    monkeypatch.chdir(tmp_path)  # Where onnxruntime would find the other file.
    model = onnx.load_model_from_string(handmade())
    graph = model.graph
    graph.initializer.append(onnx.numpy_helper.from_array(np.ones(9, np.float16), "spare"))
    while in_nodes and graph.initializer:
        weight = graph.initializer.pop()
        graph.node.insert(0, onnx.helper.make_node("Constant", [], [weight.name], value=weight))
    onnx.save(model, "whole.onnx")
    assert check_model("whole.onnx")["params"] == 9
    split = {"save_as_external_data": True, "size_threshold": 0, "convert_attribute": True}
    onnx.save(model, "split.onnx", **split)
    with pytest.raises(ValueError, match="weights are in another file"):
        check_model("split.onnx")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"squash": "Exp"}, "value must be from -1 to 1"),
        ({"squash": "Log"}, "not finite"),
        ({"value_axes": (0,)}, "depends on the rest of the batch"),
    ],
)
def test_check_model_tries_real_positions(tmp_path, options, cause):
    (tmp_path / "odd.onnx").write_bytes(handmade(**options))
    with pytest.raises(ValueError, match=cause):
        check_model(tmp_path / "odd.onnx")


def test_the_command_reports_or_gives_one_line(tmp_path, capfd):
    assert main(["check-model", str(VERSION_1), "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["encoding"] == 1
    (tmp_path / "bad.onnx").write_bytes(handmade(squash="Mystery"))
    assert main(["check-model", str(tmp_path / "bad.onnx")]) == 1
    assert capfd.readouterr().err.count("\n") == 1


def test_an_onnx_file_is_not_exported_again(tmp_path, capsys):
    assert main(["export", str(VERSION_1), str(tmp_path / "again.onnx")]) == 1
    assert "an ONNX file already" in capsys.readouterr().err


def test_a_path_may_begin_at_home(monkeypatch):
    monkeypatch.setenv("HOME", str(VERSION_1.parent))
    assert "params" in repr(make_policy(f"orca:model=~/{VERSION_1.name}"))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'hexenv\[onnx\]'"):
        Bot.load(VERSION_1)
