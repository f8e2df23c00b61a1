"""Masked PPO with self-play on the native vector environment, in one file of plain PyTorch.

python scripts/selfplay_ppo.py [--updates 100] [--envs 32] [--games 100]
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import hexenv
from agents import Arena

WINDOW, PLANES, FILTERS = 13, 7, 32
LEAN: dict[str, Any] = {
    "dtype": "uint8",
    "copy": False,
}  # A step overwrites its arrays; `torch.tensor` copies.
MAX_STONES = 100
STEPS = 32  # in each game, between two updates
EPOCHS, BATCH_SIZE, LR = 2, 128, 1e-3
GAMMA, LAMBDA, CLIP = 0.98, 0.9, 0.2
VALUE_WEIGHT, ENTROPY_WEIGHT, LARGEST_GRADIENT = 0.5, 0.01, 0.5


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            *(nn.Conv2d(PLANES, FILTERS, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(FILTERS, FILTERS, 3, padding=1), nn.ReLU()),
        )
        self.policy, self.value = nn.Conv2d(FILTERS, 1, 1), nn.Linear(FILTERS, 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        """The policy over the legal cells, and the value for the mover."""
        features = self.trunk(observations / 255)
        logits = self.policy(features).flatten(1).masked_fill(masks == 0, -torch.inf)
        return Categorical(logits=logits), self.value(features.amax((2, 3))).squeeze(1).tanh()

    @torch.no_grad()
    def best_move(self, game: hexenv.HexGame) -> tuple[int, int]:
        view = hexenv.observe(game, WINDOW, "uint8")
        policy, _ = self(torch.tensor(view.observation[None]), torch.tensor(view.action_mask[None]))
        return view.action_to_cell(int(policy.mode))


class Steps(NamedTuple):
    """Each field has a row for each step, and a column for each game."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor
    terminated: Tensor
    was_over: Tensor  # The step only started the next game, and its action was ignored.
    same_mover: Tensor  # Whoever placed this stone also places the next.


@torch.no_grad()
def rollouts(net: Network, envs: gym.vector.VectorEnv, seed: int) -> Iterator[tuple[Steps, Tensor]]:
    """Play for ever. Gives each stretch of steps, with the values of the positions after it."""
    observations, infos = envs.reset(seed=seed)
    was_over = np.zeros(envs.num_envs, bool)
    while True:
        rows = []
        for _ in range(STEPS):
            seen = torch.tensor(observations), torch.tensor(infos["action_mask"])
            policy, values = net(*seen)
            actions, movers = policy.sample(), infos["current_player"]
            observations, rewards, terminated, truncated, infos = envs.step(actions.numpy())
            same_mover = infos["current_player"] == movers
            outcome = map(torch.tensor, (np.float32(rewards), terminated, was_over, same_mover))
            rows.append((*seen, actions, policy.log_prob(actions), values, *outcome))
            was_over = terminated | truncated
        _, last_values = net(torch.tensor(observations), torch.tensor(infos["action_mask"]))
        yield Steps(*map(torch.stack, zip(*rows, strict=True))), last_values


def advantages_of(steps: Steps, last_values: Tensor) -> Tensor:
    """Generalised advantages, each for its mover. A sign changes only when the player does.

    The step after a game's end sees its last position, so a game that was cut off bootstraps.
    """
    advantages = torch.zeros_like(steps.values)
    next_value, next_advantage = last_values, torch.zeros_like(last_values)
    for t in reversed(range(len(advantages))):
        discount = GAMMA * torch.where(steps.same_mover[t], 1, -1) * ~steps.terminated[t]
        target = steps.rewards[t] + discount * (next_value + LAMBDA * next_advantage)
        advantages[t] = (target - steps.values[t]) * ~steps.was_over[t]
        next_value, next_advantage = steps.values[t], advantages[t]
    return advantages


def loss_of(net: Network, batch: Steps, advantages: Tensor) -> Tensor:
    policy, values = net(batch.observations, batch.masks)
    value_loss = nn.functional.mse_loss(values, batch.values + advantages)
    advantages = nn.functional.layer_norm(advantages, advantages.shape)
    ratio = (policy.log_prob(batch.actions) - batch.log_probs).exp()
    gain = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return VALUE_WEIGHT * value_loss - gain.mean() - ENTROPY_WEIGHT * policy.entropy().mean()


def learn(net: Network, optimiser: torch.optim.Adam, steps: Steps, advantages: Tensor) -> float:
    """A few passes over the steps that placed a stone. Gives the mean loss."""
    played, losses = (~steps.was_over).nonzero(), []
    for _ in range(EPOCHS):
        for chosen in played[torch.randperm(len(played))].split(BATCH_SIZE):
            at = chosen.unbind(1)
            loss = loss_of(net, Steps(*(field[at] for field in steps)), advantages[at])
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(net.parameters(), LARGEST_GRADIENT)
            optimiser.step()
            losses.append(loss.item())
    return float(np.mean(losses))


def train(updates: int, num_envs: int, seed: int) -> Network:
    torch.manual_seed(seed)
    net = Network()
    optimiser = torch.optim.Adam(net.parameters(), LR)
    envs = gym.make_vec(
        "HexConnect6-v0", num_envs, opponent=None, window=WINDOW, max_stones=MAX_STONES, **LEAN
    )
    for update, (steps, last_values) in enumerate(islice(rollouts(net, envs, seed), updates), 1):
        loss = learn(net, optimiser, steps, advantages_of(steps, last_values))
        print(f"update {update}: loss {loss:.4f}, {int(steps.terminated.sum())} games decided")
    envs.close()
    return net


def main() -> None:
    parser = argparse.ArgumentParser(description="Masked PPO with self-play.")
    parser.add_argument("--updates", type=int, default=100)
    parser.add_argument("--envs", type=int, default=32, help="games played side by side")
    parser.add_argument("--games", type=int, default=100, help="against random, at the end")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if min(options.updates, options.envs, options.games) < 1:
        parser.error("--updates, --envs and --games must be at least 1")
    net = train(options.updates, options.envs, options.seed)
    Arena(net.best_move, "random", options.games, seed=options.seed).play()


if __name__ == "__main__":
    main()
