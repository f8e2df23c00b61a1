"""Networks as ONNX files. docs/onnx.md has the contract that they keep.

contract   what a file must declare
model      a file as a NumPy function, through onnxruntime
check      what a model must do on real positions
export     from PyTorch
"""

from agents.onnx.check import check_model
from agents.onnx.export import export_model

__all__ = ["check_model", "export_model"]
