"""`PatternNet` as a `MaskablePPO` policy."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from hexenv.pattern_net import PatternNet
from hexenv.sb3.features import view_width_of

_USUAL_PARAMETERS = (
    "observation_space",
    "action_space",
    "lr_schedule",
    "optimizer_class",
    "optimizer_kwargs",
)


class PatternPolicy(MaskableActorCriticPolicy):
    """The logits and the value of a `PatternNet`, with no other layers.

    Its `policy_kwargs` are the network's `channels`, `layers` and `board_radius`, and SB3's
    `optimizer_class` and `optimizer_kwargs`. No weight depends on the window.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        channels: int = 32,
        layers: int = 1,
        board_radius: int | None = None,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            features_extractor_class=_Outputs,
            features_extractor_kwargs={
                "channels": channels,
                "layers": layers,
                "board_radius": board_radius,
            },
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    @property
    def network(self) -> PatternNet:
        assert isinstance(self.features_extractor, _Outputs)
        return self.features_extractor.network

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = _Split()  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        usual = super()._get_constructor_parameters()
        return {name: usual[name] for name in _USUAL_PARAMETERS} | self.features_extractor_kwargs


class _Outputs(BaseFeaturesExtractor):
    """Each cell's logit, and then the value."""

    def __init__(self, observation_space: spaces.Space, **options: Any) -> None:
        super().__init__(observation_space, view_width_of(observation_space) ** 2 + 1)
        self.network = PatternNet(**options)

    def forward(self, observations: Tensor | dict[str, Tensor]) -> Tensor:
        planes = observations["observation"] if isinstance(observations, dict) else observations
        return torch.column_stack(self.network(planes))


class _Split(nn.Module):
    """Parts the logits from the value, with the interface of SB3's `MlpExtractor`."""

    def forward(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(outputs), self.forward_critic(outputs)

    def forward_actor(self, outputs: Tensor) -> Tensor:
        return outputs[:, :-1]

    def forward_critic(self, outputs: Tensor) -> Tensor:
        return outputs[:, -1:]
