"""`hexenv export`: a window network as an ONNX file."""

from pathlib import Path
from typing import Annotated

import typer

from agents.cli.files import check_writable
from agents.cli.terminal import AsJson, note, print_json
from agents.loading import load_net
from agents.onnx import export_model


def export(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A checkpoint, a run folder, or hexnet.")
    ],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="An .onnx file.")],
    as_json: AsJson = False,
) -> None:
    """Write a window network as an ONNX file, which plays without torch."""
    check_writable(target)
    difference = export_model(load_net(model), target)
    if as_json:
        print_json({"out": str(target), "difference": difference})
    else:
        note(f"Wrote {target}. It differs from PyTorch by at most {difference:.1e}.")
