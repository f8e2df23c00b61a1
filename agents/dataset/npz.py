"""A dataset as one compressed `.npz` file. `numpy.savez` would need every array in memory."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.lib import format as npy

from agents.dataset.rows import Layout, Source
from hexenv.atomic import replacing

SUFFIX = ".npz"
_FASTEST = 1  # of zlib's levels


class NpzFile:
    has_random = False

    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, source: Source, layout: Layout, about: dict[str, Any]) -> None:
        """An array at a time, a game at a time. `about` is the archive's comment."""
        with (
            replacing(self.path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=_FASTEST) as archive,
        ):
            archive.comment = json.dumps(about).encode()
            for name, array in next(source(layout)).arrays.items():
                header = npy.header_data_from_array_1_0(array)
                header["shape"] = (about["positions"], *array.shape[1:])
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array_header_1_0(member, header)
                    for rows in source(_cheapest_for(name, layout)):
                        member.write(rows.arrays[name].tobytes())


def _cheapest_for(name: str, layout: Layout) -> Layout:
    dtype = layout.dtype if name == "observation" else "uint8"
    return replace(layout, dtype=dtype, has_policy=name == "policy")
