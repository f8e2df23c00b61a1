import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from agents.train import OrcaTrainer, TrainConfig
from agents.train.config import OPTIONS
from agents.train.config.file import config_text
from agents.train.config.presets import PRESETS, preset_for
from agents.train.resolve import resolve
from agents.train.schedule import next_rating


def test_keywords_win_over_the_file_the_preset_and_the_defaults(tmp_path):
    (tmp_path / "run.toml").write_text('preset = "quick"\nmcts_sims = 3\nbatch_size = 5\n')
    config = resolve({"mcts_sims": 7, "batch_size": None}, tmp_path / "run.toml")
    assert (config.mcts_sims, config.batch_size) == (7, 5)
    assert config.train_steps == PRESETS["quick"]["train_steps"]
    assert config.c_puct == TrainConfig.c_puct
    assert config.chosen == {"preset", "mcts_sims", "batch_size"}


@pytest.mark.parametrize(
    ("network", "device", "preset"),
    [
        ("hex-line", "cpu", "hex-line"),
        ("hex-line", "cuda", "hex-line"),
        (None, "cpu", "hex-line-2"),
        ("standard", "cpu", "cpu"),
        (None, "cuda", "gpu"),
        ("fast", "mps", "gpu"),
    ],
)
def test_auto_picks_the_preset_by_network_and_device(network, device, preset):
    assert preset_for({"net_config": network}, device) == preset


@pytest.mark.parametrize(
    ("options", "network", "preset"),
    [
        ({}, "hex-line-2", "hex-line-2"),
        ({"hidden": 8}, "hex-line-2", "hex-line-2"),
        ({"head": 8}, "hex-line", "hex-line"),
        ({"preset": "cpu"}, "fast", "cpu"),
        ({"filters": 8}, "fast", "cpu"),
        ({"sizes": {"blocks": 2}}, "fast", "cpu"),
    ],
)
def test_the_network_on_a_cpu_when_none_is_named(options, network, preset):
    config = resolve({"device": "cpu", "resume": False, **options})
    assert (config.net_config, config.preset) == (network, preset)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_holds_valid_options(preset):
    assert {name: OPTIONS[name].checked(value) for name, value in PRESETS[preset].items()} == (
        PRESETS[preset]
    )


def test_a_first_try_is_rated_at_once_unless_the_user_says_when():
    options = {"device": "cpu", "resume": False}
    assert next_rating(resolve(options), 0) == 1
    assert next_rating(resolve(options | {"elo_every": 10}), 0) == 10


def test_the_folder_is_named_after_the_network():
    assert resolve({"net_config": "my.nets:tiny"}).run_dir == Path("runs/my.nets-tiny")


def test_the_written_config_repeats_the_run(tmp_path):
    config = resolve({"net_config": "hex-line", "lr": 1e-5, "distant_range": [3, 4], "seed": 2})
    (tmp_path / "config.toml").write_text(config_text(config))
    assert resolve({}, tmp_path / "config.toml") == replace(
        config, chosen=config.chosen | {"preset"}
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mcts_sim": 3}, "no training option 'mcts_sim'; did you mean 'mcts_sims'"),
        ({"workers": 3}, "did you mean 'num_workers'"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"batch_size": 1.5}, "batch_size must be an integer"),
        ({"lr": 0}, "lr must be more than 0"),
        ({"lr": -1}, "lr must be more than 0, not -1"),
        ({"lr": float("nan")}, "lr must be"),
        ({"dirichlet_epsilon": 2}, "dirichlet_epsilon must be from 0 to 1"),
        ({"elo_ladder_games": 2000}, "elo_ladder_games must be from 0 to 1,000"),
        ({"resume": "no"}, "resume must be True or False"),
        ({"play_style": "far"}, "play_style must be one of"),
        ({"preset": "huge"}, "preset must be one of"),
        ({"distant_range": (5, 2)}, "distant_range must give the smaller"),
        ({"distant_range": 3}, "distant_range must be two integers"),
        ({"run_dir": ""}, "run_dir must not be empty"),
        ({"net_config": 3}, "net_config must be text"),
        ({"net_config": "tiny"}, "unknown network 'tiny'"),
        ({"blocks": 3}, "'hex-line' has no size 'blocks'"),
        ({"device": "cuda:99"}, "cuda:99 is not available"),
        ({"observer": print}, "observer must be an object with one of"),
    ],
)
def test_a_wrong_option_is_refused_by_name_before_any_work(tiny, run_dir, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        OrcaTrainer(**tiny | options)
    assert not run_dir.exists()


@pytest.mark.parametrize(
    ("text", "cause"), [("lr = ", "is not valid TOML"), ("rate = 1", "no training option 'rate'")]
)
def test_an_error_in_a_file_names_the_file(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises((TypeError, ValueError), match=rf"bad\.toml.*{cause}"):
        OrcaTrainer(file=tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("network", "sizes"),
    [
        ("fast", {"filters": 4, "blocks": 1}),
        ("hex-gnn", {"filters": 4, "layers": 1, "aggregation": "max"}),
        ("orca-transformer", {"filters": 4, "heads": 2, "feedforward": 8, "dropout": 0.5}),
        ("hex-line", {"hidden": 3, "head": 5}),
    ],
)
def test_sizes_reach_the_network(network, sizes):
    state = torch.get_rng_state()
    net = OrcaTrainer(net_config=network, **sizes)._network(seed=0)
    assert sizes.items() <= net.architecture["sizes"].items()
    assert torch.equal(state, torch.get_rng_state())


def test_the_command_line_and_the_buffer_do_not_import_torch():
    code = (
        "import sys, agents.cli; from agents.train import ReplayBuffer\n"
        "assert 'torch' not in sys.modules\n"
        "sys.modules['torch'] = None\n"
        "agents.cli.main(['train'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "training needs torch: pip install 'hexenv[train]'" in done.stderr


def test_the_manual_lists_every_option():
    manual = (Path(__file__).parents[3] / "docs" / "options.md").read_text(encoding="utf-8")
    assert [name for name in OPTIONS if f"`{name}`" not in manual] == []
