"""From a PyTorch network to an ONNX file."""

import copy
import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from agents.checkpoints import (
    ENCODING_VERSION,
    Checkpoint,
    StrPath,
    architecture_of,
    board_radius_of,
    load_checkpoint,
)
from agents.mcts.evaluators import Encoding, checked_outputs, encode_view
from agents.nets.family import encoded, family_of
from agents.nets.registry import is_torch_module
from agents.onnx import contract
from agents.onnx.check import agree, check_answers, sample_positions
from agents.onnx.contract import imported
from agents.onnx.model import ONNX_SUFFIX, OnnxModel
from hexenv import GameBatch, checks
from hexenv.atomic import replacing
from hexenv.checks import quote

OPSET = 18
LEAST_TORCH = "2.6"  # for its exporter

_OUTPUTS = (contract.LOGITS, contract.VALUE, contract.THREATS)
_TRACED_POSITIONS = (5, 6, 7)  # The exporter takes a size of 0 or 1 for a constant.


def export_model(net: Any, path: StrPath) -> float:
    """Write a network, a checkpoint or a checkpoint's file as ONNX.

    Nothing is written unless the result keeps the contract and agrees with PyTorch. Gives the
    greatest difference between the two on the positions that were tried.
    """
    if (path := checks.path("path", path)).suffix.lower() != ONNX_SUFFIX:
        raise ValueError(f"cannot export to {path}: the name must end in {ONNX_SUFFIX}")
    family = family_of(module := _module(net))
    family.check_exportable()
    games = sample_positions(family.window, board_radius_of(module))
    encoding, traced = encoded(family, games), encoded(family, games.take(_TRACED_POSITIONS))
    logits, values, *_ = expected = _answers(module, encoding)
    data = _converted(module, traced, encoding, len(expected), _metadata(module, games, encoding))
    check_answers(model := OnnxModel(data, path, family))
    wanted, got = np.append(encoding.offered(logits), values), np.append(*model.answer(games))
    difference = float(np.abs(wanted[wanted != got] - got[wanted != got]).max(initial=0))
    if not agree(got, wanted):
        raise model.refusal(f"it differs from PyTorch by {difference:.2g}")
    with replacing(path) as file:
        file.write(model.data)
    return difference


def _module(net: Any) -> Any:
    """A copy that is ready to export."""
    if isinstance(net, OnnxModel):
        raise ValueError(f"{net.label} is an ONNX file already")
    if isinstance(net, str | os.PathLike):
        net = load_checkpoint(net)
    if isinstance(net, Checkpoint):
        return net.network()
    if not is_torch_module(net):
        raise TypeError(f"net must be a network, a checkpoint or a path, not {quote(net)}")
    return copy.deepcopy(net).cpu().float().eval()


def _metadata(module: Any, games: GameBatch, encoding: Encoding) -> dict[str, str]:
    """A file that reads anything but the observation names its network, whose family encodes."""
    metadata, plain = {contract.ENCODING_KEY: str(ENCODING_VERSION)}, encode_view(games)
    if board_radius := board_radius_of(module):
        metadata[contract.BOARD_KEY] = str(board_radius)
    own, usual = ([*each.inputs, each.cells, each.mask] for each in (encoding, plain))
    if len(own) == len(usual) and all(map(np.array_equal, own, usual)):
        return metadata
    return metadata | {contract.NETWORK_KEY: json.dumps(architecture_of(module))}


def _answers(module: Any, encoding: Encoding) -> list[np.ndarray]:
    """The logits, the value, and the threats if it gives any."""
    import torch

    with torch.no_grad():
        outputs = checked_outputs(module(*map(torch.from_numpy, encoding.inputs)))
    return [each.numpy() for each in outputs[: len(_OUTPUTS)] if each is not None]


def _dynamic_axes(one: np.ndarray, other: np.ndarray) -> dict[int, Any]:
    """Those in which an input differs from one batch to another."""
    import torch

    sizes, kinds = enumerate(zip(one.shape, other.shape, strict=True)), torch.export.Dim
    return {axis: kinds.DYNAMIC for axis, (first, second) in sizes if first != second}


def _converted(
    module: Any, traced: Encoding, other: Encoding, outputs: int, metadata: dict[str, str]
) -> bytes:
    import torch

    if torch.__version__ < LEAST_TORCH:  # It compares as a version.
        raise RuntimeError(f"export needs torch {LEAST_TORCH} or newer, not {torch.__version__}")
    onnx, _ = imported("onnx"), imported("onnxscript")
    module.register_forward_hook(lambda _module, _inputs, answers: tuple(answers[:outputs]))
    try:
        with _quietly():
            program: Any = torch.onnx.export(
                module,
                tuple(map(torch.from_numpy, traced.inputs)),
                input_names=None if contract.NETWORK_KEY in metadata else [contract.INPUT],
                output_names=_OUTPUTS[:outputs],
                dynamic_shapes=tuple(map(_dynamic_axes, traced.inputs, other.inputs)),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ValueError(f"PyTorch cannot export this network: {cause}") from error
    proto = program.model_proto
    _drop_notes(proto.graph)
    onnx.helper.set_model_props(proto, metadata)
    return proto.SerializeToString()


def _drop_notes(graph: Any) -> None:
    """The exporter's notes hold stack traces, with this machine's paths."""
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own affairs, such as packages that no network here uses."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
