"""An ONNX file as a NumPy function, through onnxruntime and without torch."""

import math
import os
from typing import Any, Self

import numpy as np

from agents.checkpoints import StrPath
from agents.cluster.cores import threads_for
from agents.nets.family import Family, encoded
from agents.onnx import contract
from agents.onnx.contract import imported
from hexenv import GameBatch, HexGame, checks

ONNX_SUFFIX = ".onnx"

_PROBE_SIZES = (1, 3)
_ONLY_FATAL_LOGS = 4  # Its errors arrive as exceptions too.


class OnnxModel:
    """From the inputs of its family's encoding to logits and values `(B,)`.

    Threads may share one, and a pickle holds the whole file.

    Attributes:
        data: The file's content.
        label: What errors call it.
        family: What encodes positions for it. Unless it is given, the file says.
        params: How many floating-point numbers its weights hold.
        board_radius: That of the board which it was trained on, if the file names one.
    """

    def __init__(self, data: bytes, label: StrPath, family: Family | None = None) -> None:
        self.data, self.label = data, os.fspath(label)
        try:
            self.params = _parameters(contract.parsed(data))
            self._session = _session(data)
            self.family = family or contract.declared_family(self._session)
            self.board_radius = contract.declared_board_radius(self._session)
        except (TypeError, ValueError, RecursionError) as error:
            raise self.refusal(str(error)) from None
        self._inputs = [each.name for each in self._session.get_inputs()]
        game = HexGame.from_position(HexGame.triangle().stones, 1, board_radius=self.board_radius)
        for size in _PROBE_SIZES:
            self.answer(GameBatch([game] * size, self.family.window))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls(checks.path("path", path).read_bytes(), path)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        try:
            feeds = dict(zip(self._inputs, inputs, strict=True))
            return self._session.run([contract.LOGITS, contract.VALUE], feeds)
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            cause = f"it fails on a batch of {len(inputs[0])}: {_one_line(error)}"
            raise self.refusal(cause) from None

    def answer(self, games: GameBatch) -> tuple[np.ndarray, np.ndarray]:
        """The logits of the cells that the encoding offers, end to end, and the values."""
        encoding, size = encoded(self.family, games), len(games)
        logits, values = self(*encoding.inputs)
        for name, shape, allowed in (
            (contract.LOGITS, logits.shape, (encoding.mask.shape, (encoding.mask.sum(),))),
            (contract.VALUE, values.shape, ((size,), (size, 1))),
        ):
            if shape not in allowed:
                raise self.refusal(
                    f"for a batch of {size}, its output {name!r} has shape {shape}, "
                    f"and must have {allowed[0]}"
                )
        return encoding.offered(logits), values.ravel()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.label, self.family)

    def refusal(self, cause: str) -> ValueError:
        return ValueError(f"cannot use the ONNX model {self.label}: {cause}")


def _session(data: bytes) -> Any:
    runtime = imported("onnxruntime")
    options = runtime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL_LOGS
    # Left alone, onnxruntime takes every core of the machine, whichever this process may use.
    options.intra_op_num_threads = threads_for(1)
    # The search, and other bots, work between two batches.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return runtime.InferenceSession(
            data, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:
        raise ValueError(f"onnxruntime refuses it: {_one_line(error)}") from None


def _parameters(proto: Any) -> int:
    kind = imported("onnx").TensorProto
    floats = kind.FLOAT, kind.FLOAT16, kind.BFLOAT16, kind.DOUBLE
    return sum(math.prod(each.dims) for each in contract.tensors(proto) if each.data_type in floats)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
