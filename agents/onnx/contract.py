"""What an ONNX file must declare. Each check raises a `ValueError` that says what is wrong."""

import json
import os
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from agents.checkpoints import ENCODING_VERSION
from agents.nets.family import Family, ViewFamily
from agents.nets.registry import family_named
from hexenv import checks
from hexenv.checks import quote
from hexenv.engine.view.placement import DEFAULT_WIDTH
from hexenv.engine.view.planes import PLANES
from hexenv.game import checked_board_radius

ENCODING_KEY = "hexenv.encoding"
NETWORK_KEY = "hexenv.network"  # the architecture, in a file whose inputs are not the observation
BOARD_KEY = "hexenv.board_radius"  # in a file whose network was trained on a bounded board
INPUT, LOGITS, VALUE, THREATS = "observations", "logits", "value", "threats"

Shape = tuple[int, ...]  # without the batch axis

_FLOAT32 = "tensor(float)"


def imported(package: str) -> Any:
    """A package of the `onnx` extra."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or onnxruntime reports to its makers.
    with checks.extra("onnx", "an ONNX model"):
        return import_module(package)


def parsed(data: bytes) -> Any:
    """The `onnx.ModelProto` in a file's content, if it is whole and of this encoding."""
    onnx = imported("onnx")
    try:
        proto = onnx.load_model_from_string(data)
    except imported("google.protobuf.message").DecodeError:
        proto = None
    if proto is None or not (proto.HasField("graph") and proto.opset_import):
        raise ValueError("it is cut short, or is not an ONNX file")
    if any(map(onnx.external_data_helper.uses_external_data, tensors(proto))):
        raise ValueError("its weights are in another file: save it without external data")
    _check_encoding({entry.key: entry.value for entry in proto.metadata_props})
    return proto


def tensors(message: Any) -> Iterator[Any]:
    """Every tensor in a model. Constant nodes, subgraphs and functions hold them too."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if isinstance(value, Sequence) else [value]:
                yield from tensors(part)


def declared_family(session: Any) -> Family:
    """What encodes positions for an `onnxruntime.InferenceSession`, whose signature is checked."""
    inputs, outputs = session.get_inputs(), {each.name: each for each in session.get_outputs()}
    for name in (LOGITS, VALUE):
        if name not in outputs:
            raise ValueError(f"it has no output named {name!r}, only {quote(list(outputs))}")
    if network := session.get_modelmeta().custom_metadata_map.get(NETWORK_KEY):
        return family_named(json.loads(network), "it")
    if len(inputs) != 1:
        raise ValueError(f"it must have one input, not {len(inputs)}")
    width = _width_of(inputs[0].shape)
    _check_tensor("input", inputs[0], [(PLANES, width, width)])
    if inputs[0].shape and isinstance(size := inputs[0].shape[0], int):
        raise ValueError(f"its batch size is fixed at {size}, and must be dynamic")
    _check_tensor("output", outputs[LOGITS], [(width * width,)])
    _check_tensor("output", outputs[VALUE], [(), (1,)])
    return ViewFamily(width)


def declared_board_radius(session: Any) -> int | None:
    if (text := session.get_modelmeta().custom_metadata_map.get(BOARD_KEY)) is None:
        return None
    if not text.isdecimal():
        raise ValueError(f"its {BOARD_KEY} must be a whole number, not {quote(text)}")
    return checked_board_radius(int(text))


def _width_of(declared: list[Any] | None) -> int:
    match declared:
        case [_, _, int(height), int(width)] if height == width:
            return width
    return DEFAULT_WIDTH


def _check_encoding(metadata: dict[str, str]) -> None:
    if ENCODING_KEY not in metadata:
        raise ValueError(
            f"its metadata lacks the encoding version: {ENCODING_KEY} must be '{ENCODING_VERSION}'"
        )
    if metadata[ENCODING_KEY] != str(ENCODING_VERSION):
        raise ValueError(
            f"it was trained on encoding version {quote(metadata[ENCODING_KEY])}, "
            f"and this hexenv has version {ENCODING_VERSION}"
        )


def _check_tensor(role: str, tensor: Any, shapes: list[Shape]) -> None:
    """Sizes that the file leaves open pass here, and are checked when the model runs."""
    label = f"its {role} {quote(tensor.name)}"
    if tensor.type != _FLOAT32:
        raise ValueError(f"{label} must be float32, not {tensor.type}")
    if tensor.shape and not any(_fits(tensor.shape[1:], shape) for shape in shapes):
        wanted = " or ".join(_written(["B", *shape]) for shape in shapes)
        raise ValueError(f"{label} has shape {_written(tensor.shape)}, and must have {wanted}")


def _fits(declared: list[Any], shape: Shape) -> bool:
    pairs = zip(declared, shape, strict=False)
    return len(declared) == len(shape) and all(
        size == wanted for size, wanted in pairs if isinstance(size, int)
    )


def _written(shape: list[Any]) -> str:
    return f"({', '.join('?' if size is None else str(size) for size in shape)})"
