"""A dataset as Minari's episodes: each player's side of a game, as the Gymnasium env shows it.

A random stone is a step like any other. A stone outside the view is no action, so the episode is
truncated before it, and the player's next row begins another.
"""

import json
import shutil
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from agents.arena.referee import STONE_LIMIT
from agents.dataset.rows import Layout, Rows, Source
from hexenv import HexGame, Record, checks, observe
from hexenv.engine.state import PLAYERS, STONES_PER_TURN
from hexenv.engine.view import planes

with checks.extra("minari", "a Minari dataset"):
    import h5py  # noqa: F401  Minari would miss it only once the games are played.
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage import get_dataset_path

_SIDES = [planes.OWN, planes.ENEMY, planes.OWN_WINDOWS, planes.ENEMY_WINDOWS]
_SIDES_SWAPPED = [planes.ENEMY, planes.OWN, planes.ENEMY_WINDOWS, planes.OWN_WINDOWS]


class MinariFolder:
    has_random = True

    def __init__(self, dataset_id: str) -> None:
        parse_dataset_id(dataset_id)
        self._id, self.path = dataset_id, get_dataset_path(dataset_id)
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def write(self, source: Source, layout: Layout, about: dict[str, Any]) -> None:
        """`about` is the dataset's description. A failure leaves no dataset."""
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", r"`\w+` is set to None")  # such as the author
                dataset = minari.create_dataset_from_buffers(
                    self._id,
                    [],
                    env=_env_spec(layout, about["max_stones"], about["board_radius"]),
                    algorithm_name=about["bot"],
                    description=json.dumps(about),
                    requirements=["hexenv"],
                    jpeg_encoding=False,
                )
            episodes = (episode for rows in source(layout) for episode in _episodes(rows, layout))
            dataset.storage.update_episodes(episodes)
        except BaseException:
            shutil.rmtree(self.path, ignore_errors=True)
            raise


def _env_spec(layout: Layout, max_stones: int, board_radius: int | None) -> EnvSpec:
    """The registered env of that board, if it has one, with its usual opponent."""
    specs = [gymnasium.spec(f"HexConnect6{kind}-v0") for kind in ("", "-Small", "-Bounded")]
    spec = next((s for s in specs if s.kwargs.get("board_radius") == board_radius), specs[0])
    rules = {"max_stones": max_stones, "board_radius": board_radius}
    view = {"window": layout.window, "dtype": layout.dtype}
    return replace(spec, kwargs=spec.kwargs | rules | view)


def _episodes(rows: Rows, layout: Layout) -> Iterator[EpisodeBuffer]:
    stones = len(rows.record.moves)
    movers = (np.arange(stones) + 1) // STONES_PER_TURN % PLAYERS
    for seat in range(PLAYERS):
        own = np.append(np.flatnonzero(movers == seat), stones)
        steps = np.flatnonzero(rows.arrays["player"] == seat)
        if len(steps):
            places = np.searchsorted(own, rows.moves[steps])
            gaps = np.flatnonzero(np.diff(places) > 1) + 1
            for run, among_own in zip(np.split(steps, gaps), np.split(places, gaps), strict=True):
                yield _episode(rows, run, seat, int(own[among_own[-1] + 1]), layout)


def _episode(rows: Rows, steps: np.ndarray, seat: int, end: int, layout: Layout) -> EpisodeBuffer:
    """The rows `steps`, which lead to the position after `end` moves."""
    arrays, record = {name: array[steps] for name, array in rows.arrays.items()}, rows.record
    is_terminal = end == len(record.moves) and record.metadata["reason"] != STONE_LIMIT
    is_last = np.arange(len(steps)) == len(steps) - 1
    last, mask = _last_view(record, end, seat, is_terminal, layout)
    observations, actions = arrays.pop("observation"), arrays.pop("action")
    # Like observations, infos have one more entry than there are steps.
    infos = {name: np.concatenate([array, array[-1:]]) for name, array in arrays.items()}
    infos["action_mask"][-1] = mask
    for name in infos.keys() & {"policy", "random"}:
        infos[name][-1] = 0
    return EpisodeBuffer(
        observations=np.concatenate([observations, last[None]]),
        actions=actions,
        rewards=np.where(is_last & is_terminal, arrays["value"], 0),
        terminations=is_last & is_terminal,
        truncations=is_last & (not is_terminal),
        infos=infos,
    )


def _last_view(
    record: Record, end: int, seat: int, is_terminal: bool, layout: Layout
) -> tuple[planes.Planes, planes.Mask]:
    """As in the env: a learner bootstraps from its own side, and a finished game masks nothing."""
    rules = {"max_stones": record.max_stones, "board_radius": record.board_radius}
    game = HexGame.from_moves(record.moves[:end], **rules)
    view = observe(game, layout.window, layout.dtype)
    seen = view.observation
    if not is_terminal and game.current_player != seat:
        one = planes.BYTE_ONE if layout.dtype == "uint8" else 1
        seen[_SIDES] = seen[_SIDES_SWAPPED]
        seen[planes.MOVER], seen[planes.STONES_LEFT] = seat * one, 0
    return seen, view.action_mask | game.is_over
