"""Loading a `.zip` runs none of its code, and finds only classes that the program has."""

import base64
import gc
import io
import json
import os
import pickle
import runpy
import sys
import zipfile
from functools import partial

import cloudpickle
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from torch import nn

from hexenv import HexGame, make_policy, observe
from hexenv.sb3 import HexPolicy, make_vec_env
from hexenv.sb3.pickles import plain, read_pickle

GAME = HexGame.from_moves([(0, 0), (1, 0), (0, 1), (2, -1)])
FEATURES = """
import collections, dataclasses, enum, torch
from hexenv.sb3 import HexFeatures

@dataclasses.dataclass
class Settings:
    sign: enum.Enum = enum.Enum("Sign", {"MINUS": -1}).MINUS
    scale: torch.Tensor = torch.ones(1)

SETTINGS, SEEN = Settings(), collections.deque([0], 1)

class Negated(HexFeatures):
    def forward(self, observations):
        SEEN.append(1)
        return SETTINGS.sign.value * SETTINGS.scale * super().forward(observations)
"""


class Trap:
    """Unpickling it makes a folder."""

    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.fixture(autouse=True)
def no_trap_is_sprung(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("my_features", None)
    assert not (tmp_path / "sprung").exists()


def save(**policy_kwargs):
    """Writes `model.zip`, and gives the model's move."""
    env, view = make_vec_env(1, window=7), observe(GAME, 7)
    model = MaskablePPO(HexPolicy, env, n_steps=64, policy_kwargs=policy_kwargs, seed=0)
    model.save("model.zip")
    action, _ = model.predict(view.observation, deterministic=True, action_masks=view.action_mask)
    return view.action_to_cell(action)


def move():
    return make_policy("model.zip").best_move(GAME)


def rewrite(files=None, **attributes):
    with zipfile.ZipFile("model.zip") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    pickles = {
        name: {":serialized:": base64.b64encode(cloudpickle.dumps(value)).decode()}
        for name, value in attributes.items()
    }
    members["data"] = json.dumps(json.loads(members["data"]) | pickles)
    with zipfile.ZipFile("model.zip", "w") as archive:
        for name, content in (members | (files or {})).items():
            archive.writestr(name, content)


def forget_my_features():
    sys.modules.pop("my_features", None)
    for _ in range(2):  # One pass frees the model, and the next its classes.
        gc.collect()


def test_what_play_does_not_need_is_left_alone():
    expected = save()
    rewrite(ep_info_buffer=Trap(), extra=Trap(), policy_kwargs={"optimizer_class": Trap()})
    assert move() == expected


@pytest.mark.parametrize(
    "attributes",
    [
        {"policy_class": Trap()},
        {"policy_class": os.mkdir},
        {"policy_class": nn.Linear},
        {"observation_space": Trap()},
        {"action_space": Trap()},
        {"_last_obs": Trap()},
        {"_vec_normalize_env": Trap()},
        {"policy_kwargs": Trap()},
        {"policy_kwargs": {"net_arch": [Trap()]}},
        {"policy_kwargs": {"activation_fn": lambda: os.mkdir("sprung")}},  # noqa: PTH102
        {"policy_kwargs": {"activation_fn": partial(os.mkdir, "sprung")}},
        {"policy_kwargs": {"activation_fn": partial(nn.Linear, 64, 64)}},
        {"policy_kwargs": {"features_extractor_class": nn.Identity}},
    ],
    ids=lambda attributes: next(iter(attributes)),
)
def test_code_in_what_play_needs_is_refused(attributes):
    save()
    rewrite(**attributes)
    with pytest.raises(ValueError, match=r"^cannot play model\.zip"):
        move()


def test_code_in_the_weights_or_the_statistics_is_refused(tmp_path):
    save()
    (tmp_path / "stats.pkl").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ValueError, match="holds no VecNormalize"):
        make_policy("model.zip:vecnormalize=stats.pkl")
    torch.save(Trap(), weights := io.BytesIO())
    rewrite({"policy.pth": weights.getvalue()})
    with pytest.raises(ValueError, match=r"^cannot play model\.zip"):
        move()


def test_a_users_module_must_be_imported_first(tmp_path):
    (tmp_path / "my_features.py").write_text(FEATURES)
    expected = save(features_extractor_class=__import__("my_features").Negated)
    forget_my_features()
    with pytest.raises(ValueError, match="import my_features first, or pass --import my_features"):
        move()
    assert "my_features" not in sys.modules
    __import__("my_features")
    assert move() == expected


def test_a_training_scripts_class_is_taken_from_the_program_and_not_the_file(tmp_path):
    (tmp_path / "my_features.py").write_text(FEATURES.replace("Negated", "InScript"))
    script = runpy.run_path("my_features.py", run_name="__main__")
    expected = save(features_extractor_class=script["InScript"])
    assert move() == expected
    pickled = pickle.dumps(make_policy("model.zip"))
    del script
    forget_my_features()
    with pytest.raises(ValueError, match=r"'InScript' of the script.*--import MODULE"):
        move()
    __import__("my_features")
    assert move() == expected
    forget_my_features()
    assert pickle.loads(pickled).best_move(GAME) == expected


def test_the_usual_policy_kwargs_are_read():
    expected = save(
        activation_fn=partial(nn.LeakyReLU, negative_slope=0.5),
        net_arch={"pi": [np.int64(5)], "vf": (3,)},
        optimizer_class=torch.optim.SGD,
        optimizer_kwargs={"momentum": 0.9},
    )
    assert move() == expected


@pytest.mark.parametrize("protocol", [4, 5])
def test_arrays_are_read_as_numpy_wrote_them(protocol):
    block = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    arrays = [block, block.T, block.transpose(1, 0, 2), block[:, ::2], block.astype(">i2")]
    values = [*arrays, np.int8(3), np.zeros(())]
    np.testing.assert_equal(plain(read_pickle(io.BytesIO(pickle.dumps(values, protocol)))), values)
