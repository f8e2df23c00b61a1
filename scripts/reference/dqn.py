"""Masked double DQN, with a duelling head and n-step returns, in one file of plain PyTorch.

python scripts/reference/dqn.py [--env HexConnect6-Small-v0] [--steps 100000] [--seed 0]
"""

import argparse
import copy
import time
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor, nn

import hexenv
from hexenv.pattern_net import PatternNet

HEX_IDS = [name for name in gym.registry if name.startswith("HexConnect6")]
GAMES = 64  # played side by side. One update follows each step of them all.
MEMORY, WARM_UP = 500, 20  # steps of each game that are kept, and that precede the first update
BATCH_SIZE, LR = 128, 0.003  # The rate falls to 0 by the end.
GAMMA, N_STEPS, TAU = 0.95, 3, 0.05
DRAW_REWARD = -0.5  # With the env's 0, the learner settles for more draws.
FIRST_EPSILON, LAST_EPSILON, EXPLORING_SHARE = 0.5, 0.02, 0.3
ADVANTAGE_SCALE = 0.1  # `PatternNet` gives logits, which span far more than returns do.


class QNetwork(nn.Module):
    def __init__(self, board_radius: int | None) -> None:
        super().__init__()
        self.net = PatternNet(board_radius=board_radius)

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The value of each action; -inf for an illegal one, so that no maximum takes it."""
        logits, values = self.net(observations)
        advantages = ADVANTAGE_SCALE * logits.masked_fill(masks == 0, -torch.inf)
        return values[:, None] + advantages - advantages.amax(1, keepdim=True)


class Replay:
    """The last `MEMORY` steps of each game, in a ring. A game that is cut off ends as a draw."""

    def __init__(self) -> None:
        self.fields: list[Tensor] = []
        self.steps = 0

    def add(self, *step: Tensor) -> None:
        """Observations, masks, actions, rewards, and whether each game ended."""
        self.fields = self.fields or [each.new_empty(MEMORY, *each.shape) for each in step]
        for field, each in zip(self.fields, step, strict=True):
            field[self.steps % MEMORY] = each
        self.steps += 1

    def sample(self) -> tuple[tuple[Tensor, Tensor], Tensor, Tensor, Tensor, tuple[Tensor, Tensor]]:
        """States, their actions and n-step returns, and the discounts of the states after those."""
        observations, masks, actions, rewards, ended = self.fields
        first = torch.randint(max(self.steps - MEMORY, 0), self.steps - N_STEPS, (BATCH_SIZE,))
        games = torch.randint(GAMES, (BATCH_SIZE,))
        now, *_, later = times = [((first + n) % MEMORY, games) for n in range(N_STEPS + 1)]
        returns, discounts = torch.zeros(BATCH_SIZE), torch.ones(BATCH_SIZE)
        for at in times[:-1]:
            returns += discounts * rewards[at]
            discounts *= GAMMA * ~ended[at]
        states, later_states = ((observations[at], masks[at]) for at in (now, later))
        return states, actions[now], returns, discounts, later_states


@torch.no_grad()
def explore(q: QNetwork, observations: Tensor, masks: Tensor, epsilon: float) -> Tensor:
    """The best legal action, or with chance `epsilon` any legal one."""
    anything = torch.multinomial(masks.float(), 1)[:, 0]
    return torch.where(torch.rand(len(masks)) < epsilon, anything, q(observations, masks).argmax(1))


def loss_of(q: QNetwork, target: QNetwork, replay: Replay) -> Tensor:
    states, actions, returns, discounts, later_states = replay.sample()
    with torch.no_grad():
        best = q(*later_states).argmax(1, keepdim=True)
        returns += discounts * target(*later_states).gather(1, best)[:, 0]
    return nn.functional.mse_loss(q(*states).gather(1, actions[:, None])[:, 0], returns)


def train(q: QNetwork, env_id: str, total: int, seed: int, **options: Any) -> Iterator[int]:
    """Gives the number of env steps so far: 0, and then again after each step of the games."""
    same_step = gym.vector.AutoresetMode.SAME_STEP
    envs = gym.make_vec(env_id, GAMES, dtype="uint8", autoreset_mode=same_step, **options)
    observations, infos = envs.reset(seed=seed * GAMES)  # Game i gets that seed plus i.
    target, replay = copy.deepcopy(q), Replay()
    optimiser = torch.optim.Adam(q.parameters(), LR)
    yield 0
    for done in range(0, total, GAMES):
        exploring = max(1 - done / total / EXPLORING_SHARE, 0)
        seen = torch.tensor(observations), torch.tensor(infos["action_mask"])
        actions = explore(q, *seen, LAST_EPSILON + (FIRST_EPSILON - LAST_EPSILON) * exploring)
        observations, rewards, terminated, truncated, infos = envs.step(actions.numpy())
        rewards, ended = torch.tensor(rewards).float(), torch.tensor(terminated | truncated)
        rewards[ended & (rewards == 0)] = DRAW_REWARD
        replay.add(*seen, actions, rewards, ended)
        if replay.steps >= WARM_UP:
            optimiser.param_groups[0]["lr"] = LR * (1 - done / total)
            optimiser.zero_grad()
            loss_of(q, target, replay).backward()
            optimiser.step()
            for slow, fast in zip(target.parameters(), q.parameters(), strict=True):
                slow.data.lerp_(fast.data, TAU)
        yield done + GAMES


def main() -> None:
    parser = argparse.ArgumentParser(description="Masked DQN.")
    parser.add_argument("--env", default="HexConnect6-Small-v0", choices=HEX_IDS)
    parser.add_argument("--turns", type=int, choices=range(2, 7), help="of the puzzles")
    parser.add_argument("--steps", type=int, default=100_000, help="env steps in all")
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
    q, points = QNetwork(gym.spec(args.env).kwargs.get("board_radius")), 0
    greedy = hexenv.ObservationPolicy(q.net, dtype="uint8")  # The best logit has the best value.
    for done in train(q, args.env, args.steps, args.seed, **options):
        if done * args.curve >= points * args.steps:
            points += 1
            result = hexenv.evaluate(greedy, args.env, args.eval_games, **options)
            print(f"{done:,} steps, {time.process_time():.0f} CPU s: {result}", flush=True)


if __name__ == "__main__":
    main()
