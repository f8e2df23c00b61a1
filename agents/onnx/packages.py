"""The packages of the `onnx` extra, which are imported when first needed."""

import os
from importlib import import_module
from typing import Any


def imported(package: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or onnxruntime reports to its makers.
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"ONNX models need {error.name}: pip install 'hexenv[onnx]'", name=error.name
        ) from None
