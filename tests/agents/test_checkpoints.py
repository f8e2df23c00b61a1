import errno
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

from agents import Bot, checkpoints
from agents.checkpoints import (
    Checkpoint,
    DamagedCheckpointError,
    checkpoint_path,
    list_checkpoints,
    load_checkpoint,
    save_checkpoint,
)
from hexenv import HexGame

VERSION_1 = Path(__file__).parent / "nets" / "hex_line_v1.safetensors"
VERSION_2 = VERSION_1.with_name("hex_line_v2.safetensors")
WITHOUT_TORCH = f"""
import sys
sys.modules["torch"] = None
from agents.checkpoints import load_checkpoint
checkpoint = load_checkpoint({str(VERSION_1)!r})
print(checkpoint.weights["pattern1.weight"].shape)
checkpoint.network()
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "net.safetensors"


def tiny(weight=1.0, **metadata):
    return Checkpoint({"name": "tiny", "sizes": {}}, {"w": np.float32([weight, 2])}, metadata)


def run_with(folder, *numbers):
    for number in numbers:
        save_checkpoint(checkpoint_path(folder, number), tiny(number=number))
    return folder


def test_everything_comes_back(file):
    extra = {
        "step": np.array(7),
        "w": np.arange(6.0).reshape(2, 3).T,
        "none": np.zeros((0, 3), np.uint8),
    }
    save_checkpoint(file, tiny(old=1), {"loss": np.float32(0.5), "näme": [None]}, extra)
    loaded = load_checkpoint(str(file))
    assert (loaded.architecture, loaded.path) == (tiny().architecture, file)
    assert loaded.metadata == {"loss": 0.5, "näme": [None]}
    assert loaded.weights["w"].tolist() == [1, 2]
    for name, array in extra.items():
        np.testing.assert_array_equal(loaded.extra[name], array, strict=True)


def test_a_version_1_file_gives_what_it_always_did():
    checkpoint = load_checkpoint(VERSION_1)
    names = ("codes", "lines", "offsets", "line_offsets", "stones_left")
    logits, value, _ = checkpoint.network()(*(torch.tensor(checkpoint.extra[n]) for n in names))
    assert logits.tolist() == pytest.approx(checkpoint.metadata["logits"], abs=1e-5)
    assert value.tolist() == pytest.approx(checkpoint.metadata["value"], abs=1e-5)


def test_a_version_2_file_has_its_board_and_gives_what_it_always_did():
    stored, bot = load_checkpoint(VERSION_2).metadata, Bot.load(VERSION_2, sims=1)
    analysis = bot.analyze(HexGame.from_moves(stored["moves"], board_radius=bot.board_radius))
    assert (bot.board_radius, analysis.raw_value) == (5, pytest.approx(stored["value"], abs=1e-5))
    assert list(analysis.raw_policy.values()) == pytest.approx(stored["policy"], abs=1e-5)


@pytest.mark.parametrize(("source", "radius", "version"), [(VERSION_1, None, 1), (VERSION_2, 5, 2)])
def test_the_bound_survives_a_module_and_a_bot_and_alone_needs_version_2(
    file, source, radius, version
):
    pickle.loads(pickle.dumps(Bot(load_checkpoint(source).network()))).save(file)
    assert load_checkpoint(file).board_radius == radius
    assert f'"version":"{version}"'.encode() in file.read_bytes()


def test_a_radius_that_no_board_has_is_refused(file):
    with pytest.raises(ValueError, match=r"cannot save .* board_radius"):
        save_checkpoint(file, Checkpoint(tiny().architecture, {}, board_radius=99))


def test_hex_line_loads_without_torch_and_the_rest_says_what_to_install():
    result = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], capture_output=True, text=True)
    assert result.stdout == "(2, 22)\n"
    assert result.stderr.endswith("a network needs torch: pip install 'hexenv[train]'\n")


def test_a_run_folder_gives_its_newest_checkpoint_by_number(tmp_path):
    run_with(tmp_path, 9, 10, 2)
    (tmp_path / "checkpoints" / "checkpoint-best.safetensors").touch()
    assert list_checkpoints(tmp_path) == [checkpoint_path(tmp_path, n) for n in (2, 9, 10)]
    assert load_checkpoint(tmp_path).metadata == {"number": 10}


def test_a_damaged_newest_checkpoint_falls_back_with_a_warning(tmp_path):
    checkpoint_path(run_with(tmp_path, 1, 2, 3), 3).write_bytes(b"")
    with pytest.warns(UserWarning, match=r"checkpoint-3\.safetensors.*damaged.*falling back"):
        assert load_checkpoint(tmp_path).metadata == {"number": 2}


def test_a_run_with_no_sound_checkpoint_is_refused(tmp_path):
    assert list_checkpoints(tmp_path / "missing") == []
    with pytest.raises(FileNotFoundError, match="there is no checkpoint in"):
        load_checkpoint(tmp_path)
    checkpoint_path(run_with(tmp_path, 1), 1).write_bytes(b"")
    with pytest.raises(DamagedCheckpointError, match="checkpoint-1"):
        load_checkpoint(tmp_path)


def test_any_changed_or_missing_byte_is_noticed(file):
    save_checkpoint(file, tiny(number=1))
    data = file.read_bytes()
    for at in range(len(data)):
        for spoilt in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            file.write_bytes(spoilt)
            with pytest.raises(DamagedCheckpointError, match=file.name):
                load_checkpoint(file)


@pytest.mark.parametrize("data", [pickle.dumps({"w": 1}), safetensors.numpy.save(tiny().weights)])
def test_other_kinds_of_file_are_refused(file, data):
    file.write_bytes(data)
    with pytest.raises(ValueError, match="not a hexenv checkpoint"):
        load_checkpoint(file)


@pytest.mark.parametrize(
    ("constant", "message"),
    [("_UNBOUNDED_VERSION", "version 3: upgrade"), ("ENCODING_VERSION", "encoding version 3")],
)
def test_another_version_is_refused_and_not_passed_over(tmp_path, monkeypatch, constant, message):
    run_with(tmp_path, 1)
    with monkeypatch.context() as future:
        future.setattr(checkpoints, constant, 3)
        run_with(tmp_path, 2)
    with pytest.raises(ValueError, match=message):
        load_checkpoint(tmp_path)


@pytest.mark.parametrize(
    ("architecture", "message"),
    [
        ({"name": "any", "sizes": {"width": 10**12}}, "width must be from"),
        ({"name": "hex-line", "sizes": {"hidden": 9, "head": 2}}, r"should be \(9, 22\)"),
        ({"name": "hex-line", "sizes": {"hidden": 2}}, "head must be an integer"),
        (["hex-line"], "an architecture has a name and sizes"),
    ],
)
def test_a_file_with_an_absurd_architecture_is_refused(file, monkeypatch, architecture, message):
    checkpoint = Checkpoint(architecture, load_checkpoint(VERSION_1).weights)
    with monkeypatch.context() as careless:
        careless.setattr(Checkpoint, "_check", lambda self: None)
        save_checkpoint(file, checkpoint)
    with pytest.raises(ValueError, match=message):
        load_checkpoint(file)


@pytest.mark.parametrize(
    ("checkpoint", "message"),
    [
        (tiny(np.nan), "the weight 'w' is not finite"),
        (tiny(np.inf), "the weight 'w' is not finite"),
        (tiny(note={1, 2}), "metadata must be what JSON can hold"),
    ],
)
def test_a_refused_save_keeps_the_old_file(file, checkpoint, message):
    save_checkpoint(file, tiny(number=1))
    with pytest.raises(ValueError, match=message):
        save_checkpoint(file, checkpoint)
    assert load_checkpoint(file).metadata == {"number": 1}


def test_a_full_disk_is_reported_and_spoils_nothing(file, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    save_checkpoint(file, tiny(number=1))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=f"No space left.*{file.name}"):
        save_checkpoint(file, tiny(number=2))
    assert list(file.parent.iterdir()) == [file]
    assert load_checkpoint(file).metadata == {"number": 1}
