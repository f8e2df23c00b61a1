"""Networks as files: safetensors, which hold no code. Reading one needs NumPy alone."""

import contextlib
import hashlib
import json
import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from agents.nets.family import Shapes
from agents.nets.registry import (
    BUILT_IN,
    admit_network,
    blank_network,
    checked_architecture,
    network_sizes,
    outline_of,
)
from hexenv import checks
from hexenv.atomic import replacing
from hexenv.checks import quote
from hexenv.game import checked_board_radius

if TYPE_CHECKING:
    import torch
    from torch import nn

__all__ = [
    "Checkpoint",
    "DamagedCheckpointError",
    "checkpoint_path",
    "list_checkpoints",
    "load_checkpoint",
    "save_checkpoint",
]

FORMAT = "hexenv-checkpoint"
FORMAT_VERSION = 2
ENCODING_VERSION = 1  # What the inputs mean: the view's planes, and the codes of lines.

_UNBOUNDED_VERSION = 1  # It holds all but a board's radius, and older releases read it.
_FOLDER = "checkpoints"
_NUMBERED = re.compile(r"checkpoint-([0-9]+)\.safetensors")
_WEIGHTS, _EXTRA = "weights/", "extra/"
_STATISTICS = ("running_mean", "running_var", "num_batches_tracked")
_LENGTH_BYTES = 8  # A safetensors file begins with the length of its JSON header.

StrPath = str | os.PathLike[str]
Arrays = dict[str, np.ndarray]


class DamagedCheckpointError(ValueError):
    """The file is cut short, altered, or no checkpoint at all."""


@dataclass(eq=False)
class Checkpoint:
    """A network, as NumPy arrays.

    Attributes:
        architecture: `{"name": ..., "sizes": {...}}`.
        weights: The network's `state_dict`.
        metadata: Anything that JSON can hold.
        extra: Further arrays, such as an optimiser's state.
        path: The file that it was loaded from, if any.
        board_radius: That of the board which the network was trained on, if it is bounded. A
            module has it as an attribute of the same name.
    """

    architecture: dict[str, Any]
    weights: Arrays = field(repr=False)
    metadata: dict[str, Any] = field(default_factory=dict)
    extra: Arrays = field(default_factory=dict, repr=False)
    path: Path | None = None
    board_radius: int | None = None

    @classmethod
    def from_network(cls, net: "nn.Module") -> "Checkpoint":
        """A copy of the weights that `net` has now."""
        return cls(architecture_of(net), weights_of(net), board_radius=board_radius_of(net))

    def network(self, device: "str | torch.device" = "cpu") -> "nn.Module":
        """The PyTorch module with these weights, in eval mode."""
        admit_network(self.architecture["name"], self._label)
        try:
            outline = outline_of(self.architecture)
        except (TypeError, ValueError) as error:
            raise ValueError(f"cannot build the network of {self._label}: {error}") from error
        self._check_shapes(_shapes_of(outline))
        from agents.nets.inference import resolve_device

        self.load_into(net := blank_network(self.architecture))
        if self.board_radius is not None:
            vars(net)["board_radius"] = self.board_radius
        return net.to(resolve_device(device)).eval()

    def load_into(self, net: "nn.Module") -> None:
        """Overwrite the weights of `net`, which must have the same architecture."""
        import torch

        wanted, (name, sizes) = architecture_of(net), checked_architecture(self.architecture)
        if name == wanted["name"] and sizes.keys() < wanted["sizes"].keys():
            sizes = json.loads(json.dumps(network_sizes(name))) | sizes  # It predates some.
        if wanted != {"name": name, "sizes": sizes}:
            raise ValueError(
                f"{self._label} holds the network {_described(self.architecture)}, "
                f"not {_described(wanted)}"
            )
        self._check_shapes(_shapes_of(net))
        net.load_state_dict({key: torch.tensor(array) for key, array in self.weights.items()})

    @property
    def _parameters(self) -> int:
        """How many weights training sets: all but batch normalisation's statistics."""
        weights = self.weights.items()
        return sum(array.size for name, array in weights if not name.endswith(_STATISTICS))

    @property
    def _sha256(self) -> str:
        """Of the network alone. A run rewrites its files, to drop their optimiser's state."""
        return _checksum(self.architecture, self.weights)

    @property
    def _label(self) -> str:
        return "the checkpoint" if self.path is None else f"the checkpoint {self.path}"

    def _check(self) -> None:
        """Refuse what no network should be made from, as far as NumPy alone can tell."""
        checked_board_radius(self.board_radius)
        name, sizes = checked_architecture(self.architecture)
        if name in BUILT_IN and (shapes := BUILT_IN[name].family.weight_shapes(sizes)):
            self._check_shapes(shapes)
        for weight, array in self.weights.items():
            if not np.isfinite(array).all():
                raise ValueError(f"the weight {quote(weight)} is not finite")

    def _check_shapes(self, wanted: Shapes) -> None:
        held = {name: array.shape for name, array in self.weights.items()}
        for name in wanted | held:
            if held.get(name) != wanted.get(name):
                raise ValueError(
                    f"{self._label} does not fit {_described(self.architecture)}: {quote(name)} "
                    f"is {held.get(name, 'missing')} and should be {wanted.get(name, 'absent')}"
                )


