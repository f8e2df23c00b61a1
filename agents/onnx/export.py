"""From a PyTorch window network to an ONNX file."""

import copy
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from agents.checkpoints import ENCODING_VERSION, Checkpoint, StrPath, load_checkpoint
from agents.onnx import contract
from agents.onnx.check import agree, check_answers, sample_positions
from agents.onnx.model import ONNX_SUFFIX, OnnxModel
from agents.onnx.packages import imported
from hexenv import checks
from hexenv.atomic import replacing
from hexenv.checks import quote

OPSET = 18
LEAST_TORCH = "2.6"  # for its exporter

_OUTPUTS = (contract.LOGITS, contract.VALUE, contract.THREATS)
_TRACED_POSITIONS = 2  # With one, the exporter takes the batch size for a constant.


def export_model(net: Any, path: StrPath) -> float:
    """Write a window network, a checkpoint or a checkpoint's file as ONNX.

    Nothing is written unless the result keeps the contract and agrees with PyTorch. Gives the
    greatest difference between the two on the positions that were tried.
    """
    if (path := checks.path("path", path)).suffix.lower() != ONNX_SUFFIX:
        raise ValueError(f"cannot export to {path}: the name must end in {ONNX_SUFFIX}")
    module = _module(net)
    observations, legal = sample_positions()
    logits, values, *_ = expected = _answers(module, observations)
    model = OnnxModel(_converted(module, observations, len(expected)), path)
    check_answers(model)
    own_logits, own_values = model(observations)
    wanted, got = np.append(logits[legal], values), np.append(own_logits[legal], own_values)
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
    from agents import nets

    if isinstance(net, str | os.PathLike):
        net = load_checkpoint(net)
    if isinstance(net, Checkpoint):
        net = net.network()
    if isinstance(net, nets.HexLine):
        raise ValueError(
            "hex-line reads lines, not a window, so it has no ONNX form: "
            "its checkpoint plays without torch as it is"
        )
    if not hasattr(net, "forward"):
        raise TypeError(f"net must be a network, a checkpoint or a path, not {quote(net)}")
    return copy.deepcopy(net).cpu().float().eval()


def _answers(module: Any, observations: np.ndarray) -> list[np.ndarray]:
    """The logits, the value, and the threats if it gives any."""
    import torch

    with torch.no_grad():
        outputs = module(torch.from_numpy(observations))
    if not isinstance(outputs, tuple | list) or len(outputs) < len(contract.OUTPUTS):
        raise TypeError("a network must return (logits, value) or (logits, value, threats)")
    return [each.numpy() for each in outputs[: len(_OUTPUTS)] if each is not None]


def _converted(module: Any, observations: np.ndarray, outputs: int) -> bytes:
    import torch

    if torch.__version__ < LEAST_TORCH:  # It compares as a version.
        raise RuntimeError(f"export needs torch {LEAST_TORCH} or newer, not {torch.__version__}")
    onnx, _ = imported("onnx"), imported("onnxscript")
    module.register_forward_hook(lambda _module, _inputs, answers: tuple(answers[:outputs]))
    try:
        with _quietly():
            program: Any = torch.onnx.export(
                module,
                (torch.from_numpy(observations[:_TRACED_POSITIONS]),),
                input_names=[contract.INPUT],
                output_names=_OUTPUTS[:outputs],
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ValueError(f"PyTorch cannot export this network: {cause}") from error
    proto = program.model_proto
    _drop_notes(proto.graph)
    onnx.helper.set_model_props(proto, {contract.ENCODING_KEY: str(ENCODING_VERSION)})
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
