"""A resumed run keeps its options, and every line of a `config.toml` takes effect."""

import tomllib
from dataclasses import replace

import pytest

from agents.train import OrcaTrainer, TrainConfig
from agents.train.config.file import config_text
from agents.train.config.presets import FIRST_PRESETS, PRESETS
from agents.train.resolve import resolve
from agents.train.schedule import scheduled
from agents.train.state import RunState


@pytest.fixture
def resume(run_dir, recorder):
    return lambda **options: OrcaTrainer(run_dir=run_dir, observer=recorder, **options)


@pytest.fixture
def edited(tmp_path):
    """The config of a copy of a run's file, after replacing one text and appending another."""

    def read(old="", new="", appended=""):
        text = config_text(resolve({"net_config": "hex-line", "lr": 1e-4, "seed": 1}))
        assert old in text
        (tmp_path / "copy.toml").write_text(text.replace(old, new, 1) + appended)
        return resolve({"run_dir": tmp_path / "new"}, tmp_path / "copy.toml")

    return read


def test_a_resume_inherits_the_options_and_tells_of_those_it_changes(
    train, resume, run_dir, recorder
):
    train(iterations=1, buffer_size=1_000_000, lr=1e-4)
    result = resume(iterations=2, batch_size=4).run()
    assert result.metrics[-1]["lr"] == pytest.approx(1e-4)
    assert (
        "This command changes iterations from 1 to 2; batch_size from 8 to 4" in recorder.messages
    )
    written = tomllib.loads((run_dir / "config.toml").read_text())
    assert (written["buffer_size"], written["lr"], written["batch_size"]) == (10**6, 1e-4, 4)


def test_the_default_folder_is_inherited_from_too(train, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train(iterations=1, run_dir=None, lr=1e-4)
    assert OrcaTrainer(net_config="hex-line").config.lr == 1e-4
    assert OrcaTrainer(net_config="hex-line", resume=False).config.lr == PRESETS["hex-line"]["lr"]


def test_a_run_of_another_network_than_the_default_keeps_it(train, resume):
    train(iterations=1, net_config=None, hidden=None, head=None, preset="cpu", filters=4, blocks=1)
    config = resume().config
    assert (config.net_config, config.preset, config.filters) == ("fast", "cpu", 4)


def test_either_limit_replaces_both(train, resume, recorder):
    train(iterations=1)
    assert resume().run().iterations == 1
    assert "It has had its iterations" in recorder.messages[-1]
    config = resume(minutes=5).config
    assert (config.minutes, config.iterations) == (5, None)


def test_the_machine_is_not_inherited_unless_it_was_set(train, resume, monkeypatch):
    train(iterations=1, num_workers=None)
    monkeypatch.setattr("agents.train.resolve.usable_cores", lambda: 7)
    assert resume().config.num_workers == 7


def test_an_unedited_copy_leaves_the_curriculum_its_options(edited):
    assert edited().chosen == {"preset", "net_config", "lr", "seed"}


def test_an_edited_line_takes_effect(edited):
    config = edited("train_steps = 56", "train_steps = 3")
    assert config.train_steps == 3 and "train_steps" in config.chosen


@pytest.mark.parametrize(
    ("name", "value"), [("lr", 0.004), ("mcts_sims", 9), ("minutes", 2), ("num_workers", 5)]
)
def test_a_line_takes_effect_at_the_end_and_at_the_top(edited, name, value):
    assert getattr(edited(appended=f"{name} = {value}\n"), name) == value
    assert getattr(edited("lr = 0.0001", f"{name} = {value}"), name) == value


def test_an_edited_preset_brings_its_values(edited):
    config = edited('preset = "hex-line"', 'preset = "cpu"')
    assert (config.train_steps, config.lr) == (PRESETS["cpu"]["train_steps"], 1e-4)


@pytest.mark.parametrize(
    ("new", "cause"),
    [("lr = 0.5", "lr is set twice"), ("rate = 1", "no training option 'rate'")],
)
def test_a_line_that_cannot_take_effect_is_refused(edited, new, cause):
    with pytest.raises((TypeError, ValueError), match=rf"copy\.toml.*{cause}"):
        edited("train_steps = 56", new)


@pytest.mark.parametrize("preset", FIRST_PRESETS)
def test_a_gpu_run_of_release_1_keeps_its_recipe(tmp_path, monkeypatch, preset):
    with monkeypatch.context() as patch:
        patch.setitem(PRESETS, preset, FIRST_PRESETS[preset])
        first = resolve({"preset": preset, "seed": 1, "device": "cpu", "run_dir": tmp_path})
    text = config_text(first)
    for _ in range(2):  # The second time from the file that a resumed run writes.
        (tmp_path / "run.toml").write_text(text)
        config = resolve({"run_dir": tmp_path}, tmp_path / "run.toml")
        ours, theirs = (scheduled(each, RunState(0)) for each in (config, first))
        assert replace(ours, chosen=first.chosen, micro_batch_size=None) == theirs
        text = config_text(config)


@pytest.mark.parametrize("preset", ["gpu", "large-gpu"])
def test_the_gpu_presets_have_the_recipe_of_the_cpu(preset):
    ours, theirs = (resolve({"preset": each, "resume": False}) for each in (preset, "cpu"))
    for name in ("gumbel", "use_length_priority", "blocking_priority_boost", "value_lambda"):
        assert getattr(ours, name) == getattr(theirs, name) != getattr(TrainConfig, name)


def test_without_gumbel_the_first_stones_are_drawn(edited):
    usual = TrainConfig.temp_threshold
    assert resolve({"net_config": "hex-line", "gumbel": False}).temp_threshold == usual
    assert resolve({"preset": "cpu", "gumbel": False, "temp_threshold": 0}).temp_threshold == 0
    assert edited("gumbel = true", "gumbel = false").temp_threshold == usual
    assert edited("lr = 0.0001", "gumbel = false").temp_threshold == usual
