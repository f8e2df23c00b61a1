"""The file that a bot's spec stands for: finding it, hashing it, and naming it in a result."""

import hashlib
import os
import sys
from dataclasses import replace
from pathlib import Path

from agents.checkpoints import StrPath, load_checkpoint
from agents.loading import CHAMPION, SB3_SUFFIX, path_of
from agents.onnx.model import ONNX_SUFFIX
from hexenv import checks
from hexenv.policies.grammar import Spec, last_part
from hexenv.policies.specs import MODEL_POLICY, names_a_file

# What a saved spec has in place of an absolute path's folders: the result's own, or none at all.
HERE, ELSEWHERE = "{here}/", "{elsewhere}/"


def file_of(text: StrPath) -> Path | None:
    """The model, the run folder or the imported code."""
    spec = Spec.parse(text)
    if spec.source == MODEL_POLICY:
        model = spec.options.get("model", "none")
        return CHAMPION if model.lower() == "none" else path_of(model)
    if code := spec.code:
        place = code[0]
        file = place if place.endswith(".py") else getattr(sys.modules.get(place), "__file__", None)
        return checks.path("a spec", file) if file and place != "__main__" else None
    return checks.path("a spec", spec.source) if names_a_file(spec) else None


def sha256_of(text: StrPath) -> str | None:
    if (file := file_of(text)) is None or not file.is_file():
        return None
    if Spec.parse(text).code or file.suffix.lower() in (ONNX_SUFFIX, SB3_SUFFIX):
        return hashlib.sha256(file.read_bytes()).hexdigest()
    return load_checkpoint(file)._sha256


def pinned(text: StrPath, earlier: str | None) -> StrPath:
    """The spec, with a checkpoint in place of a run folder, which may gain others meanwhile.

    That is its newest, or else the one in the `earlier` spec of a match that resumes.
    """
    if (run := file_of(text)) is None or not run.is_dir():
        return text
    spec, checkpoint = Spec.parse(text), load_checkpoint(run).path
    assert checkpoint is not None
    if earlier and (played := file_of(earlier)) and played.suffix == checkpoint.suffix:
        checkpoint = checkpoint.with_name(played.name)
    if "model" in spec.options:
        return str(replace(spec, options=spec.options | {"model": os.fspath(checkpoint)}))
    return str(replace(spec, source=os.fspath(checkpoint)))


def portable(text: str, folder: Path) -> str:
    """The spec for a result in `folder`. It has no absolute path."""
    return str(Spec.parse(text).with_paths(lambda path: _way_to(path, folder)))


def located(text: str, folder: Path) -> str:
    """The reverse of `portable`."""
    return text.replace(HERE, f"{folder}{os.sep}")


def _way_to(path: str, folder: Path) -> str:
    """None is given that would show the machine's layout, or the user's name."""
    if not Path(path).is_absolute():
        return path
    file = Path(path).parent.resolve() / Path(path).name
    shared = next((each for each in (folder, *folder.parents) if file.is_relative_to(each)), None)
    if shared is None or shared in Path.home().resolve().parents:
        return ELSEWHERE + last_part(path)
    return HERE + Path(os.path.relpath(file, folder)).as_posix()
