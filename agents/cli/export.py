"""`hexenv export`: a window network as an ONNX file."""

from pathlib import Path
from typing import Annotated

import typer

from agents.cli.files import begins_with, check_output
from agents.cli.terminal import AsJson, Imports, note, path_argument, print_json
from agents.loading import load_net, path_of
from agents.onnx import export_model

_ONNX_START = b"\x08"  # The tag of `ir_version`, its first field.


def export(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A checkpoint, a run folder, or hexnet.")
    ],
    target: Annotated[Path, path_argument("OUT", "An .onnx file.")],
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Write a window network as an ONNX file, which plays without torch."""
    check_output(target, "an ONNX file", begins_with(_ONNX_START), path_of(model))
    difference = export_model(load_net(model), target)
    if as_json:
        print_json({"out": str(target), "difference": difference})
    else:
        note(f"Wrote {target}. It differs from PyTorch by at most {difference:.1e}.")