def save_checkpoint(
    path: StrPath,
    net_or_checkpoint: "nn.Module | Checkpoint",
    metadata: Mapping[str, Any] | None = None,
    extra: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Write the file whole or not at all, making its folder if need be.

    `metadata` and `extra`, where given, replace those of a `Checkpoint`.
    """
    source = net_or_checkpoint
    checkpoint = source if isinstance(source, Checkpoint) else Checkpoint.from_network(source)
    checkpoint = replace(
        checkpoint,
        metadata=dict(checkpoint.metadata if metadata is None else metadata),
        extra=dict(checkpoint.extra if extra is None else extra),
        path=None,
    )
    _write_atomically(checks.path("path", path), checkpoint_to_bytes(checkpoint, path))


def load_checkpoint(path: StrPath) -> Checkpoint:
    """The checkpoint in a file, or a run folder's newest one that is not damaged."""
    if not (path := checks.path("path", path)).is_dir():
        return _load_file(path)
    files = list_checkpoints(path)
    if not files:
        raise FileNotFoundError(f"there is no checkpoint in {path / _FOLDER}")
    for file in reversed(files[1:]):
        try:
            return _load_file(file)
        except DamagedCheckpointError as error:
            warnings.warn(f"{error}; falling back to the one before", stacklevel=2)
    return _load_file(files[0])


def checkpoint_path(run_dir: StrPath, number: int) -> Path:
    """Where a run keeps its checkpoint `number`."""
    name = f"checkpoint-{checks.integer('number', number, 0)}.safetensors"
    return checks.path("run_dir", run_dir) / _FOLDER / name


def list_checkpoints(run_dir: StrPath) -> list[Path]:
    """A run's checkpoint files by number, the newest last."""
    numbered = [
        (int(match[1]), file)
        for file in (checks.path("run_dir", run_dir) / _FOLDER).glob("*")
        if (match := _NUMBERED.fullmatch(file.name))
    ]
    return [file for _, file in sorted(numbered)]


def checkpoint_to_bytes(checkpoint: Checkpoint, label: StrPath) -> bytes:
    """The content of its file, which errors call `label`."""
    try:
        checkpoint._check()
        return _encoded(checkpoint)
    except (TypeError, ValueError, SafetensorError) as error:
        raise ValueError(f"cannot save the checkpoint {label}: {error}") from None


def checkpoint_from_bytes(data: bytes, label: StrPath) -> Checkpoint:
    """The checkpoint in a file's content, which errors call `label`."""
    try:
        header, arrays = _decoded(data)
        checkpoint = Checkpoint(
            json.loads(header["architecture"]),
            _group(arrays, _WEIGHTS),
            dict(json.loads(header["metadata"])),
            _group(arrays, _EXTRA),
            board_radius=json.loads(header.get("board_radius", "null")),
        )
        checkpoint._check()
    except DamagedCheckpointError as error:
        raise DamagedCheckpointError(f"cannot load the checkpoint {label}: {error}") from None
    except KeyError as error:
        raise ValueError(f"cannot load the checkpoint {label}: it lacks {error}") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"cannot load the checkpoint {label}: {error}") from None
    return checkpoint


def architecture_of(net: "nn.Module") -> dict[str, Any]:
    architecture = getattr(net, "architecture", None)
    if not isinstance(architecture, dict):
        raise TypeError(
            f"this {type(net).__name__} has no architecture: "
            "name it with register_network, and make it with create_network"
        )
    return json.loads(json.dumps(architecture))


