"""RLlib's multi-agent PPO on the PettingZoo environment. Both agents share one masked policy.

python scripts/train_rllib.py [--iterations 20] [--steps 2000] [--runners 1] [--ray local]
"""

import argparse
from typing import Any

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import Tensor, nn

import hexenv
from agents.cluster.connection import connected  # `ray.init`, with `local` kept to loopback

ENV, POLICY = "hex-connect6", "shared"
WINDOW, MAX_STONES, FILTERS = 13, 100, 32
EPOCHS, BATCH_SIZE, LR = 2, 128, 1e-3
MASKED_LOGIT = -1e9


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """A logit for each cell, and a value. Observations are `{"observation", "action_mask"}`."""

    def setup(self) -> None:
        planes = self.observation_space["observation"].shape[0]
        self.trunk = nn.Sequential(nn.Conv2d(planes, FILTERS, 5, padding=2), nn.ReLU())
        self.policy, self.value = nn.Conv2d(FILTERS, 1, 1), nn.Linear(FILTERS, 1)

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        logits = self.policy(self.trunk(seen["observation"] / 255)).flatten(1)
        masked = torch.where(seen["action_mask"] == 1, logits, MASKED_LOGIT)
        return {Columns.ACTION_DIST_INPUTS: masked}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        features = self.trunk(batch[Columns.OBS]["observation"] / 255)
        return self.value(features.amax((2, 3))).squeeze(1)


def make_env(_: Any) -> PettingZooEnv:
    env = hexenv.aec_env(window=WINDOW, max_stones=MAX_STONES, illegal="raise", dtype="uint8")
    return PettingZooEnv(env)


def train(iterations: int, steps: int, runners: int) -> None:
    register_env(ENV, make_env)
    config = (
        PPOConfig()
        .environment(ENV, disable_env_checking=True)  # The check plays without the mask.
        .env_runners(num_env_runners=runners)
        .multi_agent(policies={POLICY}, policy_mapping_fn=lambda *_, **__: POLICY)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
        .training(train_batch_size_per_learner=steps, minibatch_size=min(steps, BATCH_SIZE))
        .training(num_epochs=EPOCHS, lr=LR)
    )
    algorithm = config.build_algo()
    try:
        for iteration in range(1, iterations + 1):
            result = algorithm.train()
            loss = result["learners"][POLICY]["total_loss"]
            games = result["env_runners"].get("num_episodes_lifetime", 0)
            print(f"iteration {iteration}: loss {loss:.4f}, {games:.0f} games")
    finally:
        algorithm.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description="RLlib's multi-agent PPO, with self-play.")
    parser.add_argument("--iterations", type=int, default=20)
    parser.add_argument("--steps", type=int, default=2000, help="stones in an iteration")
    parser.add_argument("--runners", type=int, default=1, help="processes that play; 0 plays here")
    parser.add_argument("--ray", default="local", help="local, auto or a head's HOST:PORT")
    options = parser.parse_args()
    if min(options.iterations, options.steps) < 1 or options.runners < 0:
        parser.error("--iterations and --steps must be at least 1, and --runners at least 0")
    with connected(options.ray, cpus=options.runners + 1):
        train(options.iterations, options.steps, options.runners)


if __name__ == "__main__":
    main()
