"""Models' files: making one with its entry, and holding one against its entry."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agents.checkpoints import Checkpoint, checkpoint_from_bytes, checkpoint_to_bytes
from agents.loading import CHECKPOINT_SUFFIX, load_net
from agents.nets.registry import is_torch_module
from agents.onnx.check import check_answers
from agents.onnx.model import ONNX_SUFFIX, OnnxModel
from agents.train.state import RATINGS
from agents.zoo.index import Entry
from hexenv.checks import quote

_LISTED = ("elo", "description")
# A run rates with simulations of its own, and its state is for resuming.
_OF_A_RUN = (*RATINGS, "run")
_DIGITS_IN_NAME = 12


def packaged(net: Any, name: str, metadata: Mapping[str, Any]) -> tuple[Entry, bytes]:
    """The entry and the file for a network, a checkpoint, or the path of a model."""
    if isinstance(net, str | os.PathLike):
        net = load_net(net)
    elif not (isinstance(net, Checkpoint) or is_torch_module(net)):
        raise TypeError(f"net must be a network, a checkpoint or a path, not {quote(net)}")
    if isinstance(net, OnnxModel):
        if unlisted := [key for key in metadata if key not in _LISTED]:
            raise ValueError(f"an ONNX model takes elo and description, not {quote(unlisted[0])}")
        check_answers(net)
        data, suffix, params = net.data, ONNX_SUFFIX, net.params
    else:
        whole = net if isinstance(net, Checkpoint) else Checkpoint.from_network(net)
        kept = {key: value for key, value in whole.metadata.items() if key not in _OF_A_RUN}
        metadata = kept | dict(metadata)
        data = checkpoint_to_bytes(replace(whole, metadata=metadata, extra={}), name)
        suffix, params = CHECKPOINT_SUFFIX, whole._parameters
    digest = hashlib.sha256(data).hexdigest()
    listed = {key: metadata.get(key) for key in _LISTED}
    return Entry(name, file_name(name, digest, suffix), len(data), digest, params, **listed), data


def file_name(name: str, digest: str, suffix: str) -> str:
    """Each content has a name of its own, so a new version never overwrites an old one."""
    return f"{name}-{digest[:_DIGITS_IN_NAME].lower()}{suffix}"


def flaw_of(data: bytes, entry: Entry) -> str | None:
    """Why `data` is not the file that `entry` lists."""
    if len(data) < entry.size:
        return f"it is cut short, at {len(data):,} of {entry.size:,} bytes"
    if len(data) > entry.size:
        return f"it has more than the {entry.size:,} bytes that its index lists"
    if hashlib.sha256(data).hexdigest() != entry.sha256.lower():
        return "its checksum does not match its index"
    return None


def check_download(data: bytes, entry: Entry) -> None:
    """Refuse what is not the listed file, or is no model that this hexenv can use."""
    if flaw := flaw_of(data, entry):
        raise ValueError(f"cannot download the model {entry.name}: {flaw}")
    if entry.suffix == ONNX_SUFFIX:
        check_answers(OnnxModel(data, entry.name))
    else:
        checkpoint_from_bytes(data, entry.name)