def board_radius_of(net: "nn.Module") -> int | None:
    return checked_board_radius(getattr(net, "board_radius", None))


def weights_of(net: "nn.Module") -> Arrays:
    return {name: _as_array(tensor) for name, tensor in net.state_dict().items()}


def _shapes_of(net: "nn.Module") -> Shapes:
    return {name: tuple(tensor.shape) for name, tensor in net.state_dict().items()}


def _as_array(tensor: "torch.Tensor") -> np.ndarray:
    if tensor.is_floating_point() and tensor.element_size() < np.float32().itemsize:
        tensor = tensor.float()  # NumPy has no bfloat16.
    return tensor.numpy(force=True).copy()


def _described(architecture: dict[str, Any]) -> str:
    sizes = ", ".join(f"{size}={quote(value)}" for size, value in architecture["sizes"].items())
    return f"{architecture['name']} ({sizes})" if sizes else architecture["name"]


def _encoded(checkpoint: Checkpoint) -> bytes:
    arrays = {
        prefix + name: np.asarray(array, order="C")  # Safetensors ignores strides.
        for prefix, group in ((_WEIGHTS, checkpoint.weights), (_EXTRA, checkpoint.extra))
        for name, array in group.items()
    }
    header = {
        "format": FORMAT,
        "version": str(_UNBOUNDED_VERSION),
        "encoding": str(ENCODING_VERSION),
        "architecture": json.dumps(checkpoint.architecture),
        "metadata": json.dumps(checkpoint.metadata, default=_plain),
    }
    if checkpoint.board_radius is not None:
        header |= {"version": str(FORMAT_VERSION), "board_radius": str(checkpoint.board_radius)}
    data = safetensors.numpy.save(arrays, header | {"sha256": _checksum(header, arrays)})
    return _with_sorted_header(data)


def _with_sorted_header(data: bytes) -> bytes:
    """Safetensors writes the metadata in an order that differs from call to call."""
    end = _header_end(data)
    header = json.dumps(json.loads(data[_LENGTH_BYTES:end]), sort_keys=True, separators=(",", ":"))
    header += " " * (-len(header) % _LENGTH_BYTES)  # Keeps the tensors aligned.
    return len(header).to_bytes(_LENGTH_BYTES, "little") + header.encode() + data[end:]


def _header_end(data: bytes) -> int:
    return _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"metadata must be what JSON can hold, not {quote(value)}")


def _checksum(header: dict[str, str], arrays: Arrays) -> str:
    layout = {name: (array.dtype.name, array.shape) for name, array in arrays.items()}
    digest = hashlib.sha256(json.dumps([header, layout], sort_keys=True).encode())
    for _, array in sorted(arrays.items()):
        digest.update(array.astype(array.dtype.newbyteorder("<"), copy=False).data)
    return digest.hexdigest()


def _load_file(path: Path) -> Checkpoint:
    return replace(checkpoint_from_bytes(path.read_bytes(), path), path=path)


def _decoded(data: bytes) -> tuple[dict[str, str], Arrays]:
    header = _header(data)
    if int(header["version"]) > FORMAT_VERSION:
        raise ValueError(f"it has format version {header['version']}: upgrade hexenv")
    try:
        arrays = safetensors.numpy.load(data)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DamagedCheckpointError(f"it is damaged ({error})") from None
    if header.pop("sha256", None) != _checksum(header, arrays):
        raise DamagedCheckpointError("it is damaged (its checksum does not match)")
    if header["encoding"] != str(ENCODING_VERSION):
        raise ValueError(
            f"it was trained on encoding version {header['encoding']}, "
            f"and this hexenv has version {ENCODING_VERSION}"
        )
    return header, arrays


def _header(data: bytes) -> dict[str, str]:
    with contextlib.suppress(KeyError, TypeError, ValueError, RecursionError):
        header = json.loads(data[_LENGTH_BYTES : _header_end(data)])["__metadata__"]
        if header["format"] == FORMAT and int(header["version"]) > 0:
            return header
    raise DamagedCheckpointError("it is damaged, or is not a hexenv checkpoint")


def _group(arrays: Arrays, prefix: str) -> Arrays:
    names = sorted(name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): arrays[name] for name in names}


def _write_atomically(path: Path, data: bytes) -> None:
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot save the checkpoint {path}: it is not a plain file")
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(data)
