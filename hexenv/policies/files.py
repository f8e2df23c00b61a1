"""Policies whose code is in a Python file that is not on the import path."""

import hashlib
import importlib.util
import pickle
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from hexenv import checks
from hexenv.checks import Cell
from hexenv.game import HexGame
from hexenv.policies.protocol import Policy, best_moves, name_of


class FilePolicy:
    """Stands for a policy from a file, so that another process loads the file to unpickle it."""

    def __init__(self, path: str, policy: Policy) -> None:
        self._path, self._policy = str(checks.path("path", path).resolve()), policy
        self._module = import_file(path).__name__

    def best_move(self, game: HexGame) -> Cell:
        return self._policy.best_move(game)

    def best_moves(self, games: Sequence[HexGame]) -> list[Cell]:
        return best_moves(self._policy, games)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._policy, name)

    def __repr__(self) -> str:
        return name_of(self._policy)

    def __getstate__(self) -> dict[str, Any]:
        policy = cloudpickle.dumps(self._policy)  # It may hold a lambda.
        return {"path": self._path, "module": self._module, "policy": policy}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._path, self._module = state["path"], state["module"]
        if self._module not in sys.modules:
            sys.modules[self._module] = import_file(self._path)
        self._policy = pickle.loads(state["policy"])


def import_file(path: str) -> ModuleType:
    file = checks.path("path", path).resolve()
    if not file.is_file():
        raise FileNotFoundError(f"there is no Python file at {path}")
    # Named by path and content: two bots may share a file name, and a file may have been edited.
    name = f"hexenv_bot_{hashlib.sha256(bytes(file) + file.read_bytes()).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
