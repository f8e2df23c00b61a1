"""`hexenv export` and `hexenv check-model`: networks as ONNX files."""

from pathlib import Path
from typing import Annotated

import typer

from agents import onnx
from agents.cli.files import begins_with, check_output
from agents.cli.terminal import AsJson, Imports, counted, note, path_argument, print_json
from agents.loading import load_net, path_of
from hexenv.render import printable

_ONNX_START = b"\x08"  # The tag of `ir_version`, its first field.


def export(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A checkpoint, a run folder, or hexnet.")
    ],
    target: Annotated[Path, path_argument("OUT", "An .onnx file.")],
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Write a network as an ONNX file, which onnxruntime plays."""
    check_output(target, "an ONNX file", begins_with(_ONNX_START), path_of(model))
    difference = onnx.export_model(load_net(model), target)
    if as_json:
        print_json({"out": str(target), "difference": difference})
    else:
        note(f"Wrote {target}. It differs from PyTorch by at most {difference:.1e}.")


def check_model(
    file: Annotated[Path, path_argument("FILE", "An .onnx file.")],
    _imports: Imports = None,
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
