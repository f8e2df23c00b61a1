"""The examples of docs/extending.md, through every way that a network is used."""

import ast
import copy
import importlib
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from agents import (
    Arena,
    ArenaResult,
    Bot,
    Ensemble,
    Evaluator,
    OrcaTrainer,
    create_network,
    nets,
    register_network,
)
from agents.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from agents.loading import CHAMPION
from agents.nets import Encoding, Family, ViewFamily, registry
from agents.onnx import export_model
from agents.train import Observer, TrainingError
from agents.train.losses import training_batch
from agents.train.replay import Positions
from hexenv import HexGame, observe
from tests.agents.train.conftest import TINY

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
MODULES = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", PAGE, re.DOTALL))
NETWORKS = ["mynets:Conv", "near:Near", "lasting:Lasting", "graph:Graph"]
GAME = HexGame.from_moves([(0, 0), (1, 1), (-1, 2), (2, -1)])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_factories", {})
    for name, code in MODULES.items():
        Path(f"{name}.py").write_text(code)
    importlib.invalidate_caches()
    yield
    forget()


def forget():
    """As in a new process."""
    registry._factories.clear()
    for name in MODULES:
        sys.modules.pop(name, None)


def train(network, **options):
    own = {"net_config": network, "hidden": None, "head": None, "run_dir": "run", "iterations": 1}
    return OrcaTrainer(**TINY | own | {"games_per_iter": 2, "observer": Observer()} | options)


@pytest.mark.parametrize("name", MODULES)
def test_an_example_is_short_and_imports_only_public_names(name):
    assert len(MODULES[name].splitlines()) < 60
    for node in ast.walk(ast.parse(MODULES[name])):
        if isinstance(node, ast.ImportFrom) and node.module != "torch":
            assert {each.name for each in node.names} <= {*sys.modules[node.module].__all__}
        assert not (isinstance(node, ast.Attribute) and re.match(r"_[^_]", node.attr))


def test_the_pages_commands_run(hexenv):
    for line in re.findall(r"^hexenv (.*)", PAGE, re.MULTILINE):
        done = hexenv(line)
        assert done.status == 0, done.err
        forget()
    assert load_checkpoint("runs/conv").architecture["sizes"] == {"width": 8, "depth": 2}
    assert "params" in repr(Bot.load("conv.onnx"))  # It reads the observation: no code is needed.


@pytest.mark.parametrize("network", NETWORKS[1:])
def test_it_trains_resumes_plays_and_exports(hexenv, network):
    imported = f"--import {network.partition(':')[0]}"
    workers = "" if network == "lasting:Lasting" else "--workers 2"  # It plays as `Conv` does.
    few_games = {"elo_baseline_games": 0, "elo_ladder_games": 2}
    train(network, sizes={"width": 4}, elo_every=1, elo_sims=2, **few_games).run()
    for line in (
        "train --run-dir run --iterations 2",
        "export run net.onnx",
        "check-model net.onnx",
        f"arena run:sims=4 net.onnx:sims=4 --games 2 --max-stones 9 {workers} --out m.json",
    ):
        forget()
        done = hexenv(f"{line} {imported}")
        assert done.status == 0, (line, done.err)
    assert ArenaResult.load("m.json").forfeits == [0, 0]
    played, exported = (Bot.load(model, 16).policy(GAME) for model in ("run", "net.onnx"))
    assert played == pytest.approx(exported, abs=1e-3)
    assert Bot.load("run", 2).best_move(HexGame()) == (0, 0)


def test_a_file_with_inputs_of_its_own_needs_its_code_brought_in(hexenv):
    save_checkpoint("net.safetensors", create_network("near:Near"))
    assert hexenv("export net.safetensors net.onnx").status == 0
    forget()
    done = hexenv("check-model net.onnx")
    assert done.status == 1 and "add --import near" in done.err and "near" not in sys.modules


def test_another_window_alone_exports_to_a_file_that_needs_no_code(hexenv):
    net = create_network("mynets:Conv")
    net.family = ViewFamily(9)
    export_model(net, "net.onnx")
    forget()
    assert Bot.load("net.onnx", 8).policy(GAME) == pytest.approx(Bot(net, sims=8).policy(GAME))


def test_an_extra_loss_is_learned_and_is_a_metric():
    first, *_, last = train("lasting:Lasting", iterations=3, train_steps=20, lr=0.02).run().metrics
    assert last["length_loss"] < 0.8 * first["length_loss"]
    parts = last["policy_loss"] + 3 * last["value_loss"] + last["length_loss"]
    assert last["loss"] == pytest.approx(parts)


