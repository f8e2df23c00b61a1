"""Masked PPO against fixed opponents, in one file of plain PyTorch.

python scripts/reference/ppo.py [--env HexConnect6-Small-v0] [--steps 200000] [--seed 0]
"""

import argparse
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import hexenv
from hexenv.pattern_net import PatternNet

HEX_IDS = [name for name in gym.registry if name.startswith("HexConnect6")]
GAMES, STEPS = 64, 16  # played side by side, and of each between two updates
EPOCHS, BATCH_SIZE, LR = 1, 256, 0.005  # The rate falls to 0 by the end.
GAMMA, LAMBDA, CLIP = 0.95, 0.8, 0.2
DRAW_REWARD = -0.5  # With the env's 0, the learner settles for more draws.
VALUE_WEIGHT, ENTROPY_WEIGHT, LARGEST_GRADIENT = 0.5, 0.02, 0.5


class Steps(NamedTuple):
    """Each field has a row for each step, and a column for each game."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor
    ended: Tensor  # A game that is cut off ends as a draw.


def decide(net: PatternNet, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
    """The policy over the legal cells, and the value."""
    logits, values = net(observations)
    legal_logits = logits.masked_fill(masks == 0, -torch.inf)
    return Categorical(logits=legal_logits, validate_args=False), values


@torch.no_grad()
def rollouts(
    net: PatternNet, envs: gym.vector.VectorEnv, seed: int
) -> Iterator[tuple[Steps, Tensor]]:
    """Play for ever. Gives each stretch of steps, with the values of the positions after it."""
    observations, infos = envs.reset(seed=seed)
    while True:
        rows = []
        for _ in range(STEPS):
            seen = torch.tensor(observations), torch.tensor(infos["action_mask"])
            policy, values = decide(net, *seen)
            actions = policy.sample()
            observations, rewards, terminated, truncated, infos = envs.step(actions.numpy())
            rewards, ended = torch.tensor(rewards).float(), torch.tensor(terminated | truncated)
            rewards[ended & (rewards == 0)] = DRAW_REWARD
            rows.append((*seen, actions, policy.log_prob(actions), values, rewards, ended))
        _, last_values = net(torch.tensor(observations))
        yield Steps(*map(torch.stack, zip(*rows, strict=True))), last_values


def advantages_of(steps: Steps, last_values: Tensor) -> Tensor:
    """Generalised advantage estimates."""
    next_values = torch.cat([steps.values[1:], last_values[None]])
    discounts = GAMMA * ~steps.ended
    advantages = steps.rewards + discounts * next_values - steps.values
    for t in reversed(range(len(advantages) - 1)):
        advantages[t] += discounts[t] * LAMBDA * advantages[t + 1]
    return advantages


def loss_of(net: PatternNet, batch: Steps, advantages: Tensor) -> Tensor:
    policy, values = decide(net, batch.observations, batch.masks)
    value_loss = (batch.values + advantages - values).square().mean()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = (policy.log_prob(batch.actions) - batch.log_probs).exp()
    gain = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
    return VALUE_WEIGHT * value_loss - gain - ENTROPY_WEIGHT * policy.entropy().mean()


def train(net: PatternNet, env_id: str, total: int, seed: int, **options: Any) -> Iterator[int]:
    """Gives the number of env steps so far: 0, and then again after each update."""
    if "Puzzle" not in env_id:
        # Against the env's opponent alone, some seeds learn to block before they ever make six.
        options["opponent"] = ["random", gym.spec(env_id).kwargs.get("opponent", "heuristic")]
    same_step = gym.vector.AutoresetMode.SAME_STEP
    envs = gym.make_vec(env_id, GAMES, dtype="uint8", autoreset_mode=same_step, **options)
    optimiser = torch.optim.Adam(net.parameters(), LR)
    playing, done = rollouts(net, envs, seed * GAMES), 0  # Game i gets that seed plus i.
    yield done
    while done < total:
        optimiser.param_groups[0]["lr"] = LR * (1 - done / total)
        steps, last_values = next(playing)
        advantages = advantages_of(steps, last_values).flatten()
        flat = [field.flatten(0, 1) for field in steps]
        for _ in range(EPOCHS):
            for chosen in torch.randperm(len(advantages)).split(BATCH_SIZE):
                batch = Steps(*(field[chosen] for field in flat))
                optimiser.zero_grad()
                loss_of(net, batch, advantages[chosen]).backward()
                nn.utils.clip_grad_norm_(net.parameters(), LARGEST_GRADIENT)
                optimiser.step()
        done += GAMES * STEPS
        yield done


def main() -> None:
    parser = argparse.ArgumentParser(description="Masked PPO.")
    parser.add_argument("--env", default="HexConnect6-Small-v0", choices=HEX_IDS)
    parser.add_argument("--turns", type=int, choices=range(2, 7), help="of the puzzles")
    parser.add_argument("--steps", type=int, default=200_000, help="env steps in all")
    parser.add_argument("--curve", type=int, default=10, help="evaluations after the first")
    parser.add_argument("--eval-games", type=int, help="default: 400, or all test puzzles")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if min(args.steps, args.curve) < 1 or args.seed < 0:
        parser.error("--steps and --curve must be at least 1, and --seed at least 0")
    if args.turns and "Puzzle" not in args.env:
        parser.error("--turns is for HexConnect6-Puzzle-v0")
    options = {"turns": args.turns} if args.turns else {}

    torch.set_num_threads(1)  # More gain little on so small a network.
    torch.manual_seed(args.seed)
    net, points = PatternNet(board_radius=gym.spec(args.env).kwargs.get("board_radius")), 0
    greedy = hexenv.ObservationPolicy(net, dtype="uint8")
    for done in train(net, args.env, args.steps, args.seed, **options):
        if done * args.curve >= points * args.steps:
            points += 1
            result = hexenv.evaluate(greedy, args.env, args.eval_games, **options)
            print(f"{done:,} steps, {time.process_time():.0f} CPU s: {result}", flush=True)


if __name__ == "__main__":
    main()
