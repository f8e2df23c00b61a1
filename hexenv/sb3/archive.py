"""The `.zip` that `model.save` writes, read without running any of it."""

import base64
import io
import json
import zipfile
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.dqn.policies import DQNPolicy

from hexenv.sb3.classes import class_of, with_classes
from hexenv.sb3.pickles import Stored, plain, read_pickle

Network = MaskableActorCriticPolicy | ActorCriticPolicy | DQNPolicy
Architecture = tuple[type[Network], dict[str, Any]]

_DATA, _WEIGHTS, _PICKLED = "data", "policy.pth", ":serialized:"
_FOR_TRAINING = ("optimizer_class", "optimizer_kwargs")


class Archive:
    """A saved model. An attribute's pickle is read only when it is asked for."""

    def __init__(self, content: bytes) -> None:
        if not zipfile.is_zipfile(io.BytesIO(content)):
            raise ValueError("it is not a zip file, or it is cut short")
        with zipfile.ZipFile(io.BytesIO(content)) as members:
            if not {_DATA, _WEIGHTS} <= set(members.namelist()):
                raise ValueError("it holds no Stable-Baselines3 model")
            self._attributes = json.loads(members.read(_DATA))
            self._weights = members.read(_WEIGHTS)

    def attribute(self, name: str) -> Any:
        """An attribute of the model, as `plain` data; `None` if it was not saved."""
        value = self._attributes.get(name)
        if isinstance(value, dict) and _PICKLED in value:
            return plain(read_pickle(io.BytesIO(base64.b64decode(value[_PICKLED]))))
        return value

    def architecture(self) -> Architecture:
        """The policy's class, and those of its `policy_kwargs` that play needs."""
        kind = class_of(self.attribute("policy_class"), BasePolicy)
        if not issubclass(kind, Network) or issubclass(kind, RecurrentActorCriticPolicy):
            raise ValueError(f"its {kind.__name__} is not from MaskablePPO, PPO, A2C or DQN")
        return kind, {
            name: _option(name, value)
            for name, value in self.attribute("policy_kwargs").items()
            if name not in _FOR_TRAINING
        }

    def network(self, architecture: Architecture) -> Network:
        """The policy alone, on the CPU. The global random generators are left as they were."""
        kind, options = architecture
        observations = _space(self.attribute("observation_space"))
        actions = _space(self.attribute("action_space"))
        with torch.random.fork_rng(devices=[]):  # New layers draw their first weights.
            network = kind(observations, actions, lambda _: 0.0, **options)
        network.load_state_dict(torch.load(io.BytesIO(self._weights), "cpu", weights_only=True))
        network.set_training_mode(False)
        return network


def _option(name: str, value: Any) -> Any:
    if name == "features_extractor_class":  # The file chooses its arguments.
        return class_of(value, BaseFeaturesExtractor)
    return with_classes(value)


def _space(stored: Any) -> Any:
    match stored:
        case Stored("Box", state={"low": low, "high": high}):
            return spaces.Box(plain(low), plain(high), dtype=plain(low).dtype)
        case Stored("Discrete", state={"n": count, "start": start}):
            return spaces.Discrete(plain(count), start=plain(start))
        case Stored("Dict", state={"spaces": members}):  # A list keeps their order.
            return spaces.Dict([(key, _space(space)) for key, space in plain(members).items()])
    raise ValueError("its observations or actions are not those of a hexenv environment")
