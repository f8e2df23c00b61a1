"""An ONNX file as a NumPy function, through onnxruntime and without torch."""

import math
import os
from typing import Any, Self

import numpy as np

from agents.checkpoints import StrPath
from agents.cluster.cores import threads_for
from agents.onnx import contract
from agents.onnx.packages import imported
from hexenv import checks

ONNX_SUFFIX = ".onnx"

_PROBE_SIZES = (1, 3)
_ONLY_FATAL_LOGS = 4  # Its errors arrive as exceptions too.


class OnnxModel:
    """From observations `(B, 7, 19, 19)` to logits `(B, 361)` and values `(B,)`.

    Threads may share one, and a pickle holds the whole file.

    Attributes:
        data: The file's content.
        label: What errors call it.
        params: How many floating-point numbers its weights hold.
    """

    def __init__(self, data: bytes, label: StrPath) -> None:
        self.data, self.label = data, os.fspath(label)
        try:
            self.params = _parameters(contract.parsed(data))
            self._session = _session(data)
            contract.check_signature(self._session)
            self._input = self._session.get_inputs()[0].name
            for size in _PROBE_SIZES:
                self._run(np.zeros((size, *contract.OBSERVATION), np.float32))
        except ValueError as error:
            raise self.refusal(str(error)) from None

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls(checks.path("path", path).read_bytes(), path)

    def __call__(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            return self._run(np.ascontiguousarray(observations, np.float32))
        except ValueError as error:
            raise self.refusal(str(error)) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.label)

    def refusal(self, cause: str) -> ValueError:
        return ValueError(f"cannot use the ONNX model {self.label}: {cause}")

    def _run(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = len(observations)
        try:
            answers = self._session.run(list(contract.OUTPUTS), {self._input: observations})
        except Exception as error:  # onnxruntime's errors have no base class of their own.
            raise ValueError(f"it fails on a batch of {size}: {_one_line(error)}") from None
        for (name, shapes), answer in zip(contract.OUTPUTS.items(), answers, strict=True):
            if answer.shape not in [(size, *shape) for shape in shapes]:
                raise ValueError(
                    f"for a batch of {size}, its output {name!r} has shape {answer.shape}, "
                    f"and must have {(size, *shapes[0])}"
                )
        return answers[0], answers[1].reshape(size)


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
