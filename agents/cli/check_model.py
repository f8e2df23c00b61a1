"""`hexenv check-model`: a file against the ONNX contract."""

from pathlib import Path
from typing import Annotated

from agents import onnx
from agents.cli.terminal import AsJson, counted, path_argument, print_json
from hexenv.render import printable


def check_model(
    file: Annotated[Path, path_argument("FILE", "An .onnx file.")],
    as_json: AsJson = False,
) -> None:
    """Check that an ONNX file keeps the contract, and so can play."""
    report = onnx.check_model(file)
    if as_json:
        print_json(report)
        return
    size, tried = counted(report["params"], "parameter"), counted(report["positions"], "position")
    facts = f"encoding version {report['encoding']}, {size}, run on {tried}"
    print(printable(f"{file} keeps the contract: {facts}."))
