"""`Zoo`: the shipped models, those in the cache, and those that an index lists."""

import builtins
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.checkpoints import StrPath, load_checkpoint
from agents.loading import SHIPPED
from agents.onnx.model import ONNX_SUFFIX
from agents.zoo import store
from agents.zoo.files import check_download, packaged
from agents.zoo.index import Entry, check_name
from agents.zoo.sources import open_source
from hexenv import checks
from hexenv.render import shortened

if TYPE_CHECKING:
    from torch import nn

_LONGEST_CHOICE = 200
# On the ladder. The files never change, so the Elo in their metadata is that of release 1's scale.
_SHIPPED_ELO = {SHIPPED["champion-2"]: 3255, SHIPPED["champion-1"]: 2980, SHIPPED["hexnet"]: 1895}


class Zoo:
    """Models by name.

    A `source` is an index file's path or URL, or `hf://OWNER/REPOSITORY`. Without one, the zoo has
    the shipped models and those in the cache, and never uses the network.
    """

    @staticmethod
    def list(source: StrPath | None = None) -> builtins.list[dict[str, Any]]:
        """Each model's `name`, `elo`, `params` and `description`. What is unknown is `None`."""
        if source is not None:
            return [_row(entry) for entry in open_source(source).entries.values()]
        cached = [entry for name, entry in store.cached_entries().items() if name not in SHIPPED]
        return [*map(_shipped_row, _shipped()), *map(_row, cached)]

    @staticmethod
    def download(name: str, source: StrPath | None = None) -> Path:
        """The path of the model's file. It is fetched, and checked, unless the cache has it."""
        check_name(name)
        if source is None:
            return SHIPPED[name] if name in _shipped() else _from_cache(name)
        opened = open_source(source)
        if name not in opened.entries:
            raise ValueError(f"{source} has no model named {name!r}, {_only(opened.entries)}")
        entry = opened.entries[name]
        if (data := store.cached_data(entry)) is None:
            data = opened.fetch(entry)
            check_download(data, entry)
        return store.add_to_cache(entry, data, is_download=True)

    @staticmethod
    def load(name: str, source: StrPath | None = None) -> "nn.Module":
        """The model as a PyTorch module, in eval mode."""
        path = Zoo.download(name, source)
        if path.suffix == ONNX_SUFFIX:
            raise ValueError(
                f"{name} is an ONNX model, with no PyTorch module: "
                f"play it with Bot.load(Zoo.download({name!r}))"
            )
        return load_checkpoint(path).network()

    @staticmethod
    def package(
        net: Any,
        name: str,
        metadata: Mapping[str, Any] | None = None,
        folder: StrPath | None = None,
    ) -> Path:
        """Add a network, a checkpoint or a model's file to the cache, and give its path there.

        With a `folder`, it goes there instead, and into that folder's index, ready to publish.
        The `elo` and `description` of `metadata` are listed.
        """
        check_name(name)
        checks.has_keys("metadata", metadata := {} if metadata is None else metadata)
        if folder is not None:
            return store.add_to_folder(
                checks.path("folder", folder), *packaged(net, name, metadata)
            )
        if name in SHIPPED:
            raise ValueError(f"{name!r} is a shipped model: choose another name")
        return store.add_to_cache(*packaged(net, name, metadata))


def _shipped() -> list[str]:
    return [name for name, path in SHIPPED.items() if path.is_file()]


def _shipped_row(name: str) -> dict[str, Any]:
    checkpoint = load_checkpoint(SHIPPED[name])
    elo, description = _SHIPPED_ELO.get(SHIPPED[name]), checkpoint.metadata.get("description")
    return {"name": name, "elo": elo, "params": checkpoint._parameters, "description": description}


def _row(entry: Entry) -> dict[str, Any]:
    return {key: getattr(entry, key) for key in ("name", "elo", "params", "description")}


def _from_cache(name: str) -> Path:
    entries = store.cached_entries()
    if name not in entries:
        known = _only([*_shipped(), *entries])
        raise ValueError(f"the zoo has no model named {name!r}, {known}: name a source for it")
    path = store.cached_path(entries[name])
    if store.cached_data(entries[name]) is None:
        raise ValueError(f"{path} no longer matches its checksum: download or package {name} again")
    return path


def _only(names: Iterable[str]) -> str:
    return f"only {shortened(', '.join(names), _LONGEST_CHOICE)}" if names else "nor any other"
