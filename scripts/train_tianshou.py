"""Tianshou's DQN with the action mask, on single environments, against their own opponent.

python scripts/train_tianshou.py [--updates 20] [--envs 16] [--env HexConnect6-Small-v0]
"""

import argparse
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.torch_utils import policy_within_training_step
from torch import Tensor, nn

import hexenv
from hexenv.pattern_net import PatternNet

STEPS = 64  # in each game, between two updates
GRADIENT_STEPS, BATCH_SIZE, LR = 16, 128, 0.003  # of an update
MEMORY, GAMMA, N_STEPS, EPSILON = 20_000, 0.9, 3, 0.05
ADVANTAGE_SCALE = 0.1  # `PatternNet` gives logits, which span far more than returns do.


def make_env(env_id: str) -> gym.Env:
    """Tianshou's Q-learning applies the mask if the observation has the keys `obs` and `mask`."""
    env: Any = gym.make(env_id, dtype="uint8", illegal="raise", mask_in_observation=True)

    def renamed(parts: Any) -> dict[str, Any]:
        return {"obs": parts["observation"], "mask": parts["action_mask"]}

    space = gym.spaces.Dict(renamed(env.observation_space))
    return gym.wrappers.TransformObservation(env, renamed, space)


class QNetwork(nn.Module):
    def __init__(self, board_radius: int | None) -> None:
        super().__init__()
        self.net = PatternNet(board_radius=board_radius)

    def forward(self, obs: np.ndarray, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        logits, values = self.net(torch.as_tensor(obs))
        advantages = ADVANTAGE_SCALE * logits
        return values[:, None] + advantages - advantages.amax(1, keepdim=True), state


def train(updates: int, num_envs: int, env_id: str, seed: int) -> PatternNet:
    torch.manual_seed(seed)
    np.random.seed(seed)  # Tianshou explores with NumPy's global generator.
    q = QNetwork(gym.spec(env_id).kwargs.get("board_radius"))
    envs = DummyVectorEnv([lambda: make_env(env_id)] * num_envs)
    envs.seed(seed * num_envs)
    policy = DiscreteQLearningPolicy(
        model=q, action_space=envs.action_space[0], eps_training=EPSILON
    )
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(LR),
        gamma=GAMMA,
        n_step_return_horizon=N_STEPS,
        target_update_freq=GRADIENT_STEPS,
    )
    buffer = VectorReplayBuffer(MEMORY, num_envs)
    collector = Collector(dqn, envs, buffer, exploration_noise=True)
    collector.reset()
    with policy_within_training_step(policy):
        for update in range(1, updates + 1):
            results = collector.collect(n_step=STEPS * num_envs).returns
            loss = np.mean([dqn.update(buffer, BATCH_SIZE).loss for _ in range(GRADIENT_STEPS)])
            wins = int((results > 0).sum())
            print(f"update {update}: loss {loss:.4f}, won {wins} of {len(results)} games")
    envs.close()
    return q.net


def main() -> None:
    parser = argparse.ArgumentParser(description="Tianshou's DQN against a fixed opponent.")
    parser.add_argument("--updates", type=int, default=20)
    parser.add_argument("--envs", type=int, default=16, help="games played side by side")
    parser.add_argument("--env", default="HexConnect6-Small-v0", help="one of hexenv's ids")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if min(options.updates, options.envs) < 1:
        parser.error("--updates and --envs must be at least 1")
    net = train(options.updates, options.envs, options.env, options.seed)
    greedy = hexenv.ObservationPolicy(net, dtype="uint8")
    print(f"Its best moves {hexenv.evaluate(greedy, options.env)}")


if __name__ == "__main__":
    main()
