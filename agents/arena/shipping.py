"""Packs bots for another process."""

import io
import sys
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from agents.arena.players import Lineup


def packed(lineup: Lineup) -> bytes:
    """`lineup` pickled, along with any code that a new process could not import."""
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    try:
        pickler.dump(lineup)
    except Exception as error:
        raise TypeError(
            f"a bot cannot be copied to a worker process ({error}): "
            "name it by a spec such as file.py:name, or use workers=1"
        ) from error
    finally:
        for module in pickler.sent_whole:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Treats modules that were loaded straight from a file as cloudpickle treats `__main__`."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sent_whole: list[ModuleType] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and _needs_sending(value.__module__):
            self.sent_whole.append(sys.modules[value.__module__])
            cloudpickle.register_pickle_by_value(self.sent_whole[-1])
        return super().reducer_override(value)


def _needs_sending(module: str) -> bool:
    return (
        hasattr(sys.modules.get(module), "__file__")
        and module not in cloudpickle.list_registry_pickle_by_value()
        and not _is_importable(module.partition(".")[0])
    )


def _is_importable(package: str) -> bool:
    return any(finder.find_spec(package, None) for finder in sys.meta_path)