def test_sizes_come_from_a_file_from_keywords_and_from_a_warm_start():
    Path("run.toml").write_text("[sizes]\nwidth = 3\ndepth = 0\n")
    train("mynets:Conv", file="run.toml", sizes={"width": 5}).run()
    wanted = {"width": 5, "depth": 0}
    assert load_checkpoint("run").architecture["sizes"] == wanted
    assert OrcaTrainer(file="run/config.toml", run_dir="copy").config.sizes == wanted
    assert OrcaTrainer(init_from="run", run_dir="next").config.sizes == wanted


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--size width", "--size must be NAME=VALUE"),
        ("--size width=wide", "(in mynets.py, line 7)"),
        ("--config mynets.py:Conv", "by its module, as mynets:Conv"),
        ("--size height=3", "no size 'height': its sizes are width, depth"),
        ("--size width=2026-12-29", "width must be a value that JSON can hold"),
    ],
)
def test_a_wrong_size_is_named(hexenv, flags, cause):
    assert cause in hexenv(f"train --config mynets:Conv {flags}").err


def test_an_entry_point_needs_no_import(monkeypatch):
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text(
        "[hexenv.networks]\nstones = graph:Graph\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(registry, "_installed", registry._installed.__wrapped__)
    save_checkpoint("net.safetensors", create_network("stones"))
    forget()
    assert Bot.load("net.safetensors", 2).best_move(GAME) in GAME.legal_moves()
    assert "stones" in nets.network_names()


def test_an_ensemble_may_mix_families():
    members = [*map(create_network, ["graph:Graph", "near:Near"]), load_checkpoint(CHAMPION)]
    alone = [Ensemble([member]).evaluate(GAME) for member in members]
    policy, value, _ = Ensemble(members).evaluate(GAME)
    cells = {cell for each in alone for cell in each.policy}
    means = {cell: sum(each.policy.get(cell, 0) for each in alone) / 3 for cell in cells}
    assert policy == pytest.approx(means) and cells <= set(GAME.legal_moves())
    assert value == pytest.approx(np.mean([each.value for each in alone]))
    assert Bot(Ensemble(members), sims=8).best_move(GAME) in cells


@pytest.mark.parametrize("network", ["hex-line", "hex-gnn", "graph:Graph"])
def test_a_pickle_names_nothing_inside_the_search(network):
    bot = Bot(create_network(network), sims=4, temperature=1, seed=0)
    bot.best_move(HexGame.triangle())
    data = pickle.dumps(bot)
    assert b"agents.mcts" not in data and b"agents.nets.inference" not in data
    assert (b"torch" in data) == (network == "graph:Graph")
    registry._factories.clear()
    games = [GAME.transformed(k) for k in range(6)]
    assert list(map(pickle.loads(data).best_move, games)) == list(map(bot.best_move, games))


def test_a_built_in_network_that_was_altered_plays_and_pickles_as_it_is():
    net = create_network("fast", filters=4, blocks=1)
    net.heads.value = torch.nn.Sequential(net.heads.value, torch.nn.Threshold(2, -0.5))
    assert copy.deepcopy(Ensemble([net])).evaluate(GAME).value == -0.5


class Answering(Evaluator):
    def __init__(self, answer):
        self.answer = answer

    def evaluate(self, leaves):
        return self.answer(leaves)


def test_an_evaluator_may_change_its_batch_and_offer_any_cells():
    def answer(leaves):
        leaves.reset()
        cells = np.tile([[0, 0], [2**62, 0], [50, 50], [3, 3]], (len(leaves), 1, 1))
        return cells, np.zeros((len(leaves), 4)), np.zeros(len(leaves))

    assert Bot(Answering(answer), sims=20).policy(GAME) == {(3, 3): 1}


def test_of_more_cells_than_a_tree_takes_the_best_are_kept():
    game = HexGame.from_moves([(7 * k, k % 2) for k in range(60)])
    cells = np.array(game.legal_moves())

    def answer(leaves):
        logits = np.tile(100.0 * (np.arange(len(cells)) == len(cells) - 1), (len(leaves), 1))
        return np.tile(cells, (len(leaves), 1, 1)), logits, np.zeros(len(leaves))

    assert len(cells) > 4096 and Bot(Answering(answer), sims=2).best_move(game) == (*cells[-1],)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, r"must return \(cells, logits, values\)"),
        ((np.zeros((1, 3, 2), int), np.zeros((1, 4)), [0]), r"not \(1, 3, 2\) and \(1, 4\)"),
        ((np.full((1, 1, 2), 3.5), np.zeros((1, 1)), [0]), "cells must be integers"),
        ((np.full((1, 1, 2), 3), [[np.nan]], [0]), "not finite"),
        ((np.full((1, 1, 2), 3), [[0]], [0, 0]), "must return 1 values"),
    ],
)
def test_an_evaluators_wrong_answer_is_named(answer, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Bot(Answering(lambda _: answer)).best_move(GAME)


def with_method(base, name, method):
    return type("Mine", (base,), {name: lambda _, *arguments: method(*arguments)})()


@pytest.mark.parametrize(
    ("family", "cause"),
    [
        (ViewFamily, r"write ViewFamily\(\)"),
        (with_method(Family, "encode", lambda games: games.observe()), "must return an Encoding"),
        (
            with_method(Family, "encode", lambda games: Encoding((), np.zeros(3), np.zeros(3))),
            r"Mine.encode must give cells \(3, K, 2\)",
        ),
        (
            with_method(ViewFamily, "extra_planes", lambda games: np.zeros((3, 19, 19))),
            r"extra_planes must have shape \(3, P, 19, 19\)",
        ),
        (with_method(ViewFamily, "extra_losses", lambda out, _: out[0]), "must be a mapping"),
        (
            with_method(
                Family,
                "encode",
                lambda games: ViewFamily().encode(games)._replace(cells=games.view_cells() + 500),
            ),
            "gives no legal",
        ),
        (with_method(ViewFamily, "extra_losses", lambda out, _: {"x": out[0]}), "must be a scalar"),
        (
            with_method(ViewFamily, "extra_losses", lambda out, _: {"value": out[0].sum()}),
            "a name other than",
        ),
    ],
)
def test_a_wrong_family_is_named_before_training(family, cause):
    type(create_network("mynets:Conv")).family = family
    with pytest.raises((TypeError, ValueError), match=cause):
        train("mynets:Conv")
    assert not Path("run").exists()


def test_a_copy_of_a_bot_keeps_its_subtree():
    bot, game = Bot(create_network("mynets:Conv"), sims=60), GAME.clone()
    game.place(*bot.best_move(game))
    other, fresh = copy.deepcopy(bot), copy.deepcopy(bot)
    fresh.reset()
    assert bot.policy(game) == other.policy(game) != fresh.policy(game)


class Careless(Family):
    """It offers each cell twice, and takes a stone back to see the position before."""

    def encode(self, games):
        cells = np.tile(games.view_cells(), (1, 2, 1))
        games.undo(where=games.total_stones > 0)
        return Encoding((games.observe("uint8")[0][:, 0].astype(int),), cells, cells[..., 0] < 99)


class Embedding(torch.nn.Module):
    family = Careless()

    def __init__(self):
        super().__init__()
        self.logits = torch.nn.Embedding(256, 1)

    def forward(self, planes):
        return self.logits(planes).flatten(1).repeat(1, 2), torch.zeros(len(planes))


def test_a_family_may_repeat_cells_and_change_its_batch():
    legal = observe(GAME).action_mask
    assert sum(Bot(Embedding(), sims=30).policy(GAME).values()) == pytest.approx(1)
    assert sum(Ensemble([Embedding()]).evaluate(GAME).policy.values()) == pytest.approx(1)
    position = Positions(
        *([np.array(part)] for part in (GAME.moves, [(3, 3)], [1.0])), np.zeros(1), [0]
    )
    batch = training_batch(Careless(), position, [0])
    assert batch.legal[0].tolist() == [*legal, *0 * legal] and batch.games[0].moves == GAME.moves


def test_a_view_family_with_its_own_encoding_gets_its_inputs_as_they_are():
    net = Embedding()
    net.family = type("Mine", (ViewFamily,), {"encode": Careless.encode})()
    assert Bot(net, sims=4).best_move(GAME) in GAME.legal_moves()


@pytest.mark.parametrize("network", ["mynets:Conv", "hex-gnn"])
def test_a_module_may_hold_more_than_its_weights(network):
    net = create_network(network)
    net.register_buffer("extra", torch.eye(3))
    assert copy.deepcopy(Bot(net, sims=2)).best_move(GAME) in GAME.legal_moves()
    net.architecture = {"of": "its own"}
    assert Bot(net, sims=2).best_move(GAME) in GAME.legal_moves()


def test_a_module_may_hold_what_numpy_cannot():
    net = type(create_network("mynets:Conv"))()
    net.register_buffer("adjacency", torch.eye(3).to_sparse())
    assert Bot(net, sims=2).best_move(GAME) in GAME.legal_moves()


def test_a_registered_name_reaches_the_arenas_workers():
    register_network("mine", type(create_network("near:Near")))
    save_checkpoint("net.safetensors", create_network("mine"))
    results = [
        Arena("net.safetensors:sims=2", "random", 2, seed=0, max_stones=20, workers=workers).play(
            verbose=False
        )
        for workers in (1, 2)
    ]
    alone, apart = (
        [(game.moves, game.metadata.get("reason")) for game in r.games] for r in results
    )
    assert alone == apart and results[0].names == results[1].names


def test_a_tuple_among_the_sizes_is_stored_and_comes_back_as_one():
    def make(hidden=(3, 4), late=1):
        assert isinstance(hidden, tuple)
        return torch.nn.Linear(2, hidden[0])

    register_network("mine", make)
    stored = Checkpoint.from_network(create_network("mine"))
    assert stored.architecture["sizes"] == {"hidden": [3, 4], "late": 1}
    assert stored.network().out_features == 3
    del stored.architecture["sizes"]["hidden"]  # as release 1 wrote it
    assert stored.network().out_features == 3
    with pytest.raises(ValueError, match="holds the network"):
        stored.load_into(create_network("mine", hidden=[3, 5]))


def test_a_loss_that_is_not_finite_is_named():
    nan = with_method(ViewFamily, "extra_losses", lambda out, _: {"odd": out[0].sum() * np.nan})
    type(create_network("mynets:Conv")).family = nan
    with pytest.raises(TrainingError, match="the odd loss became nan"):
        train("mynets:Conv").run()
