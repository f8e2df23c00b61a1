"""Reads a pickle as data: nothing that it names is imported or called.

`read_pickle` gives a `Stored` in place of each object. The caller makes only what it expects.
"""

import pickle
from typing import IO, Any, ClassVar, Self

import numpy as np


class Stored:
    """How a pickle would have made an object. A subclass stands for each name in the pickle.

    Attributes:
        module: Where the class or function is.
        name: What it is called there.
        args: What it would have been called with.
        state: What the result would have been filled with, usually its attributes.
        items: What would have been put into it, as into a dict.
    """

    module: ClassVar[str] = ""
    name: ClassVar[str] = ""
    args: tuple[Any, ...]
    state: Any
    items: dict[Any, Any]

    __match_args__ = ("name", "args")

    def __new__(cls, *args: Any, **_: Any) -> Self:
        stored = super().__new__(cls)
        stored.args, stored.state, stored.items = args, None, {}
        return stored

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def __call__(self, *args: Any) -> "Stored":
        return Stored(*args)

    def extend(self, values: Any) -> None:
        """Nothing needs the contents of a list's subclass or a deque."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _script_class if name == "_make_skeleton_class" else _stand_in(module, name)


def _stand_in(module: str, name: str) -> type[Stored]:
    return type("Stored", (Stored,), {"module": str(module), "name": str(name)})


def _script_class(_metaclass: Any, name: str, _bases: Any, members: Any, *_: Any) -> type[Stored]:
    """Cloudpickle stores a class that cannot be imported whole. Only its name is kept."""
    return _stand_in(members["__module__"], name)


def read_pickle(file: IO[bytes]) -> Any:
    return _Unpickler(file).load()


def plain(value: Any) -> Any:
    """`value` with its NumPy arrays, NumPy numbers and ordered dicts made real, at any depth."""
    match value:
        case list() | tuple():
            return type(value)(map(plain, value))
        case dict(items) | Stored("OrderedDict", (), items=items):
            return {key: plain(item) for key, item in items.items()}
        case Stored("scalar", (dtype, data)):
            return _numbers(data, dtype)[0]
        case Stored("_frombuffer", (data, dtype, shape, "K", axes)):
            return _numbers(data, dtype).reshape(shape).transpose(axes)
        case Stored("_frombuffer", (data, dtype, shape, order)):
            return _numbers(data, dtype).reshape(shape, order=order)
        case Stored("_reconstruct", state=(_, shape, dtype, is_fortran, data)):
            return _numbers(data, dtype).reshape(shape, order="F" if is_fortran else "C")
    return value


def _numbers(data: bytes, dtype: Stored) -> np.ndarray:
    code, byte_order = dtype.args[0], dtype.state[1]
    return np.frombuffer(data, byte_order + code).copy()  # It refuses a dtype that holds objects.
