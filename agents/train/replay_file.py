"""The replay buffer on disk: an `.npz` file with each field's arrays end to end."""

import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from agents.train.episode import Episode
from hexenv.atomic import replacing

FORMAT_VERSION = 1

_FASTEST = 1  # zlib's level.
_NO_WINNER = -1
_EPISODE_ARRAYS = ("moves", "plies", "values", "offsets", "cells", "policy")
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, NotImplementedError)


class Entry(NamedTuple):
    episode: Episode
    priorities: NDArray[np.float32]


def write_entries(path: Path, entries: Collection[Entry]) -> None:
    episodes = [entry.episode for entry in entries]
    winners = [_NO_WINNER if each.winner is None else each.winner for each in episodes]
    with (
        replacing(path) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=_FASTEST) as archive,
    ):
        _write(archive, "version", np.array(FORMAT_VERSION))
        _write(archive, "winners", np.array(winners, np.int8))
        _write(archive, "opponents", np.array([each.opponent for each in episodes], str))
        _write_ragged(archive, "priorities", [entry.priorities for entry in entries])
        for name in _EPISODE_ARRAYS:
            _write_ragged(archive, name, [getattr(each, name) for each in episodes])


def read_entries(path: Path) -> list[Entry]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            version = int(arrays["version"])
            if version <= FORMAT_VERSION:
                return _entries(arrays)
    except _DAMAGE:
        raise ValueError(f"{path} is damaged, or is not a replay buffer") from None
    raise ValueError(f"{path} has format version {version}: upgrade hexenv to read it")


def _entries(arrays: Mapping[str, Any]) -> list[Entry]:
    columns = [_read_ragged(arrays, name) for name in ("priorities", *_EPISODE_ARRAYS)]
    rows = zip(arrays["winners"].tolist(), arrays["opponents"].tolist(), *columns, strict=True)
    return [
        Entry(Episode(moves, None if winner == _NO_WINNER else winner, opponent, *rest), weights)
        for winner, opponent, weights, moves, *rest in rows
    ]


def _write(archive: ZipFile, name: str, array: NDArray[Any]) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.save(member, array, allow_pickle=False)


def _write_ragged(archive: ZipFile, name: str, parts: list[NDArray[Any]]) -> None:
    _write(archive, name, np.concatenate(parts or [np.empty(0)]))
    _write(archive, f"{name}_ends", np.cumsum([len(part) for part in parts], dtype=np.int64))


def _read_ragged(arrays: Mapping[str, Any], name: str) -> list[NDArray[Any]]:
    """The parts are copies, so that each game's memory is freed when it leaves the buffer."""
    return [part.copy() for part in np.split(arrays[name], arrays[f"{name}_ends"])[:-1]]
