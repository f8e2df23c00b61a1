"""A `MaskablePPO` policy that scores every cell with the same weights."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from hexenv.sb3.features import HexFeatures, view_width_of


class HexPolicy(MaskableActorCriticPolicy):
    """`HexFeatures`, a convolutional policy head, and a value head on the pooled cells.

    It takes the usual `policy_kwargs`. In `net_arch`, `pi` lists 1x1 convolutions, and `vf`
    lists dense layers. No weight depends on the window.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        **options: Any,
    ) -> None:
        defaults: dict[str, Any] = {
            "features_extractor_class": HexFeatures,
            "net_arch": {"pi": [], "vf": [64]},
            "activation_fn": nn.ReLU,
        }
        super().__init__(observation_space, action_space, lr_schedule, **defaults | options)

    def _build(self, lr_schedule: Schedule) -> None:
        self.action_dist = _CellDistribution(self._cells)
        super()._build(lr_schedule)

    def _build_mlp_extractor(self) -> None:
        channels, spare = divmod(self.features_dim, self._cells)
        if spare:
            raise ValueError(
                f"HexPolicy needs as many features for each of {self._cells} cells, "
                f"and its extractor gives {self.features_dim} in all"
            )
        arch = self.net_arch
        pi, vf = (arch.get(head, []) if isinstance(arch, dict) else arch for head in ("pi", "vf"))
        self.mlp_extractor = _Heads(channels, pi, vf, self.activation_fn)  # type: ignore[assignment]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        shared = {"share_features_extractor": self.share_features_extractor}  # SB3 forgets it.
        return super()._get_constructor_parameters() | shared

    @property
    def _cells(self) -> int:
        return view_width_of(self.observation_space) ** 2


class _Heads(nn.Module):
    """The hidden layers of both heads, with the interface of SB3's `MlpExtractor`."""

    def __init__(
        self, channels: int, pi: list[int], vf: list[int], activation: type[nn.Module]
    ) -> None:
        super().__init__()
        pooled = 2 * channels  # the mean and the maximum
        self.by_cell = nn.Unflatten(1, (-1, channels))
        self.actor = nn.Sequential(*create_mlp(channels, 0, pi, activation))
        self.critic = nn.Sequential(*create_mlp(pooled, 0, vf, activation))
        self.latent_dim_pi = pi[-1] if pi else channels
        self.latent_dim_vf = vf[-1] if vf else pooled

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: Tensor) -> Tensor:
        """`(batch, cells, latent_dim_pi)`"""
        return self.actor(self.by_cell(features))

    def forward_critic(self, features: Tensor) -> Tensor:
        """`(batch, latent_dim_vf)`"""
        cells = self.by_cell(features)
        return self.critic(torch.cat([cells.mean(1), cells.amax(1)], dim=1))


class _CellDistribution(MaskableCategoricalDistribution):
    """Takes each action's logit from its own cell's features."""

    def proba_distribution_net(self, latent_dim: int) -> nn.Module:
        return nn.Sequential(nn.Linear(latent_dim, 1, bias=False), nn.Flatten())
