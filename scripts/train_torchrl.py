"""TorchRL's PPO with a masked policy, on the native vector environment, against a fixed opponent.

python scripts/train_torchrl.py [--updates 50] [--envs 32] [--opponent random]
"""

import argparse

import gymnasium as gym
import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule, TensorDictSequential
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

WINDOW, PLANES, FILTERS = 13, 7, 32
STEPS = 32  # in each game, between two updates
EPOCHS, BATCH_SIZE, LR = 2, 128, 1e-3
GAMMA, LAMBDA = 0.98, 0.9


def make_env(num_envs: int, opponent: str) -> GymWrapper:
    envs = gym.make_vec(
        "hexenv:HexConnect6-v0",
        num_envs,
        opponent=opponent,
        window=WINDOW,
        dtype="uint8",
        illegal="raise",
        mask_in_observation=True,
        autoreset_mode=gym.vector.AutoresetMode.DISABLED,  # TorchRL resets the finished games.
    )
    return GymWrapper(envs, categorical_action_encoding=True)


class CellScores(nn.Module):
    """A number for each cell, under any batch dimensions."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(PLANES, FILTERS, 5, padding=2), nn.ReLU(), nn.Conv2d(FILTERS, 1, 1)
        )

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        scaled = planes.reshape(-1, *planes.shape[-3:]) / 255
        return self.layers(scaled).view(*planes.shape[:-3], -1)


def make_actor() -> ProbabilisticActor:
    return ProbabilisticActor(
        TensorDictSequential(
            TensorDictModule(CellScores(), ["observation"], ["logits"]),
            TensorDictModule(torch.Tensor.bool, ["action_mask"], ["mask"]),  # The env's is int8.
        ),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )


def make_critic() -> TensorDictModule:
    value = nn.Sequential(CellScores(), nn.Linear(WINDOW**2, 1))
    return TensorDictModule(value, ["observation"], ["state_value"])


def learn(objective: ClipPPOLoss, optimiser: torch.optim.Adam, steps: TensorDictBase) -> float:
    """A few passes over `steps`. Gives the mean loss."""
    losses = []
    for _ in range(EPOCHS):
        for chosen in torch.randperm(len(steps)).split(BATCH_SIZE):
            parts = objective(steps[chosen])
            loss = parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
    return sum(losses) / len(losses)


def train(updates: int, num_envs: int, opponent: str) -> None:
    actor, critic = make_actor(), make_critic()
    advantage = GAE(gamma=GAMMA, lmbda=LAMBDA, value_network=critic)
    objective = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(objective.parameters(), LR)
    frames = STEPS * num_envs
    env = make_env(num_envs, opponent)
    collector = Collector(
        env,
        actor,
        frames_per_batch=frames,
        total_frames=updates * frames,
        auto_register_policy_transforms=True,
    )
    for update, steps in enumerate(collector, 1):
        with torch.no_grad():
            advantage(steps)
        loss = learn(objective, optimiser, steps.reshape(-1))
        results = steps["next", "reward"][steps["next", "done"]]
        wins = int((results > 0).sum())
        print(f"update {update}: loss {loss:.4f}, won {wins} of {len(results)} games")
    collector.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description="TorchRL's PPO against a fixed opponent.")
    parser.add_argument("--updates", type=int, default=50)
    parser.add_argument("--envs", type=int, default=32, help="games played side by side")
    parser.add_argument("--opponent", default="random", help="a spec, such as heuristic")
    options = parser.parse_args()
    if min(options.updates, options.envs) < 1:
        parser.error("--updates and --envs must be at least 1")
    train(options.updates, options.envs, options.opponent)


if __name__ == "__main__":
    main()
