"""Behaviour cloning from a file that `hexenv dataset` wrote, in one file of plain PyTorch.

hexenv dataset heuristic --positions 50000 --board-radius 5 --dtype uint8 --seed 0 --out small.npz
python scripts/reference/bc.py small.npz [--env HexConnect6-Small-v0] [--epochs 3] [--seed 0]
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

import hexenv
from hexenv.pattern_net import PatternNet

HEX_IDS = [name for name in gym.registry if name.startswith("HexConnect6")]
BATCH_SIZE, LR = 256, 0.01  # The rate falls to 0 by the end.
HELD_OUT_EVERY = 10  # games, and not rows, since the rows of a game are much alike


class Rows(NamedTuple):
    observation: Tensor
    action_mask: Tensor
    action: Tensor

    def batches(self) -> Iterator["Rows"]:
        for chosen in torch.randperm(len(self.action)).split(BATCH_SIZE):
            yield Rows(*(field[chosen] for field in self))


def load(path: Path, board_radius: int | None) -> tuple[Rows, Rows]:
    """The rows to learn from, and those that are held out."""
    with np.load(path) as data:
        report = json.loads(data.zip.comment or "{}")  # `hexenv dataset` leaves its settings there.
        if (radius := report.get("board_radius", board_radius)) != board_radius:
            raise ValueError(f"its board_radius is {radius}, and that of --env is {board_radius}")
        fields = [torch.from_numpy(data[name]) for name in Rows._fields]
        held_out = torch.from_numpy(data["game"] % HELD_OUT_EVERY == 0)
    if board_radius and (width := fields[0].shape[-1]) != 2 * board_radius + 1:
        raise ValueError(
            f"its view is {width} wide, and --env has a board_radius of {board_radius}"
        )
    if held_out.all() or not held_out.any():
        raise ValueError("it has too few games to hold some out")
    return Rows(*(each[~held_out] for each in fields)), Rows(*(each[held_out] for each in fields))


def logits_of(net: PatternNet, rows: Rows) -> Tensor:
    return net(rows.observation)[0].masked_fill(rows.action_mask == 0, -torch.inf)


def train(net: PatternNet, rows: Rows, epochs: int) -> Iterator[int]:
    """Gives the number of epochs so far: 0, and then again after each."""
    optimiser, seen = torch.optim.Adam(net.parameters(), LR), 0
    yield 0
    for epoch in range(1, epochs + 1):
        for batch in rows.batches():
            optimiser.param_groups[0]["lr"] = LR * (1 - seen / (epochs * len(rows.action)))
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits_of(net, batch), batch.action).backward()
            optimiser.step()
            seen += len(batch.action)
        yield epoch


@torch.no_grad()
def agreement(net: PatternNet, rows: Rows) -> float:
    """How often the network's best stone is the teacher's."""
    same = [logits_of(net, batch).argmax(1) == batch.action for batch in rows.batches()]
    return torch.cat(same).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description="Behaviour cloning.")
    parser.add_argument("data", type=Path, help="a .npz file from hexenv dataset")
    parser.add_argument("--env", default="HexConnect6-Small-v0", choices=HEX_IDS, help="to play")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--eval-games", type=int, help="default: 400, or all test puzzles")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")
    board_radius = gym.spec(args.env).kwargs.get("board_radius")
    try:
        training, held_out = load(args.data, board_radius)
    except (OSError, EOFError, KeyError, TypeError, ValueError, BadZipFile) as error:
        parser.error(f"cannot learn from {args.data}: {error}")

    torch.set_num_threads(1)  # More gain little on so small a network.
    torch.manual_seed(args.seed)
    net = PatternNet(board_radius=board_radius)
    greedy = hexenv.ObservationPolicy(net, training.observation.shape[-1], "uint8")
    for epoch in train(net, training, args.epochs):
        result = hexenv.evaluate(greedy, args.env, args.eval_games)
        agrees = f"agrees on {agreement(net, held_out):.1%} of held-out stones"
        print(f"epoch {epoch}, {time.process_time():.0f} CPU s: {agrees}; {result}", flush=True)


if __name__ == "__main__":
    main()
